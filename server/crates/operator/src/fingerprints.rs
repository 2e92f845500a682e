//! Keyed digests, which tell that a secret has changed and let nobody test a guess at it.

use std::collections::BTreeMap;

use hmac::{Hmac, KeyInit, Mac};
use k8s_openapi::{ByteString, api::core::v1::Secret};
use kube::{
    Api,
    api::{ObjectMeta, PostParams},
};
use lockhouse_domain::random_bytes;
use sha2::Sha256;
use tokio::sync::OnceCell;

use crate::trouble::{Result, Trouble};

/// The key is kept in the cluster, so that it outlives the process and the API token.
const SECRET: &str = "lockhouse-operator-fingerprints";
const FIELD: &str = "key";

pub struct Fingerprints {
    secrets: Api<Secret>,
    key: OnceCell<Vec<u8>>,
}

impl Fingerprints {
    pub fn new(secrets: Api<Secret>) -> Self {
        Self { secrets, key: OnceCell::new() }
    }

    /// With the resource's `uid` in it, one resource cannot be used to try values against another's.
    pub async fn of(&self, uid: &str, parts: &[&str]) -> Result<String> {
        let key = self.key.get_or_try_init(|| self.load()).await?;
        let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("a key may have any length");
        for part in [uid].iter().chain(parts) {
            mac.update(&(part.len() as u64).to_be_bytes());
            mac.update(part.as_bytes());
        }
        Ok(hex::encode(&mac.finalize().into_bytes()[..12]))
    }

    async fn load(&self) -> Result<Vec<u8>> {
        let secret = match self.secrets.get_opt(SECRET).await? {
            Some(secret) => secret,
            None => {
                let metadata = ObjectMeta { name: Some(SECRET.to_owned()), ..ObjectMeta::default() };
                let data = Some(BTreeMap::from([(FIELD.to_owned(), ByteString(random_bytes::<32>().into()))]));
                let new = Secret { metadata, data, immutable: Some(true), ..Secret::default() };
                self.secrets.create(&PostParams::default(), &new).await?
            }
        };
        let key = secret.data.unwrap_or_default().remove(FIELD).map(|key| key.0).filter(|key| key.len() >= 32);
        key.ok_or_else(|| Trouble::new("NameTaken", format!("the Secret {SECRET} is not the operator's: delete it")))
    }
}
