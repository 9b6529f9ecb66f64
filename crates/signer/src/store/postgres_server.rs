//! How to connect to PostgreSQL, from the settings.

use std::time::Duration;

use pith_signer_core::{host::is_loopback, text::with_causes};
use pith_signer_files::{self as files, FileError};
use tokio_postgres::{
    Config,
    config::{Host, SslMode, TargetSessionAttrs},
};
use tokio_postgres_rustls::MakeRustlsConnect;

use crate::{
    settings,
    tls::{self, TlsError},
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// It holds the password, so it has no `Debug`.
#[derive(Clone)]
pub struct Server {
    pub(super) config: Config,
    pub(super) tls: MakeRustlsConnect,
}

#[derive(Debug, thiserror::Error)]
pub enum ServerError {
    #[error("postgres.url: {}", with_causes(.0))]
    Url(tokio_postgres::Error),
    #[error("postgres.url holds a password; move it to a file that postgres.password_file names")]
    PasswordInUrl,
    #[error(
        "postgres.url has sslmode=disable, which is only for a database on this host with no ca_file"
    )]
    Unencrypted,
    #[error(transparent)]
    PasswordFile(#[from] FileError),
    #[error(transparent)]
    Tls(#[from] TlsError),
}

impl Server {
    pub fn new(settings: &settings::Postgres) -> Result<Self, ServerError> {
        let mut config: Config = settings.url.parse().map_err(ServerError::Url)?;
        if config.get_password().is_some() {
            return Err(ServerError::PasswordInUrl);
        }
        if let Some(path) = &settings.password_file {
            config.password(files::read_secret(path)?.as_bytes());
        }
        let asked = config.get_ssl_mode();
        let encrypted =
            !is_local(&config) || settings.ca_file.is_some() || asked == SslMode::Require;
        if encrypted && asked == SslMode::Disable {
            return Err(ServerError::Unencrypted);
        }
        let mode = if encrypted {
            SslMode::Require
        } else {
            SslMode::Disable
        };
        config
            .ssl_mode(mode)
            .application_name("signerd")
            .connect_timeout(CONNECT_TIMEOUT)
            .target_session_attrs(TargetSessionAttrs::ReadWrite);
        let roots = match &settings.ca_file {
            Some(path) => tls::roots(path)?,
            None if encrypted => tls::system_roots(),
            None => rustls::RootCertStore::empty(),
        };
        Ok(Self {
            config,
            tls: MakeRustlsConnect::new(tls::client(roots)),
        })
    }
}

fn is_local(config: &Config) -> bool {
    let hosts_are_local = config.get_hosts().iter().all(|host| match host {
        Host::Tcp(name) => is_loopback(name),
        Host::Unix(_) => true,
    });
    hosts_are_local && config.get_hostaddrs().iter().all(|ip| ip.is_loopback())
}
