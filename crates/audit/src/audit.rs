//! Audits a published log from public data alone, continuing a copy that was audited before.

use std::{collections::HashMap, thread};

use crate::site::{Published, Site, decode_entries};
use pith_signer_core::{
    digest::Digest,
    history::History,
    log::{Entry, Head, Node, TILE_WIDTH, Tile, TileKind, TileReader, decode_hashes},
    log_rules::{Auditor, Finding, check_signature},
    time::Time,
};
use pith_signer_terminal::{self as terminal, Context, Exit, Failure, Result, fail};
use rayon::{ThreadPoolBuilder, prelude::*};

/// Tiles that are fetched and verified side by side.
const WINDOW: u64 = 64;

/// Where an audit keeps what it has checked.
pub trait Archive {
    /// What it held before this audit.
    fn held(&self) -> Held;

    /// A tile of the log that it held.
    fn hashes(&mut self, tile: Tile) -> Result<Vec<Digest>>;

    /// New entries, and the files that they came from. The root is not yet checked.
    fn keep(&mut self, entries: &[Entry], files: &[(Tile, Vec<u8>)]) -> Result<()>;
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

impl Archive for NoArchive {
    fn held(&self) -> Held {
        Held {
            head: Head::empty(),
            time: Time::EPOCH,
            statements: 0,
        }
    }

    fn hashes(&mut self, _: Tile) -> Result<Vec<Digest>> {
        Ok(Vec::new())
    }

    fn keep(&mut self, _: &[Entry], _: &[(Tile, Vec<u8>)]) -> Result<()> {
        Ok(())
    }
}

/// How a published log fails to extend the one that was held.
pub enum Divergence {
    Truncated { held: u64, published: u64 },
    Fork { index: u64 },
}

impl std::fmt::Display for Divergence {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Truncated { held, published } => {
                write!(
                    f,
                    "the log is truncated: it has {published} entries, and had {held}"
                )
            }
            Self::Fork { index } => {
                write!(
                    f,
                    "the log has forked: it differs from the earlier one from entry {index} on"
                )
            }
        }
    }
}

/// Compares a published head with the archive's. Damaged tiles are left for [`run`] to name.
pub fn divergence(
    site: &Site,
    published: Head,
    archive: &mut impl Archive,
) -> Result<Option<Divergence>> {
    let held = archive.held().head;
    let mut own = TileReader::new(held.size, |tile| archive.hashes(tile));
    let shared = held.size.min(published.size);
    let theirs = match shared {
        0 => Some(Head::empty()),
        _ if shared == published.size => Some(published),
        _ => site.prefix(published, shared)?,
    };
    if theirs.is_none() || theirs == Some(own.tree(shared)?.head()) {
        return Ok((shared < held.size).then_some(Divergence::Truncated {
            held: held.size,
            published: shared,
        }));
    }
    let (mut same, mut different, mut other) = (0, shared, site.reader(published.size));
    while different - same > 1 {
        let middle = same + (different - same) / 2;
        let ours = own.tree(middle)?.head();
        // The two checkpoints prove the fork, whether or not the site still serves its tiles.
        *(if other.tree(middle).is_ok_and(|tree| tree.head() == ours) {
            &mut same
        } else {
            &mut different
        }) = middle;
    }
    Ok(Some(Divergence::Fork { index: same }))
}

