//! Every reason why a document is not shown to be valid, and the outcome that each leads to.

use std::{fmt, sync::Arc, time::Duration};

use pith_signer_core::{
    attribution::AttributionError,
    digest::Digest,
    document::Inconsistency,
    evidence_file::EvidenceFileError,
    json::JsonError,
    key_document::KeyDocumentError,
    key_id::KeyId,
    pin::{Pin, PinError},
    time::{Time, describe},
};

use crate::log::LogError;

/// A verdict in one word. Of a document's problems, the greatest outcome counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// Every check was made, and passed.
    Valid,
    /// A check could not be made. Other keys or more evidence may decide it.
    Undecided,
    /// The text is not JSON with one meaning.
    Unreadable,
    /// A check failed.
    NotValid,
}

/// Why a document is not shown to be valid. Its `Display` says so in words.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum Problem {
    #[error("{0}")]
    Unreadable(JsonError),
    #[error("{0}")]
    Inconsistent(Inconsistency),
    #[error("{place} {problem}")]
    #[non_exhaustive]
    Signature {
        place: String,
        problem: SignatureProblem,
    },
    #[error("its signer is not the registry, so its signature is unchecked")]
    OtherSigner,
    #[error(
        "{place} is missing or does not hash to payload_sha256, so it is not shown to be what was signed"
    )]
    #[non_exhaustive]
    UnsignedPayload { place: String },
    #[error(
        "the raw file's digest is {content}, not the one that is signed; even a changed line ending changes it"
    )]
    #[non_exhaustive]
    OtherContent { content: Digest, signed: Digest },
    #[error(
        "a proof is checked against the log's key, which a bare key entry lacks; use the whole key document"
    )]
    NoHistory,
    #[error(
        "the log or the evidence is another registry's: its key history starts with another `create`"
    )]
    OtherRegistry,
    #[error(
        "the key history has forked: the one on offer differs from the trusted one at statement {statement}"
    )]
    #[non_exhaustive]
    HistoryFork { statement: usize },
    #[error(
        "a recovery has given up the part of the history that holds the pin {pin}; get a new pin from the operators"
    )]
    #[non_exhaustive]
    PinGivenUp { pin: Pin },
    #[error("the log has forked: at size {size} it is shown to have both the root {} and the root {}", roots[0], roots[1])]
    #[non_exhaustive]
    LogFork { size: u64, roots: [Digest; 2] },
    #[error("the log's checkpoint has a bad signature")]
    ForgedCheckpoint,
    #[error(
        "the log's checkpoint is not signed by any log key in the key document; one of the two may be stale"
    )]
    UnknownLogKey,
    #[error("{0}")]
    Log(LogError),
    #[error(
        "the policy is for other logs: none of its `log` lines has a key of this registry; add the key document's log.verifier_key, or remove those lines"
    )]
    PolicyForOtherLogs,
    #[error("the evidence file cannot be read: {0}")]
    EvidenceFile(EvidenceFileError),
    #[error("the evidence file's key document: {0}")]
    EvidenceKeys(Arc<KeyDocumentError>),
    #[error(
        "an evidence file brings its own key history, which a key's fingerprint cannot vouch for; use a statement's hash as the pin, or a saved key document"
    )]
    NeedsStatementPin,
    #[error("{0}")]
    Pin(PinError),
    #[error("the evidence file's anchors[{anchor}] does not lead where its claims say")]
    #[non_exhaustive]
    MisstatedAnchor { anchor: usize },
    #[error("the checkpoint of the evidence file's proofs[{proof}] is not this registry's")]
    #[non_exhaustive]
    ForeignCheckpoint { proof: usize },
    #[error(
        "the evidence file has a proof or an anchor for no signature in its document, so it has been altered; get it again"
    )]
    StrayEvidence,
    #[error("the evidence file's freshness note is not the registry's word for its key document")]
    ForeignFreshness,
    #[error(
        "the keys were last shown to be the newest {} ago, which is too long; fetch them again",
        describe(*age)
    )]
    #[non_exhaustive]
    KeysTooOld { age: Duration },
    #[error(
        "no freshness note is for exactly these keys and retractions, and dated by now: they are stale, something is withheld, or the site makes no notes; fetch them again, and check the clock"
    )]
    KeysNotShownFresh,
}

