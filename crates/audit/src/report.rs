//! What an audit found in a log that is sound.

use std::{fmt, time::Duration};

use pith_signer_core::{
    history::{self, Action, Cutoff, History},
    key_id::KeyId,
    retractions::Group,
    text::{count, printable},
    time::{Time, describe},
};

use crate::{
    error::Error,
    published::{KeyDocument, Published},
};

/// Clocks that are kept in time differ by less.
pub const CLOCK_TOLERANCE: Duration = Duration::from_secs(300);
const YEAR: Duration = Duration::from_secs(31_556_952);

/// A log that is sound. Only [`Audit::run`](crate::Audit::run) makes one.
pub struct Report {
    pub(crate) published: Published,
    pub(crate) new_entries: u64,
    pub(crate) known_statements: u64,
    pub(crate) new_retractions: Vec<Group>,
    pub(crate) last_entry_at: Time,
    pub(crate) witnessed_at: Option<Time>,
    pub(crate) unread_lists: Vec<Error>,
}

/// One signed step of the key history. Its `Display` says in words what it did.
#[derive(Clone, Copy, Debug)]
pub struct Statement<'a>(pub(crate) &'a history::Statement);

/// Signatures by one key that were withdrawn together. Its `Display` says so in words.
#[derive(Clone, Copy, Debug)]
pub struct Retraction<'a>(pub(crate) &'a Group, pub(crate) &'a History);

impl Report {
    /// The registry's name.
    pub fn origin(&self) -> &str {
        self.published.history().origin().as_str()
    }

    /// The key document that the log was held against.
    pub fn key_document(&self) -> &KeyDocument {
        self.published.key_document()
    }

    /// The hash of its last statement, in hex.
    pub fn pin(&self) -> String {
        self.published.history().pin().to_string()
    }

    /// How many entries the log has.
    pub fn log_size(&self) -> u64 {
        self.published.head().size
    }

    /// Its Merkle root, in hex.
    pub fn log_root(&self) -> String {
        self.published.head().root.to_string()
    }

    /// How many of them the mirror did not have.
    pub fn new_entries(&self) -> u64 {
        self.new_entries
    }

    /// The statements that the mirror did not have or, with no earlier mirror, the trusted keys.
    pub fn new_statements(&self) -> impl Iterator<Item = Statement<'_>> {
        let new = &self.published.history().statements()[self.known_statements as usize..];
        new.iter().map(|signed| Statement(&signed.statement))
    }

    /// Likewise, the retractions.
    pub fn new_retractions(&self) -> impl Iterator<Item = Retraction<'_>> {
        let history = self.published.history();
        self.new_retractions
            .iter()
            .map(|group| Retraction(group, history))
    }

    /// The time of the last entry by the registry's clock, in UTC and RFC 3339. An audit reads no clock
    /// of its own.
    pub fn last_entry_at(&self) -> String {
        self.last_entry_at.to_string()
    }

    /// Under [`Audit::witnesses`](crate::Audit::witnesses): the time by which a quorum had cosigned
    /// all that was audited, in UTC and RFC 3339.
    pub fn witnessed_at(&self) -> Option<String> {
        self.witnessed_at.map(|time| time.to_string())
    }

    /// Why the mirror lacks some of the site's cosigned checkpoints or anchors.
    pub fn unread_lists(&self) -> &[Error] {
        &self.unread_lists
    }

    /// A warning, if the last entry is well ahead of the reader's clock.
    #[doc(hidden)]
    pub fn dated_ahead(&self, now: Time) -> Option<String> {
        let ahead = self.last_entry_at.since(now);
        if ahead <= CLOCK_TOLERANCE {
            return None;
        }
        let how_far = match ahead.as_secs() / YEAR.as_secs() {
            0 | 1 => describe(ahead),
            years => format!("{years} years"),
        };
        Some(format!(
            "the last entry is dated {}, {how_far} ahead of this machine's clock. One of the two clocks is wrong.",
            self.last_entry_at
        ))
    }
}

impl fmt::Debug for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Report({} at size {})", self.origin(), self.log_size())
    }
}

impl Statement<'_> {
    /// Its position in the history, from 0.
    pub fn sequence(&self) -> u64 {
        self.0.sequence
    }

    /// Its time, in UTC and RFC 3339.
    pub fn time(&self) -> String {
        self.0.time.to_string()
    }

    /// `create`, `schedule`, `cancel`, `activate`, `revoke` or `recover`.
    pub fn action(&self) -> &'static str {
        self.0.action.name()
    }

    /// The key that it brings, calls off, activates or revokes.
    pub fn key_id(&self) -> &str {
        let id: &KeyId = match &self.0.action {
            Action::Create { key, .. }
            | Action::Schedule { key, .. }
            | Action::Recover { key, .. } => &key.key_id,
            Action::Cancel { key_id } | Action::Activate { key_id } => key_id,
            Action::Revoke { cutoff } => &cutoff.key_id,
        };
        id.as_str()
    }
}

impl fmt::Display for Statement<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let key = self.key_id();
        match &self.0.action {
            Action::Create { .. } => write!(f, "the registry was created with {key}"),
            Action::Schedule { rotates_at, .. } => {
                write!(f, "{key} is to take over at {rotates_at}")
            }
            Action::Cancel { .. } => write!(f, "the rollover to {key} was called off"),
            Action::Activate { .. } => write!(f, "{key} took over"),
            Action::Revoke { cutoff } => describe_cutoff(cutoff, f),
            Action::Recover { cutoffs, .. } => {
                write!(f, "the recovery keys took the registry back, for {key}")?;
                for cutoff in cutoffs {
                    f.write_str("; ")?;
                    describe_cutoff(cutoff, f)?;
                }
                Ok(())
            }
        }
    }
}

fn describe_cutoff(cutoff: &Cutoff, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    let reason = printable(&cutoff.reason);
    write!(
        f,
        "{} was revoked at log size {}, because \"{reason}\"",
        cutoff.key_id, cutoff.log.size
    )
}

impl Retraction<'_> {
    /// Its time, in UTC and RFC 3339.
    pub fn time(&self) -> String {
        self.0.time.to_string()
    }

    /// The key that made the signatures.
    pub fn key_id(&self) -> &str {
        let key = self.1.keys().by_fingerprint(self.0.fingerprint);
        key.map_or("", |key| key.id.as_str())
    }

    /// The digests that they are over, in hex.
    pub fn digests(&self) -> Vec<String> {
        self.0.digests.iter().map(ToString::to_string).collect()
    }
}

impl fmt::Display for Retraction<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "the registry withdrew {} by {}, because \"{}\"",
            count(self.0.digests.len() as u64, "signature"),
            self.key_id(),
            printable(&self.0.reason)
        )
    }
}
