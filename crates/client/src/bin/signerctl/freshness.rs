//! The freshness note that comes with saved keys: beside their file, or at their site.

use std::path::{Path, PathBuf};

use pith_signer_core::{freshness::Freshness, history::History};
use pith_signer_files::{self as files, Readers};
use pith_signer_terminal::Result;

use crate::{cli::Connection, sources};

fn beside(keys: &Path) -> PathBuf {
    let mut path = keys.to_owned();
    path.as_mut_os_string().push(".freshness");
    path
}

/// One that cannot be had shows nothing, just as if there were none.
pub fn of_keys(location: &Path, connection: &Connection) -> Result<Option<String>> {
    Ok(match sources::site_unless_file(location, connection)? {
        Some(site) => site.freshness(),
        None => files::read_text(&beside(location)).ok(),
    })
}

/// Keeps the newest note for the keys that have just been saved there.
pub fn save(keys: &Path, offered: Option<String>, history: &History) -> Result<()> {
    let path = beside(keys);
    let saved = files::read_text(&path).ok();
    let notes = saved
        .into_iter()
        .chain(offered)
        .filter_map(|note| note.parse().ok());
    match Freshness::newest(notes, history) {
        Some(note) => Ok(files::replace(
            &path,
            note.to_string().as_bytes(),
            Readers::Everyone,
        )?),
        None => Ok(()),
    }
}
