//! The one value that a verifier takes from a source that it trusts.

use std::{fmt, str::FromStr};

use crate::{digest::Digest, history::History, public_key::Fingerprint};

/// The fingerprint of a key that was once active, or the hash of a statement. Parse it from text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pin {
    #[doc(hidden)]
    Key(Fingerprint),
    #[doc(hidden)]
    Statement(Digest),
}

/// Why a pin vouches for nothing.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum PinError {
    /// The text is not a pin.
    #[error(
        "a pin is a key's fingerprint (32 hex or 26 base32 characters) or a statement's hash (64 hex)"
    )]
    Unreadable,
    /// Anyone can schedule a key of their own in a history of their own.
    #[error("the pinned key {0} was only ever scheduled in this history, and never became active")]
    NeverActive(Fingerprint),
    /// The keys do not hold the pin.
    #[error(
        "the pin {0} is not in these keys; they may be another registry's, or older than the pin"
    )]
    Absent(Pin),
}

impl Pin {
    #[doc(hidden)]
    pub fn check(self, history: &History) -> Result<(), PinError> {
        let found = match self {
            Self::Statement(hash) => history
                .statements()
                .iter()
                .any(|signed| signed.statement.hash() == hash),
            Self::Key(fingerprint) => match history.keys().by_fingerprint(fingerprint) {
                Some(key) if !key.became_active() => {
                    return Err(PinError::NeverActive(fingerprint));
                }
                key => key.is_some(),
            },
        };
        if found {
            Ok(())
        } else {
            Err(PinError::Absent(self))
        }
    }
}

impl FromStr for Pin {
    type Err = PinError;

    fn from_str(text: &str) -> Result<Self, PinError> {
        if let Ok(fingerprint) = text.parse() {
            return Ok(Self::Key(fingerprint));
        }
        let hash = text.parse().or_else(|_| text.replace(':', "").parse());
        hash.map(Self::Statement).map_err(|_| PinError::Unreadable)
    }
}

impl fmt::Display for Pin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(fingerprint) => fingerprint.fmt(f),
            Self::Statement(hash) => hash.fmt(f),
        }
    }
}
