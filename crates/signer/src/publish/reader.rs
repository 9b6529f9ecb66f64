//! Reads the log on connections of its own, so that no read waits for a commit. Reads block.

use std::sync::Arc;

use pith_signer_core::{
    digest::Digest,
    history::Key,
    log::{Entry, EntryKind, Head, Proof, Tile, TileKind, encode_hashes},
};

use super::{
    error::PublishError,
    snapshot::{Published, Snapshot},
};
use crate::store::{Damage, Index, Location, Pool, Store, StoreError};

pub struct Reader {
    pool: Pool,
    published: Arc<Published>,
}

/// A proof that lacks only its checkpoint.
pub struct Inclusion {
    entry: Entry,
    index: u64,
    path: Vec<Digest>,
    head: Head,
}

impl Reader {
    pub fn new(location: Location, published: Arc<Published>) -> Self {
        Self {
            pool: Pool::new(location),
            published,
        }
    }

    /// The latest that this replica has.
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.published.snapshot()
    }

    /// It covers at least the latest snapshot.
    pub fn index(&self) -> &Index {
        &self.published.index
    }

    pub fn with_store<T>(
        &self,
        work: impl FnOnce(&mut Store) -> Result<T, StoreError>,
    ) -> Result<T, PublishError> {
        if self.published.is_rolled_back() {
            return Err(PublishError::RolledBack);
        }
        Ok(self.pool.with_store(work)?)
    }

    /// A tile that a snapshot reaches.
    pub fn tile(&self, tile: Tile) -> Result<Vec<u8>, PublishError> {
        self.with_store(|store| {
            Ok(match tile.kind {
                TileKind::Entries => Entry::encode_bundle(&store.entries(tile.span())?),
                TileKind::Hashes { .. } => encode_hashes(&store.hashes(tile)?),
            })
        })
    }

    /// The earliest signature over `digest` by `key` that is logged, and before any cut-off.
    pub fn signature(
        &self,
        snapshot: &Snapshot,
        digest: Digest,
        key: &Key,
    ) -> Result<Option<(u64, Entry)>, PublishError> {
        let mut span = key.honoured();
        span.end = span.end.min(snapshot.head.size);
        let is_signature = |entry: &Entry| entry.kind != EntryKind::Statement;
        self.with_store(|store| self.published.index.find(store, digest, span, is_signature))
    }

    /// For each digest, every key's earliest entry, with its index. Cut-offs play no part.
    pub fn earliest_by_each_key(
        &self,
        snapshot: &Snapshot,
        digests: &[Digest],
    ) -> Result<Vec<(u64, Entry)>, PublishError> {
        let keys = snapshot.history().keys();
        self.with_store(|store| {
            let mut found = Vec::new();
            for &digest in digests {
                let mut span = 0..snapshot.head.size;
                while let Some((index, entry)) =
                    self.index().find(store, digest, span.clone(), |_| true)?
                {
                    let key = keys
                        .by_fingerprint(entry.key)
                        .ok_or(Damage::UnknownKey(index))?;
                    span.start = key.run.end.clamp(index + 1, span.end);
                    found.push((index, entry));
                }
            }
            Ok(found)
        })
    }

    /// Of the earliest entry with this digest, by `key` if one is given. For a revoked key it is at the
    /// cut-off's size, and what was logged after the cut-off has none.
    pub fn inclusion(
        &self,
        snapshot: &Snapshot,
        digest: Digest,
        key: Option<&Key>,
    ) -> Result<Option<Inclusion>, PublishError> {
        let keys = snapshot.history().keys();
        let digests = &self.published.index;
        let mut span = key.map_or(0..u64::MAX, |key| key.run.clone());
        span.end = span.end.min(snapshot.head.size);
        self.with_store(|store| {
            while let Some((index, entry)) = digests.find(store, digest, span.clone(), |_| true)? {
                let key = keys.by_fingerprint(entry.key);
                let key = key.ok_or(Damage::UnknownKey(index))?;
                let head = match &key.cutoff {
                    Some(cutoff) => cutoff.log,
                    None => snapshot.head,
                };
                if index < head.size {
                    let path = store.reader(snapshot.head.size).path(index, head.size)?;
                    return Ok(Some(Inclusion {
                        entry,
                        index,
                        path,
                        head,
                    }));
                }
                span.start = key.run.end.max(index + 1);
            }
            Ok(None)
        })
    }
}

impl Inclusion {
    /// With the snapshot that it was read under. This does not block.
    pub async fn into_proof(self, snapshot: &Snapshot) -> Result<Proof, PublishError> {
        let proof = Proof {
            entry: self.entry,
            index: self.index,
            path: self.path,
            checkpoint: snapshot.checkpoint_at(self.head).await?,
        };
        if !proof.leads_to_its_root() {
            return Err(StoreError::from(Damage::NotUnderRoot(self.index)).into());
        }
        Ok(proof)
    }
}
