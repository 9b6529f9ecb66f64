//! What the ledger last found, and so whether it could sign now. Only the ledger writes it.

use std::time::Duration;

use pith_signer_core::time::Time;
use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};

use super::error::{LedgerError, Result};
use crate::reason::Reason;

/// Longer than any wait for a lock that another replica holds.
const STALLED_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Health(watch::Sender<Findings>);

struct Findings {
    blocker: Option<LedgerError>,
    warnings: Vec<String>,
    /// The ledger counts as stuck from then on, unless it has reported again.
    stalls_at: Instant,
    /// A reading of the log's clock, and when it was taken.
    log_time: (Time, Instant),
    store_size: Option<u64>,
    checked_at: Option<Time>,
}

impl Findings {
    fn is_stalled(&self) -> bool {
        Instant::now() >= self.stalls_at
    }

    fn is_ready(&self) -> bool {
        self.blocker.is_none() && !self.is_stalled()
    }
}

impl Health {
    pub(super) fn new(now: Time) -> Self {
        Self(watch::Sender::new(Findings {
            blocker: None,
            warnings: Vec::new(),
            stalls_at: Instant::now() + STALLED_AFTER,
            log_time: (now, Instant::now()),
            store_size: None,
            checked_at: None,
        }))
    }

    /// Why a Sign call would fail.
    pub fn blocker(&self) -> Option<LedgerError> {
        let findings = self.0.borrow();
        if findings.is_stalled() {
            return Some(LedgerError::Stalled);
        }
        findings.blocker.clone()
    }

    pub fn warnings(&self) -> Vec<String> {
        self.0.borrow().warnings.clone()
    }

    /// By the clock that rollovers follow, which on PostgreSQL is not this machine's.
    pub fn log_time(&self) -> Time {
        let (time, taken) = self.0.borrow().log_time;
        time.plus(taken.elapsed())
    }

    /// The entries in the store at the last head check, even if they are fewer than were published.
    /// `None` while the store does not answer.
    pub fn store_size(&self) -> Option<u64> {
        let findings = self.0.borrow();
        findings.store_size.filter(|_| !findings.is_stalled())
    }

    /// The time of the last head check that found the store live, and the clock in order.
    pub fn checked_at(&self) -> Option<Time> {
        self.0.borrow().checked_at
    }

    pub(super) fn set_checked_at(&self, time: Time) {
        self.note(|findings| findings.checked_at = Some(time));
    }

    pub(super) fn check_store_available(&self) -> Result<()> {
        match self.blocker() {
            Some(blocker) if blocker.reason() == Reason::StoreUnavailable => Err(blocker),
            _ => Ok(()),
        }
    }

    pub(super) async fn wait_for_blocker(&self) -> LedgerError {
        loop {
            self.wait_for_readiness(false).await;
            if let Some(blocker) = self.blocker() {
                return blocker;
            }
        }
    }

    /// Waits until there is no blocker, or with `false` until there is one.
    pub async fn wait_for_readiness(&self, wanted: bool) {
        let mut findings = self.0.subscribe();
        while findings.borrow_and_update().is_ready() != wanted {
            if wanted {
                let _ = findings.changed().await;
            } else {
                // A ledger that is stuck cannot say so.
                let stalls_at = findings.borrow().stalls_at;
                let _ = timeout_at(stalls_at, findings.changed()).await;
            }
        }
    }

    pub(super) fn note_progress(&self) {
        self.report(|_| {});
    }

    pub(super) fn set_warnings(&self, warnings: Vec<String>) {
        self.report(|findings| findings.warnings = warnings);
    }

    pub(super) fn set_log_time(&self, time: Time) {
        self.note(|findings| findings.log_time = (time, Instant::now()));
    }

    pub(super) fn set_store_size(&self, size: Option<u64>) {
        self.note(|findings| findings.store_size = size);
    }

    pub(super) fn set_blocker(&self, blocker: Option<&LedgerError>) {
        let before = self.0.borrow().blocker.as_ref().map(LedgerError::reason);
        self.report(|findings| findings.blocker = blocker.cloned());
        match blocker {
            None if before.is_some() => tracing::info!("signing has resumed"),
            Some(error) if before != Some(error.reason()) => {
                let reason = error.reason().name();
                tracing::error!(reason, "signing has stopped: {error}");
            }
            _ => {}
        }
    }

    /// For what has no bearing on readiness.
    fn note(&self, change: impl FnOnce(&mut Findings)) {
        self.0.send_if_modified(|findings| {
            change(findings);
            false
        });
    }

    /// Wakes those who wait only if readiness has changed, as every commit reports.
    fn report(&self, change: impl FnOnce(&mut Findings)) {
        self.0.send_if_modified(|findings| {
            let was_ready = findings.is_ready();
            change(findings);
            findings.stalls_at = Instant::now() + STALLED_AFTER;
            findings.is_ready() != was_ready
        });
    }
}
