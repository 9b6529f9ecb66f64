//! Injects the two ways in which a commit can fail.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{
    database::{Access, Database, Dialect, Param, Row},
    error::{Result, StoreError},
    transaction::Store,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Lost,
    LandedButFailed,
}

/// Set it to fail the next commit that writes, as a full disk.
pub type NextFault = Arc<Mutex<Option<Fault>>>;

struct Faulty {
    inner: Box<dyn Database>,
    next: NextFault,
    wrote: bool,
}

impl Store {
    pub fn with_faults(self, next: &NextFault) -> Self {
        let faulty = Faulty {
            inner: self.database,
            next: next.clone(),
            wrote: false,
        };
        Self {
            database: Box::new(faulty),
            known_format: self.known_format,
        }
    }
}

impl Database for Faulty {
    fn dialect(&self) -> &'static Dialect {
        self.inner.dialect()
    }

    fn begin(&mut self, access: Access) -> Result<()> {
        self.wrote = false;
        self.inner.begin(access)
    }

    fn commit(&mut self) -> Result<()> {
        let Some(fault) = self.next.lock().take_if(|_| self.wrote) else {
            return self.inner.commit();
        };
        if fault == Fault::LandedButFailed {
            self.inner.commit()?;
        }
        Err(StoreError::DiskFull)
    }

    fn rollback(&mut self) {
        self.inner.rollback();
    }

    fn execute(&mut self, sql: &'static str, params: &[Param]) -> Result<u64> {
        self.wrote = true;
        self.inner.execute(sql, params)
    }

    fn query(&mut self, sql: &'static str, params: &[Param]) -> Result<Vec<Row>> {
        self.inner.query(sql, params)
    }

    fn script(&mut self, sql: &str) -> Result<()> {
        self.inner.script(sql)
    }

    fn scrub(&mut self) -> Result<bool> {
        self.inner.scrub()
    }

    fn restart_scrub(&mut self) {
        self.inner.restart_scrub();
    }

    fn check_files(&mut self) -> Result<()> {
        self.inner.check_files()
    }
}
