//! SQLite, in WAL mode with every commit synced.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use rusqlite::{
    Connection, ErrorCode, OpenFlags,
    ffi::{SQLITE_IOERR_SHMSIZE, SQLITE_IOERR_WRITE},
    params_from_iter,
    types::ValueRef,
};
use rustix::{
    fs::{AtFlags, CWD, StatxFlags, stat, statx},
    process::{Resource, getrlimit},
};

use super::{
    database::{Access, Cell, Database, Dialect, Param, Row},
    error::{Damage, Result, StoreError},
    probe::Probe,
};

const BUSY_TIMEOUT: Duration = Duration::from_secs(3);
const REREAD_EVERY: Duration = Duration::from_secs(1);
/// SQLite's own limit of 512, less the `-journal` that it may add.
const MAX_PATH_BYTES: usize = 504;
const COUNT_TABLES_NAMED: &str = "SELECT count(*) FROM sqlite_schema WHERE name = CAST($1 AS TEXT)";
const HEAD: &str = "SELECT size, root, statements, adopted, indexed, standing,
                           NULL, 1, (SELECT version FROM format) FROM head";

/// `secure_delete=FAST` wipes what is deleted from a page, and a wrapped key never leaves its page.
/// A checkpoint holds up every call in flight, so they are a quarter as frequent as by default.
const LIVE_PRAGMAS: &str = "
    PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=FAST;
    PRAGMA wal_autocheckpoint=4000; PRAGMA journal_size_limit=33554432;
    SELECT count(*) FROM sqlite_schema";

static DIALECT: Dialect = Dialect {
    count_tables_named: COUNT_TABLES_NAMED,
    count_updatable_tables_named: COUNT_TABLES_NAMED,
    head: HEAD,
    // Beginning to write has done both.
    head_locked: HEAD,
    lock_out_writers: "",
    take_room: |probe| match probe {
        // Any write adds to the WAL.
        Probe::Light => "",
        Probe::Heavy => {
            "INSERT INTO nodes VALUES (-1, zeroblob(262144)); DELETE FROM nodes WHERE id = -1"
        }
    },
    count_bytes: "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size",
    integer_type: "INTEGER",
    bytes_type: "BLOB",
    after_schema: "",
    after_migrations: "",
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
        let flags = match mode {
            Mode::Live | Mode::WriteBackup => OpenFlags::SQLITE_OPEN_READ_WRITE,
            Mode::Create => OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE,
            Mode::ReadBackup => OpenFlags::SQLITE_OPEN_READ_ONLY,
        };
        let pragmas = match mode {
            Mode::Live | Mode::Create => LIVE_PRAGMAS,
            Mode::WriteBackup => "PRAGMA journal_mode=MEMORY; PRAGMA synchronous=OFF",
            Mode::ReadBackup => "",
        };
        // The bundled SQLite takes a name that starts with `file:` as a URI; an absolute path never does.
        let path = std::path::absolute(path)?;
        if path.as_os_str().len() > MAX_PATH_BYTES {
            let limit = MAX_PATH_BYTES;
            return Err(StoreError::PathTooLong { path, limit });
        }
        // A backup's writer has locked the file, and on NFS that lock would shut SQLite's own out.
        let system = if mode == Mode::WriteBackup {
            "unix-none"
        } else {
            "unix"
        };
        let flags = flags | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags_and_vfs(&path, flags, system)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(32);
        connection.execute_batch(pragmas)?;
        let mut wal = path.clone().into_os_string();
        wal.push("-wal");
        let files = [path, wal.into()]
            .into_iter()
            .filter_map(|path| inode(&path).map(|inode| (path, inode)));
        Ok(Self {
            connection,
            files: files.collect(),
            reread_at: (mode == Mode::Live).then(Instant::now),
        })
    }

    /// SQLite goes on writing to a file that has been deleted or replaced, and it would all be lost.
    fn check_still_there(&self) -> Result<()> {
        for (path, opened) in &self.files {
            if inode(path) != Some(*opened) {
                return Err(Damage::FileReplaced(path.clone()).into());
            }
        }
        Ok(())
    }
}

