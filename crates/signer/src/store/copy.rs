//! Copies a store whole, which is all that a backup, a restore and a move are.
//!
//! A backup is a SQLite store that is marked as behind, so it cannot sign even if it is put in place
//! by hand.

use std::path::Path;

use pith_signer_core::log::{Head, Tree};

use super::{
    Append, HeadRow, Index, Location, Result, Standing, Store, damaged,
    index::SEGMENT,
    sqlite::{Mode, Sqlite},
};
use crate::refusal::refuse;

/// Entries in each step, few enough that PostgreSQL never takes the writer for a frozen one.
const STEP: u64 = SEGMENT / 16;

impl Store {
    pub fn open_backup(path: &Path) -> Result<Self> {
        let opened = Sqlite::open(path, Mode::ReadBackup)
            .map(Self::on)
            .and_then(|mut store| Ok(store.has_schema()?.then_some(store)));
        let Ok(Some(mut store)) = opened else {
            refuse!(
                InvalidRequest,
                "{} is not a whole backup; give a file that `signerd backup` wrote",
                path.display()
            );
        };
        store.is_trial().map(|_| store)
    }

    /// Into an empty file, while the store may be serving.
    pub fn back_up(&mut self, path: &Path) -> Result<Head> {
        let (mut backup, trial) = (
            Self::on(Sqlite::open(path, Mode::WriteBackup)?),
            self.is_trial()?,
        );
        self.read(|source, row| {
            backup
                .create(trial, |backup| backup.fill(source, row))
                .map(|()| row.head)
        })
    }

    /// The copy is behind until it has caught up.
    pub fn copy_to(&mut self, target: &Location) -> Result<Store> {
        let trial = self.is_trial()?;
        self.read(|source, row| target.create(trial, |target| target.fill(source, row)))
    }

    /// The tree and the index are built anew, so a copy that succeeds has checked every entry's hash.
    fn fill(&mut self, source: &mut Self, row: HeadRow) -> Result<()> {
        let (mut tree, index) = (Tree::default(), Index::default());
        for start in (0..row.head.size).step_by(STEP as usize) {
            let mut append = Append::after(tree);
            source.scan(
                start..row.head.size.min(start + STEP),
                |_, entry, caller| append.push(entry, caller),
            )?;
            self.append(&append)?;
            index.extend(append.entries());
            if index.has_full_segment() {
                index.write_segment(self)?;
                index.forget_segment();
            }
            tree = append.tree().clone();
        }
        if tree.head() != row.head {
            return Err(damaged("its entries do not hash to its root"));
        }
        let mut append = Append::after(tree);
        source
            .history(None, row.statements)?
            .statements()
            .iter()
            .for_each(|signed| append.add_statement(signed.clone()));
        source
            .keys()?
            .into_iter()
            .for_each(|key| append.add_key(key));
        self.append(&append)?;
        self.set_standing(Standing::Behind)
    }
}
