//! A committed state of the store, checked against itself and against what was seen before.

use std::sync::Arc;

use pith_signer_core::{
    history::History,
    log::{Entry, EntryKind, Head, Tree},
    pin::Pin,
    retractions::MARKER,
    time::Time,
};

use super::{
    error::{LedgerError, Result},
    head_file::Seen,
};
use crate::store::{Damage, HeadRow, ReadAhead, Store, StoreError, StoreStatus};

/// Past this many new entries, loading the tree's edge is quicker than hashing them.
const MAX_REPLAY: u64 = 1 << 16;

#[derive(Clone)]
pub struct State {
    pub tree: Tree,
    pub head: Head,
    /// Of the last entry.
    pub time: Time,
    pub history: Arc<History>,
}

impl State {
    /// Reads only the tree's right edge and the history, so it is quick at any size.
    pub fn load(store: &mut Store, row: HeadRow) -> Result<Self, StoreError> {
        let history = store.history(None, row.statements)?;
        Self::with_history(store, row, history)
    }

    fn with_history(
        store: &mut Store,
        row: HeadRow,
        mut history: History,
    ) -> Result<Self, StoreError> {
        let head = row.head;
        let statements = history.statements();
        let last = &statements[statements.len() - 1];
        let last_index = last.statement.log.size;
        let tree = store.reader(head.size).tree(head.size)?;
        if tree.head() != head || last_index >= head.size {
            return Err(Damage::WrongRoot.into());
        }
        let active = history.active().fingerprint();
        let newest = store.entry(head.size - 1)?;
        if newest.key != active || Some(store.entry(last_index)?) != last.entry(active) {
            return Err(Damage::HistoryNotLogged.into());
        }
        if let Some(retractions) = store.retractions(row, &history)? {
            history.set_retractions(retractions);
        }
        Ok(Self {
            tree,
            head,
            time: newest.time,
            history: history.into(),
        })
    }

    pub(super) fn is_at(&self, row: HeadRow) -> bool {
        row.head == self.head && row.statements == self.history.next_sequence()
    }

    /// The state at `row` and the entries that lead there, if that is a short way on from this one.
    pub(super) fn replay(
        &self,
        store: &mut Store,
        row: HeadRow,
        ahead: &ReadAhead,
    ) -> Result<Option<(Self, Vec<Entry>)>, StoreError> {
        let added = row.head.size.saturating_sub(self.head.size);
        if !(1..=MAX_REPLAY).contains(&added) || row.statements < self.history.next_sequence() {
            return Ok(None);
        }
        let span = self.head.size..row.head.size;
        let in_hand = ahead.entries(span.clone());
        let entries = in_hand.map_or_else(|| store.entries(span), Ok)?;
        let mut tree = self.tree.clone();
        for entry in &entries {
            tree.push(entry.leaf_hash(), drop);
        }
        if tree.head() != row.head {
            return Ok(None);
        }
        let changes_keys =
            |entry: &Entry| entry.kind == EntryKind::Statement || entry.digest == *MARKER;
        let state = if entries.iter().any(changes_keys) {
            let history = store.history(Some(&self.history), row.statements)?;
            Self::with_history(store, row, history)?
        } else {
            Self {
                tree,
                head: row.head,
                time: entries[entries.len() - 1].time,
                history: self.history.clone(),
            }
        };
        Ok(Some((state, entries)))
    }

    pub(super) fn seen(&self) -> Seen {
        let statements = self.history.statements();
        let anchor = statements
            .iter()
            .rfind(|signed| signed.statement.action.is_recover())
            .unwrap_or(&statements[0]);
        Seen {
            head: self.head,
            pin: self.history.pin(),
            anchor: anchor.statement.hash(),
        }
    }

    /// A store may only grow, unless the recovery keys have declared otherwise.
    pub fn check_extends(&self, store: &mut Store, seen: Option<Seen>) -> Result<()> {
        let Some(seen) = seen else {
            return Ok(());
        };
        let holds = |hash| Pin::Statement(hash).check(&self.history).is_ok();
        let size = self.head.size;
        let extends = seen.head.size <= size
            && holds(seen.pin)
            && store.reader(size).tree(seen.head.size)?.head() == seen.head;
        let recovered_since = holds(seen.anchor) && self.seen().anchor != seen.anchor;
        if !extends && !recovered_since {
            let seen = seen.head.size;
            return Err(LedgerError::RolledBack { size, seen });
        }
        Ok(())
    }
}

/// For work that a store which is only behind may still do.
pub fn check_not_moved(status: StoreStatus) -> Result<()> {
    match status {
        StoreStatus::Live | StoreStatus::Behind => Ok(()),
        StoreStatus::Moved => Err(LedgerError::Moved),
    }
}

pub fn check_may_sign(status: StoreStatus) -> Result<()> {
    match status {
        StoreStatus::Live => Ok(()),
        StoreStatus::Behind => Err(LedgerError::Behind),
        StoreStatus::Moved => Err(LedgerError::Moved),
    }
}
