//! A copy of a log that was audited before, and how a published log stands to it.

use pith_signer_core::{
    digest::Digest,
    log::{Entry, Head, Tile, TileReader},
    time::Time,
};

use crate::{error::Error, site::Site};

/// Where an audit keeps what it has checked: a mirror, or a store that is being restored.
pub trait Archive {
    type Error: From<Error>;

    /// What it held before this audit.
    fn held(&self) -> Held;

    /// A tile of the log that it held.
    fn hashes(&mut self, tile: Tile) -> Result<Vec<Digest>, Self::Error>;

    /// New entries, and the files that they came from. The root is not yet checked.
    fn keep(&mut self, entries: &[Entry], files: &[(Tile, Vec<u8>)]) -> Result<(), Self::Error>;
}

#[derive(Clone, Copy)]
pub struct Held {
    pub head: Head,
    /// Of its last entry.
    pub time: Time,
    pub statements: u64,
}

/// Keeps nothing, so an audit with it reads everything.
pub struct NoArchive;

/// How a published log fails to extend the one that was held.
pub enum Divergence {
    Truncated {
        held: u64,
        published: u64,
    },
    Fork {
        index: u64,
        /// The tiles of the larger log that prove its head at the size of the smaller.
        tiles: Vec<(Tile, Vec<Digest>)>,
    },
}

impl Archive for NoArchive {
    type Error = Error;

    fn held(&self) -> Held {
        Held {
            head: Head::empty(),
            time: Time::EPOCH,
            statements: 0,
        }
    }

    fn hashes(&mut self, _: Tile) -> Result<Vec<Digest>, Error> {
        Ok(Vec::new())
    }

    fn keep(&mut self, _: &[Entry], _: &[(Tile, Vec<u8>)]) -> Result<(), Error> {
        Ok(())
    }
}

/// Compares a published head with the archive's. Damaged tiles are left for the audit to name.
pub fn divergence<A: Archive>(
    site: &Site,
    published: Head,
    archive: &mut A,
) -> Result<Option<Divergence>, A::Error> {
    let held = archive.held().head;
    let smaller = if held.size < published.size {
        held
    } else {
        published
    };
    let mut tiles = Vec::new();
    let at_that_size = if smaller.size == 0 {
        Some(smaller)
    } else if held.size == published.size {
        Some(held)
    } else if held.size < published.size {
        prove(published, smaller.size, &mut tiles, |tile| {
            site.hashes(tile)
        })?
    } else {
        prove(held, smaller.size, &mut tiles, |tile| archive.hashes(tile))?
    };
    if at_that_size.is_some_and(|head| head != smaller) {
        let index = first_difference(site, published, archive, smaller.size)?;
        return Ok(Some(Divergence::Fork { index, tiles }));
    }
    let truncated = Divergence::Truncated {
        held: held.size,
        published: published.size,
    };
    Ok((published.size < held.size).then_some(truncated))
}

/// The head that the log under `whole` had at `size`. The tiles that prove it are added to `used`.
pub fn prove<E>(
    whole: Head,
    size: u64,
    used: &mut Vec<(Tile, Vec<Digest>)>,
    mut fetch: impl FnMut(Tile) -> Result<Vec<Digest>, E>,
) -> Result<Option<Head>, E> {
    let mut reader = TileReader::new(whole.size, |tile| {
        let hashes = fetch(tile)?;
        used.push((tile, hashes.clone()));
        Ok(hashes)
    });
    reader.proved_head(whole.root, size)
}

/// The first index at which two logs differ, given that they do below `limit`.
fn first_difference<A: Archive>(
    site: &Site,
    published: Head,
    archive: &mut A,
    limit: u64,
) -> Result<u64, A::Error> {
    let mut ours = TileReader::new(archive.held().head.size, |tile| archive.hashes(tile));
    let mut theirs = site.reader(published.size);
    let mut same = 0;
    let mut different = limit;
    while different - same > 1 {
        let middle = same + (different - same) / 2;
        let our_head = ours.tree(middle)?.head();
        // The fork is already proved, whether or not the site still serves its tiles.
        if theirs
            .tree(middle)
            .is_ok_and(|tree| tree.head() == our_head)
        {
            same = middle;
        } else {
            different = middle;
        }
    }
    Ok(same)
}
