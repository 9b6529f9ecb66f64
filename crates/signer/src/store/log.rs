//! Reads the log and the history. What is below a committed head never changes, so these reads need
//! no transaction.

use std::{iter, ops::Range};

use pith_signer_core::{
    digest::Digest,
    history::{History, SignedStatement},
    log::{Entry, TILE_WIDTH, Tile, TileKind, TileReader},
    time::Time,
};

use super::{HeadRow, Result, Store, damaged};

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
        const PAGE: u64 = 16 * TILE_WIDTH;
        let mut next = span.start;
        while next < span.end {
            let end = span.end.min((next / PAGE + 1) * PAGE);
            let rows = self.database.query(
                "SELECT start, entries, callers FROM chunks
                 WHERE start >= (SELECT max(start) FROM chunks WHERE start <= $1) AND start < $2 ORDER BY start",
                &[next.into(), end.into()],
            )?;
            for row in &rows {
                let runs = str::from_utf8(row.bytes(2)?)
                    .unwrap_or_default()
                    .lines()
                    .filter_map(|line| line.split_once(' '));
                let callers =
                    runs.flat_map(|(count, name)| iter::repeat_n(name, count.parse().unwrap_or(0)));
                let entries = row
                    .bytes(1)?
                    .chunks(Entry::LENGTH)
                    .zip(callers.chain(iter::repeat("")));
                for (index, (bytes, caller)) in (row.number(0)?..end).zip(entries) {
                    if index == next {
                        visit(
                            index,
                            Entry::decode(bytes)
                                .map_err(|error| damaged(format_args!("entry {index}: {error}")))?,
                            caller,
                        );
                        next += 1;
                    }
                }
            }
            if next != end {
                return Err(damaged(format_args!("entry {next} is missing")));
            }
        }
        Ok(())
    }

    pub fn entries(&mut self, span: Range<u64>) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        self.scan(span, |_, entry, _| entries.push(entry))
            .map(|()| entries)
    }

    pub fn entry(&mut self, index: u64) -> Result<Entry> {
        Ok(self.entries(index..index + 1)?[0])
    }

    /// The index of the first entry at or after `time` in a log of `size`, or else `size`.
    pub fn first_since(&mut self, time: Time, size: u64) -> Result<u64> {
        let (mut low, mut high) = (0, size);
        while low < high {
            let middle = low + (high - low) / 2;
            if self.entry(middle)?.time < time {
                low = middle + 1
            } else {
                high = middle
            }
        }
        Ok(low)
    }

    pub fn hashes(&mut self, tile: Tile) -> Result<Vec<Digest>> {
        let (TileKind::Hashes { level: level @ 1.. }, span) = (tile.kind, tile.span()) else {
            return Ok(self
                .entries(tile.span())?
                .iter()
                .map(Entry::leaf_hash)
                .collect());
        };
        let rows = self.database.query(
            "SELECT hash FROM nodes WHERE id >= $1 AND id < $2 ORDER BY id",
            &[
                node_id(level, span.start).into(),
                node_id(level, span.end).into(),
            ],
        )?;
        let hashes: Vec<_> = rows
            .iter()
            .filter_map(|row| Digest::from_slice(row.bytes(0).ok()?).ok())
            .collect();
        if hashes.len() as u64 == tile.width {
            Ok(hashes)
        } else {
            Err(damaged(format_args!("{tile} is incomplete")))
        }
    }

    pub fn reader(
        &mut self,
        size: u64,
    ) -> TileReader<impl FnMut(Tile) -> Result<Vec<Digest>> + '_> {
        TileReader::new(size, |tile| self.hashes(tile))
    }

    /// In the transaction that read `row`. A count that is too low would hide the newest statements.
    pub fn check_statement_count(&mut self, row: HeadRow) -> Result<()> {
        let held = self
            .one("SELECT count(*) FROM statements", &[])?
            .number(0)?;
        if held == row.statements {
            Ok(())
        } else {
            Err(damaged("a statement is missing, or is not counted"))
        }
    }

    /// The first `count` statements, verified. Those in `known` are not read or verified again.
    pub fn history(&mut self, known: Option<&History>, count: u64) -> Result<History> {
        let rows = self.database.query(
            "SELECT json FROM statements WHERE sequence >= $1 AND sequence < $2 ORDER BY sequence",
            &[known.map_or(0, History::next_sequence).into(), count.into()],
        )?;
        let parse = |row: &super::database::Row| {
            let parsed = SignedStatement::parse(&String::from_utf8_lossy(row.bytes(0)?));
            parsed.map_err(|broken_rule| damaged(format_args!("a statement {broken_rule}")))
        };
        let statements = rows.iter().map(parse).collect::<Result<Vec<_>>>()?;
        let history = match known.cloned() {
            Some(mut history) => statements
                .into_iter()
                .try_for_each(|signed| history.push(signed))
                .map(|()| history),
            None => History::verify(statements),
        };
        let history = history.map_err(damaged)?;
        if history.next_sequence() == count {
            Ok(history)
        } else {
            Err(damaged("a statement is missing"))
        }
    }
}
