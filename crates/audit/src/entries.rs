//! Checks every entry and tile of a published log that an archive lacks.

use std::{collections::HashMap, thread};

use pith_signer_core::{
    digest::Digest,
    history::History,
    log::{Entry, Node, TILE_WIDTH, Tile, TileKind, TileReader, decode_hashes},
    log_rules::{Auditor, Finding, check_against_list, check_signature, check_size},
    time::Time,
};
use rayon::{ThreadPool, ThreadPoolBuilder, prelude::*};

use crate::{
    archive::Archive,
    error::{Error, LocalError, Misbehaviour},
    published::Published,
    site::{Site, decode_entries},
    tiles::Tiles,
};

/// Tiles that are fetched and verified side by side.
const WINDOW: u64 = 64;

/// A tile, and the bytes that the site serves for it.
type TileFile = (Tile, Vec<u8>);

/// An entry bundle and its tile of leaf hashes, checked against each other and the keys.
struct Leaves {
    new: Vec<Entry>,
    hashes: TileFile,
    entries: TileFile,
}

/// The site's tiles above the leaves: at each level, the one that is being filled.
struct UpperTiles<'a> {
    site: &'a Site,
    size: u64,
    tiles: HashMap<u8, (Tile, Vec<Digest>)>,
}

/// Call it once [`divergence`](crate::archive::divergence) has found none. `progress` is told how
/// many new entries have been checked, and of how many. Returns the time of the last entry.
pub fn audit_entries<A: Archive>(
    site: &Site,
    published: &Published,
    archive: &mut A,
    mut progress: impl FnMut(u64, u64),
) -> Result<Time, A::Error> {
    let history = published.history();
    let head = published.head();
    let held = archive.held().head;
    check_size(history, head.size).map_err(Error::from)?;
    check_list_logged(site, published)?;
    let mut auditor = resume(history, archive)?;

    let pool = thread_pool()?;
    let mut upper = UpperTiles {
        site,
        size: head.size,
        tiles: HashMap::new(),
    };
    let first_tile = held.size / TILE_WIDTH;
    let end_tile = if head == held {
        first_tile
    } else {
        head.size.div_ceil(TILE_WIDTH)
    };
    let mut checked = 0;
    for start in (first_tile..end_tile).step_by(WINDOW as usize) {
        let window: Vec<_> = (start..end_tile.min(start + WINDOW)).collect();
        let read = |index| Leaves::read(site, history, index, held.size, head.size);
        let window: Vec<_> =
            pool.install(|| window.into_par_iter().with_max_len(1).map(read).collect());

        let mut entries = Vec::new();
        let mut files = Vec::new();
        let mut nodes = Vec::new();
        for leaves in window {
            let leaves = leaves?;
            check_unchanged(&leaves.hashes, archive)?;
            for entry in &leaves.new {
                auditor
                    .push(entry, |node| nodes.push(node))
                    .map_err(Error::from)?;
            }
            entries.extend(leaves.new);
            files.extend([leaves.hashes, leaves.entries]);
        }
        for node in nodes {
            upper.check(node, archive, &mut files)?;
        }
        archive.keep(&entries, &files)?;
        checked += entries.len() as u64;
        progress(checked, head.size - held.size);
    }
    auditor.finish(head).map_err(Error::from)?;
    Ok(auditor.time())
}

/// Read apart from the new entries, since an archive may have the two receipts already.
fn check_list_logged(site: &Site, published: &Published) -> Result<(), Error> {
    let mut tiles = Tiles::new(site, published.head());
    let receipts = published.history().retractions().receipts();
    for (index, _) in receipts.into_iter().flatten() {
        check_against_list(published.history(), index, &tiles.entry(index)?)?;
    }
    Ok(())
}

/// An auditor that stands at the archive's end. New statements must agree with what it held.
fn resume<'a, A: Archive>(history: &'a History, archive: &mut A) -> Result<Auditor<'a>, A::Error> {
    let held = archive.held();
    let mut reader = TileReader::new(held.head.size, |tile| archive.hashes(tile));
    let auditor = Auditor::new(history, reader.tree(held.head.size)?, held.time);
    for size in auditor.earlier_marks(held.statements) {
        auditor
            .check_head(reader.tree(size)?.head())
            .map_err(Error::from)?;
    }
    let first_new = history.statements().get(held.statements as usize);
    match first_new.map(|signed| &signed.statement) {
        Some(statement) if statement.log.size < held.head.size => {
            let finding = Finding::NotTheStatement(statement.log.size, statement.sequence);
            Err(Error::from(finding).into())
        }
        _ => Ok(auditor),
    }
}

/// More threads than cores, so that the cores stay busy while tiles are on their way.
fn thread_pool() -> Result<ThreadPool, Error> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let pool = ThreadPoolBuilder::new().num_threads(2 * cores).build();
    pool.map_err(|error| {
        LocalError::Threads {
            cause: error.to_string(),
        }
        .into()
    })
}

impl Leaves {
    fn read(
        site: &Site,
        history: &History,
        tile_index: u64,
        held: u64,
        size: u64,
    ) -> Result<Self, Error> {
        let hashes = TileKind::LEAVES.holding(tile_index * TILE_WIDTH, size);
        let entries = TileKind::Entries.holding(tile_index * TILE_WIDTH, size);
        let hash_bytes = site.tile(hashes)?;
        let entry_bytes = site.tile(entries)?;
        let pairs = decode_entries(entries, &entry_bytes)?
            .into_iter()
            .zip(decode_hashes(&hash_bytes));
        let mut new = Vec::new();
        for ((entry, hash), index) in pairs.zip(entries.span()) {
            if entry.leaf_hash() != hash {
                return Err(Misbehaviour::LeafHash {
                    index,
                    entries,
                    hashes,
                }
                .into());
            }
            if index >= held {
                check_signature(history, index, &entry)?;
                check_against_list(history, index, &entry)?;
                new.push(entry);
            }
        }
        Ok(Self {
            new,
            hashes: (hashes, hash_bytes),
            entries: (entries, entry_bytes),
        })
    }
}

impl UpperTiles<'_> {
    fn check<A: Archive>(
        &mut self,
        node: Node,
        archive: &mut A,
        files: &mut Vec<TileFile>,
    ) -> Result<(), A::Error> {
        let tile = TileKind::Hashes { level: node.level }.holding(node.index, self.size);
        let current = self.tiles.get(&node.level).map(|(current, _)| *current);
        if current != Some(tile) {
            let file = (tile, self.site.tile(tile)?);
            check_unchanged(&file, archive)?;
            self.tiles
                .insert(node.level, (tile, decode_hashes(&file.1)));
            files.push(file);
        }
        let (_, hashes) = &self.tiles[&node.level];
        let position = node.index - tile.span().start;
        if hashes[position as usize] != node.hash {
            return Err(Error::from(Misbehaviour::NodeHash { position, tile }).into());
        }
        Ok(())
    }
}

/// A tile that has grown must start as it did.
fn check_unchanged<A: Archive>((tile, bytes): &TileFile, archive: &mut A) -> Result<(), A::Error> {
    let Some(earlier) = tile.kind.tile(tile.index, archive.held().head.size) else {
        return Ok(());
    };
    let mut pairs = archive
        .hashes(earlier)?
        .into_iter()
        .zip(decode_hashes(bytes));
    match pairs.position(|(old, new)| old != new) {
        Some(position) => Err(Error::from(Misbehaviour::HashChanged {
            position,
            tile: *tile,
        })
        .into()),
        None => Ok(()),
    }
}
