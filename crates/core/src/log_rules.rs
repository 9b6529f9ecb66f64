//! Holds a log's entries against the key history, one entry at a time.

use std::collections::BTreeMap;

use crate::{
    history::{Action, History, Key},
    key_id::KeyId,
    log::{Entry, EntryKind, Head, Node, Tree},
    retractions::MARKER,
    time::Time,
};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Finding {
    #[error("entry {0} has a bad signature")]
    BadSignature(u64),
    #[error("entry {0} is earlier than the entry before it")]
    Backwards(u64),
    #[error("entry {0} is not by {1}, the key that was active there")]
    OutsideRun(u64, KeyId),
    #[error("entry {0} has a time outside the window of {1}")]
    OutsideWindow(u64, KeyId),
    #[error("entry {0} is adopted, but {1} was not imported")]
    NotImported(u64, KeyId),
    #[error("entry {0} is a statement that the key document lacks: it is stale, or withholds one")]
    Withheld(u64),
    #[error("entry {0} is a statement that is not in the key history, though later ones are")]
    StrayStatement(u64),
    #[error("entry {0} is not statement {1}, which the history puts there")]
    NotTheStatement(u64, u64),
    #[error("statement {sequence} names a root at size {size} that is not the log's")]
    Root { sequence: u64, size: u64 },
    #[error(
        "the log is truncated: it has {size} entries, and statement {sequence} is at index {index}"
    )]
    Truncated {
        size: u64,
        sequence: u64,
        index: u64,
    },
    #[error("the entries do not hash to the checkpoint's root at size {0}")]
    Checkpoint(u64),
    #[error(
        "entry {0} marks a list of retractions that the key document lacks: it is stale, or withholds one"
    )]
    ListWithheld(u64),
    #[error(
        "the log has {size} entries, and the key document's retractions are logged at index {index}"
    )]
    ListAhead { size: u64, index: u64 },
    #[error(
        "entry {0} is not the receipt for the key document's retractions, so they were never logged"
    )]
    ListNotLogged(u64),
}

pub struct Auditor<'a> {
    history: &'a History,
    tree: Tree,
    time: Time,
    /// The heads that statements name, by size, each with its statement's sequence number.
    marks: BTreeMap<u64, Vec<(u64, Head)>>,
}

fn key_at(history: &History, index: u64) -> &Key {
    history
        .keys()
        .iter()
        .rfind(|key| key.run.contains(&index))
        .unwrap_or(history.active())
}

/// The costly part of an audit, apart so that it can run on every core. A statement's signatures
/// were verified with the history, and [`Auditor::push`] holds its entry equal to it.
pub fn check_signature(history: &History, index: u64, entry: &Entry) -> Result<(), Finding> {
    let key = key_at(history, index);
    // First, as the statement may be what made another key active.
    if entry.kind == EntryKind::Statement && index > history.last().log.size {
        Err(Finding::Withheld(index))
    } else if entry.key != key.fingerprint() {
        Err(Finding::OutsideRun(index, key.id.clone()))
    } else if entry.kind == EntryKind::Statement
        || key.public.verifies(&entry.digest.0, &entry.signature)
    {
        Ok(())
    } else {
        Err(Finding::BadSignature(index))
    }
}

/// Whether a log of `size` can hold every statement, and the receipts of the retractions.
pub fn check_size(history: &History, size: u64) -> Result<(), Finding> {
    let last = history.last();
    if last.log.size >= size {
        return Err(Finding::Truncated {
            size,
            sequence: last.sequence,
            index: last.log.size,
        });
    }
    check_list_reach(history, size)
}

pub fn check_list_reach(history: &History, size: u64) -> Result<(), Finding> {
    match history.retractions().receipts() {
        Some([(index, _), (end, _)]) if end >= size => Err(Finding::ListAhead { size, index }),
        _ => Ok(()),
    }
}

