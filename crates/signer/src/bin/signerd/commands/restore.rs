//! `signerd restore`. A restored store may be behind what was published, and signing from there
//! would fork the log. So it stays read-only until it has caught up.

use std::{env, io, path::Path};

use pith_signer::{
    installation::Installation,
    store::{Location, Store, StoreError},
};
use pith_signer_audit::Site;
use pith_signer_core::text::count;
use pith_signer_files as files;
use pith_signer_terminal::{self as terminal, Context, Exit};
use tempfile::NamedTempFile;

use super::{catch_up, drill};
use crate::{
    cli::Restore,
    error::{Result, fail},
};

struct Backup {
    store: Store,
    /// The file that holds one which came through a pipe.
    _spooled: Option<NamedTempFile>,
}

pub fn run(installation: &Installation, arguments: &Restore) -> Result<()> {
    let site = arguments.log.as_deref().map(Site::at).transpose()?;
    let mut backup = arguments.file.as_deref().map(open_backup).transpose()?;
    if let Some(backup) = backup.as_mut().filter(|_| arguments.drill) {
        return drill::run(installation, &mut backup.store, site.as_ref());
    }
    let location = installation.location()?;
    let _lock = installation.lock()?;
    let store = match backup {
        Some(backup) => put_in_place(backup, &location)?,
        None => location.open()?,
    };
    let Some(site) = site else {
        terminal::note(
            "It cannot sign yet. Catch up with the published log: `signerd restore --log MIRROR`.\n\
             If no copy of the log is left, declare the loss: `signerd recovery prepare`.",
        );
        return Ok(());
    };
    catch_up::run(installation, store, &site, arguments.yes)
}

fn open_backup(path: &Path) -> Result<Backup> {
    let spooled = files::is_stream(path).then(|| spool(path)).transpose()?;
    let file = spooled.as_ref().map_or(path, NamedTempFile::path);
    // The error names what was given, and not its copy.
    let store = Store::open_backup(file).map_err(|error| match error {
        StoreError::NotABackup { .. } => StoreError::NotABackup { path: path.into() },
        other => other,
    })?;
    Ok(Backup {
        store,
        _spooled: spooled,
    })
}

/// SQLite reads only files.
fn spool(stream: &Path) -> Result<NamedTempFile> {
    let mut stream = files::open(stream)?;
    let spooled = files::partial_file(&env::temp_dir()).and_then(|mut file| {
        io::copy(&mut stream, &mut file)?;
        Ok(file)
    });
    Ok(spooled.or_exit(Exit::Refused, "cannot copy the backup to a temporary file")?)
}

fn put_in_place(mut backup: Backup, location: &Location) -> Result<Store> {
    // A file that cannot be read as a store is still not ours to replace.
    let if_unreadable = matches!(location, Location::Sqlite(_));
    if location.exists().unwrap_or(if_unreadable) {
        fail!(
            Refused,
            "{location} is there already, and a store is never replaced; move it away first, or leave the backup out to catch it up"
        );
    }
    let mut store = backup.store.copy_to(location)?;
    let entries = count(store.head()?.head.size, "entry");
    terminal::print(format_args!("restored {entries}"))?;
    Ok(store)
}
