//! The little that the store needs of a database. Its SQL is written once, above this.

use super::Result;
use crate::refusal::Reason;

#[derive(Clone, Copy)]
pub enum Param<'a> {
    Int(i64),
    Bytes(&'a [u8]),
}

pub enum Cell {
    Int(i64),
    Bytes(Vec<u8>),
    Other,
}

pub struct Row(pub Vec<Cell>);

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// Sees one committed state throughout, and holds no writer up.
    Read,
    Write,
}

/// The SQL that differs between databases.
pub struct Dialect {
    /// The number of tables named `format`.
    pub count_format_tables: &'static str,
    /// The head's columns, then the database's clock in microseconds or null, then whether commits
    /// are durable.
    pub head: &'static str,
    /// The same, and no other writer proceeds until the transaction ends.
    pub head_locked: &'static str,
    /// The types of an integer and of bytes.
    pub types: (&'static str, &'static str),
    pub after_schema: &'static str,
}

/// Parameters are `$1`, `$2`, …, and must first appear in that order.
pub trait Database: Send {
    fn dialect(&self) -> &'static Dialect;

    fn begin(&mut self, access: Access) -> Result<()>;

    /// On `Ok`, the transaction survives a crash or a power cut. On `Err` it may or may not have
    /// landed, but never in part.
    fn commit(&mut self) -> Result<()>;

    /// Ends the transaction, if there is one, in whatever state the connection is.
    fn rollback(&mut self);

    /// Returns the number of rows changed.
    fn execute(&mut self, sql: &'static str, params: &[Param]) -> Result<u64>;

    fn query(&mut self, sql: &'static str, params: &[Param]) -> Result<Vec<Row>>;

    fn script(&mut self, sql: &str) -> Result<()>;

    /// Clears deleted private keys out of the database's files. `false` means: try again later.
    fn scrub(&mut self) -> Result<bool>;

    /// The database's own check of its files.
    fn check_files(&mut self) -> Result<()>;
}

impl From<u64> for Param<'_> {
    fn from(number: u64) -> Self {
        Self::Int(number.try_into().unwrap_or(i64::MAX))
    }
}

impl<'a> From<&'a [u8]> for Param<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self::Bytes(bytes)
    }
}

impl Row {
    pub fn number(&self, column: usize) -> Result<u64> {
        match self.0.get(column) {
            Some(&Cell::Int(number @ 0..)) => Ok(number as u64),
            _ => Err(damaged("a column does not hold a number")),
        }
    }

    pub fn bytes(&self, column: usize) -> Result<&[u8]> {
        match self.0.get(column) {
            Some(Cell::Bytes(bytes)) => Ok(bytes),
            _ => Err(damaged("a column does not hold bytes")),
        }
    }
}

pub fn damaged(what: impl std::fmt::Display) -> crate::refusal::Refusal {
    Reason::StoreDamaged.because(format_args!(
        "the store is damaged ({what}); restore a backup with `signerd restore`"
    ))
}
