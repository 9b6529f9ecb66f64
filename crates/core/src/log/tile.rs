//! Tiles and their paths (c2sp.org/tlog-tiles), and roots and proofs computed from tiles.

use std::{collections::HashMap, fmt, ops::Range, str::FromStr};

use super::{Head, Malformed, Tree, consistency, decimal, root_of};
use crate::digest::Digest;

pub const TILE_WIDTH: u64 = 256;
/// With the roots computed from them, this is some 50 MiB at most.
const MAX_CACHED_TILES: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TileKind {
    Entries,
    Hashes { level: u8 },
}

/// Its text is its path below the log's root, such as `tile/0/x001/234.p/5`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    pub kind: TileKind,
    pub index: u64,
    /// From 1 to 256.
    pub width: u64,
}

impl TileKind {
    pub const LEAVES: Self = Self::Hashes { level: 0 };

    /// The tile that holds `position`, which a log of `size` has at this level.
    pub fn holding(self, position: u64, size: u64) -> Tile {
        self.tile(position / TILE_WIDTH, size)
            .expect("the position is within the log")
    }

    pub fn level(self) -> u8 {
        match self {
            Self::Entries => 0,
            Self::Hashes { level } => level,
        }
    }

    /// How many entries or hashes a log of `size` has at this level.
    pub fn count(self, size: u64) -> u64 {
        size.checked_shr(8 * u32::from(self.level())).unwrap_or(0)
    }

    /// The tile with this index, as wide as it is in a log of `size`.
    pub fn tile(self, index: u64, size: u64) -> Option<Tile> {
        let width = self
            .count(size)
            .saturating_sub(index.saturating_mul(TILE_WIDTH))
            .min(TILE_WIDTH);
        (width > 0).then_some(Tile {
            kind: self,
            index,
            width,
        })
    }
}

impl Tile {
    /// The positions, at its level, of what it holds.
    pub fn span(&self) -> Range<u64> {
        self.index * TILE_WIDTH..self.index * TILE_WIDTH + self.width
    }

    pub fn is_full(&self) -> bool {
        self.width == TILE_WIDTH
    }

    pub fn full(self) -> Self {
        Self {
            width: TILE_WIDTH,
            ..self
        }
    }

    /// The length in bytes of its file.
    pub fn length(&self) -> usize {
        self.width as usize
            * if self.kind == TileKind::Entries {
                2 + super::Entry::LENGTH
            } else {
                32
            }
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            TileKind::Entries => f.write_str("tile/entries/")?,
            TileKind::Hashes { level } => write!(f, "tile/{level}/")?,
        }
        for group in (1..=self.index.checked_ilog(1000).unwrap_or(0)).rev() {
            write!(f, "x{:03}/", self.index / 1000_u64.pow(group) % 1000)?;
        }
        write!(f, "{:03}", self.index % 1000)?;
        if self.is_full() {
            Ok(())
        } else {
            write!(f, ".p/{}", self.width)
        }
    }
}

impl FromStr for Tile {
    type Err = Malformed;

    fn from_str(path: &str) -> Result<Self, Malformed> {
        let read = || {
            let (kind, rest) = path.strip_prefix("tile/")?.split_once('/')?;
            let kind = match kind {
                "entries" => TileKind::Entries,
                level => TileKind::Hashes {
                    level: decimal(level).filter(|level| *level < 64)? as u8,
                },
            };
            let (index, width) = rest.split_once(".p/").unwrap_or((rest, "256"));
            let index = index
                .replace(['x', '/'], "")
                .parse()
                .ok()
                .filter(|index| *index < 1 << 54)?;
            let width = decimal(width).filter(|width| (1..=TILE_WIDTH).contains(width))?;
            Some(Self { kind, index, width })
        };
        read()
            .filter(|tile| tile.to_string() == path)
            .ok_or(Malformed("not the path of a tile"))
    }
}

pub fn encode_hashes(hashes: &[Digest]) -> Vec<u8> {
    hashes.iter().flat_map(|hash| hash.0).collect()
}

pub fn decode_hashes(bytes: &[u8]) -> Vec<Digest> {
    bytes.as_chunks().0.iter().copied().map(Digest).collect()
}

