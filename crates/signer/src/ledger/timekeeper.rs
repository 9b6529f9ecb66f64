//! Reads the log's clock for a running ledger, and keeps the store's record of it up to date.
//!
//! A commit goes by the record as the last head check read it. Replicas share the one clock, so each
//! sees for itself a jump that comes after that.

use std::{
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use pith_signer_core::time::Time;

use super::{
    clock::{Clock, ClockGuard, ClockJump, Reading},
    error::Result,
};
use crate::store::{ClockRecord, HeadRow, Store, StoreError};

const NO_RECORD: &str = "a clock jump would be neither remembered nor shared, as this role cannot make or use the table `clock`; \
    start signerd once as the tables' owner or, if the table is there, run `GRANT SELECT, UPDATE ON clock, migrations TO ROLE`";

/// How far the database's clock may be past an estimate of it, for an entry to bear the estimate.
const MAX_ESTIMATE_LAG: Duration = Duration::from_millis(500);

pub struct Timekeeper {
    clock: Arc<dyn Clock>,
    guard: ClockGuard,
    /// As it was last read. `None` if the store has none that we may use.
    record: Option<ClockRecord>,
    /// What the last reading would make of it, if that differs.
    news: Option<ClockRecord>,
    /// The last reading of the database's clock, if it was believed, and when it was asked for.
    database_clock: Option<(Time, Instant)>,
}

impl Timekeeper {
    pub fn new(store: &mut Store, clock: Arc<dyn Clock>, accept_clock: bool) -> Result<Self> {
        let record = store.clock_record_if_usable()?;
        if record.is_none() {
            tracing::warn!("{NO_RECORD}");
        }
        Ok(Self {
            clock,
            guard: ClockGuard::new(accept_clock),
            record,
            news: None,
            database_clock: None,
        })
    }

    pub fn warning(&self) -> Option<&'static str> {
        self.record.is_none().then_some(NO_RECORD)
    }

    pub fn read_record(&mut self, store: &mut Store) -> Result<(), StoreError> {
        self.record = match self.record {
            Some(_) => Some(store.clock_record()?),
            None => store.clock_record_if_usable()?,
        };
        Ok(())
    }

    /// The time for the next entry, in a log whose last entry is at `logged`.
    pub fn next_time(&mut self, row: HeadRow, logged: Time) -> Result<Time, ClockJump> {
        let reading = Reading::take(&*self.clock, row);
        let judgement = self
            .guard
            .judge(reading, logged, self.record.unwrap_or_default());
        self.news = self.record.and(judgement.record);
        let believed = row.now.filter(|_| judgement.time.is_ok());
        self.database_clock = believed.map(|time| (time, row.asked_at));
        judgement.time
    }

    /// What the database's clock should read for a statement that is sent now, if it has not been set.
    /// The start counts from before the last reading, so it is no earlier than any call that has arrived.
    pub fn estimate(&self) -> Option<Range<Time>> {
        let (reading, asked_at) = self.database_clock?;
        let start = reading.plus(asked_at.elapsed());
        Some(start..start.plus(MAX_ESTIMATE_LAG))
    }

    pub fn has_news(&self) -> bool {
        self.news.is_some()
    }

    /// Inside [`Store::write`]. It judges anew, as another replica may have settled the matter.
    pub fn write_record(&mut self, store: &mut Store, row: HeadRow, logged: Time) -> Result<()> {
        self.read_record(store)?;
        let _ = self.next_time(row, logged);
        if let Some(record) = self.news.take() {
            store.set_clock_record(record)?;
        }
        Ok(())
    }
}
