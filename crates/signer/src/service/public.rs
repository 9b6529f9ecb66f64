//! What anyone may read. An answer that another replica's commit could change is given from a head
//! that is no older than the request.

use std::{sync::Arc, time::Duration};

use pith_signer_core::{
    digest::Digest,
    freshness::Freshness,
    history::History,
    log::{Proof, Tile},
    time::Time,
};
use pith_signer_page::{Lookup, Sought};
use tokio::sync::{Mutex, Semaphore};

use super::{blocking, refusal::Refusal};
use crate::{
    ledger::{HeadReader, Health, LedgerError, Setup, rollover::Policy},
    publish::{Numbers, PublishError, Reader, Snapshot},
};

/// Reads of the log that may be queued for a thread, or running.
const TURNS: usize = 4;

pub struct Public {
    head_reader: HeadReader,
    reader: Arc<Reader>,
    turns: Arc<Semaphore>,
    numbers: Arc<Mutex<Numbers>>,
    policy: Policy,
    health: Health,
    site: String,
}

impl Public {
    pub fn new(
        head_reader: HeadReader,
        reader: Arc<Reader>,
        health: Health,
        setup: &Setup,
    ) -> Self {
        Self {
            head_reader,
            reader,
            turns: Semaphore::new(TURNS).into(),
            numbers: Arc::default(),
            policy: setup.policy,
            health,
            site: setup.publication.site.clone(),
        }
    }

    /// The root of the public site.
    pub fn site(&self) -> &str {
        &self.site
    }

    pub fn now(&self) -> Time {
        self.health.log_time()
    }

    /// How long the key document may be cached.
    pub fn max_age(&self, history: &History) -> Duration {
        self.policy.max_age(history, self.now())
    }

    /// For saying that something is not in the log.
    async fn current(&self) -> Result<Arc<Snapshot>, Refusal> {
        Ok(self.head_reader.current().await?)
    }

    /// For the checkpoint and the keys. If the store does not answer, those in hand are better than none.
    pub async fn latest(&self) -> Arc<Snapshot> {
        let current = self.head_reader.current().await;
        current.unwrap_or_else(|_| self.reader.snapshot())
    }

    /// If the store does not answer, the time in it stands still.
    pub async fn freshness(&self) -> Result<Freshness, Refusal> {
        // First, so that the keys are no older than that check found them.
        let checked_at = self.health.checked_at().ok_or(PublishError::NeverChecked)?;
        Ok(self.latest().await.epoch.freshness(checked_at).await?)
    }

    /// `None` if the log does not reach that far.
    pub async fn tile(&self, tile: Tile) -> Result<Option<Vec<u8>>, Refusal> {
        let reaches = |snapshot: &Snapshot| tile.span().end <= tile.kind.count(snapshot.head.size);
        if !reaches(&self.reader.snapshot()) && !reaches(&*self.current().await?) {
            return Ok(None);
        }
        self.read(move |reader| reader.tile(tile)).await.map(Some)
    }

    /// The proof of the earliest entry with this digest, by the named key if there is one, and the
    /// snapshot that was looked in.
    pub async fn look_up(
        &self,
        digest: Digest,
        key_name: Option<String>,
    ) -> Result<(Arc<Snapshot>, Option<Proof>), Refusal> {
        let (snapshot, may_be_behind) = self.to_look_in().await?;
        let proof = self.proof(&snapshot, digest, key_name).await?;
        if proof.is_none() && may_be_behind {
            return Err(LedgerError::Behind.into());
        }
        Ok((snapshot, proof))
    }

    /// For the page: what the log has for a digest or a Pith number, as a visitor typed it.
    pub async fn search(&self, typed: &str) -> Result<(Arc<Snapshot>, Lookup), Refusal> {
        let Some(sought) = Sought::read(typed) else {
            return Ok((self.latest().await, Lookup::Unreadable));
        };
        let (snapshot, may_be_behind) = self.to_look_in().await?;
        let under = snapshot.clone();
        let digests = match sought.clone() {
            Sought::Digest(digest) => Some(vec![digest]),
            Sought::Number(number) => {
                // Before the turn, so that those who wait for it hold none.
                let mut numbers = self.numbers.clone().lock_owned().await;
                let under = under.clone();
                let finding = move |reader: &Reader| {
                    reader.with_store(|store| numbers.find(store, &under, &number))
                };
                self.read(finding).await?
            }
        };
        let Some(digests) = digests else {
            return Ok((snapshot, Lookup::Unfinished));
        };
        let found = self
            .read(move |reader| reader.earliest_by_each_key(&under, &digests))
            .await?;
        if found.is_empty() && may_be_behind {
            return Err(LedgerError::Behind.into());
        }
        Ok((snapshot, Lookup::Done(sought, found)))
    }

    /// With whether it may lack entries that were published, as a restored store does.
    async fn to_look_in(&self) -> Result<(Arc<Snapshot>, bool), Refusal> {
        match self.head_reader.current().await {
            Err(LedgerError::Behind) => Ok((self.reader.snapshot(), true)),
            current => Ok((current?, false)),
        }
    }

    async fn proof(
        &self,
        snapshot: &Arc<Snapshot>,
        digest: Digest,
        key_name: Option<String>,
    ) -> Result<Option<Proof>, Refusal> {
        let under = snapshot.clone();
        let inclusion = self.read(move |reader| {
            let keys = under.history().keys();
            match key_name.map(|name| keys.named(&name)) {
                Some(None) => Ok(None),
                key => reader.inclusion(&under, digest, key.flatten()),
            }
        });
        match inclusion.await? {
            Some(inclusion) => Ok(Some(inclusion.into_proof(snapshot).await?)),
            None => Ok(None),
        }
    }

    /// Waits here for a thread, where the wait ends with the client's connection. Work that is queued
    /// for a thread stays queued, so clients that ask and hang up could pile it up without limit.
    pub async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Reader) -> Result<T, PublishError> + Send + 'static,
    ) -> Result<T, Refusal> {
        self.head_reader.check_answering()?;
        let reading = async {
            let turn = self.turns.clone().acquire_owned().await;
            let reader = self.reader.clone();
            blocking::run(move || {
                let _held = turn;
                Ok(work(&reader)?)
            })
            .await
        };
        tokio::select! {
            read = reading => read,
            stalled = self.head_reader.wait_for_stall() => Err(stalled.into()),
        }
    }
}
