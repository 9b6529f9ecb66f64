//! What the ledger publishes after each commit. Readers take it without waiting for a commit.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use futures_util::FutureExt;
use parking_lot::Mutex;
use pith_signer_core::{
    freshness::Freshness,
    history::History,
    key_entry::Publication,
    log::{Checkpoint, Head},
    time::Time,
};

use super::{
    checkpoint::LazyCheckpoint,
    document::{Document, LazyDocument},
    error::PublishError,
    freshness::LazyFreshness,
};
use crate::{
    custody::{Custody, SigningKey},
    store::{Index, Store},
};

type OpenedKey = Result<Arc<dyn SigningKey>, PublishError>;

/// What changes only when the history or its retractions do.
pub struct Epoch {
    pub history: Arc<History>,
    document: LazyDocument,
    freshness: LazyFreshness,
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
        Self {
            document: LazyDocument::new(publication.clone()),
            freshness: LazyFreshness::default(),
            active_key: open(history.active().public),
            log_key: open(history.log_key()),
            cutoffs: cutoffs
                .map(|cutoff| LazyCheckpoint::new(cutoff.log))
                .collect(),
            history,
        }
    }

    pub async fn document(&self) -> Result<&Document, PublishError> {
        self.document.get(&self.history, self.active_key()).await
    }

    /// Has the document signed ahead of its readers, so that it is there during an outage. It never waits.
    pub fn prepare_document(&self) {
        self.document().now_or_never();
    }

    /// `checked_at` is the time of a head check that was over before this epoch was taken.
    pub async fn freshness(&self, checked_at: Time) -> Result<Freshness, PublishError> {
        let signing = self
            .freshness
            .get(&self.history, self.log_key()?, checked_at);
        Ok(signing.await?)
    }

    pub fn active_key(&self) -> Result<&Arc<dyn SigningKey>, PublishError> {
        self.active_key.as_ref().map_err(Clone::clone)
    }

    fn log_key(&self) -> Result<&Arc<dyn SigningKey>, PublishError> {
        self.log_key.as_ref().map_err(Clone::clone)
    }

    pub fn is_whole(&self) -> bool {
        self.failures().iter().all(Option::is_none)
    }

    /// Why each of the two keys could not be opened.
    pub fn failures(&self) -> [Option<String>; 2] {
        let keys = [self.active_key(), self.log_key()];
        keys.map(|key| key.err().map(|error| error.to_string()))
    }

    /// Finds out whether both keys can sign. It may block, and [`Epoch::check_keys`] has the outcome.
    pub fn try_keys(&self) {
        for key in [&self.log_key, &self.active_key].into_iter().flatten() {
            let _ = key.check();
        }
    }

    /// Whether both keys could sign when they were last tried.
    pub fn check_keys(&self) -> Result<(), PublishError> {
        let fault = self.log_key()?.fault().or(self.active_key()?.fault());
        fault.map_or(Ok(()), |fault| Err(fault.into()))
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
