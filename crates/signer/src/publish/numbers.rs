//! Finds the digests that start as a Pith number does.
//!
//! The store's index needs a whole digest. This one is in memory, at two bytes an entry, and is made
//! only when a number is first looked up, so that signing pays nothing for it.

use std::{
    hash::{BuildHasher, RandomState},
    time::{Duration, Instant},
};

use pith_signer_core::digest::Digest;
use pith_signer_page::Number;

use super::snapshot::Snapshot;
use crate::store::{Store, StoreError};

/// How long one lookup reads entries that are new to the index.
const TIME_TO_CATCH_UP: Duration = Duration::from_secs(3);
const ENTRIES_AT_ONCE: u64 = 1 << 16;
/// Only a caller who may choose digests can make more fit one number, or sign one digest so often.
const MAX_DIGESTS: usize = 20;
const MAX_ENTRIES_READ: usize = 20_000;

#[derive(Default)]
pub struct Numbers {
    /// A hash of the start of each entry's digest, in the log's order.
    tags: Vec<u16>,
    hasher: RandomState,
    /// A recovery may give entries up.
    recoveries: u64,
}

impl Numbers {
    /// `None` if it has run out of time, and must be asked again.
    pub fn find(
        &mut self,
        store: &mut Store,
        snapshot: &Snapshot,
        number: &Number,
    ) -> Result<Option<Vec<Digest>>, StoreError> {
        if !self.catch_up(store, snapshot)? {
            return Ok(None);
        }
        let sought = tag(&self.hasher, number.prefix());
        let tagged = (0..snapshot.head.size).zip(&self.tags);
        let candidates = tagged.filter(|(_, tag)| **tag == sought);
        let mut digests = Vec::new();
        for (index, _) in candidates.take(MAX_ENTRIES_READ) {
            let digest = store.entry(index)?.digest;
            if number.names(digest) && !digests.contains(&digest) && digests.len() < MAX_DIGESTS {
                digests.push(digest);
            }
        }
        Ok(Some(digests))
    }

    fn catch_up(&mut self, store: &mut Store, snapshot: &Snapshot) -> Result<bool, StoreError> {
        let recoveries = snapshot.history().recoveries();
        if recoveries != self.recoveries {
            self.tags.clear();
            self.recoveries = recoveries;
        }
        let started = Instant::now();
        while (self.tags.len() as u64) < snapshot.head.size {
            if started.elapsed() > TIME_TO_CATCH_UP {
                return Ok(false);
            }
            let start = self.tags.len() as u64;
            let span = start..snapshot.head.size.min(start + ENTRIES_AT_ONCE);
            store.scan(span, |_, entry, _| {
                self.tags.push(tag(&self.hasher, entry.digest.prefix()))
            })?;
        }
        Ok(true)
    }
}

fn tag(hasher: &RandomState, prefix: [u8; 5]) -> u16 {
    hasher.hash_one(prefix) as u16
}
