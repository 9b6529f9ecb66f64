//! Counts every refusal, and logs as many as a disk can bear: anyone can cause one.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use pith_signer_core::text::printable;

use super::refusal::Refusal;
use crate::metrics::Metrics;

const WINDOW: Duration = Duration::from_secs(10);
/// For each caller, so that a flood from one cannot hide what another tried. Strangers count as one.
const LINES_IN_WINDOW: u64 = 100;

pub struct RefusalLog {
    metrics: Arc<Metrics>,
    callers: Mutex<HashMap<String, Window>>,
    public_reads: Mutex<Window>,
}

#[derive(Default)]
struct Window {
    began: Option<Instant>,
    count: u64,
}

impl RefusalLog {
    pub fn new(metrics: Arc<Metrics>) -> Self {
        Self {
            metrics,
            callers: Mutex::default(),
            public_reads: Mutex::default(),
        }
    }

    /// The refusals of one call, which share a line. A stranger's name is empty.
    pub fn record(&self, caller: &str, rpc: &str, refusals: &[&Refusal]) {
        let Some(first) = refusals.first() else {
            return;
        };
        for refusal in refusals {
            self.metrics.count_refusal(caller, refusal.reason.name());
        }
        let position = self.callers.lock().entry(caller.into()).or_default().add();
        if position <= LINES_IN_WINDOW {
            tracing::warn!(
                caller,
                rpc,
                reason = first.reason.name(),
                items = (refusals.len() > 1).then_some(refusals.len()),
                "refused: {}",
                printable(&first.message)
            );
        } else if position == LINES_IN_WINDOW + 1 {
            tracing::warn!(
                caller,
                "too many refusals to log; for up to {WINDOW:?} they are only counted"
            );
        }
    }

    /// Readers have no names, and fail for one cause together, so one line in a window says it all.
    pub fn record_public_read(&self, refusal: &Refusal) {
        if self.public_reads.lock().add() == 1 {
            tracing::warn!(
                reason = refusal.reason.name(),
                "cannot serve a public read, and logs no other for {WINDOW:?}: {refusal}"
            );
        }
    }
}

impl Window {
    /// Counts one more, and returns how many that makes in this window.
    fn add(&mut self) -> u64 {
        if self.began.is_none_or(|began| began.elapsed() >= WINDOW) {
            self.began = Some(Instant::now());
            self.count = 0;
        }
        self.count += 1;
        self.count
    }
}
