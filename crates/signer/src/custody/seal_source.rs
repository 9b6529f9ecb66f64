//! Where the secret that seals a store's keys comes from.

use std::{
    fmt,
    path::{Path, PathBuf},
};

use data_encoding::HEXLOWER_PERMISSIVE;
use pith_signer_core::text::printable;
use pith_signer_files::{self as files, FileError, Readers};
use pith_signer_secrets::random;

use super::{
    error::SetupError,
    seal::{Seal, SealKey},
    services::{aws_kms_for_seal, vault_for_seal},
    vault,
};
use crate::settings::Settings;

#[derive(Clone, Debug, PartialEq)]
pub enum SealSource {
    /// 64 hex characters.
    KeyFile(PathBuf),
    PassphraseFile(PathBuf),
    /// The name of an encryption key in Transit.
    VaultKey(String),
    /// A symmetric key's id, ARN or alias.
    AwsKmsKey(String),
}

impl SealSource {
    pub fn path(&self) -> Option<&Path> {
        match self {
            Self::KeyFile(path) | Self::PassphraseFile(path) => Some(path),
            Self::VaultKey(_) | Self::AwsKmsKey(_) => None,
        }
    }

    /// Its name in `[seal]`.
    pub fn setting(&self) -> &'static str {
        match self {
            Self::KeyFile(_) => "key_file",
            Self::PassphraseFile(_) => "passphrase_file",
            Self::VaultKey(_) => "vault_key",
            Self::AwsKmsKey(_) => "aws_kms_key",
        }
    }

    /// Writes a random seal key if this names a key file that is not there. Returns whether it did.
    pub fn create_if_missing(&self) -> Result<bool, FileError> {
        let Self::KeyFile(path) = self else {
            return Ok(false);
        };
        if path.exists() || files::is_standard_stream(path) {
            return Ok(false);
        }
        let mut line = random::hex();
        line.push('\n');
        files::create(path, line.as_bytes(), Readers::Owner)?;
        Ok(true)
    }

    /// A key service is not asked yet.
    pub fn read(&self, settings: &Settings) -> Result<Seal, SetupError> {
        Ok(match self {
            Self::KeyFile(path) => {
                let key = decode_key(&files::read_secret(path)?);
                Seal::of_key(key.ok_or_else(|| SetupError::NotAKey { path: path.clone() })?)
            }
            Self::PassphraseFile(path) => Seal::of_passphrase(files::read_secret(path)?),
            Self::VaultKey(name) if !vault::is_key_name(name) => {
                return Err(SetupError::VaultKeyName);
            }
            Self::VaultKey(name) => Seal::of_service(vault_for_seal(settings)?, name),
            Self::AwsKmsKey(id) => Seal::of_service(aws_kms_for_seal(settings)?, id),
        })
    }
}

/// As its setting has it.
impl fmt::Display for SealSource {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&match self {
            Self::KeyFile(path) | Self::PassphraseFile(path) => files::name(path),
            Self::VaultKey(name) | Self::AwsKmsKey(name) => printable(name),
        })
    }
}

/// Straight into memory that is wiped. Key files with `sha256:` before the hex are in use, too.
fn decode_key(text: &str) -> Option<SealKey> {
    let text = text.trim();
    let hex = match text.split_once(':') {
        Some((label, hex)) if label.eq_ignore_ascii_case("sha256") => hex,
        _ => text,
    };
    let mut key = SealKey::default();
    if hex.len() != 2 * key.len() {
        return None;
    }
    let decoded = HEXLOWER_PERMISSIVE.decode_mut(hex.as_bytes(), &mut key[..]);
    decoded.is_ok().then_some(key)
}
