//! Finds the master key, and makes one only for a database that holds nothing yet.

mod kms;
pub(crate) mod own_file;
pub mod rotation;

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use base64::{Engine, prelude::BASE64_STANDARD};
use lockhouse_domain::{Error, Result, Secret, random_bytes, text::without_bom};
use zeroize::Zeroizing;

use crate::{Config, config::Kms};

pub const FILE: &str = "master.key";
pub const VARIABLE: &str = "LOCKHOUSE_MASTER_KEY";

#[derive(Clone)]
pub(crate) struct MasterKey {
    pub bytes: Zeroizing<[u8; 32]>,
    /// Where it came from, for messages.
    pub origin: String,
}

/// Where this process looks for its key.
#[derive(Clone)]
pub(crate) struct Source {
    variable: Option<Secret>,
    pub file: PathBuf,
    /// Whether `file` is the one in the data folder, which Lockhouse may write.
    is_own: bool,
    kms: Option<Kms>,
}

impl Source {
    pub fn new(variable: Option<Secret>, config: &Config, data_dir: &Path) -> Self {
        let file = config.master_key_file.clone().unwrap_or_else(|| data_dir.join(FILE));
        Self { is_own: variable.is_none() && config.master_key_file.is_none(), variable, file, kms: config.kms.clone() }
    }

    pub fn is_absent(&self) -> bool {
        self.variable.is_none() && !self.file.exists()
    }

    pub async fn find(&self, database_is_new: bool) -> Result<MasterKey> {
        let origin = self.file.display().to_string();
        let text = match &self.variable {
            Some(given) => return self.decode(given, VARIABLE).await,
            None => fs::read_to_string(&self.file).map(Secret::new),
        };
        match text {
            Ok(text) => self.decode(&text, &origin).await,
            Err(cause) if cause.kind() != ErrorKind::NotFound || !self.is_own => {
                Err(Error::unavailable(format!("cannot read the master key {origin}: {cause}")))
            }
            Err(_) if database_is_new => {
                let text = generate(self.kms.as_ref()).await?;
                let key = self.decode(&text, &origin).await?;
                write_durably(&self.file, &text).map(|()| key)
            }
            Err(_) => {
                Err(Error::unavailable(format!("the database is encrypted, but the master key {origin} is missing"))
                    .hint(format!("restore that file, or set {VARIABLE} to the key that this database was made with")))
            }
        }
    }

    async fn decode(&self, text: &Secret, origin: &str) -> Result<MasterKey> {
        let text = without_bom(text.expose()).trim();
        let decoded = match (text.strip_prefix(kms::PREFIX), &self.kms) {
            (Some(wrapped), Some(config)) => Some(kms::decrypt(config, wrapped).await?),
            (Some(_), None) => {
                return Err(Error::invalid("master_key", format!("the master key in {origin} is wrapped by a KMS"))
                    .hint("give --config a file with the [kms] table that it was made with"));
            }
            (None, _) => BASE64_STANDARD.decode(text).map(Zeroizing::new).ok(),
        };
        match decoded.and_then(|bytes| <[u8; 32]>::try_from(bytes.as_slice()).ok()) {
            Some(bytes) => Ok(MasterKey { bytes: Zeroizing::new(bytes), origin: origin.to_owned() }),
            None => Err(Error::invalid("master_key", format!("the master key in {origin} is not 32 bytes in base64"))
                .hint("a key is one line, such as `lockhouse key generate` prints")),
        }
    }
}

/// A new key as it is written down. With a KMS, that is of no use without the KMS.
pub async fn generate(kms: Option<&Kms>) -> Result<Secret> {
    let plain = Secret::new(BASE64_STANDARD.encode(Zeroizing::new(random_bytes::<32>())));
    match kms {
        Some(config) => kms::encrypt(config, &plain).await,
        None => Ok(plain),
    }
}

/// A key must be whole and on disk before anything is encrypted with it.
fn write_durably(file: &Path, text: &Secret) -> Result<()> {
    let folder = file.parent().unwrap_or(file);
    let write = || -> io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        writeln!(draft, "{}", text.expose().trim())?;
        draft.as_file().sync_all()?;
        draft.persist(file)?;
        File::open(folder)?.sync_all()
    };
    write().map_err(|cause| Error::unavailable(format!("cannot write the master key {}: {cause}", file.display())))
}
