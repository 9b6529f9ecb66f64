//! Where in a log each digest may be. A digest is known by its start, so each answer is checked.

use std::collections::HashMap;

use pith_signer_core::{
    digest::Digest,
    history::History,
    log::{Entry, EntryKind, Head, TILE_WIDTH, TileKind, Tree},
    log_rules::{check_against_list, check_list_reach},
    public_key::Fingerprint,
    time::Time,
};

use crate::{
    error::{Error, Misbehaviour, Undecided},
    site::Site,
};

/// A few documents are each looked up, which finds the earliest entry of a digest.
const LOOKUPS_BEFORE_READING_AHEAD: u64 = 32;
/// Some 100 MiB.
const MAX_NEIGHBOURS: usize = 1 << 21;

type Prefix = [u8; 8];

/// Of every entry, for a static copy of a log, which has no index of its own.
pub struct WholeIndex {
    /// Sorted.
    entries: Vec<(Prefix, u64)>,
    pub last_entry_at: Time,
}

/// Of the entries beside those that a daemon was asked for. Documents that are verified together
/// were mostly signed together, and one bundle of 256 entries costs about what one proof does.
#[derive(Default)]
pub struct Neighbours {
    entries: HashMap<(Fingerprint, Prefix), u64>,
    /// How many of a key's lookups have led to each bundle.
    hits: HashMap<(Fingerprint, u64), u64>,
    lookups: u64,
    /// The lookups that the neighbours have made needless.
    saved: u64,
}

impl WholeIndex {
    /// Reads every entry, and requires that they are those under `head`, so that absence is proved.
    pub fn read(site: &Site, history: &History, head: Head) -> Result<Self, Error> {
        let mut index = Self {
            entries: Vec::new(),
            last_entry_at: Time::EPOCH,
        };
        check_list_reach(history, head.size)?;
        let mut tree = Tree::default();
        for start in (0..head.size).step_by(TILE_WIDTH as usize) {
            for entry in site.entries(TileKind::Entries.holding(start, head.size))? {
                // The statement could be a revocation.
                if entry.kind == EntryKind::Statement && tree.size() > history.last().log.size {
                    return Err(Undecided::KeyDocumentBehind { index: tree.size() }.into());
                }
                check_against_list(history, tree.size(), &entry)?;
                index.entries.push((entry.digest.prefix(), tree.size()));
                index.last_entry_at = entry.time;
                tree.push(entry.leaf_hash(), |_| {});
            }
        }
        if tree.head() != head {
            return Err(Misbehaviour::NotUnderCheckpoint { size: head.size }.into());
        }
        index.entries.sort_unstable();
        Ok(index)
    }

    /// In log order.
    pub fn candidates(&self, digest: Digest) -> impl Iterator<Item = u64> {
        let prefix = digest.prefix();
        let first = self.entries.partition_point(|(other, _)| *other < prefix);
        let matching = self.entries[first..]
            .iter()
            .take_while(move |(other, _)| *other == prefix);
        matching.map(|(_, index)| *index)
    }
}

impl Neighbours {
    pub fn candidate(&mut self, key: Fingerprint, digest: Digest) -> Option<u64> {
        let index = self.entries.get(&(key, digest.prefix())).copied()?;
        self.saved += 1;
        Some(index)
    }

    /// Notes where a lookup has led, and says whether that bundle is now worth reading.
    pub fn note_lookup(&mut self, key: Fingerprint, index: u64) -> bool {
        self.lookups += 1;
        if self.lookups <= LOOKUPS_BEFORE_READING_AHEAD {
            return false;
        }
        if self.entries.len() + self.hits.len() > MAX_NEIGHBOURS {
            self.entries.clear();
            self.hits.clear();
        }
        let hits = self.hits.entry((key, index / TILE_WIDTH)).or_default();
        // The second hit shows a bundle to be worth it. While reading ahead pays, the first does.
        let before = *hits;
        *hits += if self.saved > self.lookups { 2 } else { 1 };
        before < 2 && *hits >= 2
    }

    /// Adds one key's entries of the bundle that starts at the index `start`.
    pub fn add(&mut self, key: Fingerprint, start: u64, bundle: &[Entry]) {
        for (entry, index) in bundle
            .iter()
            .zip(start..)
            .filter(|(entry, _)| entry.key == key)
        {
            let earliest = self
                .entries
                .entry((key, entry.digest.prefix()))
                .or_insert(index);
            *earliest = index.min(*earliest);
        }
    }
}
