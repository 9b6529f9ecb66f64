//! The ledger of a stopped daemon, for a restore or a recovery. Unlike a running one, it takes a store
//! that is behind or has rolled back, and it alone can let such a store sign again.

use std::path::PathBuf;

use pith_signer_core::{
    history::History,
    log::{Entry, EntryKind, Head},
    retractions::MARKER,
};

use super::{
    draft::Draft,
    error::{ChangeError, LedgerError, Result},
    head_file::Seen,
    state::{State, check_not_moved},
};
use crate::store::{HeadRow, Index, Store, StoreError, StoreStatus};

pub struct Offline {
    store: Store,
    head_file: PathBuf,
    /// As it was when the store was opened.
    row: HeadRow,
    state: State,
}

/// Published entries that follow the store's own, not yet committed.
pub struct Continuation(Draft);

impl Offline {
    pub fn open(mut store: Store, head_file: PathBuf) -> Result<Self> {
        store.migrate()?;
        let (row, state) = store.read::<_, LedgerError>(|store, row| {
            check_not_moved(row.status)?;
            Ok((row, State::load(store, row)?))
        })?;
        Ok(Self {
            store,
            head_file,
            row,
            state,
        })
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub fn opened_at(&self) -> HeadRow {
        self.row
    }

    /// Whether the log has a marker that is newer than the store's retractions, as it does if catching
    /// up was cut short.
    pub(super) fn has_newer_marker(&mut self) -> Result<bool, StoreError> {
        let size = self.state.head.size;
        let later = self.state.history.retractions().list().log_index + 1..size;
        let index = Index::default();
        index.load(&mut self.store, self.row.indexed, size)?;
        Ok(index
            .find(&mut self.store, *MARKER, later, |_| true)?
            .is_some())
    }

    /// For reading.
    pub fn store(&mut self) -> &mut Store {
        &mut self.store
    }

    /// Whether the store has all that this data folder has seen.
    pub fn check_extends_head_file(&mut self) -> Result<()> {
        let seen = Seen::read(&self.head_file)?;
        self.state.check_extends(&mut self.store, seen)
    }

    /// Stops every replica from signing, until [`Offline::resume`] or a recovery.
    pub fn hold_back(&mut self) -> Result<(), StoreError> {
        self.store
            .write(|store, _| store.set_status(StoreStatus::Behind))
    }

    pub fn resume(&mut self) -> Result<()> {
        self.store.let_sign(self.state.head)?;
        Ok(self.state.seen().save(&self.head_file)?)
    }

    /// `published` has the statements that are among the entries. Who called is not published.
    pub fn continuation(&self, entries: &[Entry], published: &History) -> Result<Continuation> {
        let mut draft = Draft::after(&self.state);
        for entry in entries {
            if entry.kind != EntryKind::Statement {
                draft.add_signature(*entry, "");
                let list = published.retractions();
                if list
                    .receipts()
                    .is_some_and(|[_, (last, _)]| last + 1 == draft.size())
                {
                    draft.set_retractions(list.clone());
                }
                continue;
            }
            let sequence = draft.history().next_sequence();
            let signed = published.statements().get(sequence as usize);
            let signed = signed.ok_or(ChangeError::NotPublished { sequence })?;
            let added = draft.add_statement(signed.clone(), "");
            added.map_err(ChangeError::from)?;
        }
        Ok(Continuation(draft))
    }

    pub fn catch_up(&mut self, continuation: Continuation) -> Result<(), StoreError> {
        self.commit(continuation.0, None)
    }

    /// A recovery, which declares whatever the store lacks to be lost.
    pub(super) fn commit_and_resume(&mut self, draft: Draft) -> Result<()> {
        self.commit(draft, Some(StoreStatus::Live))?;
        Ok(self.state.seen().save(&self.head_file)?)
    }

    fn commit(&mut self, draft: Draft, status: Option<StoreStatus>) -> Result<(), StoreError> {
        let written = self.store.write::<_, StoreError>(|store, _| {
            if let Some(status) = status {
                store.set_status(status)?;
            }
            draft.write(store)
        })?;
        if let Some(written) = written {
            self.state = written.state;
        }
        Ok(())
    }
}

impl Continuation {
    /// The head that committing it would leave.
    pub fn head(&self) -> Head {
        self.0.head()
    }
}
