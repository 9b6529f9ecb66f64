//! The watcher's Prometheus metrics.

use std::sync::Arc;

use axum::{Router, http::header::CONTENT_TYPE, routing::get};
use pith_signer_audit::watch::{Answer, Condition, Cosigner, Journal, Sink, Watcher};
use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge},
    registry::Registry,
};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

type Label = [(&'static str, &'static str); 1];

pub struct Metrics {
    journal: Arc<Journal>,
    log_entries: Gauge,
    history_statements: Gauge,
    last_sound: Gauge,
    witnessed_entries: Gauge,
    cosigned_entries: Gauge,
    requests: Family<Label, Counter>,
}

pub fn routes(metrics: Arc<Metrics>) -> Router {
    let scrape = async move || ([(CONTENT_TYPE, OPEN_METRICS)], metrics.render());
    Router::new().route("/metrics", get(scrape))
}

impl Metrics {
    pub fn new(journal: Arc<Journal>) -> Self {
        Self {
            journal,
            log_entries: Gauge::default(),
            history_statements: Gauge::default(),
            last_sound: Gauge::default(),
            witnessed_entries: Gauge::default(),
            cosigned_entries: Gauge::default(),
            requests: Family::default(),
        }
    }

    pub fn update(&self, watcher: &Watcher, cosigner: Option<&Cosigner>) {
        let set = |gauge: &Gauge, value: u64| gauge.set(value.cast_signed());
        if let Some((report, time)) = watcher.last_sound() {
            let history = report.key_document().history();
            set(&self.log_entries, report.log_size());
            set(&self.history_statements, history.next_sequence());
            set(&self.last_sound, time.seconds());
        }
        set(
            &self.witnessed_entries,
            watcher.witnessed().map_or(0, |(size, _)| size),
        );
        set(&self.cosigned_entries, cosigner.map_or(0, Cosigner::size));
    }

    pub fn count(&self, answer: &Answer) {
        let outcome = match answer {
            Answer::Cosigned(_) => "cosigned",
            Answer::Conflict(_) => "conflict",
            Answer::Refused { .. } => "refused",
        };
        self.requests.get_or_create(&[("outcome", outcome)]).inc();
    }

    fn render(&self) -> String {
        let conditions = Family::<Label, Gauge>::default();
        for condition in Condition::ALL {
            let gauge = conditions.get_or_create(&[("condition", condition.name())]);
            gauge.set(self.journal.is_raised(condition).into());
        }
        let backlog: Gauge = Gauge::default();
        backlog.set(self.journal.undelivered(Sink::Webhook).len() as i64);

        let mut registry = Registry::with_prefix("pith_watch");
        registry.register(
            "condition",
            "1 from its event until it is cleared",
            conditions,
        );
        let help = "Requests to cosign that were answered";
        registry.register("witness_requests", help, self.requests.clone());
        for (name, help, gauge) in [
            ("log_entries", "Entries audited", &self.log_entries),
            (
                "history_statements",
                "Statements in the key history",
                &self.history_statements,
            ),
            (
                "last_sound_timestamp_seconds",
                "When an audit last found the log sound; 0 if none has",
                &self.last_sound,
            ),
            (
                "witnessed_entries",
                "Entries that the policy's quorum has cosigned",
                &self.witnessed_entries,
            ),
            (
                "cosigned_entries",
                "Entries that this witness has cosigned",
                &self.cosigned_entries,
            ),
            (
                "webhook_backlog",
                "Events that the webhook has not taken",
                &backlog,
            ),
        ] {
            registry.register(name, help, gauge.clone());
        }
        let mut text = String::new();
        encode(&mut text, &registry).expect("a string takes any text");
        text
    }
}
