//! The little that the store needs of a database. Its SQL is written once, above this.

use pith_signer_core::digest::Digest;

use super::{
    error::{Damage, Result, StoreError},
    probe::Probe,
    shortcuts::Shortcuts,
};

#[derive(Clone, Copy)]
pub enum Param<'a> {
    Int(i64),
    Bytes(&'a [u8]),
}

pub type Statement<'a> = (&'static str, Vec<Param<'a>>);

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
    /// Its first statement locks the head, which it may hold only briefly.
    Write,
    /// Makes a store. Nobody waits for it, so it may take as long as it needs.
    Create,
}

/// The SQL that differs between databases.
pub struct Dialect {
    /// The number of tables whose name is the bytes `$1`.
    pub count_tables_named: &'static str,
    /// The same, of those that this connection may read and update.
    pub count_updatable_tables_named: &'static str,
    /// The head's columns, then the database's clock in microseconds or null, whether commits are
    /// durable, and the store's format.
    pub head: &'static str,
    /// The same, and no other writer proceeds until the transaction ends.
    pub head_locked: &'static str,
    /// Waits for the commits under way, and keeps others from starting until the transaction ends.
    pub lock_out_writers: &'static str,
    /// What a probe runs besides updating the head. It fails on a full disk, and leaves nothing.
    pub take_room: fn(Probe) -> &'static str,
    /// Of all the store's tables and indexes.
    pub count_bytes: &'static str,
    pub integer_type: &'static str,
    pub bytes_type: &'static str,
    pub after_schema: &'static str,
    pub after_migrations: &'static str,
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

    /// Where round trips cost.
    fn shortcuts(&mut self) -> Option<&mut dyn Shortcuts> {
        None
    }

    /// Shows that a writer who waits for something else is still there, and gives it more time.
    fn keep_alive(&mut self) -> Result<()> {
        Ok(())
    }

    /// Returns the number of rows changed.
    fn execute(&mut self, sql: &'static str, params: &[Param]) -> Result<u64>;

    /// Runs statements that must each change a row. After `false`, which says that one did not, the
    /// transaction can only be rolled back.
    fn execute_all(&mut self, statements: &[Statement]) -> Result<bool> {
        for (sql, params) in statements {
            if self.execute(sql, params)? == 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn query(&mut self, sql: &'static str, params: &[Param]) -> Result<Vec<Row>>;

    /// The answer to a query for exactly one row.
    fn row(&mut self, sql: &'static str, params: &[Param]) -> Result<Row> {
        let rows = self.query(sql, params)?;
        let [row] = rows.try_into().map_err(|_| Damage::RowCount)?;
        Ok(row)
    }

    /// The answer to a query for one number.
    fn number(&mut self, sql: &'static str, params: &[Param]) -> Result<u64> {
        self.row(sql, params)?.number(0)
    }

    fn script(&mut self, sql: &str) -> Result<()>;

    /// Lets logical replication, where there is such a thing, publish the tables of an older store.
    fn ensure_replica_identity(&mut self) {}

    /// Clears deleted private keys out of the database's files. `false` means: try again later.
    fn scrub(&mut self) -> Result<bool>;

    /// Says that keys are about to change again, so a scrub that is waiting must wait anew.
    fn restart_scrub(&mut self);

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
            _ => Err(does_not_hold("a number")),
        }
    }

    pub fn bytes(&self, column: usize) -> Result<&[u8]> {
        match self.0.get(column) {
            Some(Cell::Bytes(bytes)) => Ok(bytes),
            _ => Err(does_not_hold("bytes")),
        }
    }

    pub fn hash(&self, column: usize) -> Result<Digest> {
        Digest::from_slice(self.bytes(column)?).map_err(|_| does_not_hold("a hash"))
    }
}

fn does_not_hold(expected: &'static str) -> StoreError {
    Damage::Column { expected }.into()
}
