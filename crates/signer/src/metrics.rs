//! Prometheus metrics. Counters are kept here, and gauges are given at each scrape.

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

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    signatures: Family<Labels<1>, Counter>,
    refusals: Family<Labels<2>, Counter>,
    pub sign_seconds: Histogram,
    pub failed_reloads: Counter,
}

pub struct Gauges {
    pub ready: bool,
    pub warnings: usize,
    pub log_entries: u64,
    pub store_entries: Option<u64>,
    pub history_statements: u64,
    pub active_key_age_seconds: Option<f64>,
    pub next_rollover_seconds: Option<f64>,
    pub witnesses: Option<WitnessGauges>,
    pub anchors: Option<AnchorGauges>,
    pub retracted_signatures: usize,
    pub credentials: Vec<CredentialGauges>,
    pub stock: Option<StockGauges>,
}

pub struct CredentialGauges {
    pub name: String,
    pub seconds_left: i64,
    pub needs_renewal: bool,
}

pub struct StockGauges {
    pub store_bytes: u64,
    pub backup_needed: bool,
    pub adoption_needed: bool,
}

pub struct WitnessGauges {
    pub up: Vec<(String, bool)>,
    pub has_quorum: bool,
    pub entries: u64,
    pub age_seconds: Option<f64>,
}

pub struct AnchorGauges {
    pub up: Vec<(String, bool)>,
    pub entries: u64,
    pub pending_seconds: f64,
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
    pub fn render(&self, gauges: Gauges) -> String {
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

        let version = [(env!("CARGO_PKG_VERSION").into(), true)];
        registry.register(
            "build_info",
            "The version of signerd",
            one_each("version", &version),
        );
        if let Some(witnesses) = &gauges.witnesses {
            let help = "1 if the witness cosigned in the last round";
            registry.register("witness_up", help, one_each("witness", &witnesses.up));
        }
        if let Some(anchors) = &gauges.anchors {
            let help = "1 if the calendar answered when it was last asked";
            registry.register("calendar_up", help, one_each("calendar", &anchors.up));
        }

        let for_credentials = |value: fn(&CredentialGauges) -> i64| {
            let credentials = gauges.credentials.iter();
            let values: Vec<_> = credentials.map(|it| (it.name.clone(), value(it))).collect();
            one_each("credential", &values)
        };
        registry.register(
            "credential_expiry_seconds",
            "Time until a certificate or a caller's token expires",
            for_credentials(|credential| credential.seconds_left),
        );
        registry.register(
            "credential_renewal_needed",
            "1 if that is soon, or has happened",
            for_credentials(|credential| credential.needs_renewal.into()),
        );

        let mut add_gauge = |name: &str, help: &str, value: f64| {
            let gauge = Gauge::<f64, AtomicU64>::default();
            gauge.set(value);
            registry.register(name, help, gauge);
        };
        add_gauge(
            "ready",
            "1 if a Sign call would succeed",
            gauges.ready.into(),
        );
        add_gauge(
            "warnings",
            "Problems that do not stop signing",
            gauges.warnings as f64,
        );
        add_gauge(
            "log_entries",
            "Entries in the log",
            gauges.log_entries as f64,
        );
        add_gauge(
            "history_statements",
            "Statements in the key history",
            gauges.history_statements as f64,
        );
        if let Some(entries) = gauges.store_entries {
            let help = "Entries that the store has now; absent while it does not answer";
            add_gauge("store_entries", help, entries as f64);
        }
        if let Some(seconds) = gauges.active_key_age_seconds {
            let help = "Time since the active key took over";
            add_gauge("active_key_age_seconds", help, seconds);
        }
        if let Some(seconds) = gauges.next_rollover_seconds {
            let help = "Time to rotates_at; absent if no rollover is pending";
            add_gauge("next_rollover_seconds", help, seconds);
        }
        let help = "Signatures in the list of retractions";
        add_gauge(
            "retracted_signatures",
            help,
            gauges.retracted_signatures as f64,
        );
        if let Some(stock) = gauges.stock {
            add_gauge(
                "store_bytes",
                "Size of the store's tables and indexes",
                stock.store_bytes as f64,
            );
            let help = "1 while no backup holds the active, next and log keys";
            add_gauge("backup_needed", help, stock.backup_needed.into());
            let help = "1 while a rollover would close adoption with nothing adopted";
            add_gauge("adoption_needed", help, stock.adoption_needed.into());
        }
        if let Some(witnesses) = gauges.witnesses {
            let help = "1 if the last round met the quorum";
            add_gauge("witness_quorum", help, witnesses.has_quorum.into());
            let help = "Entries that a quorum has cosigned";
            add_gauge("witnessed_entries", help, witnesses.entries as f64);
            if let Some(seconds) = witnesses.age_seconds {
                add_gauge(
                    "witnessed_age_seconds",
                    "Time since the last quorum",
                    seconds,
                );
            }
        }
        if let Some(anchors) = gauges.anchors {
            let help = "Entries that a calendar says are in Bitcoin";
            add_gauge("anchored_entries", help, anchors.entries as f64);
            let help = "Age of the oldest stamp past those entries; 0 if there is none";
            add_gauge("anchor_pending_seconds", help, anchors.pending_seconds);
        }
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &registry)
            .expect("a string takes any text");
        text
    }
}

fn one_each(
    label: &'static str,
    values: &[(String, impl Into<i64> + Copy)],
) -> Family<Labels<1>, Gauge> {
    let family = Family::<_, Gauge>::default();
    for (name, value) in values {
        family
            .get_or_create(&[(label, name.clone())])
            .set((*value).into());
    }
    family
}
