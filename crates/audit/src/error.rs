//! Why reading a log stops: the registry's misbehaviour, files that may be stale, an outage, or a
//! failure on this side.

use std::path::{Path, PathBuf};

use pith_signer_certificates::CertificateError;
use pith_signer_core::{
    history::Replacement,
    key_document::KeyDocumentError,
    log::{Malformed, Tile},
    log_rules::Finding,
    pin::PinError,
    text::{NotText, excerpt},
};
use pith_signer_files::{self as files, FileError};
use pith_signer_verify::Problem;

/// Why reading a log stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// What the site serves is wrong, and no cache or lagging replica explains it.
    #[error(transparent)]
    Misbehaviour(#[from] Misbehaviour),
    /// Nothing is shown to be wrong, and nothing to be right.
    #[error(transparent)]
    Undecided(#[from] Undecided),
    /// The site does not answer.
    #[error(transparent)]
    Outage(#[from] Outage),
    /// Something is wrong on this side.
    #[error(transparent)]
    Local(#[from] LocalError),
}

/// How a site or a mirror is wrong.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum Misbehaviour {
    #[error("{location}: {cause}")]
    #[non_exhaustive]
    NotText { location: String, cause: NotText },
    #[error("{location}: {cause}")]
    #[non_exhaustive]
    KeyDocument {
        location: String,
        cause: Box<KeyDocumentError>,
    },
    #[error("{location}: {cause}")]
    #[non_exhaustive]
    Malformed { location: String, cause: Malformed },
    #[error("{location} is not signed by the log key in the key document")]
    #[non_exhaustive]
    CheckpointSignature { location: String },
    #[error("{tile} has {length} bytes, and should have {}", tile.length())]
    #[non_exhaustive]
    TileLength { tile: Tile, length: usize },
    #[error("the log is truncated: {tile} is missing")]
    #[non_exhaustive]
    TileMissing { tile: Tile },
    #[error("entry {index}, in {tile}: {cause}")]
    #[non_exhaustive]
    Entry {
        index: u64,
        tile: Tile,
        cause: Malformed,
    },
    #[error("entry {index}, in {entries}, does not match its hash in {hashes}")]
    #[non_exhaustive]
    LeafHash {
        index: u64,
        entries: Tile,
        hashes: Tile,
    },
    #[error("hash {position} in {tile} is not that of the entries below it")]
    #[non_exhaustive]
    NodeHash { position: u64, tile: Tile },
    #[error("hash {position} in {tile} has changed since it was audited")]
    #[non_exhaustive]
    HashChanged { position: usize, tile: Tile },
    #[error("its tiles do not hash to its checkpoint at size {size}")]
    #[non_exhaustive]
    NotUnderCheckpoint { size: u64 },
    #[error(transparent)]
    Rule(Finding),
    #[error("the log is truncated: it has {published} entries, and had {held}")]
    #[non_exhaustive]
    Truncated { held: u64, published: u64 },
    #[error("the log has forked: it differs from the earlier one from entry {index} on")]
    #[non_exhaustive]
    LogFork {
        index: u64,
        /// The recovery keys have signed a `recover` since, which may have declared a loss.
        after_recovery: bool,
        evidence: PathBuf,
    },
    #[error(
        "the log has forked: two of its signed checkpoints have different roots at size {size}"
    )]
    #[non_exhaustive]
    SplitView {
        size: u64,
        evidence: Option<PathBuf>,
    },
    #[error("the key document does not extend the saved one: {cause}")]
    #[non_exhaustive]
    HistoryFork {
        cause: Replacement,
        evidence: Option<PathBuf>,
    },
    #[error("the key document does not extend the saved entry: {0}")]
    EntryAbsent(PinError),
    #[error(
        "the key document's list of retractions is no older than the saved one, and lacks some of it; only a recovery may remove any"
    )]
    RetractionsDropped,
}

