//! The Merkle tree of RFC 6962, kept as its right edge alone.

use serde::{Deserialize, Serialize};

use crate::digest::Digest;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Head {
    pub size: u64,
    pub root: Digest,
}

/// A hash in a tile above the leaves: the root of `256^level` entries.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Node {
    pub level: u8,
    pub index: u64,
    pub hash: Digest,
}

/// Enough of a tree to append to it: the roots of its perfect subtrees, largest first.
#[derive(Clone, Debug, Default)]
pub struct Tree {
    size: u64,
    edge: Vec<Digest>,
}

pub fn leaf_hash(leaf: &[u8]) -> Digest {
    Digest::of_parts(&[&[0], leaf])
}

pub(super) fn node_hash(left: Digest, right: Digest) -> Digest {
    Digest::of_parts(&[&[1], &left.0, &right.0])
}

/// The root of a tree whose lowest hashes are these.
pub fn root_of(hashes: &[Digest]) -> Digest {
    match hashes {
        [] => Digest::of([]),
        [only] => *only,
        _ => {
            let (left, right) = hashes.split_at(hashes.len().next_power_of_two() / 2);
            node_hash(root_of(left), root_of(right))
        }
    }
}

impl Head {
    pub fn empty() -> Self {
        Tree::default().head()
    }
}

impl Tree {
    pub fn size(&self) -> u64 {
        self.size
    }

    pub fn head(&self) -> Head {
        let root = self
            .edge
            .iter()
            .rev()
            .copied()
            .reduce(|right, left| node_hash(left, right));
        Head {
            size: self.size,
            root: root.unwrap_or_else(|| root_of(&[])),
        }
    }

    /// Appends a perfect subtree of `size` leaves, a power of two that divides this tree's size.
    pub(super) fn push_subtree(&mut self, size: u64, root: Digest) {
        let mut hash = root;
        for _ in 0..(self.size / size).trailing_ones() {
            let left = self
                .edge
                .pop()
                .expect("the edge has a hash for each bit of the size");
            hash = node_hash(left, hash);
        }
        self.edge.push(hash);
        self.size += size;
    }

    /// Appends a leaf hash, and reports each tile node that it completes.
    pub fn push(&mut self, leaf: Digest, mut completed: impl FnMut(Node)) {
        let mut hash = leaf;
        for height in 1..=self.size.trailing_ones() {
            hash = node_hash(
                self.edge
                    .pop()
                    .expect("the edge has a hash for each bit of the size"),
                hash,
            );
            if height % 8 == 0 {
                completed(Node {
                    level: (height / 8) as u8,
                    index: self.size >> height,
                    hash,
                });
            }
        }
        self.edge.push(hash);
        self.size += 1;
    }
}
