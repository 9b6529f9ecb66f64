//! SQLite, in WAL mode with every commit synced.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use rusqlite::{Connection, ErrorCode, OpenFlags, params_from_iter, types::ValueRef};

use super::{
    Result,
    database::{Access, Cell, Database, Dialect, Param, Row, damaged},
};
use crate::refusal::{Reason, Refusal, refuse};

const BUSY_TIMEOUT: Duration = Duration::from_secs(3);
const REREAD_EVERY: Duration = Duration::from_secs(1);
const HEAD: &str = "SELECT size, root, statements, adopted, indexed, standing, NULL, 1 FROM head";

static DIALECT: Dialect = Dialect {
    count_format_tables: "SELECT count(*) FROM sqlite_schema WHERE name = 'format'",
    head: HEAD,
    head_locked: HEAD,
    types: ("INTEGER", "BLOB"),
    after_schema: "",
};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// The daemon's store, which must exist.
    Live,
    /// The same, made if need be.
    Create,
    /// A backup being written: one file, which its writer syncs once it is whole.
    WriteBackup,
    ReadBackup,
}

pub struct Sqlite {
    connection: Connection,
    /// The files that the connection has open, each with its inode.
    files: Vec<(PathBuf, u64)>,
    /// `None` for a backup, or a store that is being made.
    reread_at: Option<Instant>,
}

impl Sqlite {
    pub fn open(path: &Path, mode: Mode) -> Result<Self> {
        // secure_delete=FAST wipes what is deleted from a page, and a wrapped key never leaves its page.
        // A checkpoint holds up every call in flight, so they are a quarter as frequent as by default.
        const LIVE: &str =
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=FAST;
                            PRAGMA wal_autocheckpoint=4000; PRAGMA journal_size_limit=33554432;
                            SELECT count(*) FROM sqlite_schema";
        let (flags, pragmas) = match mode {
            Mode::Live => (OpenFlags::SQLITE_OPEN_READ_WRITE, LIVE),
            Mode::Create => (
                OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE,
                LIVE,
            ),
            Mode::WriteBackup => (
                OpenFlags::SQLITE_OPEN_READ_WRITE,
                "PRAGMA journal_mode=MEMORY; PRAGMA synchronous=OFF",
            ),
            Mode::ReadBackup => (OpenFlags::SQLITE_OPEN_READ_ONLY, ""),
        };
        // The bundled SQLite takes a name that starts with `file:` as a URI; an absolute path never does.
        let path =
            std::path::absolute(path).map_err(|error| Reason::StoreUnavailable.because(error))?;
        let connection =
            Connection::open_with_flags(&path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)
                .map_err(refusal)?;
        connection.busy_timeout(BUSY_TIMEOUT).map_err(refusal)?;
        connection.set_prepared_statement_cache_capacity(32);
        connection.execute_batch(pragmas).map_err(refusal)?;
        let mut wal = path.clone().into_os_string();
        wal.push("-wal");
        let files = [path, wal.into()]
            .into_iter()
            .filter_map(|path| Some((inode(&path)?, path)));
        Ok(Self {
            connection,
            files: files.map(|(inode, path)| (path, inode)).collect(),
            reread_at: (mode == Mode::Live).then(Instant::now),
        })
    }

    /// SQLite goes on writing to a file that has been deleted or replaced, and it would all be lost.
    fn check_still_there(&self) -> Result<()> {
        match self
            .files
            .iter()
            .find(|(path, opened)| inode(path) != Some(*opened))
        {
            Some((path, _)) => Err(damaged(format_args!(
                "{} was removed or replaced while in use",
                path.display()
            ))),
            None => Ok(()),
        }
    }
}

fn inode(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|metadata| metadata.ino())
}

impl Database for Sqlite {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn begin(&mut self, access: Access) -> Result<()> {
        self.check_still_there()?;
        // With its cache and its WAL, SQLite would not notice that the file was emptied or overwritten.
        if self.reread_at.is_some_and(|at| at.elapsed() > REREAD_EVERY) {
            self.script("PRAGMA shrink_memory; SELECT version FROM format")?;
            self.reread_at = Some(Instant::now());
        }
        self.execute(
            if access == Access::Write {
                "BEGIN IMMEDIATE"
            } else {
                "BEGIN"
            },
            &[],
        )
        .map(drop)
    }

    fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT", &[]).map(drop)
    }

    fn rollback(&mut self) {
        if !self.connection.is_autocommit() {
            // If this fails, so does the next BEGIN, which reports it.
            let _ = self.execute("ROLLBACK", &[]);
        }
    }

    fn execute(&mut self, sql: &'static str, params: &[Param]) -> Result<u64> {
        let changed = self
            .connection
            .prepare_cached(sql)
            .and_then(|mut statement| {
                statement.execute(params_from_iter(params.iter().map(value)))
            });
        changed.map(|changed| changed as u64).map_err(refusal)
    }

    fn query(&mut self, sql: &'static str, params: &[Param]) -> Result<Vec<Row>> {
        let mut statement = self.connection.prepare_cached(sql).map_err(refusal)?;
        let columns = statement.column_count();
        let cell = |value: ValueRef| match value {
            ValueRef::Integer(number) => Cell::Int(number),
            ValueRef::Blob(bytes) | ValueRef::Text(bytes) => Cell::Bytes(bytes.into()),
            ValueRef::Null | ValueRef::Real(_) => Cell::Other,
        };
        let row = |row: &rusqlite::Row| {
            (0..columns)
                .map(|column| row.get_ref(column).map(cell))
                .collect::<Result<_, _>>()
                .map(Row)
        };
        statement
            .query_map(params_from_iter(params.iter().map(value)), row)
            .and_then(Iterator::collect)
            .map_err(refusal)
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.connection.execute_batch(sql).map_err(refusal)
    }

    /// Older versions of a page stay in the WAL until it is truncated. That cannot happen while a
    /// backup reads, and signing must not wait for one.
    fn scrub(&mut self) -> Result<bool> {
        self.connection
            .busy_timeout(Duration::ZERO)
            .map_err(refusal)?;
        let busy = self
            .connection
            .query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| {
                row.get::<_, bool>(0)
            });
        self.connection
            .busy_timeout(BUSY_TIMEOUT)
            .map_err(refusal)?;
        Ok(!busy.map_err(refusal)?)
    }

    fn check_files(&mut self) -> Result<()> {
        let verdict: String = self
            .connection
            .query_row("PRAGMA quick_check(1)", [], |row| row.get(0))
            .map_err(refusal)?;
        if verdict != "ok" {
            refuse!(StoreDamaged, "{}", damaged(verdict));
        }
        Ok(())
    }
}

fn value<'a>(param: &Param<'a>) -> ValueRef<'a> {
    match *param {
        Param::Int(number) => ValueRef::Integer(number),
        Param::Bytes(bytes) => ValueRef::Blob(bytes),
    }
}

fn refusal(error: rusqlite::Error) -> Refusal {
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => damaged(error),
        Some(ErrorCode::DiskFull) => Reason::StoreUnavailable
            .because("the store's disk is full; signing resumes when there is room"),
        _ => Reason::StoreUnavailable.because(format_args!(
            "SQLite failed: {error}; check the data folder's disk and permissions"
        )),
    }
}
