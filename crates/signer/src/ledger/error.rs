//! Why the ledger commits nothing.

use std::{sync::Arc, time::Duration};

use pith_signer_core::{
    digest::Digest,
    history::{HistoryError, Status},
    key_id::KeyId,
    public_key::Fingerprint,
    retractions::ListError,
    text::excerpt,
    time::{Time, describe},
};
use pith_signer_files::FileError;

use super::{clock::ClockJump, head_file::HeadFileError};
use crate::{custody::CustodyError, publish::PublishError, reason::Reason, store::StoreError};

pub type Result<T, E = LedgerError> = std::result::Result<T, E>;

const CATCH_UP: &str = "catch up with `signerd restore --log MIRROR`, or declare the loss with `signerd recovery prepare`";

#[derive(Clone, Debug, thiserror::Error)]
pub enum LedgerError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Custody(#[from] CustodyError),
    #[error(transparent)]
    Publish(#[from] PublishError),
    #[error(transparent)]
    HeadFile(#[from] HeadFileError),
    #[error(transparent)]
    Clock(#[from] ClockJump),
    #[error(transparent)]
    Change(#[from] ChangeError),
    #[error(
        "the store has rolled back: its history, or its log of {size} entries, does not extend the {seen} that this daemon has seen; {CATCH_UP}"
    )]
    RolledBack { size: u64, seen: u64 },
    #[error(
        "the store was restored or rolled back, and may be behind the published log; {CATCH_UP}"
    )]
    Behind,
    #[error("this store was moved to PostgreSQL; add the [postgres] settings")]
    Moved,
    #[error(
        "{key_id} is due and cannot take over: {cause}. `signerctl key cancel` calls the rollover off"
    )]
    CannotTakeOver { key_id: KeyId, cause: Box<Self> },
    #[error("cannot destroy the spent key {fingerprint}: {cause}")]
    CannotDestroy {
        fingerprint: Fingerprint,
        cause: CustodyError,
    },
    #[error("cannot note a new key in the data folder: {0}")]
    Spares(Arc<FileError>),
    #[error("the store does not answer; check its disk or its database")]
    Stalled,
    #[error("this replica has yet to catch up with the store; try again")]
    CatchingUp,
    #[error("the daemon is stopping; try again")]
    Stopping,
}

/// Why a change to the keys is not made. The store and the keys are in order.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ChangeError {
    #[error(
        "the key history has changed meanwhile, perhaps by this very request: its length is {found}, not {expected}"
    )]
    HistoryChanged { expected: u64, found: u64 },
    #[error("a rollover to {key_id} is already set for {rotates_at}")]
    AlreadyPending { key_id: KeyId, rotates_at: Time },
    #[error(
        "the key history has changed meanwhile, and this change now needs a new key; try again"
    )]
    NoNewKey,
    #[error("no rollover is pending, so there is none to cancel")]
    NonePending,
    #[error("{at} is not in the future; the earliest time allowed is {earliest}")]
    NotInFuture { at: Time, earliest: Time },
    #[error(
        "{at} leaves auditors less than min_lead ({}) to see the next key; the earliest time allowed is {earliest}",
        describe(*min_lead)
    )]
    LeadTooShort {
        at: Time,
        earliest: Time,
        min_lead: Duration,
    },
    #[error("that is too far in the future; choose a nearer time")]
    TooFar,
    #[error("there is no key {}", excerpt(name))]
    NoSuchKey { name: String },
    #[error("{key_id} is {status} and has never signed")]
    NeverSigned { key_id: KeyId, status: Status },
    #[error("{key_id} is already revoked, at log size {size}")]
    AlreadyRevoked { key_id: KeyId, size: u64 },
    #[error(
        "the cut-off is {since}, in the future; it is now {now}, so check the date and the zone"
    )]
    SinceInFuture { since: Time, now: Time },
    #[error("the log has statement {sequence}, and its key document does not")]
    NotPublished { sequence: u64 },
    #[error("the log has no such signature over {digest}")]
    NotLogged { digest: Digest },
    #[error("nothing was retracted, as {0}")]
    BreaksList(#[from] ListError),
    #[error("{0}")]
    BadReason(&'static str),
    #[error(transparent)]
    BreaksHistory(#[from] HistoryError),
}

impl LedgerError {
    pub fn of_custody(&self) -> Option<&CustodyError> {
        match self {
            Self::Custody(error) | Self::Publish(PublishError::Custody(error)) => Some(error),
            _ => None,
        }
    }

    pub fn reason(&self) -> Reason {
        match self {
            Self::Store(error) | Self::Publish(PublishError::Store(error)) => of_store(error),
            Self::Custody(error) | Self::Publish(PublishError::Custody(error)) => match error {
                CustodyError::CutShort => Reason::StoreDamaged,
                error if error.is_about_the_message() => Reason::InvalidRequest,
                _ => Reason::KeyUnavailable,
            },
            Self::HeadFile(HeadFileError::Unreadable { .. } | HeadFileError::Malformed { .. }) => {
                Reason::StoreDamaged
            }
            Self::HeadFile(_)
            | Self::Spares(_)
            | Self::Stalled
            | Self::CatchingUp
            | Self::Stopping => Reason::StoreUnavailable,
            Self::RolledBack { .. }
            | Self::Behind
            | Self::Moved
            | Self::Publish(PublishError::RolledBack | PublishError::NeverChecked) => {
                Reason::ReadOnly
            }
            Self::CannotDestroy { .. } => Reason::KeyUnavailable,
            Self::Clock(_) => Reason::ClockJumped,
            Self::Change(error) => of_change(error),
            Self::CannotTakeOver { cause, .. } => cause.reason(),
        }
    }
}

fn of_store(error: &StoreError) -> Reason {
    use StoreError::*;
    match error {
        Missing { .. } | Damaged(_) | NewerFormat { .. } | NewerMigrations { .. } => {
            Reason::StoreDamaged
        }
        Exists => Reason::ChangeRefused,
        NotABackup { .. } | PathTooLong { .. } => Reason::InvalidRequest,
        Migration { cause, .. } => of_store(cause),
        HeadMoved
        | DiskFull
        | FileSizeLimit { .. }
        | System(_)
        | Sqlite(_)
        | Postgres(_)
        | FsyncOff => Reason::StoreUnavailable,
    }
}

fn of_change(error: &ChangeError) -> Reason {
    use ChangeError::*;
    match error {
        HistoryChanged { .. } => Reason::HistoryChanged,
        NotInFuture { .. } | LeadTooShort { .. } => Reason::LeadTooShort,
        TooFar | NoSuchKey { .. } | SinceInFuture { .. } | NotLogged { .. } | BadReason(_) => {
            Reason::InvalidRequest
        }
        AlreadyPending { .. }
        | NoNewKey
        | NonePending
        | NotPublished { .. }
        | NeverSigned { .. }
        | AlreadyRevoked { .. }
        | BreaksList(_)
        | BreaksHistory(_) => Reason::ChangeRefused,
    }
}
