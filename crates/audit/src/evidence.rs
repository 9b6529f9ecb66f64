//! Both sides of a fork, kept in a mirror. Each side is a mirror of its own, with only the tiles that
//! show the conflict, so anyone can compare the two offline.

use std::{
    fs,
    path::{Path, PathBuf},
};

use pith_signer_core::{
    digest::Digest,
    key_entry::KEY_DOCUMENT_PATH,
    log::{Checkpoint, Tile, encode_hashes},
};
use pith_signer_files::{self as files, Readers, written};

use crate::{
    compare::{LogView, compare},
    error::Error,
    published::KeyDocument,
    site::{CHECKPOINT_PATH, Site},
};

const FOLDER: &str = "evidence";
const SAVED: &str = "saved";
const OFFERED: &str = "offered";
/// A log that keeps forking, beside a watcher that keeps looking, must not fill the disk.
const MAX_FORKS_KEPT: usize = 8;

/// One side of a fork.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub checkpoint: &'a Checkpoint,
    pub key_document: &'a KeyDocument,
}

/// `tiles` are those of the larger side. Returns the folder, or an earlier one if there are enough.
pub fn keep(
    mirror: &Path,
    saved: Side,
    offered: Side,
    tiles: &[(Tile, Vec<Digest>)],
) -> Result<PathBuf, Error> {
    let both = format!(
        "{}{}{}",
        saved.checkpoint,
        offered.checkpoint,
        offered.key_document.text()
    );
    let name = format!("{:.16}", Digest::of(both).to_string());
    let folder = mirror.join(FOLDER).join(name);
    let mut known = known_forks(mirror);
    if known.contains(&folder) {
        return Ok(folder);
    }
    if known.len() >= MAX_FORKS_KEPT {
        return Ok(known.swap_remove(0));
    }
    keep_side(&folder.join(SAVED), saved)?;
    keep_side(&folder.join(OFFERED), offered)?;
    let larger = if saved.checkpoint.head().size > offered.checkpoint.head().size {
        SAVED
    } else {
        OFFERED
    };
    for (tile, hashes) in tiles {
        write_public(
            &folder.join(format!("{larger}/log/{tile}")),
            &encode_hashes(hashes),
        )?;
    }
    Ok(folder)
}

/// The folders in a mirror that prove a fork which an audit has found. That the log later extends
/// the mirror again does not undo one. Each has the two sides, `saved` and `offered`, to [`compare`].
pub fn known_forks(mirror: &Path) -> Vec<PathBuf> {
    let listed = fs::read_dir(mirror.join(FOLDER))
        .into_iter()
        .flatten()
        .flatten();
    let mut folders: Vec<_> = listed
        .map(|entry| entry.path())
        .filter(|folder| shows_fork(folder))
        .collect();
    folders.sort();
    folders
}

fn shows_fork(folder: &Path) -> bool {
    let view = |side| LogView::of_site(&Site::in_folder(&folder.join(side))).ok();
    let Some((saved, offered)) = view(SAVED).zip(view(OFFERED)) else {
        return false;
    };
    compare(&saved, &offered, None).is_ok_and(|comparison| comparison.is_fork())
}

/// The command has a line of its own.
pub fn how_to_check(evidence: &Path) -> String {
    let folder = files::name(evidence);
    format!(
        "The evidence is kept in {folder}, and anyone can check it offline:\n  signerctl log compare {folder}/{SAVED} {folder}/{OFFERED}"
    )
}

fn keep_side(
    side: &Path,
    Side {
        checkpoint,
        key_document,
    }: Side,
) -> Result<(), Error> {
    let checkpoint = checkpoint.to_string();
    write_public(&side.join(CHECKPOINT_PATH), checkpoint.as_bytes())?;
    write_public(
        &side.join(KEY_DOCUMENT_PATH),
        key_document.text().as_bytes(),
    )?;
    // Scripts read these two names.
    write_public(&side.with_extension("checkpoint"), checkpoint.as_bytes())?;
    write_public(&side.with_extension("json"), key_document.text().as_bytes())
}

/// Makes the folder if need be.
pub fn write_public(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    written(path, path.parent().map_or(Ok(()), fs::create_dir_all))?;
    Ok(files::replace(path, bytes, Readers::Everyone)?)
}

pub fn write_if_changed(path: &Path, text: &str) -> Result<(), Error> {
    if fs::read(path).is_ok_and(|held| held == text.as_bytes()) {
        return Ok(());
    }
    write_public(path, text.as_bytes())
}
