//! One connection to the store, and the transactions that all its reads and writes are made in.

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::{Duration, Instant},
};

use pith_signer_core::log::Head;

use super::{
    database::{Access, Database},
    error::{Result, StoreError},
    head::{HeadRow, StoreStatus, check_format},
    retractions,
};

/// Well within the silence after which PostgreSQL ends a transaction.
const KEEP_ALIVE_EVERY: Duration = Duration::from_millis(500);

pub struct Store {
    pub(super) database: Box<dyn Database>,
    /// The newest format that this connection may use.
    pub(super) known_format: u64,
}

impl Store {
    /// Runs `work` on one committed state.
    pub fn read<T, E: From<StoreError>>(
        &mut self,
        work: impl FnOnce(&mut Self, HeadRow) -> Result<T, E>,
    ) -> Result<T, E> {
        self.transaction(Access::Read, |store| {
            let row = store.head()?;
            work(store, row)
        })
    }

    /// Runs `work` with the head locked, and commits.
    pub fn write<T, E: From<StoreError>>(
        &mut self,
        work: impl FnOnce(&mut Self, HeadRow) -> Result<T, E>,
    ) -> Result<T, E> {
        self.transaction(Access::Write, |store| {
            let row = store.lock_head()?;
            work(store, row)
        })
    }

    /// The one commit point: what `work` wrote is durable when this returns `Ok`, and not known to be
    /// before, even if a [shortcut](super::shortcuts) has sent the `COMMIT` ahead.
    pub(super) fn transaction<T, E: From<StoreError>>(
        &mut self,
        access: Access,
        work: impl FnOnce(&mut Self) -> Result<T, E>,
    ) -> Result<T, E> {
        let attempt = || {
            self.database.begin(access)?;
            let value = work(self)?;
            self.database.commit()?;
            Ok(value)
        };
        let result = attempt();
        self.database.rollback();
        result
    }

    /// Keeps the open transaction alive while `work` waits for something else. `work` must have a
    /// deadline, as every other writer waits too.
    pub fn wait_for<T: Send>(&mut self, work: impl FnOnce() -> T + Send) -> Result<T> {
        let (working, done) = mpsc::channel::<()>();
        thread::scope(|scope| {
            let worker = thread::Builder::new().spawn_scoped(scope, || {
                let _working = working;
                work()
            })?;
            while done.recv_timeout(KEEP_ALIVE_EVERY) == Err(RecvTimeoutError::Timeout) {
                self.database.keep_alive()?;
            }
            Ok(worker.join().expect("a panic ends the process"))
        })
    }

    /// It takes no lock.
    pub fn head(&mut self) -> Result<HeadRow> {
        self.head_by(self.database.dialect().head)
    }

    pub(super) fn lock_head(&mut self) -> Result<HeadRow> {
        self.head_by(self.database.dialect().head_locked)
    }

    fn head_by(&mut self, sql: &'static str) -> Result<HeadRow> {
        let asked_at = Instant::now();
        HeadRow::read(&self.database.row(sql, &[])?, self.known_format, asked_at)
    }

    /// Inside [`Store::write`].
    pub fn set_status(&mut self, status: StoreStatus) -> Result<()> {
        let sql = "UPDATE head SET standing = standing / $1 * $1 + $2";
        self.database
            .execute(sql, &[retractions::STANDING.into(), (status as u64).into()])?;
        Ok(())
    }

    /// `checked` is the head that was found fit to sign from, before the lock was taken.
    pub fn let_sign(&mut self, checked: Head) -> Result<()> {
        self.write(|store, row| {
            if row.head != checked {
                return Err(StoreError::HeadMoved);
            }
            store.set_status(StoreStatus::Live)
        })
    }

    /// Whether `signerd dev` made it.
    pub fn is_trial(&mut self) -> Result<bool> {
        Ok(self.database.number("SELECT trial FROM format", &[])? != 0)
    }

    /// It reads nothing that a newer format could have changed.
    pub(super) fn check_format(&mut self) -> Result<()> {
        check_format(self.format()?, self.known_format)
    }

    pub(super) fn format(&mut self) -> Result<u64> {
        self.database.number("SELECT version FROM format", &[])
    }

    pub(super) fn has_table(&mut self, name: &str) -> Result<bool> {
        let sql = self.database.dialect().count_tables_named;
        Ok(self.database.number(sql, &[name.as_bytes().into()])? > 0)
    }
}
