//! One certificate for loopback, which every client of the harness trusts.

use std::{fs, path::Path, process::Command, sync::LazyLock};

use super::{BOOTSTRAP_TOKEN, Process, Site};

/// The certificate and its key.
pub(super) static LOOPBACK: LazyLock<[String; 2]> = LazyLock::new(new_certificate);

pub fn new_certificate() -> [String; 2] {
    let dir = tempfile::tempdir().unwrap();
    let make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert -subj /CN=lockhouse \
                -addext subjectAltName=IP:127.0.0.1,DNS:localhost -addext basicConstraints=critical,CA:FALSE";
    let made = Command::new("openssl").args(make.split_whitespace()).current_dir(&dir).output().unwrap();
    assert!(made.status.success(), "{made:?}");
    ["cert", "key"].map(|name| fs::read_to_string(dir.path().join(name)).unwrap())
}

/// As `trusted.pem` and `key.pem`.
pub fn write_certificate(dir: &Path) {
    for (name, text) in ["trusted.pem", "key.pem"].iter().zip(&*LOOPBACK) {
        fs::write(dir.join(name), text).unwrap();
    }
}

impl Process {
    /// Serves HTTPS with the certificate `trusted.pem` of its folder.
    pub async fn start_with_tls(config: &str) -> Self {
        let site = Site::new(&format!("{config}\n[tls]\ncert = 'trusted.pem'\nkey = 'key.pem'")).await;
        write_certificate(site.dir());
        Self::start_on(site, &[("LOCKHOUSE_BOOTSTRAP_TOKEN", BOOTSTRAP_TOKEN)]).await
    }
}
