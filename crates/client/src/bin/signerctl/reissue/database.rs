//! A SQLite file of the run's own, which keeps the corpus out of memory.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use pith_signer_files as files;
use pith_signer_terminal::{Exit, Failure, Result};
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, Params, Row};

pub struct Database {
    connection: Connection,
    path: PathBuf,
}

impl Database {
    pub fn open(path: &Path, schema: &str) -> Result<Self> {
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
        // SQLite would take a name that starts with `file:` for a URI.
        let opened = Connection::open_with_flags(Path::new(".").join(path), flags);
        let database = Self {
            connection: opened.map_err(|error| failure(path, &error))?,
            path: path.into(),
        };
        database
            .connection
            .set_prepared_statement_cache_capacity(64);
        database.checked(database.connection.busy_timeout(Duration::ZERO))?;
        database.script(schema)?;
        Ok(database)
    }

    pub fn script(&self, statements: &str) -> Result<()> {
        self.checked(self.connection.execute_batch(statements))
    }

    /// Returns the number of rows that changed.
    pub fn execute(&self, statement: &str, values: impl Params) -> Result<usize> {
        let mut statement = self.checked(self.connection.prepare_cached(statement))?;
        self.checked(statement.execute(values))
    }

    pub fn first<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnOnce(&Row) -> rusqlite::Result<T>,
    ) -> Result<Option<T>> {
        let mut query = self.checked(self.connection.prepare_cached(query))?;
        self.checked(query.query_row(values, read).optional())
    }

    /// Gives each row to `take`, for as long as that returns true.
    pub fn rows<T>(
        &self,
        query: &str,
        values: impl Params,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
        mut take: impl FnMut(T) -> Result<bool>,
    ) -> Result<()> {
        let mut query = self.checked(self.connection.prepare_cached(query))?;
        for row in self.checked(query.query_map(values, read))? {
            if !take(self.checked(row)?)? {
                break;
            }
        }
        Ok(())
    }

    fn checked<T>(&self, result: rusqlite::Result<T>) -> Result<T> {
        result.map_err(|error| failure(&self.path, &error))
    }
}

fn failure(path: &Path, error: &rusqlite::Error) -> Failure {
    let remedy = match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy) => "another reissue is using this folder, so wait for it",
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => "give --out a new folder",
        _ => "see that the folder can be written and has room, and run the same command again",
    };
    let name = files::name(path);
    Exit::Refused.because(format_args!("cannot use {name}: {error}; {remedy}"))
}
