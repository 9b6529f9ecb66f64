//! What this daemon knows of the store. The `head` file, the index and the published snapshot move on
//! here, together, and nowhere else.

use std::{path::Path, sync::Arc};

use pith_signer_core::{key_entry::Publication, log::Entry};

use super::{
    error::{LedgerError, Result},
    head_file::{HeadFile, Seen},
    state::{State, check_not_moved},
};
use crate::{
    custody::Custody,
    publish::{Epoch, Published, Snapshot},
    store::{HeadRow, Index, ReadAhead, Store},
};

/// Opens the keys of a history, and writes its key document.
#[derive(Clone)]
pub struct Epochs {
    pub custody: Arc<Custody>,
    pub publication: Publication,
}

/// A later state, with all the reading done that moving on to it needs.
pub struct Advance {
    state: State,
    /// If the history has changed.
    epoch: Option<Epoch>,
}

pub struct Follower {
    state: State,
    seen: Seen,
    head_file: HeadFile,
    published: Arc<Published>,
    epochs: Epochs,
}

impl Epochs {
    fn open(&self, store: &mut Store, state: &State) -> Epoch {
        let history = state.history.clone();
        Epoch::open(history, store, &self.custody, &self.publication)
    }

    pub fn advance(&self, store: &mut Store, from: &State, to: State) -> Advance {
        let changed = !Arc::ptr_eq(&from.history, &to.history);
        Advance {
            epoch: changed.then(|| self.open(store, &to)),
            state: to,
        }
    }
}

impl Follower {
    pub fn open(store: &mut Store, head_file: &Path, epochs: Epochs) -> Result<Self> {
        let row = store.read(|store, row| store.check_statement_count(row).map(|()| row))?;
        check_not_moved(row.status)?;
        let state = State::load(store, row)?;
        state.check_extends(store, Seen::read(head_file)?)?;
        let index = Index::default();
        index.load(store, row.indexed, row.head.size)?;
        let snapshot = Snapshot::new(state.head, epochs.open(store, &state).into());
        let seen = state.seen();
        Ok(Self {
            state,
            seen,
            head_file: HeadFile::open(head_file, seen)?,
            published: Published::new(snapshot, index).into(),
            epochs,
        })
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn published(&self) -> &Arc<Published> {
        &self.published
    }

    pub fn epochs(&self) -> &Epochs {
        &self.epochs
    }

    /// The head check: takes in what other replicas, or an uncertain commit, have added. `row` was
    /// read after this follower last moved, so one that is behind it means a rollback.
    pub fn follow(&mut self, store: &mut Store, row: HeadRow) -> Result<()> {
        self.follow_with(store, row, &ReadAhead::default())
    }

    pub fn follow_with(
        &mut self,
        store: &mut Store,
        row: HeadRow,
        ahead: &ReadAhead,
    ) -> Result<()> {
        if !self.state.is_at(row) {
            let caught_up = self.catch_up(store, row, ahead);
            if matches!(caught_up, Err(LedgerError::RolledBack { .. })) {
                self.published.set_rolled_back(true);
            }
            caught_up?;
        }
        self.published.set_rolled_back(false);
        Ok(())
    }

    fn catch_up(&mut self, store: &mut Store, row: HeadRow, ahead: &ReadAhead) -> Result<()> {
        if let Some((state, entries)) = self.state.replay(store, row, ahead)? {
            let advance = self.epochs.advance(store, &self.state, state);
            return self.extend(advance, &entries);
        }
        let state = State::load(store, row)?;
        state.check_extends(store, Some(self.seen))?;
        let index = &self.published.index;
        index.load(store, row.indexed, row.head.size)?;
        self.move_on(self.epochs.advance(store, &self.state, state))
    }

    /// `entries` lead from the present state to the new one.
    pub fn extend(&mut self, advance: Advance, entries: &[Entry]) -> Result<()> {
        self.published.index.extend(entries);
        self.move_on(advance)
    }

    /// What is committed is published even if the `head` file cannot be written.
    fn move_on(&mut self, advance: Advance) -> Result<()> {
        self.state = advance.state;
        let epoch = match advance.epoch {
            Some(epoch) => {
                self.seen = self.state.seen();
                epoch.into()
            }
            None => {
                self.seen.head = self.state.head;
                self.published.snapshot().epoch.clone()
            }
        };
        let recorded = self.head_file.record(self.seen);
        let snapshot = Snapshot::new(self.state.head, epoch);
        self.published.publish(snapshot);
        Ok(recorded?)
    }

    /// For keys that could not be opened before.
    pub fn reopen_keys(&mut self, store: &mut Store) {
        let epoch = self.epochs.open(store, &self.state);
        // A new snapshot has its checkpoints signed anew.
        if epoch.failures() == self.published.snapshot().epoch.failures() {
            return;
        }
        let snapshot = Snapshot::new(self.state.head, epoch.into());
        self.published.publish(snapshot);
    }

    pub fn sync_head_file(&mut self) -> Result<()> {
        Ok(self.head_file.sync()?)
    }
}