/// Checks every entry and tile that the archive lacks. Call it once [`divergence`] has found none.
pub fn run(site: &Site, published: &Published, archive: &mut impl Archive) -> Result<()> {
    let (held, head, history) = (
        archive.held(),
        published.checkpoint.head(),
        &published.history,
    );
    let mut own = TileReader::new(held.head.size, |tile| archive.hashes(tile));
    let mut auditor = Auditor::new(history, own.tree(held.head.size)?, held.time);
    auditor.check_size(head.size).map_err(refused)?;
    for size in auditor.earlier_marks(held.statements) {
        auditor
            .check_head(own.tree(size)?.head())
            .map_err(refused)?;
    }
    let unlogged = history
        .statements()
        .iter()
        .skip(held.statements as usize)
        .map(|signed| &signed.statement);
    if let Some(statement) = unlogged
        .into_iter()
        .find(|statement| statement.log.size < held.head.size)
    {
        return Err(refused(Finding::NotTheStatement(
            statement.log.size,
            statement.sequence,
        )));
    }
    drop(own);

    // More threads than cores, so that the cores stay busy while tiles are on their way.
    let threads = 2 * thread::available_parallelism().map_or(1, usize::from);
    let pool = ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()
        .or_exit(Exit::Refused, "cannot start threads")?;
    let bar = terminal::progress(Some(head.size - held.head.size));
    let mut upper = Upper {
        site,
        size: head.size,
        held: held.head.size,
        tiles: HashMap::new(),
    };
    let tiles = if head == held.head {
        0..0
    } else {
        held.head.size / TILE_WIDTH..head.size.div_ceil(TILE_WIDTH)
    };
    for start in tiles.clone().step_by(WINDOW as usize) {
        let window: Vec<_> = (start..tiles.end.min(start + WINDOW)).collect();
        let leaves: Vec<_> = pool.install(|| {
            window
                .into_par_iter()
                .with_max_len(1)
                .map(|index| Leaves::read(site, history, index, held.head.size, head.size))
                .collect()
        });
        let (mut entries, mut files, mut nodes) = (Vec::new(), Vec::new(), Vec::new());
        for leaves in leaves {
            let leaves = leaves?;
            upper.check_held(&leaves.files[0], archive)?;
            for entry in &leaves.new {
                auditor
                    .push(entry, |node| nodes.push(node))
                    .map_err(refused)?;
            }
            entries.extend(leaves.new);
            files.extend(leaves.files);
        }
        for node in nodes {
            upper.check(node, archive, &mut files)?;
        }
        archive.keep(&entries, &files)?;
        bar.inc(entries.len() as u64);
        bar.set_message(pith_signer_core::text::count(bar.position(), "entry"));
    }
    auditor.finish(head).map_err(refused)
}

/// An entry bundle and its tile of leaf hashes, checked against each other and the keys.
struct Leaves {
    new: Vec<Entry>,
    /// The hashes, then the entries.
    files: [(Tile, Vec<u8>); 2],
}

impl Leaves {
    fn read(site: &Site, history: &History, index: u64, held: u64, size: u64) -> Result<Self> {
        let [hashes, bundle] = [TileKind::LEAVES, TileKind::Entries]
            .map(|kind| kind.holding(index * TILE_WIDTH, size));
        let files = [(hashes, site.tile(hashes)?), (bundle, site.tile(bundle)?)];
        let mut new = Vec::new();
        let pairs = decode_entries(bundle, &files[1].1)?
            .into_iter()
            .zip(decode_hashes(&files[0].1));
        for ((entry, hash), index) in pairs.zip(bundle.span()) {
            if entry.leaf_hash() != hash {
                fail!(
                    Refused,
                    "entry {index}, in {bundle}, does not match its hash in {hashes}"
                );
            }
            if index >= held {
                check_signature(history, index, &entry).map_err(refused)?;
                new.push(entry);
            }
        }
        Ok(Self { new, files })
    }
}

/// The site's tiles above the leaves: at each level, the one that is being filled.
struct Upper<'a> {
    site: &'a Site,
    size: u64,
    held: u64,
    tiles: HashMap<u8, (Tile, Vec<Digest>)>,
}

impl Upper<'_> {
    fn check(
        &mut self,
        node: Node,
        archive: &mut impl Archive,
        files: &mut Vec<(Tile, Vec<u8>)>,
    ) -> Result<()> {
        let tile = TileKind::Hashes { level: node.level }.holding(node.index, self.size);
        if self
            .tiles
            .get(&node.level)
            .is_none_or(|(current, _)| *current != tile)
        {
            let file = (tile, self.site.tile(tile)?);
            self.check_held(&file, archive)?;
            self.tiles
                .insert(node.level, (tile, decode_hashes(&file.1)));
            files.push(file);
        }
        let position = node.index - tile.span().start;
        if self.tiles[&node.level].1[position as usize] != node.hash {
            fail!(
                Refused,
                "hash {position} in {tile} is not that of the entries below it"
            );
        }
        Ok(())
    }

    /// A tile that has grown must start as it did.
    fn check_held(
        &self,
        (tile, bytes): &(Tile, Vec<u8>),
        archive: &mut impl Archive,
    ) -> Result<()> {
        let Some(earlier) = tile.kind.tile(tile.index, self.held) else {
            return Ok(());
        };
        match archive
            .hashes(earlier)?
            .iter()
            .zip(decode_hashes(bytes))
            .position(|(old, new)| *old != new)
        {
            Some(position) => fail!(
                Refused,
                "hash {position} in {tile} has changed since it was audited"
            ),
            None => Ok(()),
        }
    }
}

fn refused(finding: Finding) -> Failure {
    Exit::Refused.because(finding)
}
