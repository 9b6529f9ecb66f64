//! The Merkle log: RFC 6962 hashing, and the C2SP tiles, checkpoints and proofs over it.

mod checkpoint;
mod consistency;
mod entry;
mod note;
mod proof;
mod tile;
mod tree;

pub use checkpoint::{Checkpoint, verifier_key};
pub(crate) use checkpoint::{hash_line, tidy_lines};
pub use entry::{Entry, EntryKind};
pub use note::{KeyType, NoteKey, NoteKeyError, SignatureLine};
pub use proof::Proof;
pub(crate) use tile::siblings;
pub use tile::{TILE_WIDTH, Tile, TileKind, TileReader, decode_hashes, encode_hashes};
pub use tree::{Head, Node, Tree, leaf_hash, root_of};

/// Bytes that are not in the format that was expected.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Malformed(pub &'static str);

/// A decimal with no sign and no leading zero, as every C2SP format writes them.
pub fn decimal(text: &str) -> Option<u64> {
    text.parse()
        .ok()
        .filter(|number: &u64| number.to_string() == text && *number < 1 << 62)
}
