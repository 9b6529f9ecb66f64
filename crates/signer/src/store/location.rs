//! Where a store is, and the ways of opening one.

use std::{fmt, path::PathBuf};

use super::{
    database::Database,
    error::{Result, StoreError},
    migrations::SCHEMA,
    postgres::{Postgres, Server},
    retractions,
    sqlite::{Mode, Sqlite},
    transaction::Store,
};
use crate::expiry::Expiry;

#[derive(Clone)]
pub enum Location {
    Sqlite(PathBuf),
    Postgres(Server),
}

impl Location {
    /// Of our own certificate for the database, if there is one.
    pub fn certificate_expiry(&self) -> Option<Expiry> {
        match self {
            Self::Postgres(server) => server.certificate_expiry(),
            Self::Sqlite(_) => None,
        }
    }

    /// Opens a store that exists and is in a format that we know.
    pub fn open(&self) -> Result<Store> {
        let Some(mut store) = self.existing()? else {
            let place = self.to_string();
            return Err(StoreError::Missing { place });
        };
        store.check_format()?;
        Ok(store)
    }

    pub fn exists(&self) -> Result<bool> {
        Ok(self.existing()?.is_some())
    }

    fn existing(&self) -> Result<Option<Store>> {
        if matches!(self, Self::Sqlite(path) if !path.exists()) {
            return Ok(None);
        }
        let mut store = self.connect(Mode::Live)?;
        Ok(store.has_table("format")?.then_some(store))
    }

    /// Makes a store, with whatever `fill` writes, in one transaction.
    pub(crate) fn create<T, E: From<StoreError>>(
        &self,
        trial: bool,
        fill: impl FnOnce(&mut Store) -> Result<T, E>,
    ) -> Result<T, E> {
        SCHEMA.create(&mut self.connect(Mode::Create)?, trial, fill)
    }

    pub(super) fn connect(&self, mode: Mode) -> Result<Store> {
        let database: Box<dyn Database> = match self {
            Self::Sqlite(path) => Box::new(Sqlite::open(path, mode)?),
            Self::Postgres(server) => Box::new(Postgres::open(server)?),
        };
        Ok(Store {
            database,
            known_format: SCHEMA.format().max(retractions::FORMAT),
        })
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => f.write_str(&pith_signer_files::name(path)),
            Self::Postgres(_) => f.write_str("the PostgreSQL database"),
        }
    }
}
