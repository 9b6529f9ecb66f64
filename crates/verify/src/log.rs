//! How a verdict asks a published log, without doing I/O itself. `pith-signer-audit` answers.

use std::{error::Error, sync::Arc};

use pith_signer_core::{
    digest::Digest,
    history::{History, Key},
    log::{Checkpoint, Head, Proof},
    time::Time,
};

/// A registry's site or a mirror, as it was when it was opened. It vouches for nothing.
pub trait Log: Send + Sync {
    /// Of its key document, which was read after its checkpoint.
    fn history(&self) -> &History;

    fn checkpoint(&self) -> &Checkpoint;

    /// The text of its freshness note, if that can be had.
    fn freshness(&self) -> Option<String>;

    /// The head that the log under `head` had at `size`, which is from 1 to that head's size.
    /// It is an error if the log's hashes do not prove one.
    fn head_at(&self, head: Head, size: u64) -> Result<Head, LogError>;

    /// Looks for an entry by `key` for `digest`. For a revoked key the proof is under its cut-off.
    fn find(&self, key: &Key, digest: Digest) -> Result<Answer, LogError>;

    /// Of the cosigned checkpoints that it lists, the smallest that is above `size` and is `wanted`.
    fn witnessed(
        &self,
        size: u64,
        wanted: &dyn Fn(&Checkpoint) -> bool,
    ) -> Result<Option<Checkpoint>, LogError>;

    /// The path of the entry at `index`, under a head of this log that is above it.
    fn path(&self, index: u64, head: Head) -> Result<Vec<Digest>, LogError>;
}

pub enum Answer {
    Found(Box<Proof>),
    /// The daemon has no such entry now.
    NotLogged,
    /// A copy of the log has no such entry, but the log may have grown since.
    NotInCopy {
        last_entry_at: Time,
    },
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum LogError {
    #[error("{0}")]
    Unreachable(Arc<dyn Error + Send + Sync>),
    /// What it serves is damaged or stale.
    #[error("{0}")]
    Unusable(Arc<dyn Error + Send + Sync>),
}
