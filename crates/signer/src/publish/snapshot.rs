//! What the ledger publishes after each commit. Readers take it without waiting for a commit.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use bytes::Bytes;
use parking_lot::Mutex;
use pith_signer_core::{
    digest::Digest,
    history::History,
    key_document,
    key_entry::Publication,
    log::{Checkpoint, Head},
};

use super::{checkpoint::LazyCheckpoint, error::PublishError};
use crate::{
    custody::{Custody, SigningKey},
    store::{Index, Store},
};

type OpenedKey = Result<Arc<dyn SigningKey>, PublishError>;

/// What changes only when the history does.
pub struct Epoch {
    pub history: Arc<History>,
    pub document: Bytes,
    pub document_hash: Digest,
    /// Made for the first reader who asks for it.
    pub compressed_document: OnceLock<Bytes>,
    active_key: OpenedKey,
    log_key: OpenedKey,
    /// At the cut-off of each revoked key.
    cutoffs: Vec<LazyCheckpoint>,
}

pub struct Snapshot {
    pub head: Head,
    pub epoch: Arc<Epoch>,
    checkpoint: LazyCheckpoint,
}

/// The latest snapshot.
pub struct Published {
    snapshot: Mutex<Arc<Snapshot>>,
    /// Covers at least the snapshot's head.
    pub index: Index,
    /// The store does not extend the snapshot, so nothing in it may be served.
    rolled_back: AtomicBool,
}

impl Epoch {
    /// The history is published even if its keys cannot be opened.
    pub fn open(
        history: Arc<History>,
        store: &mut Store,
        custody: &Custody,
        publication: &Publication,
    ) -> Self {
        let stored = store.keys();
        let open = |public| match &stored {
            Ok(stored) => Ok(custody.open_among(stored, public)?),
            Err(error) => Err(error.clone().into()),
        };
        let cutoffs = history.keys().iter().filter_map(|key| key.cutoff.as_ref());
        let document = key_document::write(&history, publication);
        Self {
            active_key: open(history.active().public),
            log_key: open(history.log_key()),
            cutoffs: cutoffs
                .map(|cutoff| LazyCheckpoint::new(cutoff.log))
                .collect(),
            document_hash: Digest::of(&document),
            document: document.into(),
            compressed_document: OnceLock::new(),
            history,
        }
    }

    pub fn active_key(&self) -> Result<&Arc<dyn SigningKey>, PublishError> {
        self.active_key.as_ref().map_err(Clone::clone)
    }

    fn log_key(&self) -> Result<&Arc<dyn SigningKey>, PublishError> {
        self.log_key.as_ref().map_err(Clone::clone)
    }

    pub fn has_both_keys(&self) -> bool {
        self.active_key.is_ok() && self.log_key.is_ok()
    }

    /// Why each of the two keys could not be opened.
    pub fn key_failures(&self) -> [Option<String>; 2] {
        [&self.active_key, &self.log_key].map(|key| key.as_ref().err().map(ToString::to_string))
    }

    /// Whether both keys could sign now. It may block.
    pub fn check_keys(&self) -> Result<(), PublishError> {
        self.log_key()?.check()?;
        self.active_key()?.check()?;
        Ok(())
    }
}

impl Snapshot {
    pub fn new(head: Head, epoch: Arc<Epoch>) -> Self {
        Self {
            head,
            epoch,
            checkpoint: LazyCheckpoint::new(head),
        }
    }

    pub fn history(&self) -> &Arc<History> {
        &self.epoch.history
    }

    pub async fn checkpoint(&self) -> Result<Checkpoint, PublishError> {
        self.checkpoint_at(self.head).await
    }

    /// `head` is this snapshot's own, or that of a cut-off in its history.
    pub(super) async fn checkpoint_at(&self, head: Head) -> Result<Checkpoint, PublishError> {
        let at_cutoff = self.epoch.cutoffs.iter().find(|cutoff| cutoff.head == head);
        let checkpoint = at_cutoff.unwrap_or(&self.checkpoint);
        let signing = checkpoint.get(self.history(), self.epoch.log_key()?);
        Ok(signing.await?)
    }
}

impl Published {
    pub fn new(snapshot: Snapshot, index: Index) -> Self {
        Self {
            snapshot: Mutex::new(snapshot.into()),
            index,
            rolled_back: AtomicBool::new(false),
        }
    }

    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.snapshot.lock().clone()
    }

    pub fn publish(&self, snapshot: Snapshot) {
        *self.snapshot.lock() = snapshot.into();
    }

    pub fn is_rolled_back(&self) -> bool {
        self.rolled_back.load(Relaxed)
    }

    pub fn set_rolled_back(&self, rolled_back: bool) {
        self.rolled_back.store(rolled_back, Relaxed);
    }
}
