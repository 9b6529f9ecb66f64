//! Reads the log on connections of its own, so that no read waits for a commit. Every call blocks.

use std::sync::Arc;

use parking_lot::Mutex;
use pith_signer_core::{
    digest::Digest,
    history::Key,
    log::{Checkpoint, Entry, EntryKind, Proof, Tile, TileKind, encode_hashes},
};

use super::snapshot::{Board, Snapshot};
use crate::{
    refusal::{Refusal, refuse},
    store::{Location, Store, damaged},
};

const MAX_IDLE_CONNECTIONS: usize = 4;

pub struct Reader {
    location: Location,
    board: Arc<Board>,
    idle: Mutex<Vec<Store>>,
}

impl Reader {
    pub fn new(location: Location, board: Arc<Board>) -> Self {
        Self {
            location,
            board,
            idle: Mutex::default(),
        }
    }

    pub fn with_store<T>(
        &self,
        work: impl FnOnce(&mut Store) -> Result<T, Refusal>,
    ) -> Result<T, Refusal> {
        if self.board.health.lock().diverged {
            refuse!(
                ReadOnly,
                "the store has rolled back, so its log is not served; see `signerctl status`"
            );
        }
        let idle = self.idle.lock().pop();
        let mut store = idle.map_or_else(|| self.location.open(), Ok)?;
        let value = work(&mut store)?;
        let mut idle = self.idle.lock();
        if idle.len() < MAX_IDLE_CONNECTIONS {
            idle.push(store);
        }
        Ok(value)
    }

    pub fn checkpoint(&self) -> Result<Checkpoint, Refusal> {
        let Snapshot { head, epoch } = self.board.snapshot();
        epoch.checkpoint(head)
    }

    /// `None` if the log does not reach that far.
    pub fn tile(&self, tile: Tile) -> Result<Option<Vec<u8>>, Refusal> {
        let within = |size| tile.span().end <= tile.kind.count(size);
        self.with_store(|store| {
            // Another replica's checkpoint may be a moment ahead of ours.
            if !within(self.board.snapshot().head.size) && !within(store.head()?.head.size) {
                return Ok(None);
            }
            Ok(Some(match tile.kind {
                TileKind::Entries => Entry::encode_bundle(&store.entries(tile.span())?),
                TileKind::Hashes { .. } => encode_hashes(&store.hashes(tile)?),
            }))
        })
    }

    /// The earliest signature over `digest` by `key` that is logged, and before any cut-off.
    pub fn signature(
        &self,
        snapshot: &Snapshot,
        digest: Digest,
        key: &Key,
    ) -> Result<Option<(u64, Entry)>, Refusal> {
        let span = key.honoured().start..key.honoured().end.min(snapshot.head.size);
        self.with_store(|store| {
            self.board.index.find(store, digest, span, |entry| {
                entry.kind != EntryKind::Statement
            })
        })
    }

    /// A proof of the earliest entry with this digest, by `key` if one is given. For a revoked key it
    /// is at the cut-off's size, and what was logged after the cut-off has none.
    pub fn proof(
        &self,
        snapshot: &Snapshot,
        digest: Digest,
        key: Option<&Key>,
    ) -> Result<Option<Proof>, Refusal> {
        let keys = snapshot.epoch.history.keys();
        let mut span = key.map_or(0..u64::MAX, |key| key.run.clone());
        span.end = span.end.min(snapshot.head.size);
        self.with_store(|store| {
            while let Some((index, entry)) =
                self.board
                    .index
                    .find(store, digest, span.clone(), |_| true)?
            {
                let key = keys
                    .by_fingerprint(entry.key)
                    .ok_or_else(|| damaged(format_args!("entry {index} is by an unknown key")))?;
                let head = key
                    .cutoff
                    .as_ref()
                    .map_or(snapshot.head, |cutoff| cutoff.log);
                if index >= head.size {
                    span.start = key.run.end.max(index + 1);
                    continue;
                }
                let path = store.reader(snapshot.head.size).path(index, head.size)?;
                let proof = Proof {
                    entry,
                    index,
                    path,
                    checkpoint: snapshot.epoch.checkpoint(head)?,
                };
                return if proof.leads_to_its_root() {
                    Ok(Some(proof))
                } else {
                    Err(damaged(format_args!("entry {index} is not under the root")))
                };
            }
            Ok(None)
        })
    }
}
