//! Holds two checkpoints of one site against each other, such as its own and one that witnesses had.

use std::path::Path;

use pith_signer_core::log::{Checkpoint, Head};

use crate::{
    archive::prove,
    error::{Error, Misbehaviour},
    evidence::{self, Side},
    published::KeyDocument,
    site::Site,
};

/// The log key in force signed both, and the site has the tiles of the larger. If they are not of one
/// log, both are kept in the mirror as evidence.
pub fn check(
    site: &Site,
    key_document: &KeyDocument,
    [own, other]: [&Checkpoint; 2],
    mirror: Option<&Path>,
) -> Result<(), Error> {
    let mut heads = [own.head(), other.head()];
    heads.sort_by_key(|head| head.size);
    let [smaller, larger] = heads;
    let size = smaller.size;
    let mut tiles = Vec::new();
    let at_that_size = match size {
        0 => Some(Head::empty()),
        _ if size == larger.size => Some(larger),
        _ => prove(larger, size, &mut tiles, |tile| site.hashes(tile))?,
    };
    let not_proved = Misbehaviour::NotUnderCheckpoint { size: larger.size };
    if at_that_size.ok_or(not_proved)? == smaller {
        return Ok(());
    }
    // Anyone can add lines to a checkpoint, and one fork must not become many.
    let history = key_document.history();
    let [own, other] =
        [own, other].map(|one| one.signed_only_by(history.origin(), history.log_key()));
    let side = |checkpoint| Side {
        checkpoint,
        key_document,
    };
    let keep = |mirror| evidence::keep(mirror, side(&own), side(&other), &tiles);
    let evidence = mirror.map(keep).transpose()?;
    Err(Misbehaviour::SplitView { size, evidence }.into())
}
