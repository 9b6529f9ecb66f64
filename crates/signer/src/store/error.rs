//! Why the store cannot do what it is asked.

use std::{io, path::PathBuf, sync::Arc};

use pith_signer_core::{
    history::{BrokenRule, HistoryError},
    log::Tile,
    log_rules::Finding,
};
use pith_signer_files::name;
use rusqlite::ffi::SQLITE_IOERR_WRITE;
use rustix::io::Errno;

use super::postgres::PostgresFailure;

pub type Result<T, E = StoreError> = std::result::Result<T, E>;

/// It can be cloned, as one failed commit answers every call that was in it.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("there is no store in {place}")]
    Missing { place: String },
    #[error("there is a store there already, and a store is never replaced")]
    Exists,
    #[error(
        "{} is not a whole backup; give a file that `signerd backup` wrote",
        name(path)
    )]
    NotABackup { path: PathBuf },
    #[error("the store has format {found}, and this signerd knows format {known}; upgrade signerd")]
    NewerFormat { found: u64, known: u64 },
    #[error(
        "the store has had {found} migrations and this signerd knows {known}, so a copy would be incomplete; upgrade signerd"
    )]
    NewerMigrations { found: usize, known: usize },
    #[error("migration {number} of the store failed, and nothing was changed: {cause}")]
    Migration { number: usize, cause: Box<Self> },
    #[error("the store is damaged ({0}); restore a backup with `signerd restore`")]
    Damaged(#[from] Damage),
    #[error("the log moved on during this commit; try again")]
    HeadMoved,
    #[error("the store's disk is full; signing resumes when there is room")]
    DiskFull,
    #[error(
        "the store cannot be written, and this process may write no file past {limit} bytes; raise its file-size limit (ulimit -f, or LimitFSIZE)"
    )]
    FileSizeLimit { limit: u64 },
    #[error("cannot open the store: {0}")]
    System(Arc<io::Error>),
    #[error(
        "the full path of {} is over {limit} bytes, which is all that SQLite takes; choose a shorter one",
        name(path)
    )]
    PathTooLong { path: PathBuf, limit: usize },
    #[error("SQLite failed: {0}; check the data folder's disk and permissions")]
    Sqlite(Arc<rusqlite::Error>),
    #[error("PostgreSQL failed: {0}; {remedy}", remedy = .0.remedy())]
    Postgres(PostgresFailure),
    #[error("PostgreSQL runs with fsync off, which loses committed signatures; turn fsync on")]
    FsyncOff,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Damage {
    /// In SQLite's own words.
    #[error("{0}")]
    File(String),
    #[error("{} was removed or replaced while in use", name(.0))]
    FileReplaced(PathBuf),
    #[error("a row is missing or repeated")]
    RowCount,
    #[error("a column does not hold {expected}")]
    Column { expected: &'static str },
    #[error("its status is {0}, which is unknown")]
    Status(u64),
    #[error("entry {0} is missing")]
    MissingEntry(u64),
    #[error("entry {index}: {problem}")]
    MalformedEntry { index: u64, problem: &'static str },
    #[error("entry {0} is by an unknown key")]
    UnknownKey(u64),
    #[error("entry {0} is not under the root")]
    NotUnderRoot(u64),
    #[error("{0} is incomplete")]
    IncompleteTile(Tile),
    #[error("{0} does not match the entries below it")]
    WrongTile(Tile),
    #[error("its entries do not hash to its root")]
    WrongRoot,
    #[error("rows of the digest index are missing")]
    MissingIndexRows,
    #[error("a statement is missing, or is not counted")]
    StatementCount,
    #[error("a statement {0}")]
    Statement(BrokenRule),
    #[error("{0}")]
    History(HistoryError),
    #[error("its history is not the one in its log")]
    HistoryNotLogged,
    #[error("its retractions are not those in its log")]
    Retractions,
    #[error("{0}")]
    Log(Finding),
}

impl StoreError {
    /// Whether the database's role lacks a privilege.
    pub(super) fn is_forbidden(&self) -> bool {
        match self {
            Self::Postgres(failure) => failure.is_forbidden(),
            Self::Migration { cause, .. } => cause.is_forbidden(),
            _ => false,
        }
    }

    /// The cause, if it is that one of SQLite's files could not be written.
    pub fn failed_write(&self) -> Option<io::Error> {
        match self {
            Self::DiskFull => Some(Errno::NOSPC.into()),
            Self::FileSizeLimit { .. } => Some(Errno::FBIG.into()),
            Self::Sqlite(error)
                if error.sqlite_extended_error_code() == Some(SQLITE_IOERR_WRITE) =>
            {
                Some(io::Error::other(
                    "the write failed; check that disk, and any quota",
                ))
            }
            _ => None,
        }
    }
}

impl From<io::Error> for StoreError {
    fn from(error: io::Error) -> Self {
        Self::System(error.into())
    }
}
