//! Counts every refusal, and logs as many as a disk can bear: anyone can cause one.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use parking_lot::Mutex;
use pith_signer_core::text::printable;

use crate::{metrics::Metrics, refusal::Refusal};

const WINDOW: Duration = Duration::from_secs(10);
/// For each caller, so that a flood from one cannot hide what another tried. Strangers count as one.
const LINES_IN_WINDOW: u64 = 100;

pub struct Refusals {
    metrics: Arc<Metrics>,
    /// When each caller's window began, and its refused calls since.
    windows: Mutex<HashMap<String, (Instant, u64)>>,
}

impl Refusals {
    pub fn new(metrics: Arc<Metrics>) -> Self {
        Self {
            metrics,
            windows: Mutex::default(),
        }
    }

    /// The refusals of one call, which share a line. A stranger's name is empty.
    pub fn record(&self, caller: &str, rpc: &str, refusals: &[&Refusal]) {
        let Some(first) = refusals.first() else {
            return;
        };
        refusals
            .iter()
            .for_each(|refusal| self.metrics.count_refusal(caller, refusal.reason.name()));
        let position = self.position_in_window(caller);
        if position <= LINES_IN_WINDOW {
            let (reason, items) = (
                first.reason.name(),
                (refusals.len() > 1).then_some(refusals.len()),
            );
            tracing::warn!(
                caller,
                rpc,
                reason,
                items,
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

    fn position_in_window(&self, caller: &str) -> u64 {
        let (mut windows, now) = (self.windows.lock(), Instant::now());
        let window = windows.entry(caller.into()).or_insert((now, 0));
        *window = if now - window.0 < WINDOW {
            (window.0, window.1 + 1)
        } else {
            (now, 1)
        };
        window.1
    }
}
