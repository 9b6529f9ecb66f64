//! Temporary files that are large or long in the making. What a killed process leaves of one is removed
//! when the next is made in that folder.

use std::{
    fs::{self, DirEntry, File},
    io,
    path::Path,
};

use tempfile::NamedTempFile;

const PREFIX: &str = ".pith-signer-";
const SUFFIX: &str = ".partial";

/// It is locked for as long as it is open, which shows that it is not abandoned.
pub fn partial_file(folder: &Path) -> io::Result<NamedTempFile> {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        // It may be another user's, or have been finished meanwhile.
        let _ = remove_if_abandoned(&entry);
    }
    let mut builder = tempfile::Builder::new();
    let file = builder.prefix(PREFIX).suffix(SUFFIX).tempfile_in(folder)?;
    file.as_file().lock()?;
    Ok(file)
}

fn remove_if_abandoned(entry: &DirEntry) -> io::Result<()> {
    let name = entry.file_name();
    let name = name.to_string_lossy();
    if !name.starts_with(PREFIX) || !name.ends_with(SUFFIX) {
        return Ok(());
    }
    let metadata = entry.metadata()?;
    // An empty one may be about to be locked.
    if metadata.is_file() && metadata.len() > 0 {
        File::options().write(true).open(entry.path())?.try_lock()?;
        fs::remove_file(entry.path())?;
    }
    Ok(())
}
