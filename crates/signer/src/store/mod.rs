//! The durable state: the log, the history and the wrapped private keys, on SQLite or PostgreSQL.
//!
//! Every write happens inside [`Store::write`], which locks the head. What it wrote is durable when
//! it returns `Ok`; on `Err`, all of it has landed or none of it has.

mod append;
mod copy;
mod database;
mod index;
mod keys;
mod log;
mod postgres;
mod sqlite;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

pub use append::Append;
pub use database::damaged;
use database::{Access, Database, Param};
pub use index::Index;
pub use keys::StoredKey;
use pith_signer_core::{digest::Digest, log::Head, time::Time};
pub use postgres::Server;
use sqlite::{Mode, Sqlite};

use crate::refusal::{Refusal, refuse};

pub type Result<T, E = Refusal> = std::result::Result<T, E>;

/// The version of schema.sql and of what its columns hold.
const FORMAT: u64 = 1;

#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(Box<Server>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Live = 0,
    /// Restored, or seen to roll back. It may be behind what was published.
    Behind = 1,
    /// Copied to another database by `move-store`.
    Moved = 2,
}

#[derive(Clone, Copy, Debug)]
pub struct HeadRow {
    pub head: Head,
    pub statements: u64,
    pub adopted: u64,
    pub indexed: u64,
    pub standing: Standing,
    /// The database's clock, if it has one of its own.
    pub now: Option<Time>,
}

pub struct Store {
    database: Box<dyn Database>,
}

impl Location {
    /// Opens a store that exists and is in a format that we know.
    pub fn open(&self) -> Result<Store> {
        let Some(mut store) = self.existing()? else {
            refuse!(
                StoreDamaged,
                "there is no store in {self}; check --data and --config, restore a backup, or make a new registry with `signerd init`"
            );
        };
        store.is_trial().map(|_| store)
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(self.existing()?.is_some())
    }

    fn existing(&self) -> Result<Option<Store>> {
        if matches!(self, Self::Sqlite(path) if !path.exists()) {
            return Ok(None);
        }
        let mut store = self.connect(Mode::Live)?;
        Ok(store.has_schema()?.then_some(store))
    }

    /// Makes a store, with whatever `fill` writes, in one transaction.
    pub fn create(
        &self,
        trial: bool,
        fill: impl FnOnce(&mut Store) -> Result<()>,
    ) -> Result<Store> {
        let mut store = self.connect(Mode::Create)?;
        store.create(trial, fill).map(|()| store)
    }

    fn connect(&self, mode: Mode) -> Result<Store> {
        Ok(match self {
            Self::Sqlite(path) => Store::on(Sqlite::open(path, mode)?),
            Self::Postgres(server) => Store::on(postgres::Postgres::open(server)?),
        })
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Sqlite(path) => path.display().fmt(f),
            Self::Postgres(_) => f.write_str("the PostgreSQL database"),
        }
    }
}

impl Store {
    fn on(database: impl Database + 'static) -> Self {
        Self {
            database: Box::new(database),
        }
    }

    fn one(&mut self, sql: &'static str, params: &[Param]) -> Result<database::Row> {
        let mut rows = self.database.query(sql, params)?;
        rows.pop()
            .filter(|_| rows.is_empty())
            .ok_or_else(|| damaged("a row is missing or repeated"))
    }

    fn has_schema(&mut self) -> Result<bool> {
        Ok(self
            .one(self.database.dialect().count_format_tables, &[])?
            .number(0)?
            > 0)
    }

    fn create(&mut self, trial: bool, fill: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        self.transaction(Access::Write, |store| {
            if store.has_schema()? {
                refuse!(
                    ChangeRefused,
                    "there is a store there already, and a store is never replaced"
                );
            }
            let dialect = store.database.dialect();
            let (int, bytes) = dialect.types;
            let schema = include_str!("schema.sql")
                .replace(" INT ", &format!(" {int} "))
                .replace(" BYTES ", &format!(" {bytes} "));
            store.database.script(&(schema + dialect.after_schema))?;
            store.database.execute(
                "INSERT INTO format VALUES ($1, $2)",
                &[FORMAT.into(), u64::from(trial).into()],
            )?;
            store.database.execute(
                "INSERT INTO head VALUES (0, $1, 0, 0, 0, 0, 0)",
                &[Param::Bytes(&Head::empty().root.0)],
            )?;
            fill(store)
        })
    }

    /// Whether `signerd dev` made it. A newer format is refused.
    pub fn is_trial(&mut self) -> Result<bool> {
        let version = self.one("SELECT version FROM format", &[])?.number(0)?;
        if version != FORMAT {
            refuse!(
                StoreDamaged,
                "the store has format {version}, and this signerd knows format {FORMAT}; upgrade signerd"
            );
        }
        Ok(self.one("SELECT trial FROM format", &[])?.number(0)? != 0)
    }

    fn transaction<T, E: From<Refusal>>(
        &mut self,
        access: Access,
        work: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let result = self.database.begin(access).map_err(E::from).and_then(|()| {
            let value = work(self)?;
            self.database.commit()?;
            Ok(value)
        });
        self.database.rollback();
        result
    }

    /// Runs `work` on one committed state.
    pub fn read<T, E: From<Refusal>>(
        &mut self,
        work: impl FnOnce(&mut Self, HeadRow) -> Result<T, E>,
    ) -> Result<T, E> {
        self.transaction(Access::Read, |store| {
            let row = store.head()?;
            work(store, row)
        })
    }

    /// Runs `work` with the head locked, and commits. This is the one commit point.
    pub fn write<T, E: From<Refusal>>(
        &mut self,
        work: impl FnOnce(&mut Self, HeadRow) -> Result<T, E>,
    ) -> Result<T, E> {
        self.transaction(Access::Write, |store| {
            let row = store.head_by(store.database.dialect().head_locked)?;
            work(store, row)
        })
    }

    pub fn head(&mut self) -> Result<HeadRow> {
        self.head_by(self.database.dialect().head)
    }

    fn head_by(&mut self, sql: &'static str) -> Result<HeadRow> {
        let row = self.one(sql, &[])?;
        if row.number(7)? == 0 {
            refuse!(
                StoreUnavailable,
                "PostgreSQL runs with fsync off, which loses committed signatures; turn fsync on"
            );
        }
        let (size, standing) = (row.number(0)?, row.number(5)?);
        let standing = [Standing::Live, Standing::Behind, Standing::Moved]
            .into_iter()
            .find(|known| *known as u64 == standing);
        Ok(HeadRow {
            head: Head {
                size,
                root: Digest::from_slice(row.bytes(1)?)
                    .map_err(|_| damaged("the root is not a hash"))?,
            },
            statements: row.number(2)?,
            adopted: row.number(3)?,
            indexed: row.number(4)?.min(size),
            standing: standing.ok_or_else(|| damaged("its standing is unknown"))?,
            now: row
                .number(6)
                .ok()
                .and_then(|micros| Time::from_micros(micros as i64)),
        })
    }

    pub fn set_standing(&mut self, standing: Standing) -> Result<()> {
        self.database
            .execute("UPDATE head SET standing = $1", &[(standing as u64).into()])
            .map(drop)
    }

    /// A write that changes nothing that matters, to learn whether writing works.
    pub fn probe(&mut self) -> Result<()> {
        self.write(|store, _| {
            store
                .database
                .execute("UPDATE head SET probes = probes + 1", &[])
                .map(drop)
        })
    }

    pub fn check_files(&mut self) -> Result<()> {
        self.database.check_files()
    }
}
