//! Entries, heads and proofs from the tiles under one checkpoint, each proved before it is given.

use std::{collections::HashMap, sync::Arc};

use pith_signer_core::{
    digest::Digest,
    log::{Checkpoint, Entry, Head, Proof, Tile, TileKind},
};

use crate::{
    error::{Error, Misbehaviour},
    retry::until_files_agree,
    site::{Site, SiteReader},
};

/// Some 64 MiB.
const MAX_CACHED_BUNDLES: usize = 2048;

pub struct Tiles {
    site: Site,
    head: Head,
    reader: SiteReader,
    bundles: HashMap<Tile, Arc<[Entry]>>,
}

impl Tiles {
    pub fn new(site: &Site, head: Head) -> Self {
        Self {
            site: site.clone(),
            head,
            reader: site.reader(head.size),
            bundles: HashMap::new(),
        }
    }

    /// Runs `read`. Tiles that do not prove what they should are dropped, and fetched again past caches.
    pub fn read<T>(&mut self, read: impl Fn(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        match read(self) {
            Err(Error::Misbehaviour(_)) => {}
            answer => return answer,
        }
        until_files_agree(&self.site.clone(), |site| {
            *self = Self::new(site, self.head);
            read(self)
        })
    }

    /// The head at `size`, from 1 to the checkpoint's.
    pub fn head_at(&mut self, size: u64) -> Result<Head, Error> {
        let proved = self.reader.proved_head(self.head.root, size)?;
        proved.ok_or(
            Misbehaviour::NotUnderCheckpoint {
                size: self.head.size,
            }
            .into(),
        )
    }

    /// The bundle that holds `index`, and the index of its first entry.
    pub fn bundle(&mut self, index: u64) -> Result<(u64, Arc<[Entry]>), Error> {
        let tile = TileKind::Entries.holding(index, self.head.size);
        if !self.bundles.contains_key(&tile) {
            self.keep(tile, self.site.entries(tile)?.into())?;
        }
        Ok((tile.span().start, self.bundles[&tile].clone()))
    }

    /// Takes a bundle that the caller has fetched, whose entries also give its tile of leaf hashes.
    pub fn supply(&mut self, tile: Tile, entries: Arc<[Entry]>) -> Result<(), Error> {
        let leaves = Tile {
            kind: TileKind::LEAVES,
            ..tile
        };
        self.reader
            .supply(leaves, entries.iter().map(Entry::leaf_hash).collect());
        self.keep(tile, entries)
    }

    fn keep(&mut self, tile: Tile, entries: Arc<[Entry]>) -> Result<(), Error> {
        // The path of the last leaf covers every other one in its tile.
        self.head_at(tile.span().end)?;
        for (entry, index) in entries.iter().zip(tile.span()) {
            if entry.leaf_hash() != self.reader.leaf(index)? {
                let hashes = TileKind::LEAVES.holding(index, self.head.size);
                return Err(Misbehaviour::LeafHash {
                    index,
                    entries: tile,
                    hashes,
                }
                .into());
            }
        }
        if self.bundles.len() >= MAX_CACHED_BUNDLES {
            self.bundles.clear();
        }
        self.bundles.insert(tile, entries);
        Ok(())
    }

    pub fn entry(&mut self, index: u64) -> Result<Entry, Error> {
        let (start, bundle) = self.bundle(index)?;
        Ok(bundle[(index - start) as usize])
    }

    /// `head` is this log's, or an earlier one that is above `index`.
    pub fn path(&mut self, index: u64, head: Head) -> Result<Vec<Digest>, Error> {
        let leaf = self.reader.leaf(index)?;
        let path = self.reader.path(index, head.size)?;
        if head.prefix_through(index, leaf, &path).is_none() {
            return Err(Misbehaviour::NotUnderCheckpoint { size: head.size }.into());
        }
        Ok(path)
    }

    /// `checkpoint` is this log's, or one at an earlier size that is above `index`.
    pub fn proof(&mut self, index: u64, checkpoint: Checkpoint) -> Result<Proof, Error> {
        Ok(Proof {
            entry: self.entry(index)?,
            index,
            path: self.path(index, checkpoint.head())?,
            checkpoint,
        })
    }
}
