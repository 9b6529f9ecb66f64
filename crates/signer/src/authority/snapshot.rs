//! What the sequencer publishes after each commit. Readers take it without waiting for a commit.

use std::{
    sync::Arc,
    time::{Duration, Instant},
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

use super::draft::open_key;
use crate::{
    custody::{Custody, SigningKey},
    refusal::{Reason, Refusal},
    store::{Index, Store},
};

/// Longer than any wait for a lock that another replica holds.
const STALLED_AFTER: Duration = Duration::from_secs(10);

/// What changes only when the history does.
pub struct Epoch {
    pub history: Arc<History>,
    pub document: Bytes,
    pub document_hash: Digest,
    pub signer: Result<SigningKey, Refusal>,
    pub log_signer: Result<SigningKey, Refusal>,
    /// So that public reads do not each take a turn at a token.
    last_checkpoint: Mutex<Option<Checkpoint>>,
}

#[derive(Clone)]
pub struct Snapshot {
    pub head: Head,
    pub epoch: Arc<Epoch>,
}

#[derive(Clone)]
pub struct Health {
    /// Why a Sign call would fail.
    pub blocker: Option<Refusal>,
    pub warnings: Vec<String>,
    /// Until a reload succeeds. [`Board::health`] gives it among the warnings.
    pub failed_reload: Option<String>,
    /// The store does not extend what was published, so nothing in it may be served.
    pub diverged: bool,
    pub checked_at: Instant,
}

pub struct Board {
    snapshot: Mutex<Snapshot>,
    pub health: Mutex<Health>,
    /// Covers at least the snapshot's head.
    pub index: Index,
}

impl Epoch {
    pub fn open(
        history: Arc<History>,
        store: &mut Store,
        custody: &Custody,
        publication: &Publication,
    ) -> Self {
        let document = key_document::write(&history, publication);
        Self {
            signer: open_key(store, custody, history.active().public),
            log_signer: open_key(store, custody, history.log_key()),
            document_hash: Digest::of(&document),
            document: document.into(),
            last_checkpoint: Mutex::default(),
            history,
        }
    }

    /// Whether both keys could sign now.
    pub fn check(&self) -> Result<(), Refusal> {
        [&self.log_signer, &self.signer]
            .into_iter()
            .try_for_each(|key| key.as_ref().map_err(Refusal::clone)?.check())
    }

    /// `head` is committed, or is a prefix of one that is.
    pub fn checkpoint(&self, head: Head) -> Result<Checkpoint, Refusal> {
        if let Some(signed) = self
            .last_checkpoint
            .lock()
            .as_ref()
            .filter(|signed| signed.head() == head)
        {
            return Ok(signed.clone());
        }
        let key = self.log_signer.as_ref().map_err(Refusal::clone)?;
        let signed = Checkpoint::sign(
            self.history.origin(),
            head,
            self.history.log_key(),
            |body| key.sign(body),
        )?;
        Ok(self.last_checkpoint.lock().insert(signed).clone())
    }
}

impl Board {
    pub fn new(snapshot: Snapshot, index: Index) -> Self {
        let health = Health {
            blocker: None,
            warnings: Vec::new(),
            failed_reload: None,
            diverged: false,
            checked_at: Instant::now(),
        };
        Self {
            snapshot: snapshot.into(),
            health: health.into(),
            index,
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        self.snapshot.lock().clone()
    }

    pub fn publish(&self, snapshot: Snapshot) {
        *self.snapshot.lock() = snapshot;
    }

    /// Fails while the sequencer is stuck in the store, so that calls do not pile up behind it.
    pub fn check_running(&self) -> Result<(), Refusal> {
        match self.health.lock().checked_at.elapsed() < STALLED_AFTER {
            true => Ok(()),
            false => Err(Reason::StoreUnavailable
                .because("the store does not answer; check its disk or its database")),
        }
    }

    pub fn health(&self) -> Health {
        let mut health = self.health.lock().clone();
        health.warnings.extend(health.failed_reload.take());
        Health {
            blocker: self.check_running().err().or(health.blocker),
            ..health
        }
    }
}
