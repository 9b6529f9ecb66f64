//! The settings that say where private keys are kept.

use std::{num::NonZeroU32, path::PathBuf};

use pith_signer_core::{host::is_loopback, text::is_plain_name};
use serde::Deserialize;

use super::Settings;

/// Half of KMS's default quota, which the account's other users of such keys share.
const DEFAULT_KMS_RATE: NonZeroU32 = NonZeroU32::new(500).unwrap();

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Place {
    Sealed,
    Pkcs11,
    Vault,
    AwsKms,
}

#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Seal {
    pub key_file: Option<PathBuf>,
    pub credential: Option<String>,
    pub passphrase_file: Option<PathBuf>,
    pub vault_key: Option<String>,
    pub aws_kms_key: Option<String>,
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
pub struct Vault {
    pub address: String,
    pub token_file: PathBuf,
    #[serde(default = "default_mount")]
    pub mount: String,
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AwsKms {
    pub region: Option<String>,
    /// Signatures a second, on each replica.
    pub rate: NonZeroU32,
}

fn default_mount() -> String {
    "transit".into()
}

impl Default for AwsKms {
    fn default() -> Self {
        Self {
            region: None,
            rate: DEFAULT_KMS_RATE,
        }
    }
}

impl Settings {
    /// Where new keys are made.
    pub fn custody(&self) -> Place {
        let by_default = match self.pkcs11 {
            Some(_) => Place::Pkcs11,
            None => Place::Sealed,
        };
        self.custody.unwrap_or(by_default)
    }

    /// `[aws_kms]` has no setting that is required, so it may be left out.
    pub(super) fn imply_aws_kms(&mut self) {
        if self.custody() == Place::AwsKms {
            self.aws_kms.get_or_insert_default();
        }
    }

    pub(super) fn check_custody(&self) -> Result<(), &'static str> {
        self.seal.check()?;
        if self.custody() == Place::Pkcs11 && self.pkcs11.is_none() {
            return Err("custody = \"pkcs11\" needs [pkcs11], with module, token and pin_file");
        }
        let needs_vault = self.custody() == Place::Vault || self.seal.vault_key.is_some();
        match &self.vault {
            Some(vault) => vault.check(),
            None if needs_vault => Err("a key in Vault needs [vault], with address and token_file"),
            None => Ok(()),
        }
    }
}

impl Seal {
    fn check(&self) -> Result<(), &'static str> {
        let given = [
            self.key_file.is_some(),
            self.credential.is_some(),
            self.passphrase_file.is_some(),
            self.vault_key.is_some(),
            self.aws_kms_key.is_some(),
        ];
        if given.into_iter().filter(|&is_set| is_set).count() > 1 {
            return Err(
                "[seal] takes only one of key_file, credential, passphrase_file, vault_key and aws_kms_key",
            );
        }
        Ok(())
    }
}

impl Vault {
    fn check(&self) -> Result<(), &'static str> {
        let is_bare = |uri: &http::Uri| {
            let has_more = uri.query().is_some() || self.address.contains(['@', '#']);
            !has_more && !uri.path().trim_end_matches('/').ends_with("/v1")
        };
        let uri = self.address.parse().ok().filter(is_bare);
        let parts = uri
            .as_ref()
            .and_then(|uri| uri.scheme_str().zip(uri.host()));
        match parts {
            Some(("https", _)) => {}
            Some(("http", host)) if is_loopback(host) && self.ca_file.is_none() => {}
            Some(("http", _)) => {
                return Err(
                    "vault.address would send the token unencrypted; http:// is only for loopback with no ca_file, so use https://",
                );
            }
            _ => return Err("vault.address is like \"https://vault.example:8200\""),
        }
        let is_name = |name: &str| !name.trim_matches('.').is_empty() && is_plain_name(name);
        if !self.mount.trim_matches('/').split('/').all(is_name) {
            return Err("vault.mount is a path such as \"transit\" or \"team/transit\"");
        }
        Ok(())
    }
}
