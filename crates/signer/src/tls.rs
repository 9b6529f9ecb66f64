//! Certificates and keys in PEM files, and the TLS settings of the gRPC listener.

use std::{path::Path, sync::Arc};

use pith_signer_files as files;
use pith_signer_terminal::{Context, Exit, Result, fail};
use rustls::{
    ClientConfig, RootCertStore, ServerConfig,
    crypto::{CryptoProvider, aws_lc_rs},
    pki_types::{CertificateDer, PrivateKeyDer, UnixTime, pem::PemObject},
    server::{NoServerSessionStorage, WebPkiClientVerifier, danger::ClientCertVerifier},
};

use crate::settings;

const VERSIONS: &str = "aws-lc-rs supports the default TLS versions";

pub struct ServerTls {
    pub config: Arc<ServerConfig>,
    verifier: Arc<dyn ClientCertVerifier>,
}

fn certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_slice_iter(files::read_text(path)?.as_bytes())
        .collect::<Result<Vec<_>, _>>()
    {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => fail!(
            Usage,
            "{} holds no certificate in PEM form",
            files::name(path)
        ),
    }
}

pub fn roots(path: &Path) -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    certificates(path)?
        .into_iter()
        .try_for_each(|root| roots.add(root))
        .or_exit(Exit::Usage, files::name(path))?;
    Ok(roots)
}

pub fn system_roots() -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    roots
}

fn provider() -> Arc<CryptoProvider> {
    aws_lc_rs::default_provider().into()
}

pub fn client(roots: RootCertStore) -> ClientConfig {
    let builder = ClientConfig::builder_with_provider(provider())
        .with_safe_default_protocol_versions()
        .expect(VERSIONS);
    builder.with_root_certificates(roots).with_no_client_auth()
}

impl ServerTls {
    /// `None` if the listener is plain.
    pub fn load(grpc: &settings::Grpc) -> Result<Option<Self>> {
        let (Some(cert_file), Some(key_file)) = (&grpc.cert_file, &grpc.key_file) else {
            return Ok(None);
        };
        let verifier = match &grpc.client_ca_file {
            // A caller with a token has no certificate.
            Some(path) => {
                WebPkiClientVerifier::builder_with_provider(roots(path)?.into(), provider())
                    .allow_unauthenticated()
                    .build()
                    .or_exit(Exit::Usage, files::name(path))?
            }
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let Ok(key) = PrivateKeyDer::from_pem_slice(files::read_secret(key_file)?.as_bytes())
        else {
            fail!(
                Usage,
                "{} holds no unencrypted private key in PEM form",
                files::name(key_file)
            );
        };
        let builder = ServerConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()
            .expect(VERSIONS);
        let config = builder
            .with_client_cert_verifier(verifier.clone())
            .with_single_cert(certificates(cert_file)?, key);
        let mut config = config.or_exit(
            Exit::Usage,
            "grpc.cert_file and grpc.key_file are not a pair",
        )?;
        config.alpn_protocols = vec![b"h2".into()];
        config.session_storage = Arc::new(NoServerSessionStorage {});
        Ok(Some(Self {
            config: config.into(),
            verifier,
        }))
    }

    /// The DNS and URI names of a client's certificate, if it is valid now under the client CA.
    pub fn client_names(&self, chain: &[CertificateDer]) -> Vec<String> {
        let names = || {
            let (leaf, intermediates) = chain
                .split_first()
                .filter(|_| self.verifier.offer_client_auth())?;
            self.verifier
                .verify_client_cert(leaf, intermediates, UnixTime::now())
                .ok()?;
            let leaf = webpki::EndEntityCert::try_from(leaf).ok()?;
            Some(
                leaf.valid_dns_names()
                    .chain(leaf.valid_uri_names())
                    .map(str::to_owned)
                    .collect(),
            )
        };
        names().unwrap_or_default()
    }
}
