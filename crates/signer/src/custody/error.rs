//! Why a private key cannot be made, opened or used. No error holds any part of a secret.

use std::{path::PathBuf, sync::Arc, time::Duration};

use pith_signer_certificates::CertificateError;
use pith_signer_core::{public_key::Fingerprint, time::describe};
use pith_signer_files::{FileError, name};

pub type Result<T, E = CustodyError> = std::result::Result<T, E>;

const AFTER_RESEAL: &str = "After `signerd reseal`, even one that was cut short, try the new one";

#[derive(Clone, Debug, thiserror::Error)]
pub enum CustodyError {
    #[error(
        "the store does not hold the private key {0}; use a backup from after it was made. If the key is lost for good, run `signerd recovery prepare`"
    )]
    NotHeld(Fingerprint),
    #[error(
        "the store is damaged (a sealed key is cut short); restore a backup with `signerd restore`"
    )]
    CutShort,
    #[error("a key is sealed in form {0}, which this signerd does not know; upgrade signerd")]
    UnknownForm(u8),
    #[error(
        "the seal key is unavailable: {0}; check the [seal] settings, or if it is lost run `signerd recovery prepare`"
    )]
    SealUnavailable(Arc<SetupError>),
    #[error(
        "the seal key or passphrase does not open this store's keys; check the [seal] settings. {AFTER_RESEAL}"
    )]
    WrongSeal,
    #[error("this store is sealed with {secret}; set seal.{setting}. {AFTER_RESEAL}")]
    OtherSeal {
        secret: &'static str,
        setting: &'static str,
    },
    #[error("Argon2 failed: {0}")]
    Argon2(argon2::Error),
    #[error("the key is in {place}; add the [{table}] settings")]
    NoSettings {
        place: &'static str,
        table: &'static str,
    },
    #[error("{place} {fault}")]
    Remote { place: String, fault: Fault },
}

/// Why the settings give no seal, token or key service.
#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Certificate(#[from] CertificateError),
    #[error(
        "{} is not 64 hex characters; for a passphrase, set seal.passphrase_file",
        name(path)
    )]
    NotAKey { path: PathBuf },
    #[error("a key in Vault needs the [vault] settings: address and token_file")]
    NoVault,
    #[error("the name of a key in Vault has only letters, digits and `-_.`")]
    VaultKeyName,
    #[cfg(not(feature = "aws-kms"))]
    #[error(
        "this signerd was built without AWS KMS; use the package or the image, or build it with `--features aws-kms`"
    )]
    NoAwsKms,
    #[cfg(feature = "aws-kms")]
    #[error("no AWS region is set; set aws_kms.region, or AWS_REGION")]
    NoRegion,
    #[error("cannot start a client for the key service: {0}")]
    Client(String),
}

/// What a token or a key service did. Each follows the name of the place.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    #[error("failed: {0}; check pkcs11.module and the device")]
    Module(Arc<cryptoki::error::Error>),
    #[error("is not present; connect it, or check pkcs11.token")]
    Absent,
    #[error("refused the PIN, which is not tried again; correct pkcs11.pin_file and restart")]
    PinRefused,
    #[error(
        "locks after one more wrong PIN; check pkcs11.pin_file, and log in once with the token's own tool"
    )]
    LastTry,
    #[error("cannot be reached: {0}")]
    Unreachable(String),
    #[error("gave no answer in {}; check it, and the way to it", describe(*.0))]
    NoAnswer(Duration),
    #[error("is sealed; unseal it")]
    Sealed,
    #[error("is throttling us; raise its quota, or lower {0}")]
    Throttled(&'static str),
    #[error("denied {request}; check {remedy}")]
    Denied {
        request: String,
        remedy: &'static str,
    },
    #[error("failed: {0}")]
    Failed(String),
    #[error("does not hold the key; check that the settings name the right one")]
    NoKey,
    #[error("holds a different key under the key's name; restore the right key")]
    OtherKey,
    #[error("has the key disabled; enable it or, if it is spent, schedule its deletion")]
    Disabled,
    #[error("cannot use the seal's key: {0}; check the [seal] settings. {AFTER_RESEAL}")]
    SealKey(String),
    #[error(
        "signs at most {limit} bytes, and this statement has {bytes}; revoke fewer keys at once, or give a shorter reason"
    )]
    TooLong { bytes: usize, limit: usize },
}

impl CustodyError {
    /// Whether it may end with no change to the settings, so that a daemon should wait for that.
    pub fn may_pass(&self) -> bool {
        use Fault::*;
        matches!(
            self.fault(),
            Some(
                Unreachable(_)
                    | NoAnswer(_)
                    | Sealed
                    | Disabled
                    | Throttled(_)
                    | Denied { .. }
                    | Failed(_)
            )
        )
    }

    /// Whether the service answers, and this one key is of no use.
    pub fn is_about_the_key(&self) -> bool {
        matches!(
            self.fault(),
            Some(Fault::NoKey | Fault::OtherKey | Fault::Disabled)
        )
    }

    /// Whether the key is sound, and would sign something else.
    pub fn is_about_the_message(&self) -> bool {
        matches!(self.fault(), Some(Fault::TooLong { .. }))
    }

    /// Whether another start could lock the token.
    pub fn is_about_the_pin(&self) -> bool {
        matches!(self.fault(), Some(Fault::PinRefused | Fault::LastTry))
    }

    fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Remote { fault, .. } => Some(fault),
            _ => None,
        }
    }
}

impl From<cryptoki::error::Error> for Fault {
    fn from(error: cryptoki::error::Error) -> Self {
        Self::Module(error.into())
    }
}