/// The retractions' two receipts are where they say, and no marker comes after them.
pub fn check_against_list(history: &History, index: u64, entry: &Entry) -> Result<(), Finding> {
    let list = history.retractions();
    let mut receipts = list.receipts().into_iter().flatten();
    match receipts.find(|(position, _)| *position == index) {
        Some((_, digest)) if entry.kind != EntryKind::Receipt || entry.digest != digest => {
            Err(Finding::ListNotLogged(index))
        }
        None if entry.digest == *MARKER && index > list.list().log_index => {
            Err(Finding::ListWithheld(index))
        }
        _ => Ok(()),
    }
}

impl<'a> Auditor<'a> {
    /// Continues after `tree`, whose last entry has `time`.
    pub fn new(history: &'a History, tree: Tree, time: Time) -> Self {
        let mut marks = BTreeMap::<_, Vec<_>>::new();
        for (sequence, head) in history.heads() {
            marks.entry(head.size).or_default().push((sequence, head));
        }
        Self {
            history,
            tree,
            time,
            marks,
        }
    }

    /// The sizes, in the part already audited, at which a statement from `sequence` on names a root.
    /// Pass the log's head at each to [`Auditor::check_head`].
    pub fn earlier_marks(&self, sequence: u64) -> Vec<u64> {
        let earlier = self.marks.range(..self.tree.size());
        earlier
            .filter(|(_, marks)| marks.iter().any(|mark| mark.0 >= sequence))
            .map(|(size, _)| *size)
            .collect()
    }

    pub fn check_head(&self, head: Head) -> Result<(), Finding> {
        match self
            .marks
            .get(&head.size)
            .into_iter()
            .flatten()
            .find(|mark| mark.1 != head)
        {
            Some(&(sequence, _)) => Err(Finding::Root {
                sequence,
                size: head.size,
            }),
            None => Ok(()),
        }
    }

    /// Checks all of an entry but what [`check_signature`] does, and reports the nodes it completes.
    pub fn push(&mut self, entry: &Entry, completed: impl FnMut(Node)) -> Result<(), Finding> {
        let index = self.tree.size();
        let key = key_at(self.history, index);
        let mut statement = None;
        if self.marks.contains_key(&index) {
            self.check_head(self.tree.head())?;
            statement = self
                .history
                .statements()
                .iter()
                .find(|signed| signed.statement.log.size == index);
        }
        if entry.time < self.time {
            return Err(Finding::Backwards(index));
        }
        match statement {
            Some(signed) if signed.entry(key.fingerprint()).as_ref() != Some(entry) => {
                return Err(Finding::NotTheStatement(index, signed.statement.sequence));
            }
            Some(_) => {}
            None if entry.kind == EntryKind::Statement && index > self.history.last().log.size => {
                return Err(Finding::Withheld(index));
            }
            None if entry.kind == EntryKind::Statement => {
                return Err(Finding::StrayStatement(index));
            }
            None if entry.kind == EntryKind::Adopted && !key.imported => {
                return Err(Finding::NotImported(index, key.id.clone()));
            }
            None if !key.covers(entry.time) || self.was_due(index, entry.time) => {
                return Err(Finding::OutsideWindow(index, key.id.clone()));
            }
            None => {}
        }
        self.time = entry.time;
        self.tree.push(entry.leaf_hash(), completed);
        Ok(())
    }

    /// Whether a rollover was due at this entry. One that was cancelled later is in no key's window.
    fn was_due(&self, index: u64, time: Time) -> bool {
        let statements = self.history.statements();
        let before =
            &statements[..statements.partition_point(|signed| signed.statement.log.size < index)];
        let mut actions = before.iter().rev().map(|signed| &signed.statement.action);
        let latest = actions.find(|action| !matches!(action, Action::Revoke { .. }));
        matches!(latest, Some(Action::Schedule { rotates_at, .. }) if *rotates_at <= time)
    }

    /// Of the last entry.
    pub fn time(&self) -> Time {
        self.time
    }

    /// The entries pushed so far must be exactly those under `head`.
    pub fn finish(&self, head: Head) -> Result<(), Finding> {
        check_size(self.history, head.size)?;
        if self.tree.head() == head {
            Ok(())
        } else {
            Err(Finding::Checkpoint(head.size))
        }
    }
}
