//! Reads a published log's entries in order, each proved to be under its checkpoint.

use std::{ops::Range, sync::Arc};

use pith_signer_core::{log::Entry, time::Time};

use crate::{error::Error, published::Published, site::Site, tiles::Tiles};

pub struct Listing {
    published: Published,
    tiles: Tiles,
}

impl Listing {
    pub fn open(site: &Site) -> Result<Self, Error> {
        let published = site.published()?;
        Ok(Self {
            tiles: Tiles::new(site, published.head()),
            published,
        })
    }

    pub fn published(&self) -> &Published {
        &self.published
    }

    /// The bundle that holds `index`, and the index of its first entry.
    pub fn bundle(&mut self, index: u64) -> Result<(u64, Arc<[Entry]>), Error> {
        self.tiles.read(|tiles| tiles.bundle(index))
    }

    /// The indexes of the entries from `since` on and before `until`. Time never decreases in a log.
    pub fn between(
        &mut self,
        since: Option<Time>,
        until: Option<Time>,
    ) -> Result<Range<u64>, Error> {
        let size = self.published.head().size;
        let start = since.map_or(Ok(0), |time| self.first_at(time))?;
        let end = until.map_or(Ok(size), |time| self.first_at(time))?;
        Ok(start..end)
    }

    fn first_at(&mut self, time: Time) -> Result<u64, Error> {
        let mut open = 0..self.published.head().size;
        while !open.is_empty() {
            let middle = open.start.midpoint(open.end);
            if self.tiles.read(|tiles| tiles.entry(middle))?.time < time {
                open.start = middle + 1;
            } else {
                open.end = middle;
            }
        }
        Ok(open.start)
    }
}
