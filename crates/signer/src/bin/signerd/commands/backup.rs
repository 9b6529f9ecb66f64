//! `signerd backup`.

use std::path::Path;

use pith_signer::{installation::Installation, ledger::check_not_moved, store::StoreError};
use pith_signer_core::text::count;
use pith_signer_files::{self as files, FileError, Readers};
use pith_signer_terminal as terminal;

use crate::error::{CommandError, Result};

pub fn run(installation: &Installation, path: &Path) -> Result<()> {
    let mut store = installation.location()?.open()?;
    // A moved store holds no keys, so its backup would be a false comfort.
    check_not_moved(store.head()?.status)?;
    let mut size = 0;
    let mut keys = Vec::new();
    files::install::<CommandError>(path, Readers::Owner, false, |file| {
        let backed_up = store.back_up(file.path());
        let (head, held) = backed_up.map_err(|error| blame(error, path, file.path()))?;
        size = head.size;
        keys = held;
        Ok(())
    })?;
    if let Err(cause) = store.note_backup(&keys) {
        terminal::note(format_args!(
            "warning: the backup is whole, but the store cannot note that, so the daemon will go on asking for one: {cause}"
        ));
    }
    let entries = count(size, "entry");
    if files::is_stdout(path) {
        terminal::note(format_args!("backed up {entries}"));
    } else {
        terminal::print(format_args!("backed up {entries} to {}", files::name(path)))?;
    }
    Ok(())
}

/// The store is only read, so a write that failed was to the backup, or to its temporary file.
fn blame(error: StoreError, path: &Path, temporary: &Path) -> CommandError {
    let Some(cause) = error.failed_write() else {
        return error.into();
    };
    let path = if files::is_stream(path) {
        temporary
    } else {
        path
    };
    let path = path.into();
    FileError::Write { path, cause }.into()
}
