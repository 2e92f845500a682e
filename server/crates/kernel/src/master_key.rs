//! Finds the master key, and makes one only for a database that holds nothing yet.

use std::{
    fs::{self, File, OpenOptions},
    io::{ErrorKind, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use lockhouse_domain::{Error, Result, Secret, random_bytes, text::without_bom};
use zeroize::Zeroizing;

pub const FILE: &str = "master.key";
pub const VARIABLE: &str = "LOCKHOUSE_MASTER_KEY";

pub struct MasterKey {
    pub bytes: Zeroizing<[u8; 32]>,
    /// Where it came from, for messages.
    pub origin: String,
}

impl MasterKey {
    pub fn find(given: Option<&Secret>, data_dir: &Path, database_is_new: bool) -> Result<Self> {
        if let Some(given) = given {
            return Self::decode(given.expose(), VARIABLE.to_owned());
        }
        let file = data_dir.join(FILE);
        let origin = file.display().to_string();
        match fs::read_to_string(&file).map(Zeroizing::new) {
            Ok(text) => Self::decode(&text, origin),
            Err(cause) if cause.kind() != ErrorKind::NotFound => {
                Err(Error::unavailable(format!("cannot read the master key {origin}: {cause}")))
            }
            Err(_) if database_is_new => {
                let bytes = Zeroizing::new(random_bytes());
                write_durably(data_dir, &Zeroizing::new(BASE64_STANDARD.encode(*bytes)))
                    .map_err(|cause| Error::unavailable(format!("cannot write the master key {origin}: {cause}")))?;
                Ok(Self { bytes, origin })
            }
            Err(_) => {
                Err(Error::unavailable(format!("the database is encrypted, but the master key {origin} is missing"))
                    .hint(format!("restore that file, or set {VARIABLE} to the key that this database was made with")))
            }
        }
    }

    fn decode(text: &str, origin: String) -> Result<Self> {
        let decoded = BASE64_STANDARD.decode(without_bom(text).trim()).map(Zeroizing::new);
        match decoded.ok().and_then(|bytes| <[u8; 32]>::try_from(bytes.as_slice()).ok()) {
            Some(bytes) => Ok(Self { bytes: Zeroizing::new(bytes), origin }),
            None => Err(Error::invalid("master_key", format!("the master key in {origin} is not 32 bytes in base64"))
                .hint("give the key that this database was made with; for a new one: openssl rand -base64 32")),
        }
    }
}

/// The key must be whole and on disk before anything is encrypted with it.
fn write_durably(data_dir: &Path, text: &str) -> std::io::Result<()> {
    let draft = data_dir.join("master.key.new");
    let mut file = OpenOptions::new().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
    writeln!(file, "{text}")?;
    file.sync_all()?;
    fs::rename(draft, data_dir.join(FILE))?;
    File::open(data_dir)?.sync_all()
}
