//! Prometheus metrics. Gauges are read from the authority at each scrape.

use std::sync::atomic::AtomicU64;

use prometheus_client::{
    metrics::{
        counter::Counter,
        family::Family,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::Registry,
};

use crate::authority::Authority;

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    signatures: Family<Labels<1>, Counter>,
    refusals: Family<Labels<2>, Counter>,
    pub sign_seconds: Histogram,
    pub failed_reloads: Counter,
}

impl Metrics {
    pub fn new() -> Self {
        let sign_seconds = Histogram::new(exponential_buckets(0.00025, 2.0, 15));
        Self {
            signatures: Family::default(),
            refusals: Family::default(),
            sign_seconds,
            failed_reloads: Counter::default(),
        }
    }

    pub fn signatures_of(&self, caller: &str) -> Counter {
        self.signatures
            .get_or_create(&[("caller", caller.into())])
            .clone()
    }

    pub fn count_refusal(&self, caller: &str, reason: &str) {
        self.refusals
            .get_or_create(&[("caller", caller.into()), ("reason", reason.into())])
            .inc();
    }

    /// In the OpenMetrics text format.
    pub fn render(&self, authority: &Authority) -> String {
        let mut registry = Registry::with_prefix("signerd");
        registry.register("signatures", "Signatures released", self.signatures.clone());
        registry.register(
            "refusals",
            "Calls and batch items refused",
            self.refusals.clone(),
        );
        registry.register(
            "sign_duration_seconds",
            "Time to answer Sign and SignBatch",
            self.sign_seconds.clone(),
        );
        registry.register(
            "failed_reloads",
            "Reloads that left the earlier settings in force",
            self.failed_reloads.clone(),
        );

        let (snapshot, health, now) = (
            authority.board.snapshot(),
            authority.board.health(),
            authority.clock.wall(),
        );
        let (history, active) = (&snapshot.epoch.history, snapshot.epoch.history.active());
        let seconds_to =
            |at: pith_signer_core::time::Time| (at.micros() - now.micros()) as f64 / 1e6;
        let gauges = [
            (
                "ready",
                "1 if a Sign call would succeed",
                Some(f64::from(health.blocker.is_none())),
            ),
            (
                "warnings",
                "Problems that do not stop signing",
                Some(health.warnings.len() as f64),
            ),
            (
                "log_entries",
                "Entries in the log",
                Some(snapshot.head.size as f64),
            ),
            (
                "history_statements",
                "Statements in the key history",
                Some(history.next_sequence() as f64),
            ),
            (
                "active_key_age_seconds",
                "Time since the active key took over",
                active.took_over_at.map(|at| -seconds_to(at)),
            ),
            (
                "next_rollover_seconds",
                "Time to rotates_at; absent if no rollover is pending",
                active.rotates_at.map(seconds_to),
            ),
        ];
        for (name, help, value) in gauges
            .into_iter()
            .filter_map(|(name, help, value)| Some((name, help, value?)))
        {
            let gauge = Gauge::<f64, AtomicU64>::default();
            gauge.set(value);
            registry.register(name, help, gauge);
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry)
            .expect("a string takes any text");
        text
    }
}
