//! Where the daemon is, and how to prove who is calling.

use std::{env, fmt, path::PathBuf, time::Duration};

use pith_signer_certificates::{self as certificates, CertificateError, Role};
use pith_signer_core::{host::is_loopback, text::with_causes};
use pith_signer_files::{self as files, FileError};
use tonic::{
    metadata::AsciiMetadataValue,
    transport::{Certificate, ClientTlsConfig, Endpoint, Identity},
};
use zeroize::Zeroizing;

const DEFAULT_SERVER: &str = "unix:signer-data/signer.sock";

/// Why options cannot be used.
#[derive(Debug, thiserror::Error)]
pub(crate) enum OptionsError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("no server is given")]
    NoServer,
    #[error("the token is not one line of plain text; give only what `signerctl token new` wrote")]
    Token,
    #[error("`{0}` is not an address; write unix:PATH, https://HOST:PORT or http://127.0.0.1:PORT")]
    Address(String),
    #[error(
        "{0} would send the token unencrypted; use https://, or allow plaintext behind a service mesh"
    )]
    Plaintext(String),
    #[error(transparent)]
    Certificate(#[from] CertificateError),
    #[error("a client certificate needs both its cert file and its key file")]
    HalfAnIdentity,
    #[error("the TLS files cannot be used: {}", with_causes(.0))]
    Tls(tonic::transport::Error),
}

/// How to reach a daemon. Start from [`Options::new`] or [`Options::from_env`], then set fields.
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// Replicas, each `unix:PATH`, `https://HOST:PORT` or `http://HOST:PORT`, in order of preference.
    pub servers: Vec<String>,
    /// A file that holds a bearer token. It outranks [`Options::with_token`].
    pub token_file: Option<PathBuf>,
    /// The CA of the daemon's certificate, in PEM. Without it, the system's roots are used.
    pub ca_file: Option<PathBuf>,
    /// A client certificate with its chain, in PEM.
    pub cert_file: Option<PathBuf>,
    /// The client certificate's private key, in PEM.
    pub key_file: Option<PathBuf>,
    /// Allows `http://` beyond loopback, for a service mesh that encrypts.
    pub allow_plaintext: bool,
    token: Option<Zeroizing<String>>,
}

impl Options {
    /// `servers` is one address, or several with commas between them.
    pub fn new(servers: &str) -> Self {
        Self {
            servers: servers
                .split(',')
                .map(str::trim)
                .filter(|server| !server.is_empty())
                .map(Into::into)
                .collect(),
            token_file: None,
            ca_file: None,
            cert_file: None,
            key_file: None,
            allow_plaintext: false,
            token: None,
        }
    }

    /// Reads `SIGNER_SERVER` (by default `unix:signer-data/signer.sock`), `SIGNER_TOKEN`,
    /// `SIGNER_TOKEN_FILE`, `SIGNER_CA_FILE`, `SIGNER_CERT_FILE` and `SIGNER_KEY_FILE`.
    pub fn from_env() -> Self {
        let text = |name| env::var(name).ok().filter(|value| !value.is_empty());
        let path = |name| {
            env::var_os(name)
                .filter(|value| !value.is_empty())
                .map(PathBuf::from)
        };
        Self {
            token: text("SIGNER_TOKEN").map(Zeroizing::new),
            token_file: path("SIGNER_TOKEN_FILE"),
            ca_file: path("SIGNER_CA_FILE"),
            cert_file: path("SIGNER_CERT_FILE"),
            key_file: path("SIGNER_KEY_FILE"),
            ..Self::new(text("SIGNER_SERVER").as_deref().unwrap_or(DEFAULT_SERVER))
        }
    }

    /// Sets a bearer token.
    #[must_use]
    pub fn with_token(self, token: impl Into<String>) -> Self {
        Self {
            token: Some(Zeroizing::new(token.into())),
            ..self
        }
    }

    pub(crate) fn authorization(&self) -> Result<Option<AsciiMetadataValue>, OptionsError> {
        let token = match (&self.token_file, &self.token) {
            (Some(path), _) => files::read_secret(path)?,
            (None, Some(token)) => token.clone(),
            (None, None) => return Ok(None),
        };
        if !token.trim().bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(OptionsError::Token);
        }
        let text = Zeroizing::new(format!("Bearer {}", token.trim()));
        let mut value: AsciiMetadataValue = text.parse().map_err(|_| OptionsError::Token)?;
        value.set_sensitive(true);
        Ok(Some(value))
    }

    pub(crate) fn endpoint(&self, server: &str) -> Result<Endpoint, OptionsError> {
        let has_scheme = ["unix:", "http://", "https://"]
            .iter()
            .any(|scheme| server.starts_with(scheme));
        let endpoint = Endpoint::from_shared(server.to_owned())
            .ok()
            .filter(|_| has_scheme);
        // Pings find a replica that has frozen, which would otherwise hold a call for ever.
        let endpoint = endpoint
            .ok_or_else(|| OptionsError::Address(server.into()))?
            .connect_timeout(Duration::from_secs(3))
            .http2_keep_alive_interval(Duration::from_secs(1))
            .keep_alive_timeout(Duration::from_secs(4));
        if server.starts_with("https://") {
            return endpoint.tls_config(self.tls()?).map_err(OptionsError::Tls);
        }
        let is_exposed =
            server.starts_with("http://") && !endpoint.uri().host().is_some_and(is_loopback);
        if is_exposed && !self.allow_plaintext {
            return Err(OptionsError::Plaintext(server.into()));
        }
        Ok(endpoint)
    }

    /// Why a daemon would refuse the client's certificate. A proxy in front of it may not.
    pub(crate) fn unfit_certificate(&self) -> Option<String> {
        let files = [&self.cert_file, &self.key_file];
        // A pipe has been read already.
        if !files.into_iter().flatten().all(|path| path.is_file()) {
            return None;
        }
        let cause = self.identity().ok()??.unfit_as(Role::Client)?;
        Some(cause.to_string())
    }

    fn tls(&self) -> Result<ClientTlsConfig, OptionsError> {
        let tls = match &self.ca_file {
            Some(path) => {
                let roots = Certificate::from_pem(certificates::read_roots_as_pem(path)?);
                ClientTlsConfig::new().ca_certificate(roots)
            }
            None => ClientTlsConfig::new().with_native_roots(),
        };
        let Some(identity) = self.identity()? else {
            return Ok(tls);
        };
        identity.check_usable_as(Role::Client)?;
        Ok(tls.identity(Identity::from_pem(
            identity.chain_pem(),
            &*identity.key_pem(),
        )))
    }

    fn identity(&self) -> Result<Option<certificates::Identity>, OptionsError> {
        match (&self.cert_file, &self.key_file) {
            (Some(certificate), Some(key)) => {
                Ok(Some(certificates::Identity::read(certificate, key)?))
            }
            (None, None) => Ok(None),
            _ => Err(OptionsError::HalfAnIdentity),
        }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options")
            .field("servers", &self.servers)
            .finish_non_exhaustive()
    }
}
