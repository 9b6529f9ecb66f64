//! Commits that take one round trip or two, for a database that is across a network.
//!
//! A replica that has the log to itself sends one conditional statement, together with its `COMMIT`.
//! Replicas that take turns first lock the head, and read what the others have added in the same breath.

use std::{ops::Range, time::Instant};

use pith_signer_core::{log::Entry, time::Time};

use super::{
    append::Append,
    database::{Access, Row},
    error::{Result, StoreError},
    head::HeadRow,
    transaction::Store,
};

/// While one message arrives the server sees no sign of life, so a long one could be taken for silence.
const MAX_ENTRIES: usize = 2048;

pub trait Shortcuts {
    /// Answers [`Dialect::head_locked`](super::database::Dialect::head_locked). With it comes a row
    /// of the bytes of the entries from `size` on, or of some of them, or of none.
    fn lock_head_and_read_on(&mut self, size: u64) -> Result<(Row, Row)>;

    /// Adds the entries if every condition holds, and ends the transaction either way. What
    /// [`Database::commit`](super::database::Database::commit) promises holds for `true`.
    fn append_and_commit(&mut self, append: &Append, conditions: &Conditions) -> Result<bool>;
}

/// Besides these, the head is the one that the entries follow, the store may sign, and its commits are
/// durable.
pub struct Conditions {
    pub known_format: u64,
    /// What the database's clock may read.
    pub clock: Option<Range<Time>>,
}

/// Entries that were read ahead. Whoever uses them checks them against a head.
#[derive(Default)]
pub struct ReadAhead {
    start: u64,
    bytes: Vec<u8>,
}

impl ReadAhead {
    pub fn entries(&self, span: Range<u64>) -> Option<Vec<Entry>> {
        let offset = |index: u64| usize::try_from(index.checked_sub(self.start)?).ok();
        let (all, _) = self.bytes.as_chunks::<{ Entry::LENGTH }>();
        let wanted = all.get(offset(span.start)?..offset(span.end)?)?;
        let decoded = wanted.iter().map(|bytes| Entry::decode(bytes).ok());
        decoded.collect()
    }
}

impl Store {
    /// [`Store::write`], for a writer who has the log up to `size`.
    pub fn write_after<T, E: From<StoreError>>(
        &mut self,
        size: u64,
        work: impl FnOnce(&mut Self, HeadRow, &ReadAhead) -> Result<T, E>,
    ) -> Result<T, E> {
        self.transaction(Access::Write, |store| {
            let (row, ahead) = store.lock_head_after(size)?;
            work(store, row, &ahead)
        })
    }

    fn lock_head_after(&mut self, size: u64) -> Result<(HeadRow, ReadAhead)> {
        let Some(shortcuts) = self.database.shortcuts() else {
            return Ok((self.lock_head()?, ReadAhead::default()));
        };
        let asked_at = Instant::now();
        let (head, entries) = shortcuts.lock_head_and_read_on(size)?;
        let ahead = ReadAhead {
            start: size,
            bytes: entries.bytes(0).unwrap_or_default().into(),
        };
        Ok((HeadRow::read(&head, self.known_format, asked_at)?, ahead))
    }

    /// [`Store::append`], as the last thing in a transaction on a store that may sign. It may commit.
    pub(crate) fn append_last(&mut self, append: &Append) -> Result<()> {
        let conditions = self.conditions(None);
        let Some(shortcuts) = self.shortcuts_for(append) else {
            return self.append(append);
        };
        let is_added = shortcuts.append_and_commit(append, &conditions)?;
        is_added.then_some(()).ok_or(StoreError::HeadMoved)
    }

    /// A whole transaction. After `false`, lock the head and see why.
    pub(crate) fn append_at_once(&mut self, append: &Append, clock: Range<Time>) -> Result<bool> {
        let conditions = self.conditions(Some(clock));
        self.transaction(Access::Write, |store| match store.shortcuts_for(append) {
            Some(shortcuts) => shortcuts.append_and_commit(append, &conditions),
            None => Ok(false),
        })
    }

    fn conditions(&self, clock: Option<Range<Time>>) -> Conditions {
        Conditions {
            known_format: self.known_format,
            clock,
        }
    }

    /// If the database has them, and `append` fits one statement.
    fn shortcuts_for(&mut self, append: &Append) -> Option<&mut dyn Shortcuts> {
        let fits = append.has_only_entries() && append.entries().len() <= MAX_ENTRIES;
        self.database.shortcuts().filter(|_| fits)
    }
}