/// Reads a tree of a given size through `fetch`, which returns exactly a tile's width of hashes.
/// What it computes is only as good as the tiles: compare a root with one that is trusted.
pub struct TileReader<F> {
    size: u64,
    fetch: F,
    tiles: HashMap<Tile, Vec<Digest>>,
    /// The roots of perfect subtrees, by their start and height. Neighbours' proofs share most.
    roots: HashMap<(u64, u32), Digest>,
}

impl<E, F: FnMut(Tile) -> Result<Vec<Digest>, E>> TileReader<F> {
    pub fn new(size: u64, fetch: F) -> Self {
        Self {
            size,
            fetch,
            tiles: HashMap::new(),
            roots: HashMap::new(),
        }
    }

    /// The tree as it was at `size`, which is at most the reader's.
    pub fn tree(&mut self, size: u64) -> Result<Tree, E> {
        self.subtree(0..size)
    }

    /// The inclusion proof of `index` in the tree as it was at `size`, from the leaf up.
    pub fn path(&mut self, index: u64, size: u64) -> Result<Vec<Digest>, E> {
        self.roots_of(siblings(index, size))
    }

    /// The proof that the tree at `new` extends that at `old`, which is no larger.
    pub fn consistency(&mut self, old: u64, new: u64) -> Result<Vec<Digest>, E> {
        self.roots_of(consistency::spans(old, new))
    }

    fn roots_of(&mut self, spans: Vec<Range<u64>>) -> Result<Vec<Digest>, E> {
        let root = |span| Ok(self.subtree(span)?.head().root);
        spans.into_iter().map(root).collect()
    }

    /// Takes a tile that the caller has worked out, so that it need not be fetched.
    pub fn supply(&mut self, tile: Tile, hashes: Vec<Digest>) {
        assert_eq!(hashes.len() as u64, tile.width);
        self.tiles.entry(tile).or_insert(hashes);
    }

    /// The hash of the leaf at `index`, which is below the reader's size.
    pub fn leaf(&mut self, index: u64) -> Result<Digest, E> {
        self.perfect_root(index, 0)
    }

    /// The head that the tree had at `size`, from 1 up to the reader's. It is proved to be under
    /// `root`, and is `None` if the tiles are not those of that root.
    pub fn proved_head(&mut self, root: Digest, size: u64) -> Result<Option<Head>, E> {
        let whole = Head {
            size: self.size,
            root,
        };
        let index = size - 1;
        let leaf = self.leaf(index)?;
        let path = self.path(index, self.size)?;
        Ok(whole.prefix_through(index, leaf, &path))
    }

    /// `span` starts at a multiple of its length rounded up to a power of two.
    fn subtree(&mut self, span: Range<u64>) -> Result<Tree, E> {
        let mut tree = Tree::default();
        let mut start = span.start;
        while let Some(height) = (span.end - start).checked_ilog2() {
            tree.push_subtree(1 << height, self.perfect_root(start, height)?);
            start += 1 << height;
        }
        Ok(tree)
    }

    fn perfect_root(&mut self, start: u64, height: u32) -> Result<Digest, E> {
        if let Some(root) = self.roots.get(&(start, height)) {
            return Ok(*root);
        }
        if self.tiles.len() > MAX_CACHED_TILES {
            self.tiles.clear();
            self.roots.clear();
        }
        let level = (height / 8) as u8;
        let first = start >> (8 * level);
        let tile = TileKind::Hashes { level }.holding(first, self.size);
        if !self.tiles.contains_key(&tile) {
            self.tiles.insert(tile, (self.fetch)(tile)?);
        }
        let offset = (first % TILE_WIDTH) as usize;
        let count = 1 << (height % 8);
        let root = root_of(&self.tiles[&tile][offset..offset + count]);
        self.roots.insert((start, height), root);
        Ok(root)
    }
}

/// The spans of the subtrees beside the way from a leaf to the root (RFC 6962, section 2.1.1).
pub(crate) fn siblings(index: u64, size: u64) -> Vec<Range<u64>> {
    let mut span = 0..size;
    let mut found = Vec::new();
    while span.end - span.start > 1 {
        let middle = span.start + (1 << (span.end - span.start - 1).ilog2());
        if index < middle {
            found.push(middle..span.end);
            span.end = middle;
        } else {
            found.push(span.start..middle);
            span.start = middle;
        }
    }
    found.reverse();
    found
}
