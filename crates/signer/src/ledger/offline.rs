//! The ledger of a stopped daemon, for a restore or a recovery. Unlike a running one, it takes a store
//! that is behind or has rolled back, and it alone can let such a store sign again.

use std::{path::PathBuf, sync::Arc};

use pith_signer_core::{
    history::History,
    log::{Entry, EntryKind, Head},
    retractions::Retractions,
};

use super::{
    draft::Draft,
    error::{ChangeError, LedgerError, Result},
    head_file::Seen,
    state::{State, check_not_moved},
    stray_markers::StrayMarkers,
};
use crate::store::{Append, HeadRow, Store, StoreError, StoreStatus};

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

    pub fn stray_markers(&mut self) -> Result<StrayMarkers, StoreError> {
        StrayMarkers::find(&mut self.store, &self.state)
    }

    /// Takes a newer list whose receipts the store has already, as it does if catching up was cut short.
    pub fn take_logged_list(&mut self, published: &Retractions) -> Result<(), StoreError> {
        let own = self.state.history.retractions();
        if published.list().log_index <= own.list().log_index {
            return Ok(());
        }
        for (index, digest) in published.receipts().into_iter().flatten() {
            if index >= self.state.head.size || self.store.entry(index)?.digest != digest {
                return Ok(());
            }
        }
        let mut append = Append::after(self.state.tree.clone());
        append.set_retractions(published.list().clone());
        self.store.write(|store, _| store.append(&append))?;
        Arc::make_mut(&mut self.state.history).set_retractions(published.clone());
        Ok(())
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
