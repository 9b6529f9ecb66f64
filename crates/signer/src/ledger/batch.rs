//! Signatures on their way into the log.

use std::sync::Arc;

use pith_signer_core::{
    digest::Digest,
    history::History,
    log::{Entry, EntryKind},
    public_key::Signature,
    time::Time,
};

use super::{commit::Commit, draft::Draft, error::Result};

/// Signatures by the key that is active in `history`. They are made ahead of the commit, and stay in
/// the daemon until it has succeeded.
pub struct Batch {
    pub history: Arc<History>,
    pub caller: Arc<str>,
    pub signed: Vec<(EntryKind, Digest, Signature)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Logged {
    At {
        first_index: u64,
        time: Time,
    },
    /// The history changed while the batch was queued. Nothing of it was logged.
    Stale,
}

pub(super) fn log_all(commit: &mut Commit, batches: &[Batch]) -> Result<Vec<Logged>> {
    commit.activate_if_due()?;
    Ok(add_all(&mut commit.draft, commit.time, batches))
}

/// No rollover is due at `time`.
pub(super) fn add_all(draft: &mut Draft, time: Time, batches: &[Batch]) -> Vec<Logged> {
    let add = |batch| add(draft, time, batch);
    batches.iter().map(add).collect()
}

fn add(draft: &mut Draft, time: Time, batch: &Batch) -> Logged {
    if !Arc::ptr_eq(&batch.history, draft.history()) {
        return Logged::Stale;
    }
    let key = batch.history.active().fingerprint();
    let first_index = draft.size();
    for &(kind, digest, signature) in &batch.signed {
        let entry = Entry {
            kind,
            time,
            key,
            digest,
            signature,
        };
        draft.add_signature(entry, &batch.caller);
    }
    Logged::At { first_index, time }
}