/// What is wrong with one signature. Its `Display` continues a sentence that starts with its place.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum SignatureProblem {
    #[error("{0}")]
    Attribution(AttributionError),
    #[error("is by the revoked key {key}, and needs a proof that it was logged before the cut-off")]
    #[non_exhaustive]
    NeedsProof { key: KeyId },
    #[error(
        "is by the revoked key {key}, and its proof is at log size {size}, not at the cut-off {cutoff}; get a new proof"
    )]
    #[non_exhaustive]
    ProofElsewhere { key: KeyId, size: u64, cutoff: u64 },
    #[error(
        "is by the revoked key {key}, and the log, with {size} entries, does not reach the cut-off; bring the mirror up to date"
    )]
    #[non_exhaustive]
    LogTooShort { key: KeyId, size: u64 },
    #[error("is by the revoked key {key}, and was not logged before the cut-off")]
    #[non_exhaustive]
    CutOff { key: KeyId },
    #[error("was logged at {time}, outside the window of {key}")]
    #[non_exhaustive]
    LoggedOutsideWindow { key: KeyId, time: Time },
    #[error("has a false proof: {0}")]
    FalseProof(FalseProof),
    #[error(
        "is not logged, though the daemon logs all that {key} signs: that key has leaked, or a restore lost entries; tell the operators"
    )]
    #[non_exhaustive]
    SignedOutsideDaemon { key: KeyId },
    #[error(
        "has a proof, but the log does not have its entry: the log has forked or lost entries, or its key document withholds a revocation"
    )]
    ProofDisowned,
    #[error(
        "is not shown to be logged, as the log's own proof is not under its log key; it may have been recovered, so try again"
    )]
    LogGaveNoProof,
    #[error(
        "has the time {time}, by when {key} was to retire; if that rollover was called off, fetch a newer key document"
    )]
    #[non_exhaustive]
    PastPendingRollover { key: KeyId, time: Time },
    #[error("is not logged, and logging is required")]
    NotLogged,
    #[error("is not shown to be logged, and logging is required")]
    NotShownLogged,
    #[error(
        "is logged, but no proof of it has the policy's quorum of cosignatures: it is too new, the witnesses are down, or the log shows them another view"
    )]
    NotWitnessed,
    #[error("has an anchor that passes through another signature's entry")]
    FalseAnchor,
    #[error("was retracted at {time}: \"{reason}\"")]
    #[non_exhaustive]
    Retracted { time: Time, reason: String },
}

/// How a proof is false.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum FalseProof {
    #[error("it is for another entry")]
    OtherEntry,
    #[error("its path does not lead to its checkpoint's root")]
    Path,
    #[error("its root is not the one that the revocation names")]
    CutoffRoot,
    #[error(
        "its checkpoint is not signed by this registry's log key; if there has been a recovery, fetch a newer key document"
    )]
    Checkpoint,
    #[error("its checkpoint has a cosignature in the name of a witness who did not make it")]
    Cosignature,
}

impl Problem {
    /// What this problem alone makes of a document.
    pub fn outcome(&self) -> Outcome {
        match self {
            Self::Unreadable(_) | Self::EvidenceFile(_) => Outcome::Unreadable,
            Self::EvidenceKeys(error) if error.is_unreadable() => Outcome::Unreadable,
            Self::Signature { problem, .. } => problem.outcome(),
            Self::Inconsistent(_)
            | Self::OtherContent { .. }
            | Self::HistoryFork { .. }
            | Self::LogFork { .. }
            | Self::EvidenceKeys(_)
            | Self::MisstatedAnchor { .. }
            | Self::ForeignCheckpoint { .. }
            | Self::ForeignFreshness
            | Self::ForgedCheckpoint => Outcome::NotValid,
            Self::OtherSigner
            | Self::UnsignedPayload { .. }
            | Self::NoHistory
            | Self::OtherRegistry
            | Self::PinGivenUp { .. }
            | Self::UnknownLogKey
            | Self::PolicyForOtherLogs
            | Self::NeedsStatementPin
            | Self::Pin(_)
            | Self::StrayEvidence
            | Self::KeysTooOld { .. }
            | Self::KeysNotShownFresh
            | Self::Log(_) => Outcome::Undecided,
        }
    }

    pub(crate) fn evidence_keys(error: KeyDocumentError) -> Self {
        Self::EvidenceKeys(error.into())
    }

    /// Whether the log could not be reached, so that trying again later may decide.
    pub fn is_outage(&self) -> bool {
        matches!(self, Self::Log(LogError::Unreachable(_)))
    }
}

impl SignatureProblem {
    fn outcome(&self) -> Outcome {
        match self {
            Self::Attribution(
                AttributionError::UnknownKey { .. } | AttributionError::Anonymous,
            )
            | Self::NeedsProof { .. }
            | Self::ProofElsewhere { .. }
            | Self::LogTooShort { .. }
            | Self::SignedOutsideDaemon { .. }
            | Self::ProofDisowned
            | Self::LogGaveNoProof
            | Self::PastPendingRollover { .. }
            | Self::NotLogged
            | Self::NotShownLogged
            | Self::NotWitnessed => Outcome::Undecided,
            Self::Attribution(_)
            | Self::CutOff { .. }
            | Self::LoggedOutsideWindow { .. }
            | Self::FalseAnchor
            | Self::Retracted { .. }
            | Self::FalseProof(_) => Outcome::NotValid,
        }
    }
}

/// The word that `signerctl --json verify` prints.
impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Valid => "valid",
            Self::Undecided => "undecided",
            Self::Unreadable => "unreadable",
            Self::NotValid => "not valid",
        })
    }
}
