//! Where the last marker of retractions is among the entries that a mirror has already.
//!
//! A later audit reads only what is new. But an earlier release mirrored markers without knowing them,
//! so a mirror notes how far it has looked.

use std::{fs, path::Path};

use pith_signer_core::{
    log::{TILE_WIDTH, TileKind, decimal},
    retractions::MARKER,
};
use pith_signer_files::{self as files, Readers};

use crate::{error::Error, site::Site};

/// It has the marker's index, or 0 for none, a space, and the size up to which that holds.
const FILE: &str = "last-marker";

/// In a mirror of `size`. 0 if there is none.
pub fn last(mirror: &Path, size: u64) -> Result<u64, Error> {
    let noted = read_note(mirror).filter(|(_, checked)| *checked <= size);
    let (mut last, mut next) = noted.unwrap_or_default();
    let site = Site::in_folder(mirror);
    while next < size {
        let tile = TileKind::Entries.holding(next, size);
        for (entry, index) in site.entries(tile)?.iter().zip(tile.span()) {
            if entry.digest == *MARKER {
                last = index;
            }
        }
        next = (tile.index + 1) * TILE_WIDTH;
    }
    Ok(last)
}

pub fn note(mirror: &Path, last: u64, size: u64) -> Result<(), Error> {
    if read_note(mirror) == Some((last, size)) {
        return Ok(());
    }
    let text = format!("{last} {size}\n");
    Ok(files::replace(
        &mirror.join(FILE),
        text.as_bytes(),
        Readers::Everyone,
    )?)
}

fn read_note(mirror: &Path) -> Option<(u64, u64)> {
    let text = fs::read_to_string(mirror.join(FILE)).ok()?;
    let (last, size) = text.trim_end().split_once(' ')?;
    decimal(last).zip(decimal(size))
}
