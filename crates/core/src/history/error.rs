//! Why a history, or its replacement, is refused.

use crate::{key_id::KeyId, public_key::Fingerprint, text::count};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("statement {position} of the key history {broken_rule}")]
pub struct HistoryError {
    pub position: u64,
    pub broken_rule: BrokenRule,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BrokenRule {
    #[error("cannot be read: {0}")]
    Unreadable(String),
    #[error("has version {0}, which this release does not know; upgrade")]
    Version(u64),
    #[error("has a member that is unknown, missing or not in its one spelling")]
    Spelling,
    #[error("must be `create`, which comes first and once")]
    NoCreate,
    #[error("is missing: statement {0} stands in its place")]
    Dropped(u64),
    #[error("is out of order: statement {0} stands in its place")]
    Reordered(u64),
    #[error("does not hold the hash of the statement before it")]
    Chain,
    #[error("names another origin")]
    Origin,
    #[error("goes back in time, or in the log")]
    Backwards,
    #[error("has a bad signature by {0}: it was edited after it was signed")]
    BadSignature(Fingerprint),
    #[error(
        "is signed by {0} over its bare hash, as the Sign call would sign; that authorises nothing"
    )]
    BareDigest(Fingerprint),
    #[error("lacks the signature of {0}")]
    Unsigned(Fingerprint),
    #[error("has a signature by {0}, which is repeated or has no say in it")]
    StraySignature(Fingerprint),
    #[error("is signed by {signed} of the {needed} distinct recovery keys that it needs")]
    Threshold { signed: usize, needed: usize },
    #[error("uses a key or key id that was used before")]
    Reused,
    #[error("names {0}, which is not {1}")]
    WrongKey(KeyId, &'static str),
    #[error("breaks a rule: {0}")]
    Rule(&'static str),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Replacement {
    #[error("its history starts with another `create`, so it is another registry's")]
    Unrelated,
    /// The saved history may replace the offered one.
    #[error(
        "the saved one, with {}, has replaced this one, with {offered}", count(*saved as u64, "statement")
    )]
    Older { saved: usize, offered: usize },
    #[error("it is a fork: its history differs from the saved one at statement {at}")]
    Fork { at: usize },
}
