//! What a caller is told when the daemon says no: a stable reason for programs, and a message for people.

use std::fmt;

use pith_signer_core::{history::Key, key_id::KeyId, public_key::Fingerprint};

use crate::{
    access::AccessError,
    custody::CustodyError,
    ledger::{ChangeError, LedgerError},
    publish::PublishError,
    reason::Reason,
};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub reason: Reason,
    pub message: String,
    /// Set with [`Reason::WrongKey`].
    pub active: Option<(KeyId, Fingerprint)>,
    /// Until a try can succeed, if that is known.
    pub wait_seconds: u32,
}

impl Refusal {
    pub fn new(reason: Reason, message: impl fmt::Display) -> Self {
        Self {
            reason,
            message: message.to_string(),
            active: None,
            wait_seconds: 0,
        }
    }

    pub fn wrong_key(active: &Key, what: impl fmt::Display) -> Self {
        Self {
            reason: Reason::WrongKey,
            message: format!("{what}; the active key is {}", active.id),
            active: Some((active.id.clone(), active.fingerprint())),
            wait_seconds: 0,
        }
    }
}

/// Returns a [`Refusal`] with the named [`Reason`] and a formatted message.
macro_rules! refuse {
    ($reason:ident, $($format:tt)+) => {
        return Err(Refusal::new($crate::reason::Reason::$reason, format_args!($($format)+)))
    };
}

pub(super) use refuse;

impl From<AccessError> for Refusal {
    fn from(error: AccessError) -> Self {
        use AccessError::*;
        let reason = match error {
            NoCredential | UnknownToken | ExpiredToken { .. } | UnknownCertificate => {
                Reason::Unauthenticated
            }
            NotPermitted { .. } => Reason::PermissionDenied,
            RateLimited { .. } => Reason::RateLimited,
            TooManyConnections | TooMuchInFlight | TooSlow { .. } => Reason::Overloaded,
            TooLong { .. } | GrowsTooMuch { .. } | TooManyItems { .. } => Reason::TooLarge,
        };
        let mut refusal = Self::new(reason, &error);
        if let RateLimited { wait_seconds, .. } = error {
            refusal.wait_seconds = wait_seconds.ceil() as u32;
        }
        refusal
    }
}

impl AsRef<Refusal> for Refusal {
    fn as_ref(&self) -> &Refusal {
        self
    }
}

impl From<LedgerError> for Refusal {
    fn from(error: LedgerError) -> Self {
        let advice = match &error {
            LedgerError::Change(change) => advice(change),
            _ => "",
        };
        Self::new(error.reason(), format_args!("{error}{advice}"))
    }
}

/// `signerctl` shows a refusal as it comes, in every version, so the remedy is in its terms.
fn advice(error: &ChangeError) -> &'static str {
    use ChangeError::*;
    match error {
        HistoryChanged { .. } => "; look at `signerctl key list` before you try again",
        AlreadyPending { .. } => "; call it off first with `signerctl key cancel`",
        NotInFuture { .. } => ", or use --now",
        LeadTooShort { .. } => ", or add --force",
        NoSuchKey { .. } => "; see `signerctl key list`",
        NeverSigned { .. } => "; `signerctl key cancel` is how to drop a next key",
        AlreadyRevoked { .. } => {
            "; an earlier --since moves that back, and only a recovery can loosen it"
        }
        NotLogged { .. } => {
            "; see `signerctl log list --digest`. One that was never logged ends only with its key"
        }
        BreaksList(_) => "; use `signerctl key revoke --since`",
        SinceInFuture { .. } => " of --since",
        NoNewKey | NonePending | TooFar | NotPublished { .. } | BadReason(_) | BreaksHistory(_) => {
            ""
        }
    }
}

impl From<PublishError> for Refusal {
    fn from(error: PublishError) -> Self {
        LedgerError::from(error).into()
    }
}

impl From<CustodyError> for Refusal {
    fn from(error: CustodyError) -> Self {
        LedgerError::from(error).into()
    }
}
