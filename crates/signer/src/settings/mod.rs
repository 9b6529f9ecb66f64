//! The settings file. Every setting is optional, and an unknown one is an error.

mod callers;
mod custody;

use std::{
    env,
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

pub use callers::{Caller, Permission, Token};
pub use custody::{AwsKms, Pkcs11, Place, Seal, Vault};
use pith_signer_core::{caller::check_name, text::printable, time::parse_duration};
use pith_signer_files::{self as files, FileError};
use serde::{Deserialize, Deserializer, de::Error};

/// A path that starts with this variable is a systemd credential.
const CREDENTIALS: &str = "$CREDENTIALS_DIRECTORY";

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub url: Option<String>,
    pub notes: Option<String>,
    pub log_format: LogFormat,
    #[serde(deserialize_with = "duration")]
    pub min_lead: Option<Duration>,
    #[serde(deserialize_with = "duration")]
    pub rotate_every: Option<Duration>,
    #[serde(deserialize_with = "duration")]
    pub publish_ahead: Option<Duration>,
    pub waive_adoption: bool,
    pub http: Option<Listen>,
    pub metrics: Option<Listen>,
    pub grpc: Option<Grpc>,
    pub callers: Vec<Caller>,
    custody: Option<Place>,
    pub seal: Seal,
    pub pkcs11: Option<Pkcs11>,
    pub vault: Option<Vault>,
    pub aws_kms: Option<AwsKms>,
    pub postgres: Option<Postgres>,
    pub witnesses: Option<Witnesses>,
    pub anchors: Option<Anchors>,
    pub limits: Limits,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogFormat {
    #[default]
    Text,
    Json,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Listen {
    pub listen: SocketAddr,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Grpc {
    pub listen: SocketAddr,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    pub client_ca_file: Option<PathBuf>,
    #[serde(default)]
    pub allow_plaintext: bool,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Postgres {
    pub url: String,
    pub password_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
    /// The settings file's, for the paths in `url`.
    #[serde(skip)]
    pub folder: PathBuf,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Witnesses {
    pub policy_file: PathBuf,
    #[serde(default, deserialize_with = "interval")]
    every: Option<Duration>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Anchors {
    pub calendars: Vec<String>,
    #[serde(default, deserialize_with = "interval")]
    every: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub in_flight_mib: u16,
    /// On each listener.
    pub connections: u16,
}

#[derive(Debug, thiserror::Error)]
pub enum SettingsError {
    #[error(transparent)]
    File(#[from] FileError),
    /// With the line's number and not its text, which may hold a secret.
    #[error("{}, line {line}: {}", files::name(path), printable(message))]
    Syntax {
        path: PathBuf,
        line: usize,
        message: String,
    },
    #[error("{}: {rule}", files::name(path))]
    Invalid { path: PathBuf, rule: &'static str },
    #[error("{}: caller `{}`: {rule}", files::name(path), printable(name))]
    InvalidCaller {
        path: PathBuf,
        name: String,
        rule: &'static str,
    },
}

impl Witnesses {
    pub fn every(&self) -> Duration {
        self.every.unwrap_or(Duration::from_secs(10))
    }
}

impl Anchors {
    pub fn every(&self) -> Duration {
        self.every.unwrap_or(Duration::from_secs(3600))
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            in_flight_mib: 64,
            connections: 256,
        }
    }
}

fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let text = String::deserialize(deserializer)
        .map_err(|_| Error::custom("a duration is text with a unit, like \"14d\""))?;
    parse_duration(&text).map(Some).map_err(Error::custom)
}

fn interval<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    match duration(deserializer)? {
        Some(Duration::ZERO) => Err(Error::custom("every is at least \"1s\"")),
        interval => Ok(interval),
    }
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self, SettingsError> {
        let text = files::read_text(path)?;
        let mut settings: Self = toml::from_str(&text).map_err(|error| {
            let position = error.span().map_or(0, |span| span.start);
            let line_feeds = text.bytes().take(position).filter(|&byte| byte == b'\n');
            SettingsError::Syntax {
                path: path.into(),
                line: 1 + line_feeds.count(),
                message: error.message().into(),
            }
        })?;
        settings.check().map_err(|rule| SettingsError::Invalid {
            path: path.into(),
            rule,
        })?;
        for (position, caller) in settings.callers.iter().enumerate() {
            let checked = settings.check_caller(caller, &settings.callers[..position]);
            checked.map_err(|rule| SettingsError::InvalidCaller {
                path: path.into(),
                name: caller.name.clone(),
                rule,
            })?;
        }
        settings.imply_aws_kms();
        settings.resolve_paths(path.parent().unwrap_or(Path::new("")));
        Ok(settings)
    }

    fn check(&self) -> Result<(), &'static str> {
        if self.url.as_deref().is_some_and(|url| !is_site_url(url)) {
            return Err("url is the root of the public site, such as \"https://registry.example\"");
        }
        self.check_custody()?;
        if self.limits.in_flight_mib < 64 || self.limits.connections < 4 {
            return Err("limits.in_flight_mib is at least 64, and limits.connections at least 4");
        }
        if self
            .anchors
            .as_ref()
            .is_some_and(|anchors| anchors.calendars.len() > 8)
        {
            return Err("anchors.calendars takes at most 8; two or three are enough");
        }
        self.grpc.as_ref().map_or(Ok(()), Grpc::check)
    }

    fn check_caller(&self, caller: &Caller, earlier: &[Caller]) -> Result<(), &'static str> {
        check_name(&caller.name)?;
        if earlier.iter().any(|other| caller.clashes_with(other)) {
            return Err("another caller has the same name, token or cert_name");
        }
        caller.check_credentials()?;
        let grpc = self.grpc.as_ref();
        if caller.cert_name.is_some() && grpc.is_none_or(|grpc| grpc.client_ca_file.is_none()) {
            return Err("cert_name needs grpc.client_ca_file");
        }
        Ok(())
    }

    fn resolve_paths(&mut self, folder: &Path) {
        if let Some(name) = self.seal.credential.take() {
            self.seal.key_file = Some(Path::new(CREDENTIALS).join(name));
        }
        if let Some(postgres) = &mut self.postgres {
            postgres.folder = folder.into();
        }
        for path in self.paths() {
            *path = resolve(folder, path);
        }
    }

    fn paths(&mut self) -> Vec<&mut PathBuf> {
        let mut paths = Vec::new();
        paths.extend(&mut self.seal.key_file);
        paths.extend(&mut self.seal.passphrase_file);
        if let Some(grpc) = &mut self.grpc {
            paths.extend(&mut grpc.cert_file);
            paths.extend(&mut grpc.key_file);
            paths.extend(&mut grpc.client_ca_file);
        }
        if let Some(postgres) = &mut self.postgres {
            paths.extend(&mut postgres.password_file);
            paths.extend(&mut postgres.ca_file);
        }
        if let Some(pkcs11) = &mut self.pkcs11 {
            paths.push(&mut pkcs11.module);
            paths.push(&mut pkcs11.pin_file);
        }
        if let Some(vault) = &mut self.vault {
            paths.push(&mut vault.token_file);
            paths.extend(&mut vault.ca_file);
        }
        if let Some(witnesses) = &mut self.witnesses {
            paths.push(&mut witnesses.policy_file);
        }
        paths
    }

    /// The files that only the daemon's user should be able to read, besides the seal's.
    pub fn secret_files(&self) -> Vec<PathBuf> {
        let mut files = Vec::new();
        if let Some(grpc) = &self.grpc {
            files.extend(grpc.key_file.clone());
        }
        if let Some(postgres) = &self.postgres {
            files.extend(postgres.password_file.clone());
        }
        if let Some(pkcs11) = &self.pkcs11 {
            files.push(pkcs11.pin_file.clone());
        }
        if let Some(vault) = &self.vault {
            files.push(vault.token_file.clone());
        }
        files
    }
}

impl Grpc {
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let files = [&self.cert_file, &self.key_file, &self.client_ca_file];
        files.into_iter().filter_map(Option::as_deref)
    }

    fn check(&self) -> Result<(), &'static str> {
        let tls = self.cert_file.is_some();
        if tls != self.key_file.is_some() || (self.client_ca_file.is_some() && !tls) {
            return Err("TLS needs both grpc.cert_file and grpc.key_file");
        }
        if !tls && !self.allow_plaintext && !self.listen.ip().is_loopback() {
            return Err(
                "grpc.listen is not on loopback; set cert_file and key_file, or allow_plaintext behind a service mesh",
            );
        }
        Ok(())
    }
}

/// A relative path is from the settings file's folder.
pub(crate) fn resolve(folder: &Path, path: &Path) -> PathBuf {
    let credentials = env::var_os(CREDENTIALS.trim_start_matches('$'));
    match (path.strip_prefix(CREDENTIALS), credentials) {
        (Ok(name), Some(credentials)) => Path::new(&credentials).join(name),
        // Left as it is, so that an error names the variable that is not set.
        (Ok(_), None) => path.into(),
        (Err(_), _) => folder.join(path),
    }
}

fn is_site_url(url: &str) -> bool {
    url.parse().is_ok_and(|uri: http::Uri| {
        matches!(uri.scheme_str(), Some("https" | "http")) && uri.query().is_none()
    })
}
