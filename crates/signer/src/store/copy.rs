//! Copies a store whole, which is all that a backup, a restore and a move are.
//!
//! A backup is a SQLite store that is marked as behind, so it cannot sign even if it is put in place
//! by hand. A copy has the same migrations as its source.

use std::path::Path;

use pith_signer_core::log::{Head, Tree};

use super::{
    append::Append,
    error::{Damage, Result, StoreError},
    head::{HeadRow, StoreStatus},
    index::{Index, SEGMENT},
    keys::StoredKey,
    location::Location,
    migrations::SCHEMA,
    schema::Schema,
    sqlite::Mode,
    transaction::Store,
};

/// Entries in each step, few enough that PostgreSQL never takes the writer for a frozen one.
const STEP: u64 = SEGMENT / 16;

impl Store {
    pub fn open_backup(path: &Path) -> Result<Self> {
        let not_a_backup = || StoreError::NotABackup { path: path.into() };
        let mut store = match Location::Sqlite(path.into()).connect(Mode::ReadBackup) {
            Err(error @ StoreError::PathTooLong { .. }) => return Err(error),
            opened => opened.map_err(|_| not_a_backup())?,
        };
        if !store.has_table("format").unwrap_or(false) {
            return Err(not_a_backup());
        }
        store.check_format()?;
        Ok(store)
    }

    /// Into an empty file, while the store may be serving. Returns the head and the keys that it holds.
    pub fn back_up(&mut self, path: &Path) -> Result<(Head, Vec<StoredKey>)> {
        let mut backup = Location::Sqlite(path.into()).connect(Mode::WriteBackup)?;
        Ok((copy(SCHEMA, self, &mut backup)?, backup.keys()?))
    }

    /// The copy is behind until it has caught up.
    pub fn copy_to(&mut self, location: &Location) -> Result<Self> {
        let mut target = location.connect(Mode::Create)?;
        copy(SCHEMA, self, &mut target)?;
        Ok(target)
    }
}

pub(super) fn copy(known: Schema, source: &mut Store, target: &mut Store) -> Result<Head> {
    source.read(|source, row| {
        let schema = known.of(source)?;
        let trial = source.is_trial()?;
        schema.create(target, trial, |target| {
            copy_first_format(source, row, target)?;
            for migration in schema.0 {
                (migration.copy)(source, target)?;
            }
            target.set_status(StoreStatus::Behind)?;
            Ok(row.head)
        })
    })
}

/// The tree and the index are built anew, so a copy that succeeds has checked every entry's hash.
fn copy_first_format(source: &mut Store, row: HeadRow, target: &mut Store) -> Result<()> {
    let mut tree = Tree::default();
    let index = Index::default();
    for start in (0..row.head.size).step_by(STEP as usize) {
        let mut append = Append::after(tree);
        let span = start..row.head.size.min(start + STEP);
        source.scan(span, |_, entry, caller| append.push(entry, caller))?;
        target.append(&append)?;
        index.extend(append.entries());
        if index.has_full_segment() {
            index.write_segment(target)?;
            index.forget_segment();
        }
        tree = append.tree().clone();
    }
    if tree.head() != row.head {
        return Err(Damage::WrongRoot.into());
    }
    let mut append = Append::after(tree);
    for signed in source.history(None, row.statements)?.statements() {
        append.add_statement(signed.clone());
    }
    for key in source.keys()? {
        append.add_key(key);
    }
    target.append(&append)
}
