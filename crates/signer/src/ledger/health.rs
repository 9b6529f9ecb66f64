//! Whether the ledger could sign now, as it last found. Only the ledger writes it.

use std::time::Duration;

use tokio::{
    sync::watch,
    time::{Instant, timeout_at},
};

use super::error::{LedgerError, Result};

/// Longer than any wait for a lock that another replica holds.
const STALLED_AFTER: Duration = Duration::from_secs(10);

#[derive(Clone)]
pub struct Health(watch::Sender<Findings>);

struct Findings {
    blocker: Option<LedgerError>,
    warnings: Vec<String>,
    /// The ledger counts as stuck from then on, unless it has reported again.
    stalls_at: Instant,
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
    pub(super) fn new() -> Self {
        Self(watch::Sender::new(Findings {
            blocker: None,
            warnings: Vec::new(),
            stalls_at: Instant::now() + STALLED_AFTER,
        }))
    }

    /// Why a Sign call would fail.
    pub fn blocker(&self) -> Option<LedgerError> {
        let stalled = self.check_running().err();
        stalled.or_else(|| self.0.borrow().blocker.clone())
    }

    pub fn warnings(&self) -> Vec<String> {
        self.0.borrow().warnings.clone()
    }

    pub(super) fn check_running(&self) -> Result<()> {
        if self.0.borrow().is_stalled() {
            return Err(LedgerError::Stalled);
        }
        Ok(())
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