/// Once someone has asked for a file's times, Linux records the next write's exactly, and its sync then
/// has to write that too. So only the inode is asked for.
fn inode(path: &Path) -> Option<u64> {
    let found = statx(CWD, path, AtFlags::empty(), StatxFlags::INO);
    let inode = found.map(|found| found.stx_ino);
    // Some sandboxes forbid `statx`, and the check must not lapse there.
    inode.or_else(|_| stat(path).map(|found| found.st_ino)).ok()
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
        let begin = match access {
            Access::Read => "BEGIN",
            Access::Write | Access::Create => "BEGIN IMMEDIATE",
        };
        self.execute(begin, &[])?;
        Ok(())
    }

    fn commit(&mut self) -> Result<()> {
        self.execute("COMMIT", &[])?;
        Ok(())
    }

    fn rollback(&mut self) {
        if !self.connection.is_autocommit() {
            // If this fails, so does the next BEGIN, which reports it.
            let _ = self.execute("ROLLBACK", &[]);
        }
    }

    fn execute(&mut self, sql: &'static str, params: &[Param]) -> Result<u64> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let changed = statement.execute(params_from_iter(params.iter().map(value)))?;
        Ok(changed as u64)
    }

    fn query(&mut self, sql: &'static str, params: &[Param]) -> Result<Vec<Row>> {
        let mut statement = self.connection.prepare_cached(sql)?;
        let rows = statement.query_map(params_from_iter(params.iter().map(value)), read_row)?;
        Ok(rows.collect::<Result<_, _>>()?)
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        Ok(self.connection.execute_batch(sql)?)
    }

    /// Older versions of a page stay in the WAL until it is truncated. That cannot happen while a
    /// backup reads, and signing must not wait for one.
    fn scrub(&mut self) -> Result<bool> {
        let connection = &self.connection;
        connection.busy_timeout(Duration::ZERO)?;
        let truncate = "PRAGMA wal_checkpoint(TRUNCATE)";
        let busy = connection.query_row(truncate, [], |row| row.get::<_, bool>(0));
        connection.busy_timeout(BUSY_TIMEOUT)?;
        Ok(!busy?)
    }

    /// Each try at a scrub stands alone.
    fn restart_scrub(&mut self) {}

    fn check_files(&mut self) -> Result<()> {
        let check = "PRAGMA quick_check(1)";
        let finding: String = self.connection.query_row(check, [], |row| row.get(0))?;
        if finding != "ok" {
            return Err(Damage::File(finding).into());
        }
        Ok(())
    }
}

fn read_row(row: &rusqlite::Row) -> rusqlite::Result<Row> {
    let cell = |column| {
        Ok(match row.get_ref(column)? {
            ValueRef::Integer(number) => Cell::Int(number),
            ValueRef::Blob(bytes) | ValueRef::Text(bytes) => Cell::Bytes(bytes.into()),
            ValueRef::Null | ValueRef::Real(_) => Cell::Other,
        })
    };
    let cells: rusqlite::Result<_> = (0..row.as_ref().column_count()).map(cell).collect();
    Ok(Row(cells?))
}

fn value<'a>(param: &Param<'a>) -> ValueRef<'a> {
    match *param {
        Param::Int(number) => ValueRef::Integer(number),
        Param::Bytes(bytes) => ValueRef::Blob(bytes),
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        // SQLite does not pass on the system's reason for a failed write.
        if let Some(SQLITE_IOERR_WRITE | SQLITE_IOERR_SHMSIZE) = error.sqlite_extended_error_code()
            && let Some(limit) = getrlimit(Resource::Fsize).current
        {
            return Self::FileSizeLimit { limit };
        }
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) => {
                Damage::File(error.to_string()).into()
            }
            Some(ErrorCode::DiskFull) => Self::DiskFull,
            _ => Self::Sqlite(error.into()),
        }
    }
}
