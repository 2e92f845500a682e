//! Which servers the client trusts: those signed by the system's roots, and by `SSL_CERT_FILE`.

use std::{env, path::Path, sync::Arc};

use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_name,
    },
    crypto::aws_lc_rs,
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
};
use rustls_native_certs::{load_certs_from_paths, load_native_certs};

use crate::{Problem, Result};

/// Read as well when `SSL_CERT_FILE` is set, since the loader would then read that file alone.
const SYSTEM_FOLDERS: [&str; 2] = ["/etc/ssl/certs", "/etc/pki/tls/certs"];

pub fn tls_config() -> Result<ClientConfig> {
    let trusted = trusted_certificates()?;
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(trusted.iter().cloned());
    let provider = Arc::new(aws_lc_rs::default_provider());
    let chains = WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone()).build().map_err(|_| {
        Problem::new(Problem::TLS, "this machine has no trusted certificates")
            .hint("install the system's CA certificates, or set SSL_CERT_FILE to a PEM file")
    })?;
    let builder = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions();
    Ok(builder
        .map_err(|cause| Problem::new(Problem::TLS, format!("cannot set up TLS: {cause}")))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Verifier { chains, trusted }))
        .with_no_client_auth())
}

fn trusted_certificates() -> Result<Vec<CertificateDer<'static>>> {
    let Some(file) = env::var_os("SSL_CERT_FILE").filter(|file| !file.is_empty()) else {
        return Ok(load_native_certs().certs);
    };
    let mut found = load_certs_from_paths(Some(Path::new(&file)), None);
    if found.certs.is_empty() {
        let cause = found.errors.first().map_or("it holds no PEM certificate".to_owned(), ToString::to_string);
        return Err(Problem::new(Problem::TLS, format!("cannot use SSL_CERT_FILE, {}: {cause}", file.display()))
            .hint("set it to a PEM file with the certificate that signed the server's, or unset it"));
    }
    for folder in SYSTEM_FOLDERS {
        found.certs.extend(load_certs_from_paths(None, Some(Path::new(folder))).certs);
    }
    Ok(found.certs)
}

/// The usual checks, except that a server may present a trusted certificate itself. `openssl req -x509` makes such
/// a one, and curl and the engines accept it.
#[derive(Debug)]
struct Verifier {
    chains: Arc<WebPkiServerVerifier>,
    trusted: Vec<CertificateDer<'static>>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match self.chains.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            // The dates are checked before this error can arise, so only the name is left.
            Err(Error::InvalidCertificate(CertificateError::Other(cause)))
                if cause.to_string().contains("CaUsedAsEndEntity") =>
            {
                if !self.trusted.contains(certificate) {
                    return Err(CertificateError::UnknownIssuer.into());
                }
                verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
                Ok(ServerCertVerified::assertion())
            }
            verdict => verdict,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        self.chains.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.chains.supported_verify_schemes()
    }
}
