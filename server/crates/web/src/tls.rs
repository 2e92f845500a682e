//! A server's certificate, which is read again when its files change.

use std::{
    fs,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use lockhouse_domain::{Error, Result, sha256_hex};
use rustls::{
    ServerConfig,
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use tokio_rustls::TlsAcceptor;

const LOOK_EVERY: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Tls(Arc<Mutex<Loaded>>);

struct Loaded {
    /// The certificate's and the key's: the setting that names it, and the file.
    files: [(&'static str, PathBuf); 2],
    digests: [String; 2],
    looked_at: Instant,
    acceptor: TlsAcceptor,
}

fn digests(files: &[(&str, PathBuf); 2]) -> [String; 2] {
    files.each_ref().map(|(_, file)| sha256_hex(&fs::read(file).unwrap_or_default()))
}

fn acceptor([(cert_setting, cert_file), (key_setting, key_file)]: &[(&str, PathBuf); 2]) -> Result<TlsAcceptor> {
    let (cert, key) = (cert_file.display(), key_file.display());
    let chain = CertificateDer::pem_file_iter(cert_file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let chain = chain.ok().filter(|chain| !chain.is_empty()).ok_or_else(|| {
        Error::invalid(*cert_setting, format!("{cert_setting}: cannot read a certificate from {cert}"))
            .hint("give a PEM file with the server's certificate first, then its intermediates")
    })?;
    let private_key = PrivateKeyDer::from_pem_file(key_file).map_err(|_| {
        Error::invalid(*key_setting, format!("{key_setting}: cannot read a private key from {key}"))
            .hint("give a PEM file with no passphrase")
    })?;
    let mut config = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into())
        .with_safe_default_protocol_versions()
        .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, private_key))
        .map_err(|cause| {
            Error::invalid(*key_setting, format!("{key_setting}: cannot use {key} with {cert}: {cause}"))
                .hint("give the key that this certificate was made for")
        })?;
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(Arc::new(config).into())
}

impl Tls {
    /// Takes the certificate and the key, each after the name of its setting, for messages.
    pub fn load(files: [(&'static str, PathBuf); 2]) -> Result<Self> {
        let loaded = Loaded { digests: digests(&files), acceptor: acceptor(&files)?, looked_at: Instant::now(), files };
        Ok(Self(Arc::new(loaded.into())))
    }

    /// A pair that does not fit, as when only one file has been replaced so far, leaves the last good one in use.
    pub(crate) fn acceptor(&self) -> TlsAcceptor {
        let mut loaded = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if loaded.looked_at.elapsed() >= LOOK_EVERY {
            let now = digests(&loaded.files);
            if now != loaded.digests {
                match acceptor(&loaded.files) {
                    Ok(new) => loaded.acceptor = new,
                    Err(error) => tracing::warn!(%error, "the new certificate is unusable, so the last one stays"),
                }
            }
            (loaded.digests, loaded.looked_at) = (now, Instant::now());
        }
        loaded.acceptor.clone()
    }
}
