//! Whether the connection to PostgreSQL is encrypted, whom it trusts, and what it shows of itself.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use pith_signer_certificates::{CertificateError, Identity, Validity, read_roots};
use rustls::{
    ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
    client::{
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
        verify_server_cert_signed_by_trust_anchor,
    },
    crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime},
    server::ParsedCertificate,
    version::TLS13,
};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::error::ServerError;
use crate::{settings, tls};

/// As the URL has them.
#[derive(Default)]
pub struct TlsParameters {
    pub mode: Mode,
    pub root_certificate: Option<PathBuf>,
    pub certificate: Option<PathBuf>,
    pub key: Option<PathBuf>,
    pub is_direct: bool,
    pub needs_1_3: bool,
    pub omits_server_name: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Mode {
    Disable,
    /// As `VerifyFull` for another host, or if a certificate is named. Otherwise as `Disable`.
    #[default]
    WhereNeeded,
    VerifyCa,
    VerifyFull,
}

/// Parameters that agree, with their paths resolved. With no root certificate, the system's are used.
pub struct Encryption(TlsParameters);

/// `sslmode=verify-ca`: any name will do, in a certificate from these roots.
#[derive(Debug)]
struct AnyName {
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

impl Encryption {
    pub fn new(
        mut asked: TlsParameters,
        settings: &settings::Postgres,
        is_local: bool,
    ) -> Result<Self, ServerError> {
        let conflict = |rule| Err(ServerError::Conflict(rule));
        let names_roots = asked.root_certificate.is_some() || settings.ca_file.is_some();
        if asked.root_certificate.is_some() && settings.ca_file.is_some() {
            return conflict("give either sslrootcert or postgres.ca_file");
        }
        if asked.certificate.is_some() != asked.key.is_some() {
            return conflict("a client certificate needs both sslcert and sslkey");
        }
        let resolve = |path: PathBuf| settings::resolve(&settings.folder, &path);
        let roots = asked.root_certificate.filter(|path| path != "system");
        asked.root_certificate = roots.map(resolve).or(settings.ca_file.clone());
        asked.certificate = asked.certificate.map(resolve);
        asked.key = asked.key.map(resolve);
        let is_needed = !is_local || names_roots || asked.certificate.is_some();
        match asked.mode {
            Mode::Disable if is_needed => return Err(ServerError::Unencrypted),
            Mode::WhereNeeded if is_needed => asked.mode = Mode::VerifyFull,
            Mode::WhereNeeded => asked.mode = Mode::Disable,
            Mode::VerifyCa if asked.root_certificate.is_none() => {
                return conflict(
                    "anyone can get a certificate under the system's roots, so sslmode=verify-ca needs a file in sslrootcert; or use verify-full",
                );
            }
            Mode::Disable | Mode::VerifyCa | Mode::VerifyFull => {}
        }
        Ok(Self(asked))
    }

    pub fn is_on(&self) -> bool {
        self.0.mode != Mode::Disable
    }

    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let files = [&self.0.root_certificate, &self.0.certificate, &self.0.key];
        files.into_iter().filter_map(Option::as_deref)
    }

    /// Reads the files. With the connector comes the validity of the client's certificate, if it has one.
    pub fn load(&self) -> Result<(MakeRustlsConnect, Option<Validity>), CertificateError> {
        let Self(asked) = self;
        let roots = match &asked.root_certificate {
            Some(path) => read_roots(path)?,
            None if self.is_on() => tls::system_roots(),
            None => RootCertStore::empty(),
        };
        let versions = if asked.needs_1_3 {
            &[&TLS13]
        } else {
            rustls::DEFAULT_VERSIONS
        };
        let builder = ClientConfig::builder_with_provider(tls::provider())
            .with_protocol_versions(versions)
            .expect(tls::VERSIONS);
        let builder = if asked.mode == Mode::VerifyCa {
            let algorithms = tls::provider().signature_verification_algorithms;
            let verifier = Arc::new(AnyName { roots, algorithms });
            builder
                .dangerous()
                .with_custom_certificate_verifier(verifier)
        } else {
            builder.with_root_certificates(roots)
        };
        let files = asked.certificate.as_ref().zip(asked.key.as_ref());
        let identity = files.map(|(certificate, key)| Identity::read(certificate, key));
        let identity = identity.transpose()?;
        let mut config = match &identity {
            Some(identity) => builder.with_client_cert_resolver(identity.resolver()),
            None => builder.with_no_client_auth(),
        };
        config.enable_sni = !asked.omits_server_name;
        if asked.is_direct {
            config.alpn_protocols = vec![b"postgresql".into()];
        }
        let validity = identity.as_ref().map(Identity::validity);
        Ok((MakeRustlsConnect::new(config), validity))
    }
}

impl ServerCertVerifier for AnyName {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        intermediates: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        verify_server_cert_signed_by_trust_anchor(
            &ParsedCertificate::try_from(certificate)?,
            &self.roots,
            intermediates,
            now,
            self.algorithms.all,
        )?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
