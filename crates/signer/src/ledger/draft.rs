//! What one commit is to add. It is made without I/O, and is the one way into the log.

use std::{ops::Range, sync::Arc};

use pith_signer_core::{
    caller::DAEMON,
    history::{History, HistoryError, SignedStatement},
    log::{Entry, EntryKind, Head, Tree},
    retractions::{Group, List, ListError, Retractions},
    time::Time,
};

use super::state::State;
use crate::{
    custody::{CustodyError, SigningKey},
    store::{Append, Store, StoreError, StoredKey},
};

pub struct Draft {
    history: Arc<History>,
    append: Append,
    /// Who made each new statement.
    authors: Vec<String>,
}

/// What a draft leaves once it is written to the store's transaction.
pub struct Written {
    pub state: State,
    pub append: Append,
    pub authors: Vec<String>,
}

impl Draft {
    pub fn after(state: &State) -> Self {
        Self {
            history: state.history.clone(),
            append: Append::after(state.tree.clone()),
            authors: Vec::new(),
        }
    }

    /// The start of a log.
    pub fn first(create: SignedStatement, caller: &str) -> Result<Self, HistoryError> {
        let mut draft = Self {
            history: History::verify([create.clone()])?.into(),
            append: Append::after(Tree::default()),
            authors: Vec::new(),
        };
        draft.log_statement(create, caller);
        Ok(draft)
    }

    /// With all that was added so far, as are `head` and `size`.
    pub fn history(&self) -> &Arc<History> {
        &self.history
    }

    pub fn head(&self) -> Head {
        self.append.tree().head()
    }

    pub fn size(&self) -> u64 {
        self.append.tree().size()
    }

    pub fn new_keys(&self) -> &[StoredKey] {
        self.append.keys()
    }

    pub fn add_signature(&mut self, entry: Entry, caller: &str) {
        self.append.push(entry, caller);
    }

    /// The key becomes durable with the commit.
    pub fn add_key(&mut self, key: StoredKey) {
        self.append.add_key(key);
    }

    /// The statement passes the verifiers' own rules, or it is not logged.
    pub fn add_statement(
        &mut self,
        signed: SignedStatement,
        caller: &str,
    ) -> Result<(), HistoryError> {
        Arc::make_mut(&mut self.history).push(signed.clone())?;
        self.log_statement(signed, caller);
        Ok(())
    }

    /// The list with these groups, if it is the next thing that is logged.
    pub fn next_list(&self, groups: Vec<Group>) -> Result<Retractions, ListError> {
        let list = List {
            number: self.history.retractions().number() + 1,
            log_index: self.size(),
            groups,
        };
        Retractions::new(list, self.history.keys())
    }

    /// `key` is the active one.
    pub fn log_retractions(
        &mut self,
        list: Retractions,
        time: Time,
        key: &(dyn SigningKey + 'static),
    ) -> Result<(), CustodyError> {
        for (_, digest) in list.receipts().into_iter().flatten() {
            let entry = Entry {
                kind: EntryKind::Receipt,
                time,
                key: self.history.active().fingerprint(),
                digest,
                signature: key.sign_blocking(&digest.0)?,
            };
            self.add_signature(entry, DAEMON);
        }
        self.set_retractions(list);
        Ok(())
    }

    /// Both its receipts have been added.
    pub fn set_retractions(&mut self, list: Retractions) {
        self.append.set_retractions(list.list().clone());
        Arc::make_mut(&mut self.history).set_retractions(list);
    }

    fn log_statement(&mut self, signed: SignedStatement, caller: &str) {
        let entry = signed
            .entry(self.history.active().fingerprint())
            .expect("the rules require the active key's signature");
        self.append.push(entry, caller);
        self.append.add_statement(signed);
        self.authors.push(caller.into());
    }

    /// Writes into the store's open transaction. `None` if there is nothing to write.
    pub fn write(self, store: &mut Store) -> Result<Option<Written>, StoreError> {
        self.write_by(|append| store.append(append).map(|()| true))
    }

    /// The same as the transaction's last step, which can save it a round trip.
    pub fn write_last(self, store: &mut Store) -> Result<Option<Written>, StoreError> {
        self.write_by(|append| store.append_last(append).map(|()| true))
    }

    /// Commits with no lock taken beforehand. `None` also if the store has changed since the state that
    /// this follows, or if its clock reads outside `clock`.
    pub fn commit_at_once(
        self,
        store: &mut Store,
        clock: Range<Time>,
    ) -> Result<Option<Written>, StoreError> {
        self.write_by(|append| store.append_at_once(append, clock))
    }

    fn write_by(
        self,
        add: impl FnOnce(&Append) -> Result<bool, StoreError>,
    ) -> Result<Option<Written>, StoreError> {
        let Some(last) = self.append.entries().last() else {
            return Ok(None);
        };
        if !add(&self.append)? {
            return Ok(None);
        }
        let state = State {
            head: self.head(),
            tree: self.append.tree().clone(),
            time: last.time,
            history: self.history,
        };
        Ok(Some(Written {
            state,
            append: self.append,
            authors: self.authors,
        }))
    }
}
