//! Envelope encryption: the master key wraps data keys, which live in the database and seal everything else.
//!
//! A sealed value is `format (1 byte) | data key id (4, big-endian) | nonce (24) | XChaCha20-Poly1305 text`.
//! Its context, which names the row that it belongs to, is authenticated, so values cannot be swapped between rows.

use std::collections::BTreeMap;

use chacha20poly1305::{
    KeyInit, XChaCha20Poly1305,
    aead::{Aead, Payload},
};
use hmac::{Hmac, Mac};
use lockhouse_domain::{Error, Result, Secret, Time, random_bytes};
use sha2::Sha256;
use zeroize::Zeroizing;

use crate::{
    Tx,
    db::{Conn, RawTx},
    master_key::MasterKey,
    sql,
};

const FORMAT: u8 = 1;

pub struct Vault {
    keys: BTreeMap<u32, Cipher>,
    /// Derived from the first data key, which never changes.
    for_digests: Hmac<Sha256>,
}

fn mac(key: &[u8]) -> Hmac<Sha256> {
    Hmac::new_from_slice(key).expect("HMAC takes a key of any length")
}

pub(crate) struct Cipher(XChaCha20Poly1305);

impl Cipher {
    pub fn new(key: &[u8; 32]) -> Self {
        Self(XChaCha20Poly1305::new(key.into()))
    }

    pub fn encrypt(&self, context: &str, plain: &[u8], into: &mut Vec<u8>) {
        let nonce = random_bytes::<24>();
        let text = self.0.encrypt(&nonce.into(), Payload { msg: plain, aad: context.as_bytes() });
        into.extend(nonce);
        into.extend(text.expect("values are far below the cipher's 256 GB limit"));
    }

    pub fn decrypt(&self, context: &str, sealed: &[u8]) -> Option<Vec<u8>> {
        let (nonce, text) = sealed.split_first_chunk::<24>()?;
        self.0.decrypt(nonce.into(), Payload { msg: text, aad: context.as_bytes() }).ok()
    }
}

/// Which copy of the data keys a master key opens. There is a next one only during a rotation.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wrapping {
    Current,
    Next,
}

type DataKeys = Vec<(u32, Zeroizing<[u8; 32]>)>;

async fn data_keys(mut conn: Conn<'_>, master: &MasterKey) -> Result<Option<(Wrapping, DataKeys)>> {
    let wrapper = Cipher::new(&master.bytes);
    let unwrap_one = |(id, wrapped): (i64, Vec<u8>)| {
        let key = Zeroizing::new(wrapper.decrypt(&format!("data key {id}"), &wrapped)?);
        Some((id.try_into().ok()?, Zeroizing::new(key.as_slice().try_into().ok()?)))
    };
    let unwrap_all =
        |rows: Vec<_>| rows.into_iter().map(unwrap_one).collect::<Option<DataKeys>>().filter(|all| !all.is_empty());
    if let Some(keys) = unwrap_all(sql("SELECT id, wrapped FROM data_keys").all(conn.lend()).await?) {
        return Ok(Some((Wrapping::Current, keys)));
    }
    // The key is tried before any migration, so this table may not be there.
    let next = sql("SELECT id, wrapped FROM next_data_keys").all(conn).await.unwrap_or_default();
    Ok(unwrap_all(next).map(|keys| (Wrapping::Next, keys)))
}

pub(crate) async fn wrapping<'a>(conn: impl Into<Conn<'a>>, master: &MasterKey) -> Result<Option<Wrapping>> {
    Ok(data_keys(conn.into(), master).await?.map(|(wrapping, _)| wrapping))
}

pub(crate) async fn wrap_for_next(tx: &mut Tx, old: &MasterKey, new: &MasterKey) -> Result<()> {
    let changed = || Error::conflict("the master key was changed meanwhile");
    for (id, key) in data_keys((&mut *tx).into(), old).await?.ok_or_else(changed)?.1 {
        let mut wrapped = Vec::new();
        Cipher::new(&new.bytes).encrypt(&format!("data key {id}"), &*key, &mut wrapped);
        let insert = sql("INSERT INTO next_data_keys (id, wrapped, created_at) VALUES ($1, $2, $3)");
        insert.bind(i64::from(id)).bind(wrapped).bind(tx.now()).execute(&mut *tx).await?;
    }
    Ok(())
}

