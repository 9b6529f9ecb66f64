//! Makes the tables, and brings those of an older store up to date.
//!
//! A store is `schema.sql` and then a number of migrations, which the table `migrations` counts.
//! Apart from that, `format.version` is the format that a signerd must know in order to use it.

use pith_signer_core::log::Head;

use super::{
    database::{Access, Param},
    error::{Result, StoreError},
    transaction::Store,
};

/// The format of `schema.sql` alone.
const FIRST_FORMAT: u64 = 1;

pub struct Migration {
    /// With the types `INT` and `BYTES`, as in `schema.sql`.
    pub sql: &'static str,
    /// The format from here on. While it stays the same, older replicas go on signing.
    pub format: u64,
    /// Copies what this migration adds from one store to another, for a backup, restore or move.
    pub copy: fn(source: &mut Store, target: &mut Store) -> Result<()>,
}

/// The migrations that follow `schema.sql`, in order.
#[derive(Clone, Copy)]
pub struct Schema(pub &'static [Migration]);

impl Schema {
    pub fn format(self) -> u64 {
        self.0.last().map_or(FIRST_FORMAT, |last| last.format)
    }

    /// As much of this schema as `store` has. It fails if the store has more.
    pub fn of(self, store: &mut Store) -> Result<Self> {
        let found = count_migrations(store)?;
        let known = self.0.len();
        let applied = self.0.get(..found);
        applied
            .map(Self)
            .ok_or(StoreError::NewerMigrations { found, known })
    }

    /// Makes a store, with whatever `fill` writes, in one transaction.
    pub fn create<T, E: From<StoreError>>(
        self,
        store: &mut Store,
        trial: bool,
        fill: impl FnOnce(&mut Store) -> Result<T, E>,
    ) -> Result<T, E> {
        store.transaction(Access::Create, |store| {
            create_first_format(store, trial)?;
            self.apply_missing(store)?;
            fill(store)
        })
    }

    /// Applies every migration that the store lacks, in one transaction, or none of them.
    pub fn migrate(self, store: &mut Store) -> Result<()> {
        if count_migrations(store)? >= self.0.len() {
            return Ok(());
        }
        store.transaction(Access::Write, |store| {
            let lock = store.database.dialect().lock_out_writers;
            store.database.script(lock)?;
            // Another replica may have migrated while this one waited for the lock.
            store.check_format()?;
            self.apply_missing(store)?;
            store
                .database
                .script(store.database.dialect().after_migrations)
        })
    }

    fn apply_missing(self, store: &mut Store) -> Result<()> {
        let applied = count_migrations(store)?;
        for (migration, number) in self.0.iter().zip(1..).skip(applied) {
            apply(store, migration, number).map_err(|cause| StoreError::Migration {
                number,
                cause: cause.into(),
            })?;
        }
        Ok(())
    }
}

fn create_first_format(store: &mut Store, trial: bool) -> Result<()> {
    if store.has_table("format")? {
        return Err(StoreError::Exists);
    }
    define(store, include_str!("schema.sql"))?;
    let database = &mut store.database;
    database.script(database.dialect().after_schema)?;
    database.execute(
        "INSERT INTO format VALUES ($1, $2)",
        &[FIRST_FORMAT.into(), u64::from(trial).into()],
    )?;
    database.execute(
        "INSERT INTO head VALUES (0, $1, 0, 0, 0, 0, 0)",
        &[Param::Bytes(&Head::empty().root.0)],
    )?;
    Ok(())
}

fn count_migrations(store: &mut Store) -> Result<usize> {
    if !store.has_table("migrations")? {
        return Ok(0);
    }
    Ok(store
        .database
        .number("SELECT count(*) FROM migrations", &[])? as usize)
}

fn apply(store: &mut Store, migration: &Migration, number: usize) -> Result<()> {
    if number == 1 {
        define(store, "CREATE TABLE migrations (number INT PRIMARY KEY)")?;
    }
    define(store, migration.sql)?;
    let database = &mut store.database;
    database.execute(
        "INSERT INTO migrations VALUES ($1)",
        &[(number as u64).into()],
    )?;
    database.execute(
        "UPDATE format SET version = $1 WHERE version < $1",
        &[migration.format.into()],
    )?;
    Ok(())
}

/// Runs SQL that names the types `INT` and `BYTES`, each with a space on either side.
fn define(store: &mut Store, sql: &str) -> Result<()> {
    let dialect = store.database.dialect();
    let sql = sql
        .replace(" INT ", &format!(" {} ", dialect.integer_type))
        .replace(" BYTES ", &format!(" {} ", dialect.bytes_type));
    store.database.script(&sql)
}
