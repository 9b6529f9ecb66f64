//! The settings file. Every setting is optional, and an unknown one is an error.

use std::{
    net::SocketAddr,
    path::{Path, PathBuf},
    time::Duration,
};

use pith_signer_core::{digest::Digest, text::printable, time::parse_duration};
use pith_signer_files as files;
use pith_signer_terminal::{Context, Exit, Result, fail};
use serde::{Deserialize, Deserializer, de::Error};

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
    pub http: Option<Listen>,
    pub metrics: Option<Listen>,
    pub grpc: Option<Grpc>,
    pub callers: Vec<Caller>,
    pub seal: Seal,
    pub pkcs11: Option<Pkcs11>,
    pub postgres: Option<Postgres>,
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

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Caller {
    pub name: String,
    #[serde(default, deserialize_with = "token_hash")]
    pub token_sha256: Option<Digest>,
    pub cert_name: Option<String>,
    pub allow: Vec<Permission>,
    /// Signatures a second.
    pub rate: Option<std::num::NonZeroU32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Permission {
    Record,
    Event,
    Bundle,
    Digest,
    Admin,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Seal {
    pub key_file: Option<PathBuf>,
    pub credential: Option<String>,
    pub passphrase_file: Option<PathBuf>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pkcs11 {
    pub module: PathBuf,
    pub token: String,
    pub pin_file: PathBuf,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Postgres {
    pub url: String,
    pub password_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub in_flight_mib: u16,
    /// On each listener.
    pub connections: u16,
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

/// The value is not repeated: it may be the token itself.
fn token_hash<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Digest>, D::Error> {
    let wrong = || {
        Error::custom(
            "token_sha256 is the token's hash in 64 hex characters, as `signerctl token new` prints it",
        )
    };
    Digest::deserialize(deserializer)
        .map(Some)
        .map_err(|_| wrong())
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        let text = files::read_text(path)?;
        // The line's number and not its text, which may hold a secret.
        let mut settings: Self = toml::from_str(&text).map_err(|error| {
            let before =
                &text.as_bytes()[..error.span().map_or(0, |span| span.start.min(text.len()))];
            let line = 1 + before.iter().filter(|&&byte| byte == b'\n').count();
            Exit::Usage.because(format_args!(
                "{}, line {line}: {}",
                files::name(path),
                printable(error.message())
            ))
        })?;
        settings.check().or_exit(Exit::Usage, files::name(path))?;
        settings.resolve_paths(path.parent().unwrap_or(Path::new("")));
        Ok(settings)
    }

    fn check(&self) -> Result<()> {
        let is_url = |url: &str| {
            url.parse().is_ok_and(|uri: http::Uri| {
                matches!(uri.scheme_str(), Some("https" | "http")) && uri.query().is_none()
            })
        };
        if self.url.as_deref().is_some_and(|url| !is_url(url)) {
            fail!(
                Usage,
                "url is the root of the public site, such as \"https://registry.example\""
            );
        }
        let Seal {
            key_file,
            credential,
            passphrase_file,
        } = &self.seal;
        if [
            key_file.is_some(),
            credential.is_some(),
            passphrase_file.is_some(),
        ]
        .into_iter()
        .filter(|set| *set)
        .count()
            > 1
        {
            fail!(
                Usage,
                "[seal] takes only one of key_file, credential and passphrase_file"
            );
        }
        if self.limits.in_flight_mib < 64 || self.limits.connections < 4 {
            fail!(
                Usage,
                "limits.in_flight_mib is at least 64, and limits.connections at least 4"
            );
        }
        if let Some(grpc) = &self.grpc {
            let tls = grpc.cert_file.is_some();
            if tls != grpc.key_file.is_some() || (grpc.client_ca_file.is_some() && !tls) {
                fail!(Usage, "TLS needs both grpc.cert_file and grpc.key_file");
            }
            if !tls && !grpc.allow_plaintext && !grpc.listen.ip().is_loopback() {
                fail!(
                    Usage,
                    "grpc.listen is not on loopback; set cert_file and key_file, or allow_plaintext behind a service mesh"
                );
            }
        }
        self.callers
            .iter()
            .enumerate()
            .try_for_each(|(position, caller)| {
                let subject = format!("caller `{}`", printable(&caller.name));
                self.check_caller(caller, &self.callers[..position])
                    .or_exit(Exit::Usage, subject)
            })
    }

    fn check_caller(&self, caller: &Caller, earlier: &[Caller]) -> Result<(), &'static str> {
        pith_signer_core::caller::check_name(&caller.name)?;
        let clashes = |other: &Caller| {
            other.name == caller.name
                || other
                    .token_sha256
                    .is_some_and(|hash| Some(hash) == caller.token_sha256)
                || other
                    .cert_name
                    .as_ref()
                    .zip(caller.cert_name.as_ref())
                    .is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
        };
        if earlier.iter().any(clashes) {
            Err("another caller has the same name, token or cert_name")
        } else if caller.token_sha256.is_some() == caller.cert_name.is_some() {
            Err("give it either token_sha256 or cert_name")
        } else if caller.cert_name.is_some()
            && self
                .grpc
                .as_ref()
                .is_none_or(|grpc| grpc.client_ca_file.is_none())
        {
            Err("cert_name needs grpc.client_ca_file")
        } else {
            Ok(())
        }
    }

    /// A relative path is from the settings file's folder. One that starts with
    /// `$CREDENTIALS_DIRECTORY/` is a systemd credential.
    fn resolve_paths(&mut self, folder: &Path) {
        if let Some(name) = self.seal.credential.take() {
            self.seal.key_file = Some(Path::new(CREDENTIALS).join(name));
        }
        let mut paths = vec![
            self.seal.key_file.as_mut(),
            self.seal.passphrase_file.as_mut(),
        ];
        paths.extend(self.grpc.iter_mut().flat_map(|grpc| {
            [
                &mut grpc.cert_file,
                &mut grpc.key_file,
                &mut grpc.client_ca_file,
            ]
            .map(Option::as_mut)
        }));
        paths.extend(self.postgres.iter_mut().flat_map(|postgres| {
            [&mut postgres.password_file, &mut postgres.ca_file].map(Option::as_mut)
        }));
        paths.extend(
            self.pkcs11
                .iter_mut()
                .flat_map(|pkcs11| [Some(&mut pkcs11.module), Some(&mut pkcs11.pin_file)]),
        );
        for path in paths.into_iter().flatten() {
            *path = match (
                path.strip_prefix(CREDENTIALS),
                std::env::var_os(&CREDENTIALS[1..]),
            ) {
                (Ok(name), Some(credentials)) => Path::new(&credentials).join(name),
                // Left as it is, so that an error names the variable that is not set.
                (Ok(_), None) => continue,
                (Err(_), _) => folder.join(&path),
            };
        }
    }

    /// The files that only the daemon's user should be able to read.
    pub fn secret_files(&self) -> impl Iterator<Item = &PathBuf> {
        let grpc = self.grpc.as_ref().and_then(|grpc| grpc.key_file.as_ref());
        let postgres = self
            .postgres
            .as_ref()
            .and_then(|postgres| postgres.password_file.as_ref());
        [
            grpc,
            postgres,
            self.pkcs11.as_ref().map(|pkcs11| &pkcs11.pin_file),
        ]
        .into_iter()
        .flatten()
    }
}

const CREDENTIALS: &str = "$CREDENTIALS_DIRECTORY";
