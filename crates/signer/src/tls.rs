//! The TLS settings of the gRPC listener, and what the daemon's own connections share with it.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use pith_signer_certificates::{CertificateError, Identity, Role, Validity, read_roots};
use pith_signer_files::name;
use rustls::{
    RootCertStore, ServerConfig,
    crypto::{CryptoProvider, aws_lc_rs},
    pki_types::{CertificateDer, UnixTime},
    server::{
        NoServerSessionStorage, VerifierBuilderError, WebPkiClientVerifier,
        danger::ClientCertVerifier,
    },
};

use crate::{
    expiry::{Credential, Expiry},
    settings::Grpc,
};

pub(crate) const VERSIONS: &str = "aws-lc-rs supports TLS 1.2 and 1.3";

pub struct ServerTls {
    pub config: Arc<ServerConfig>,
    validity: Validity,
    /// Why `signerctl` and the Rust client would refuse it, though other clients may not.
    pub unfit: Option<CertificateError>,
    verifier: Arc<dyn ClientCertVerifier>,
}

#[derive(Debug, thiserror::Error)]
pub enum TlsError {
    #[error(transparent)]
    Certificate(#[from] CertificateError),
    #[error("{}: {cause}", name(path))]
    BadClientCa {
        path: PathBuf,
        cause: VerifierBuilderError,
    },
}

impl ServerTls {
    /// `None` if there is no gRPC listener, or it is plain.
    pub fn load(grpc: Option<&Grpc>) -> Result<Option<Self>, TlsError> {
        let Some(grpc) = grpc else {
            return Ok(None);
        };
        let (Some(cert_file), Some(key_file)) = (&grpc.cert_file, &grpc.key_file) else {
            return Ok(None);
        };
        let verifier = match &grpc.client_ca_file {
            Some(path) => client_verifier(path)?,
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let identity = Identity::read(cert_file, key_file)?;
        identity.check_usable_as(Role::Server)?;
        let mut config = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .expect(VERSIONS)
            .with_client_cert_verifier(verifier.clone())
            .with_cert_resolver(identity.resolver());
        config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
        config.session_storage = Arc::new(NoServerSessionStorage {});
        Ok(Some(Self {
            config: config.into(),
            validity: identity.validity(),
            unfit: identity.unfit_as(Role::Server),
            verifier,
        }))
    }

    pub fn expiry(&self) -> Expiry {
        Expiry {
            credential: Credential::ServerCertificate,
            validity: self.validity,
        }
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

fn client_verifier(ca_file: &Path) -> Result<Arc<dyn ClientCertVerifier>, TlsError> {
    WebPkiClientVerifier::builder_with_provider(read_roots(ca_file)?.into(), provider())
        // A caller with a token has no certificate.
        .allow_unauthenticated()
        .build()
        .map_err(|cause| TlsError::BadClientCa {
            path: ca_file.into(),
            cause,
        })
}

pub(crate) fn provider() -> Arc<CryptoProvider> {
    aws_lc_rs::default_provider().into()
}
