//! Why the authority says no: a stable reason for programs, and a message for people.

use std::fmt;

use pith_signer_core::{history::Key, key_id::KeyId, public_key::Fingerprint};
use pith_signer_terminal::{Exit, Failure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    InvalidRequest,
    InvalidDigest,
    InvalidJson,
    WrongPurpose,
    InconsistentDocument,
    TooLarge,
    WrongKey,
    BadSignature,
    Unauthenticated,
    PermissionDenied,
    RateLimited,
    Overloaded,
    StoreUnavailable,
    StoreDamaged,
    ReadOnly,
    KeyUnavailable,
    ClockJumped,
    HistoryChanged,
    LeadTooShort,
    ChangeRefused,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub reason: Reason,
    pub message: String,
    /// Set with [`Reason::WrongKey`].
    pub active: Option<(KeyId, Fingerprint)>,
}

impl Reason {
    pub fn because(self, message: impl fmt::Display) -> Refusal {
        Refusal {
            reason: self,
            message: message.to_string(),
            active: None,
        }
    }

    /// Whether the daemon is at fault, so that no call can succeed for now.
    pub fn stops_signing(self) -> bool {
        matches!(
            self,
            Self::StoreUnavailable
                | Self::StoreDamaged
                | Self::ReadOnly
                | Self::KeyUnavailable
                | Self::ClockJumped
        )
    }

    /// Whether the same request may succeed later, or on another replica.
    pub fn is_retryable(self) -> bool {
        self.stops_signing() || matches!(self, Self::RateLimited | Self::Overloaded)
    }

    /// Part of the API: a name never changes.
    pub fn name(self) -> &'static str {
        match self {
            Self::InvalidRequest => "INVALID_REQUEST",
            Self::InvalidDigest => "INVALID_DIGEST",
            Self::InvalidJson => "INVALID_JSON",
            Self::WrongPurpose => "WRONG_PURPOSE",
            Self::InconsistentDocument => "INCONSISTENT_DOCUMENT",
            Self::TooLarge => "TOO_LARGE",
            Self::WrongKey => "WRONG_KEY",
            Self::BadSignature => "BAD_SIGNATURE",
            Self::Unauthenticated => "UNAUTHENTICATED",
            Self::PermissionDenied => "PERMISSION_DENIED",
            Self::RateLimited => "RATE_LIMITED",
            Self::Overloaded => "OVERLOADED",
            Self::StoreUnavailable => "STORE_UNAVAILABLE",
            Self::StoreDamaged => "STORE_DAMAGED",
            Self::ReadOnly => "READ_ONLY",
            Self::KeyUnavailable => "KEY_UNAVAILABLE",
            Self::ClockJumped => "CLOCK_JUMPED",
            Self::HistoryChanged => "HISTORY_CHANGED",
            Self::LeadTooShort => "LEAD_TOO_SHORT",
            Self::ChangeRefused => "CHANGE_REFUSED",
        }
    }
}

impl Refusal {
    pub fn wrong_key(active: &Key, what: impl fmt::Display) -> Self {
        let refusal =
            Reason::WrongKey.because(format_args!("{what}; the active key is {}", active.id));
        Self {
            active: Some((active.id.clone(), active.fingerprint())),
            ..refusal
        }
    }
}

/// Returns a [`Refusal`] with the named [`Reason`] and a formatted message.
macro_rules! refuse {
    ($reason:ident, $($format:tt)+) => {
        return Err($crate::refusal::Reason::$reason.because(format_args!($($format)+)).into())
    };
}

pub(crate) use refuse;

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let exit = if refusal.reason == Reason::StoreUnavailable {
            Exit::Unreachable
        } else {
            Exit::Refused
        };
        exit.because(refusal)
    }
}
