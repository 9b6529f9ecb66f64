//! The database that the settings name, and what all of a process's connections to it share.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Duration,
};

use parking_lot::Mutex;
use pith_signer_certificates::Validity;
use pith_signer_files as files;
use tokio_postgres::{Config, config::SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;
use zeroize::Zeroizing;

use super::{
    address::Address, encryption::Encryption, error::ServerError, parameters::Parameters,
    session::Session, transaction::APPLICATION,
};
use crate::{
    expiry::{Credential, Expiry},
    settings,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// It holds the password, so it has no `Debug`.
#[derive(Clone)]
pub struct Server(Arc<Shared>);

/// All that is read from files.
#[derive(Clone)]
pub struct Credentials {
    password: Option<Zeroizing<String>>,
    tls: MakeRustlsConnect,
    /// Of the client's certificate.
    validity: Option<Validity>,
}

struct Shared {
    hosts: Vec<Address>,
    /// With no host and no password.
    config: Config,
    password_file: Option<PathBuf>,
    encryption: Encryption,
    credentials: Mutex<Credentials>,
    /// Where the latest session was opened. Sessions elsewhere are closed when next used.
    primary: Mutex<Option<Address>>,
    search_path: OnceLock<String>,
}

impl Server {
    pub fn new(settings: &settings::Postgres) -> Result<Self, ServerError> {
        let parameters = Parameters::parse(&settings.url)?;
        let hosts = parameters.hosts()?;
        let is_local = hosts.iter().all(Address::is_local);
        let encryption = Encryption::new(parameters.tls, settings, is_local)?;
        let mut config = parameters.config;
        config.application_name(APPLICATION);
        config.connect_timeout(CONNECT_TIMEOUT);
        config.ssl_mode(SslMode::Disable);
        if encryption.is_on() {
            config.ssl_mode(SslMode::Require);
        }
        let password_file = settings.password_file.clone();
        let password = password_file.as_deref().map(files::read_secret);
        let password = password.transpose()?;
        let (tls, validity) = encryption.load()?;
        let credentials = Credentials {
            password,
            tls,
            validity,
        };
        Ok(Self(Arc::new(Shared {
            hosts,
            config,
            password_file,
            encryption,
            credentials: credentials.into(),
            primary: Mutex::default(),
            search_path: OnceLock::new(),
        })))
    }

    /// As the files have them now. What came from a pipe is kept, as a pipe is read only once.
    pub(crate) fn read_credentials(&self) -> Result<Credentials, ServerError> {
        let mut credentials = self.0.credentials.lock().clone();
        if let Some(path) = &self.0.password_file
            && can_be_read_again(path)
        {
            credentials.password = Some(files::read_secret(path)?);
        }
        if self.0.encryption.files().all(can_be_read_again) {
            (credentials.tls, credentials.validity) = self.0.encryption.load()?;
        }
        Ok(credentials)
    }

    pub(crate) fn credential_files(&self) -> impl Iterator<Item = &Path> {
        let password_file = self.0.password_file.as_deref();
        let files = self.0.encryption.files().chain(password_file);
        files.filter(|path| can_be_read_again(path))
    }

    pub fn certificate_expiry(&self) -> Option<Expiry> {
        Some(Expiry {
            credential: Credential::DatabaseCertificate,
            validity: self.0.credentials.lock().validity?,
        })
    }

    /// For sessions that are opened from now on.
    pub(crate) fn set_credentials(&self, credentials: Credentials) {
        *self.0.credentials.lock() = credentials;
    }

    /// The client certificate's private key, if the URL can be read and names one.
    pub fn key_file(settings: &settings::Postgres) -> Option<PathBuf> {
        let key = Parameters::parse(&settings.url).ok()?.tls.key?;
        Some(settings::resolve(&settings.folder, &key))
    }

    pub(super) fn hosts(&self) -> &[Address] {
        &self.0.hosts
    }

    pub(super) fn config_for(&self, address: &Address) -> (Config, MakeRustlsConnect) {
        let credentials = self.0.credentials.lock();
        let mut config = self.0.config.clone();
        config.host(&address.name).port(address.port);
        if let Some(ip) = address.ip {
            config.hostaddr(ip);
        }
        if let Some(password) = &credentials.password {
            config.password(password.as_bytes());
        }
        (config, credentials.tls.clone())
    }

    pub(super) fn is_primary(&self, address: &Address) -> bool {
        self.0.primary.lock().as_ref() == Some(address)
    }

    /// Every connection follows `session` to its server, and all keep the first one's search path.
    pub(super) fn settle_on(&self, session: &mut Session) {
        let address = &session.address;
        let earlier = self.0.primary.lock().replace(address.clone());
        if earlier.is_some_and(|earlier| !earlier.is_of(address)) {
            tracing::info!(%address, "moved to another PostgreSQL server");
        }
        let first = &self.0.search_path;
        session.search_path = first.get_or_init(|| session.search_path.clone()).clone();
    }
}

fn can_be_read_again(path: &Path) -> bool {
    !files::is_stream(path)
}
