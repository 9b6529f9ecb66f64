//! What a reader should know of a verdict, though it does not change the outcome.

use std::ops::Range;

use pith_signer_core::pin::Pin;

/// Something to know about a verdict. Its `Display` says it in words.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum Warning {
    #[error(
        "{place} is not logged: it is from before the daemon held its key, is newer than this copy of the log, or shows a leak"
    )]
    #[non_exhaustive]
    NotLogged { place: String },
    #[error("a proof for {place} is of no use: {reason}")]
    #[non_exhaustive]
    UselessProof {
        place: String,
        proof: usize,
        reason: UselessProof,
    },
    #[error("a proof is of no use: it is for no signature in this document")]
    #[non_exhaustive]
    UnrelatedProofs { proofs: Vec<Range<usize>> },
    #[error(
        "a proof at log size {size} is newer than the log, which has {log_size} entries, so the two may have forked unseen; bring the mirror up to date"
    )]
    #[non_exhaustive]
    ProofAheadOfLog { size: u64, log_size: u64 },
    #[error(
        "the log's checkpoint is by a log key that a recovery has replaced, so it vouches for nothing; bring the mirror up to date"
    )]
    ReplacedLogKey,
    #[error("an anchor is of no use: it is for no signature in this document")]
    #[non_exhaustive]
    UnrelatedAnchor { anchor: usize },
    #[error(
        "the key history comes from the evidence file: retractions, and anything after the statement {pin} such as a revocation, may have been withheld or forked"
    )]
    #[non_exhaustive]
    PresentedHistory { pin: Pin },
}

/// Why a proof that is not false shows nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum UselessProof {
    #[error("its checkpoint is by a log key that a recovery has replaced")]
    ReplacedLogKey,
    #[error("it is for a cut-off that these keys do not have; fetch a newer key document")]
    UnknownCutoff,
    #[error("its entry is past its key's cut-off")]
    PastCutoff,
    #[error("it is at log size {size}, not at the cut-off {cutoff}")]
    #[non_exhaustive]
    NotAtCutoff { size: u64, cutoff: u64 },
}
