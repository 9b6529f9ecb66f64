//! Certificates and keys in PEM files, and the TLS settings of the gRPC listener.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use pith_signer_files::{self as files, FileError, name};
use rustls::{
    RootCertStore, ServerConfig,
    crypto::{CryptoProvider, aws_lc_rs},
    pki_types::{CertificateDer, PrivateKeyDer, UnixTime, pem::PemObject},
    server::{
        NoServerSessionStorage, VerifierBuilderError, WebPkiClientVerifier,
        danger::ClientCertVerifier,
    },
};

use crate::settings::Settings;

pub(crate) const VERSIONS: &str = "aws-lc-rs supports TLS 1.2 and 1.3";

pub struct ServerTls {
    pub config: Arc<ServerConfig>,
    verifier: Arc<dyn ClientCertVerifier>,
}

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("{} holds no certificate in PEM form", name(path))]
    NoCertificate { path: PathBuf },
    #[error("{} holds no unencrypted private key in PEM form", name(path))]
    NoPrivateKey { path: PathBuf },
    #[error("{}: {cause}", name(path))]
    BadRoot { path: PathBuf, cause: rustls::Error },
    #[error("{}: {cause}", name(path))]
    BadClientCa {
        path: PathBuf,
        cause: VerifierBuilderError,
    },
    #[error("grpc.cert_file and grpc.key_file are not a pair: {0}")]
    NotAPair(rustls::Error),
    #[error("postgres.url: sslcert and sslkey are not a pair, or not of X.509 version 3: {0}")]
    BadClientCertificate(rustls::Error),
}

impl ServerTls {
    /// `None` if there is no gRPC listener, or it is plain.
    pub fn load(settings: &Settings) -> Result<Option<Self>, TlsError> {
        let Some(grpc) = &settings.grpc else {
            return Ok(None);
        };
        let (Some(cert_file), Some(key_file)) = (&grpc.cert_file, &grpc.key_file) else {
            return Ok(None);
        };
        let verifier = match &grpc.client_ca_file {
            Some(path) => client_verifier(path)?,
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let key = private_key(key_file)?;
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .expect(VERSIONS)
            .with_client_cert_verifier(verifier.clone())
            .with_single_cert(certificates(cert_file)?, key)
            .map_err(TlsError::NotAPair)?;
        config.alpn_protocols = vec![b"h2".into()];
        config.session_storage = Arc::new(NoServerSessionStorage {});
        Ok(Some(Self {
            config: config.into(),
            verifier,
        }))
    }

    /// The DNS and URI names of a client's certificate, if it is valid now under the client CA.
    pub fn client_names(&self, chain: &[CertificateDer]) -> Option<Vec<String>> {
        if !self.verifier.offer_client_auth() {
            return None;
        }
        let (leaf, intermediates) = chain.split_first()?;
        self.verifier
            .verify_client_cert(leaf, intermediates, UnixTime::now())
            .ok()?;
        let leaf = webpki::EndEntityCert::try_from(leaf).ok()?;
        let names = leaf.valid_dns_names().chain(leaf.valid_uri_names());
        Some(names.map(str::to_owned).collect())
    }
}

pub(crate) fn system_roots() -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
}

pub(crate) fn roots(path: &Path) -> Result<RootCertStore, TlsError> {
    let mut roots = RootCertStore::empty();
    for root in certificates(path)? {
        roots.add(root).map_err(|cause| TlsError::BadRoot {
            path: path.into(),
            cause,
        })?;
    }
    Ok(roots)
}

fn client_verifier(ca_file: &Path) -> Result<Arc<dyn ClientCertVerifier>, TlsError> {
    WebPkiClientVerifier::builder_with_provider(roots(ca_file)?.into(), provider())
        // A caller with a token has no certificate.
        .allow_unauthenticated()
        .build()
        .map_err(|cause| TlsError::BadClientCa {
            path: ca_file.into(),
            cause,
        })
}

pub(crate) fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>, TlsError> {
    let text = files::read_text(path)?;
    let parsed: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(text.as_bytes()).collect();
    match parsed {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(TlsError::NoCertificate { path: path.into() }),
    }
}

pub(crate) fn private_key(path: &Path) -> Result<PrivateKeyDer<'static>, TlsError> {
    let text = files::read_secret(path)?;
    PrivateKeyDer::from_pem_slice(text.as_bytes())
        .map_err(|_| TlsError::NoPrivateKey { path: path.into() })
}

pub(crate) fn provider() -> Arc<CryptoProvider> {
    aws_lc_rs::default_provider().into()
}
