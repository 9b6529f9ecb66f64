//! Reads the log and the history. What is below a committed head never changes, so these reads need
//! no transaction.

use std::{iter, ops::Range};

use pith_signer_core::{
    digest::Digest,
    history::{History, SignedStatement},
    log::{Entry, Malformed, TILE_WIDTH, Tile, TileKind, TileReader},
    time::Time,
};

use super::{
    error::{Damage, Result},
    head::HeadRow,
    transaction::Store,
};

/// Entries that one query reads at most.
const PAGE: u64 = 16 * TILE_WIDTH;

pub(super) fn node_id(level: u8, index: u64) -> u64 {
    u64::from(level) << 56 | index
}

impl Store {
    /// Visits each entry in `span`, which is below the head, with its index and its caller.
    pub fn scan(
        &mut self,
        span: Range<u64>,
        mut visit: impl FnMut(u64, Entry, &str),
    ) -> Result<()> {
        let mut next = span.start;
        while next < span.end {
            let end = span.end.min((next / PAGE + 1) * PAGE);
            let rows = self.database.query(
                "SELECT start, entries, callers FROM chunks
                 WHERE start >= (SELECT max(start) FROM chunks WHERE start <= $1) AND start < $2 ORDER BY start",
                &[next.into(), end.into()],
            )?;
            for row in &rows {
                let indexes = row.number(0)?..end;
                let entries = row.bytes(1)?.chunks(Entry::LENGTH);
                let callers = callers(row.bytes(2)?);
                for ((index, bytes), caller) in indexes.zip(entries).zip(callers) {
                    if index == next {
                        visit(index, decode(index, bytes)?, caller);
                        next += 1;
                    }
                }
            }
            if next != end {
                return Err(Damage::MissingEntry(next).into());
            }
        }
        Ok(())
    }

    pub fn entries(&mut self, span: Range<u64>) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        self.scan(span, |_, entry, _| entries.push(entry))?;
        Ok(entries)
    }

    pub fn entry(&mut self, index: u64) -> Result<Entry> {
        Ok(self.entries(index..index + 1)?[0])
    }

    /// The index of the first entry at or after `time` in a log of `size`, or else `size`.
    pub fn first_since(&mut self, time: Time, size: u64) -> Result<u64> {
        let mut low = 0;
        let mut high = size;
        while low < high {
            let middle = low + (high - low) / 2;
            if self.entry(middle)?.time < time {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        Ok(low)
    }

    pub fn hashes(&mut self, tile: Tile) -> Result<Vec<Digest>> {
        let span = tile.span();
        let TileKind::Hashes { level: level @ 1.. } = tile.kind else {
            return Ok(self.entries(span)?.iter().map(Entry::leaf_hash).collect());
        };
        let first = node_id(level, span.start);
        let end = node_id(level, span.end);
        let rows = self.database.query(
            "SELECT hash FROM nodes WHERE id >= $1 AND id < $2 ORDER BY id",
            &[first.into(), end.into()],
        )?;
        if rows.len() as u64 != tile.width {
            return Err(Damage::IncompleteTile(tile).into());
        }
        rows.iter().map(|row| row.hash(0)).collect()
    }

    pub fn reader(
        &mut self,
        size: u64,
    ) -> TileReader<impl FnMut(Tile) -> Result<Vec<Digest>> + '_> {
        TileReader::new(size, |tile| self.hashes(tile))
    }

    /// In the transaction that read `row`. A count that is too low would hide the newest statements.
    pub fn check_statement_count(&mut self, row: HeadRow) -> Result<()> {
        if self
            .database
            .number("SELECT count(*) FROM statements", &[])?
            != row.statements
        {
            return Err(Damage::StatementCount.into());
        }
        Ok(())
    }

    /// The first `count` statements, verified. Those in `known` are not read or verified again.
    pub fn history(&mut self, known: Option<&History>, count: u64) -> Result<History> {
        let first = known.map_or(0, History::next_sequence);
        let rows = self.database.query(
            "SELECT json FROM statements WHERE sequence >= $1 AND sequence < $2 ORDER BY sequence",
            &[first.into(), count.into()],
        )?;
        let mut statements = Vec::new();
        for row in &rows {
            let text = String::from_utf8_lossy(row.bytes(0)?);
            statements.push(SignedStatement::parse(&text).map_err(Damage::Statement)?);
        }
        let history = match known.cloned() {
            Some(mut history) => {
                for signed in statements {
                    history.push(signed).map_err(Damage::History)?;
                }
                history
            }
            None => History::verify(statements).map_err(Damage::History)?,
        };
        if history.next_sequence() != count {
            return Err(Damage::StatementCount.into());
        }
        Ok(history)
    }
}

fn decode(index: u64, bytes: &[u8]) -> Result<Entry, Damage> {
    Entry::decode(bytes).map_err(|Malformed(problem)| Damage::MalformedEntry { index, problem })
}

/// The caller of each entry in a chunk. Where the column does not say, the name is empty.
fn callers(column: &[u8]) -> impl Iterator<Item = &str> {
    let lines = str::from_utf8(column).unwrap_or_default().lines();
    lines
        .filter_map(|line| line.split_once(' '))
        .flat_map(|(count, name)| iter::repeat_n(name, count.parse().unwrap_or(0)))
        .chain(iter::repeat(""))
}
