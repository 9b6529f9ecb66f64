//! Why a part of the published log, or a key of a snapshot, cannot be had.

use crate::{custody::CustodyError, store::StoreError};

#[derive(Clone, Debug, thiserror::Error)]
pub enum PublishError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Custody(#[from] CustodyError),
    #[error("the store has rolled back, so its log is not served; see `signerctl status`")]
    RolledBack,
    #[error("no head check has yet found the store fit to sign; see `signerctl status`")]
    NeverChecked,
}