impl Vault {
    pub(crate) async fn has_keys<'a>(conn: impl Into<Conn<'a>>) -> Result<bool> {
        sql("SELECT id FROM data_keys").exists(conn).await
    }

    pub(crate) async fn add_first_key(tx: &mut RawTx, master: &MasterKey, now: Time) -> Result<()> {
        let mut wrapped = Vec::new();
        Cipher::new(&master.bytes).encrypt("data key 1", &*Zeroizing::new(random_bytes::<32>()), &mut wrapped);
        sql("INSERT INTO data_keys (id, wrapped, created_at) VALUES (1, $1, $2)")
            .bind(wrapped)
            .bind(now)
            .execute(tx)
            .await?;
        Ok(())
    }

    pub(crate) async fn unlock<'a>(conn: impl Into<Conn<'a>>, master: &MasterKey) -> Result<Self> {
        let (_, keys) = data_keys(conn.into(), master).await?.ok_or_else(|| {
            Error::unavailable(format!("the master key in {} does not open this database", master.origin))
                .hint("start again with the key that this database has now; nothing was changed")
        })?;
        Ok(Self::with(keys))
    }

    fn with(keys: DataKeys) -> Self {
        let (_, first) = keys.iter().min_by_key(|(id, _)| *id).expect("a vault has a data key");
        let for_digests = mac(&mac(&**first).chain_update("digests").finalize().into_bytes());
        Self { for_digests, keys: keys.into_iter().map(|(id, key)| (id, Cipher::new(&key))).collect() }
    }

    /// For finding a text that is not stored. Equal texts have equal digests, and no digest can be made without the key.
    pub fn digest(&self, text: &str) -> String {
        hex::encode(&self.for_digests.clone().chain_update(text).finalize().into_bytes()[..16])
    }

    pub fn seal(&self, context: &str, plain: &[u8]) -> Vec<u8> {
        let (id, cipher) = self.keys.last_key_value().expect("a vault has a data key");
        let mut sealed = vec![FORMAT];
        sealed.extend(id.to_be_bytes());
        cipher.encrypt(context, plain, &mut sealed);
        sealed
    }

    pub fn open(&self, context: &str, sealed: &[u8]) -> Result<Vec<u8>> {
        let opened = sealed
            .strip_prefix(&[FORMAT])
            .and_then(<[u8]>::split_first_chunk::<4>)
            .and_then(|(id, rest)| self.keys.get(&u32::from_be_bytes(*id))?.decrypt(context, rest));
        opened.ok_or_else(|| Error::internal(format_args!("the stored value \"{context}\" is damaged")))
    }

    pub fn open_secret(&self, context: &str, sealed: &[u8]) -> Result<Secret> {
        String::from_utf8(self.open(context, sealed)?).map(Secret::new).map_err(Error::internal)
    }

    pub fn seal_json(&self, context: &str, value: &impl serde::Serialize) -> Result<Vec<u8>> {
        Ok(self.seal(context, &Zeroizing::new(serde_json::to_vec(value).map_err(Error::internal)?)))
    }

    pub fn open_json<T: serde::de::DeserializeOwned>(&self, context: &str, sealed: &[u8]) -> Result<T> {
        // The parser's own message could quote a secret.
        serde_json::from_slice(&Zeroizing::new(self.open(context, sealed)?))
            .map_err(|_| Error::internal(format_args!("the stored value \"{context}\" has an unknown shape")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vault(key: u8) -> Vault {
        Vault::with(vec![(1, Zeroizing::new([key; 32]))])
    }

    #[test]
    fn a_value_opens_only_whole_in_its_own_context_under_its_own_key() {
        let mut rng = fastrand::Rng::with_seed(2);
        for _ in 0..200 {
            let plain: Vec<u8> = (0..rng.usize(..100)).map(|_| rng.u8(..)).collect();
            let mut sealed = vault(1).seal("row a", &plain);
            assert_eq!(vault(1).open("row a", &sealed).unwrap(), plain);
            assert!(vault(1).open("row b", &sealed).is_err());
            assert!(vault(2).open("row a", &sealed).is_err());
            assert!(vault(1).open("row a", &sealed[..rng.usize(..sealed.len())]).is_err());
            let at = rng.usize(..sealed.len());
            sealed[at] ^= 1 << rng.u8(..8);
            assert!(vault(1).open("row a", &sealed).is_err());
        }
    }

    #[test]
    fn a_digest_depends_on_its_text_and_its_key() {
        assert_eq!(vault(1).digest("ledger"), "84365f622481fd7d04c83cb40ec10729");
        assert_ne!(vault(1).digest("ledger"), vault(1).digest("ledgers"));
        assert_ne!(vault(1).digest("ledger"), vault(2).digest("ledger"));
    }

    #[test]
    fn equal_values_seal_differently() {
        assert_ne!(vault(1).seal("row", b"same"), vault(1).seal("row", b"same"));
    }
}