/// Why there is no answer, though the site answers.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum Undecided {
    #[error(
        "the checkpoint is stale, or the log is truncated: its size is {size}, and statement {sequence} is at index {index}; try again later, and tell the operators if it lasts"
    )]
    #[non_exhaustive]
    CheckpointBehind {
        size: u64,
        sequence: u64,
        index: u64,
    },
    #[error(
        "entry {index} is a statement that the key document lacks: it is stale, or withholds one; try again later, and tell the operators if it lasts"
    )]
    #[non_exhaustive]
    KeyDocumentBehind { index: u64 },
    #[error(
        "the key document is stale, or it is a rollback: {0}; try again later, and tell the operators if it lasts"
    )]
    KeyDocumentOlder(Replacement),
    #[error(
        "the key document lacks retractions that the saved one has: it is stale, or withholds them; try again later, and tell the operators if it lasts"
    )]
    RetractionsOlder,
    #[error("{0}; try again later, and tell the operators if it lasts")]
    RetractionsOutOfStep(Finding),
    #[error(
        "{location} is not signed by the log key in the key document; after a recovery, one of the two may be stale"
    )]
    #[non_exhaustive]
    OtherLogKey { location: String },
    #[error(
        "the checkpoint is stale, or the log is truncated: its size is {size}, and was {earlier} a moment ago; try again later"
    )]
    #[non_exhaustive]
    CheckpointWentBack { size: u64, earlier: u64 },
    #[error(
        "the log has {size} entries, and does not reach the cut-off at {cutoff}; bring the mirror up to date"
    )]
    #[non_exhaustive]
    BeforeCutoff { size: u64, cutoff: u64 },
    #[error(transparent)]
    Pin(PinError),
    #[error("the two are not of one registry")]
    OtherRegistry,
    #[error(
        "the checkpoint at size {size} is not signed by a log key of this registry, so it shows nothing"
    )]
    #[non_exhaustive]
    NotVouchedFor { size: u64 },
    #[error(
        "the hashes in hand cannot show whether the log at size {larger} extends that at size {smaller}; give a site or a mirror for the larger"
    )]
    #[non_exhaustive]
    LacksHashes { smaller: u64, larger: u64 },
    #[error("{}", Problem::PolicyForOtherLogs)]
    PolicyForOtherLogs,
    #[error(
        "the log shows no checkpoint that the policy's quorum has cosigned; check that the registry asks those witnesses"
    )]
    NoQuorum,
    #[error(
        "the log's witnessed checkpoint has a cosignature in the name of `{}`, who did not make it; tell the operators",
        excerpt(witness)
    )]
    #[non_exhaustive]
    ForgedCosignature { witness: String },
    #[error(
        "a quorum has cosigned only {witnessed} of the log's {size} entries: the rest are too new, the witnesses are down, or the log shows them another view"
    )]
    #[non_exhaustive]
    NotAllWitnessed { witnessed: u64, size: u64 },
}

/// How a site fails to answer.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum Outage {
    #[error("cannot fetch {url}: {cause}")]
    #[non_exhaustive]
    Connection { url: String, cause: String },
    #[error("cannot fetch {url}: the answer was HTTP {status}")]
    #[non_exhaustive]
    Status { url: String, status: u16 },
    #[error("cannot fetch {url}: the server is busy or down (HTTP {status}); try again later")]
    #[non_exhaustive]
    Busy { url: String, status: u16 },
    #[error(
        "cannot fetch {url}: it redirects too often, or to another site without TLS; give the final address"
    )]
    #[non_exhaustive]
    Redirect { url: String },
    #[error("{site} has no {path}; give the root of the registry's site or of a mirror")]
    #[non_exhaustive]
    Absent { site: String, path: String },
}

