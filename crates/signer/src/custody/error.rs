//! Why a private key cannot be made, opened or used. No error holds any part of a secret.

use std::{path::PathBuf, sync::Arc};

use pith_signer_core::public_key::Fingerprint;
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
    SealUnavailable(Arc<SealError>),
    #[error(
        "the seal key or passphrase does not open this store's keys; check the [seal] settings. {AFTER_RESEAL}"
    )]
    WrongSeal,
    #[error("this store is sealed with a key, not a passphrase; set seal.key_file. {AFTER_RESEAL}")]
    NeedsSealKey,
    #[error("this store is sealed with a passphrase; set seal.passphrase_file. {AFTER_RESEAL}")]
    NeedsPassphrase,
    #[error("Argon2 failed: {0}")]
    Argon2(argon2::Error),
    #[error("the key is in a PKCS#11 token; add the [pkcs11] settings")]
    NoTokenSettings,
    #[error("the token `{label}` {fault}")]
    Token { label: String, fault: TokenFault },
}

/// Why a seal key or passphrase cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum SealError {
    #[error(transparent)]
    File(#[from] FileError),
    #[error(
        "{} is not 64 hex characters; for a passphrase, set seal.passphrase_file",
        name(path)
    )]
    NotAKey { path: PathBuf },
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum TokenFault {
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
    #[error("does not hold the key; check that it is the right token")]
    NoKey,
    #[error("holds a different key under the key's label; restore the right key")]
    OtherKey,
}

impl From<cryptoki::error::Error> for TokenFault {
    fn from(error: cryptoki::error::Error) -> Self {
        Self::Module(error.into())
    }
}
