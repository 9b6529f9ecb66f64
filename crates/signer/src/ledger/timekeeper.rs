//! Reads the log's clock for a running ledger, and keeps the store's record of it up to date.
//!
//! A commit goes by the record as the last head check read it. Replicas share the one clock, so each
//! sees for itself a jump that comes after that.

use std::sync::Arc;

use pith_signer_core::time::Time;

use super::{
    clock::{Clock, ClockGuard, ClockJump, Reading},
    error::Result,
};
use crate::store::{ClockRecord, HeadRow, Store, StoreError};

pub struct Timekeeper {
    clock: Arc<dyn Clock>,
    guard: ClockGuard,
    /// As it was last read.
    record: ClockRecord,
    /// What the last reading would make of it, if that differs.
    news: Option<ClockRecord>,
}

impl Timekeeper {
    pub fn new(store: &mut Store, clock: Arc<dyn Clock>, accept_clock: bool) -> Result<Self> {
        Ok(Self {
            clock,
            guard: ClockGuard::new(accept_clock),
            record: store.clock_record()?,
            news: None,
        })
    }

    pub fn read_record(&mut self, store: &mut Store) -> Result<(), StoreError> {
        self.record = store.clock_record()?;
        Ok(())
    }

    /// The time for the next entry, in a log whose last entry is at `logged`.
    pub fn next_time(&mut self, row: HeadRow, logged: Time) -> Result<Time, ClockJump> {
        let reading = Reading::take(&*self.clock, row);
        let judgement = self.guard.judge(reading, logged, self.record);
        self.news = judgement.record;
        judgement.time
    }

    pub fn has_news(&self) -> bool {
        self.news.is_some()
    }

    /// Inside [`Store::write`]. It judges anew, as another replica may have settled the matter.
    pub fn write_record(&mut self, store: &mut Store, row: HeadRow, logged: Time) -> Result<()> {
        self.read_record(store)?;
        let _ = self.next_time(row, logged);
        if let Some(record) = self.news {
            store.set_clock_record(record)?;
        }
        Ok(())
    }
}
