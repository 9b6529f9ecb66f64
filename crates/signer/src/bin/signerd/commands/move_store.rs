//! `signerd move-store`. At no moment can both stores sign: the copy is behind until the original is
//! marked as moved. If it is cut short, running it again finishes it.

use pith_signer::{
    installation::Installation,
    ledger::{Seen, State, check_may_sign},
    store::{Store, StoreError, StoreStatus},
};
use pith_signer_core::text::count;
use pith_signer_terminal as terminal;

use crate::error::{Result, fail};

pub fn run(installation: &Installation, yes: bool) -> Result<()> {
    if installation.settings.postgres.is_none() {
        fail!(
            Usage,
            "the settings name no database to move to; add [postgres] with its url"
        );
    }
    let mut source = installation.sqlite().open()?;
    let location = installation.location()?;
    let _lock = installation.lock()?;
    let row = source.head()?;
    let was_moved = row.status == StoreStatus::Moved;
    if !was_moved {
        check_may_sign(row.status)?;
    }
    let seen = Seen::read(&installation.head_file())?;
    State::load(&mut source, row)?.check_extends(&mut source, seen)?;
    let entries = count(row.head.size, "entry");
    terminal::note(format_args!(
        "This moves {entries} to PostgreSQL. The SQLite store will never sign again."
    ));
    terminal::confirm("Move the store?", yes)?;

    let mut target = if location.exists()? {
        location.open()?
    } else if was_moved {
        fail!(
            Refused,
            "this store was moved already, to another database; use `signerd restore`"
        );
    } else {
        source.copy_to(&location)?
    };
    let copied = target.head()?;
    if copied.head != row.head || copied.status != StoreStatus::Behind {
        fail!(
            Refused,
            "{location} holds a store already, and a store is never replaced; name an empty database"
        );
    }
    retire(&mut source)?;
    target.let_sign(row.head)?;
    let root = row.head.root;
    terminal::print(format_args!("moved {entries}, with the root {root}"))?;
    Ok(())
}

/// Fails if the settings name PostgreSQL while the registry is still in the data folder.
pub fn check_not_needed(installation: &Installation) -> Result<()> {
    let sqlite = installation.sqlite();
    let is_live = || {
        let row = sqlite.open().and_then(|mut store| store.head());
        row.is_ok_and(|row| row.status == StoreStatus::Live)
    };
    if installation.settings.postgres.is_some()
        && is_live()
        && !installation.location()?.exists()?
    {
        fail!(
            Refused,
            "there is no store in the PostgreSQL database, and {sqlite} is one; move it there with `signerd move-store`"
        );
    }
    Ok(())
}

fn retire(source: &mut Store) -> Result<(), StoreError> {
    source.write::<_, StoreError>(|store, _| {
        // Its copies of the keys would outlive their destruction in the new store.
        for key in store.keys()? {
            store.delete_key(key.public)?;
        }
        store.set_status(StoreStatus::Moved)
    })?;
    source.scrub()?;
    Ok(())
}