/// What is wrong on this side.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant's message says what it is")]
pub enum LocalError {
    #[error(transparent)]
    File(FileError),
    #[error(
        "{} is neither a folder nor a URL that starts with https://",
        files::name(location)
    )]
    #[non_exhaustive]
    NoSite { location: PathBuf },
    #[error("not a URL: {cause}")]
    #[non_exhaustive]
    Url { cause: String },
    #[error(
        "{} has no {path}; give the root of the registry's site or of a mirror",
        files::name(folder)
    )]
    #[non_exhaustive]
    NoMirror { folder: PathBuf, path: String },
    #[error("{} is not a checkpoint or a proof: {cause}", files::name(path))]
    #[non_exhaustive]
    NoCheckpoint { path: PathBuf, cause: Malformed },
    #[error(
        "keys are not taken over plain HTTP from {site}; use https://, or a saved key document"
    )]
    #[non_exhaustive]
    PlainHttp { site: String },
    #[error(transparent)]
    Certificates(Box<CertificateError>),
    #[error(
        "{variable} is not a proxy's address; write http://, https://, socks4://, socks4a://, socks5:// or socks5h://, then HOST:PORT"
    )]
    #[non_exhaustive]
    Proxy { variable: &'static str },
    #[error(
        "another audit is writing to {}; wait for it to end",
        files::name(folder)
    )]
    #[non_exhaustive]
    MirrorInUse { folder: PathBuf },
    #[error(
        "the mirror in {} is damaged, so audit into a new folder: {cause}",
        files::name(folder)
    )]
    #[non_exhaustive]
    MirrorDamaged { folder: PathBuf, cause: Box<Error> },
    #[error(
        "another watcher is using {}; stop it, or give this one its own mirror",
        files::name(folder)
    )]
    #[doc(hidden)]
    MirrorWatched { folder: PathBuf },
    #[error(
        "{} is damaged; remove it, and the watcher tells only what happens from then on",
        files::name(path)
    )]
    #[doc(hidden)]
    Journal { path: PathBuf },
    #[error(
        "{}, the record of what this witness has cosigned, is missing or damaged; put it back, or make a new key, as this one could cosign two branches",
        files::name(path)
    )]
    #[doc(hidden)]
    WitnessState { path: PathBuf },
    #[error("another witness is using {}; stop it first", files::name(path))]
    #[doc(hidden)]
    WitnessInUse { path: PathBuf },
    #[error("cannot start threads: {cause}")]
    #[non_exhaustive]
    Threads { cause: String },
}

impl Error {
    /// What is wrong in our own copy says nothing of the registry.
    pub(crate) fn in_mirror(self, folder: &Path) -> Self {
        LocalError::MirrorDamaged {
            folder: folder.into(),
            cause: self.into(),
        }
        .into()
    }
}

impl LocalError {
    /// Whether something that was given is wrong or unreadable, as against a failure in the work.
    pub fn is_bad_input(&self) -> bool {
        match self {
            Self::File(error) => !error.is_about_writing(),
            Self::MirrorInUse { .. }
            | Self::MirrorWatched { .. }
            | Self::WitnessInUse { .. }
            | Self::Journal { .. }
            | Self::MirrorDamaged { .. }
            | Self::Threads { .. } => false,
            _ => true,
        }
    }
}

impl Misbehaviour {
    /// Whether the registry has signed two things that cannot both be true.
    pub fn is_fork(&self) -> bool {
        matches!(
            self,
            Self::LogFork { .. } | Self::SplitView { .. } | Self::HistoryFork { .. }
        )
    }

    /// The folder in the mirror that holds both sides of this fork.
    pub fn evidence(&self) -> Option<&Path> {
        match self {
            Self::LogFork { evidence, .. } => Some(evidence),
            Self::HistoryFork { evidence, .. } | Self::SplitView { evidence, .. } => {
                evidence.as_deref()
            }
            _ => None,
        }
    }
}

#[doc(hidden)]
impl From<FileError> for Error {
    fn from(error: FileError) -> Self {
        LocalError::File(error).into()
    }
}

/// Some findings are only of one file being older than the other, which is what caches do.
#[doc(hidden)]
impl From<Finding> for Error {
    fn from(finding: Finding) -> Self {
        match finding {
            Finding::Withheld(index) => Undecided::KeyDocumentBehind { index }.into(),
            Finding::Truncated {
                size,
                sequence,
                index,
            } => Undecided::CheckpointBehind {
                size,
                sequence,
                index,
            }
            .into(),
            Finding::ListWithheld(_) | Finding::ListAhead { .. } => {
                Undecided::RetractionsOutOfStep(finding).into()
            }
            finding => Misbehaviour::Rule(finding).into(),
        }
    }
}
