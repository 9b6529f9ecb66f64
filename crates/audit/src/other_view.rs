//! Holds a checkpoint that came some other way, such as from witnesses, against a published log.

use std::path::Path;

use pith_signer_core::log::Checkpoint;

use crate::{
    archive::prove,
    error::{Error, Misbehaviour},
    evidence::{self, Side},
    published::Published,
    site::Site,
};

/// `other` is by the log key in force, and its size is from 1 to the published one. If the log did not
/// have that head, both are kept in the mirror as evidence.
pub fn check(
    site: &Site,
    published: &Published,
    other: &Checkpoint,
    mirror: Option<&Path>,
) -> Result<(), Error> {
    let whole = published.head();
    let size = other.head().size;
    let mut tiles = Vec::new();
    let at_that_size = if size == whole.size {
        Some(whole)
    } else {
        prove(whole, size, &mut tiles, |tile| site.hashes(tile))?
    };
    let not_proved = Misbehaviour::NotUnderCheckpoint { size: whole.size };
    if at_that_size.ok_or(not_proved)? == other.head() {
        return Ok(());
    }
    let side = |checkpoint| Side {
        checkpoint,
        key_document: published.key_document(),
    };
    let keep = |mirror| evidence::keep(mirror, side(published.checkpoint()), side(other), &tiles);
    let evidence = mirror.map(keep).transpose()?;
    Err(Misbehaviour::OtherView { size, evidence }.into())
}
