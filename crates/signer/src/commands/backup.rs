//! `signerd backup` and `signerd move-store`: the two ways in which a store is copied out.

use std::path::Path;

use pith_signer_core::text::count;
use pith_signer_files::{self as files, Readers};
use pith_signer_terminal::{self as terminal, Result, fail};

use crate::{
    authority::{
        state::{State, check_not_moved, check_standing},
        witness::Seen,
    },
    installation::Installation,
    store::Standing,
};

pub fn run(installation: &Installation, path: &Path) -> Result<()> {
    let mut store = installation.location()?.open()?;
    // A moved store holds no keys, so its backup would be a false comfort.
    check_not_moved(store.head()?.standing)?;
    let mut size = 0;
    files::install::<pith_signer_terminal::Failure>(path, Readers::Owner, false, |file| {
        size = store.back_up(file.path())?.size;
        Ok(())
    })?;
    terminal::print(format_args!(
        "backed up {} to {}",
        count(size, "entry"),
        files::name(path)
    ))
}

/// At no moment can both stores sign: the copy is behind until the original is marked as moved. If it
/// is cut short, running it again finishes it.
pub fn move_store(installation: &Installation, yes: bool) -> Result<()> {
    if installation.settings.postgres.is_none() {
        fail!(
            Usage,
            "the settings name no database to move to; add [postgres] with its url"
        );
    }
    let (mut source, location) = (installation.sqlite().open()?, installation.location()?);
    let _lock = installation.lock()?;
    let row = source.head()?;
    if row.standing != Standing::Moved {
        check_standing(row.standing)?;
    }
    let state = State::load(&mut source, row, None)?;
    Seen::read(&installation.witness())?
        .map_or(Ok(()), |seen| state.check_extends(&mut source, seen))?;
    terminal::note(format_args!(
        "This moves {} to PostgreSQL. The SQLite store will never sign again.",
        count(row.head.size, "entry")
    ));
    terminal::confirm("Move the store?", yes)?;

    let mut target = match location.exists()? {
        true => location.open()?,
        false if row.standing == Standing::Moved => {
            fail!(
                Refused,
                "this store was moved already, to another database; use `signerd restore`"
            )
        }
        false => source.copy_to(&location)?,
    };
    let copied = target.head()?;
    if copied.head != row.head || copied.standing != Standing::Behind {
        fail!(
            Refused,
            "{location} holds a store already, and a store is never replaced; name an empty database"
        );
    }
    source.write(|store, _| store.set_standing(Standing::Moved))?;
    // Its copies of the keys would outlive their destruction in the new store.
    source.write(|store, _| {
        store
            .keys()?
            .iter()
            .try_for_each(|key| store.delete_key(key.public))
    })?;
    source.scrub()?;
    target.write(|store, _| store.set_standing(Standing::Live))?;
    terminal::print(format_args!(
        "moved {}, with the root {}",
        count(row.head.size, "entry"),
        row.head.root
    ))
}
