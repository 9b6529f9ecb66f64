//! How the daemon is doing, for operators, probes and metrics.

use std::sync::Arc;

use parking_lot::Mutex;
use pith_signer_core::time::Time;

use super::refusal::Refusal;
use crate::{
    ledger::{Health, Ledger},
    publish::{Heard, Outsiders, Published, Snapshot},
};

pub struct Status {
    health: Health,
    published: Arc<Published>,
    outsiders: Arc<Outsiders>,
    /// A warning, until a reload succeeds.
    failed_reload: Mutex<Option<String>>,
}

pub struct Report {
    pub snapshot: Arc<Snapshot>,
    /// Why a Sign call would fail.
    pub blocker: Option<Refusal>,
    pub warnings: Vec<String>,
    /// By the log's clock.
    pub now: Time,
    /// `None` while the store does not answer.
    pub store_size: Option<u64>,
    pub heard: Heard,
}

impl Status {
    pub fn new(ledger: &Ledger, outsiders: Arc<Outsiders>) -> Self {
        Self {
            health: ledger.health().clone(),
            published: ledger.published().clone(),
            outsiders,
            failed_reload: Mutex::default(),
        }
    }

    pub fn report(&self) -> Report {
        let mut warnings = self.health.warnings();
        warnings.extend(self.failed_reload.lock().clone());
        let heard = self.outsiders.heard();
        warnings.extend(heard.warnings());
        Report {
            snapshot: self.published.snapshot(),
            blocker: self.health.blocker().map(Refusal::from),
            warnings,
            now: self.health.log_time(),
            store_size: self.health.store_size(),
            heard,
        }
    }

    /// Waits until a Sign call would succeed, or with `false` until one would fail.
    pub async fn wait_for_readiness(&self, wanted: bool) {
        self.health.wait_for_readiness(wanted).await;
    }

    pub fn set_failed_reload(&self, warning: Option<String>) {
        *self.failed_reload.lock() = warning;
    }
}
