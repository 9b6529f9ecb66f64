//! The routes of the metrics listener: metrics, liveness and readiness.

use std::sync::Arc;

use axum::{Router, routing::get};
use http::{StatusCode, header::CONTENT_TYPE};
use pith_signer_core::time::Time;

use crate::{
    expiry::Expiry,
    metrics::{AnchorGauges, CredentialGauges, Gauges, Metrics, StockGauges, WitnessGauges},
    precautions::Precaution,
    service::{Expiries, Report, Status, Stock},
};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn routes(status: Arc<Status>, metrics: Arc<Metrics>) -> Router {
    let scrape = {
        let status = status.clone();
        async move || {
            let stock = status.stock().await;
            let text = metrics.render(gauges(&status.report(), stock));
            ([(CONTENT_TYPE, OPEN_METRICS)], text)
        }
    };
    Router::new()
        .route("/metrics", get(scrape))
        .route("/healthz", get(async || "alive\n"))
        .route("/readyz", get(async move || readiness(status.report())))
}

fn readiness(report: Report) -> (StatusCode, String) {
    match report.blocker {
        None => (StatusCode::OK, "ready\n".into()),
        Some(refusal) => {
            let text = format!("{}: {refusal}\n", refusal.reason.name());
            (StatusCode::SERVICE_UNAVAILABLE, text)
        }
    }
}

fn gauges(report: &Report, stock: Option<Stock>) -> Gauges {
    let history = report.snapshot.history();
    let active = history.active();
    let seconds_to = |time: Time| (time.micros() - report.now.micros()) as f64 / 1e6;
    let seconds_since = |time| report.now.since(time).as_secs_f64();
    let heard = report.heard.clone();
    Gauges {
        ready: report.blocker.is_none(),
        warnings: report.warnings.len(),
        log_entries: report.snapshot.head.size,
        store_entries: report.store_size,
        history_statements: history.next_sequence(),
        active_key_age_seconds: active.took_over_at.map(|time| -seconds_to(time)),
        next_rollover_seconds: active.rotates_at.map(seconds_to),
        retracted_signatures: history.retractions().count(),
        credentials: credential_gauges(&report.expiries),
        stock: stock.map(stock_gauges),
        witnesses: heard.witnesses.map(|heard| WitnessGauges {
            up: heard.witnesses,
            has_quorum: heard.has_quorum,
            entries: heard.witnessed.map_or(0, |(size, _)| size),
            age_seconds: heard.witnessed.map(|(_, time)| seconds_since(time)),
        }),
        anchors: heard.anchors.map(|heard| AnchorGauges {
            up: heard.calendars,
            entries: heard.anchored,
            pending_seconds: heard.waiting_since.map_or(0.0, seconds_since),
        }),
    }
}

fn credential_gauges(expiries: &Expiries) -> Vec<CredentialGauges> {
    let gauges = |expiry: &Expiry| CredentialGauges {
        name: expiry.credential.to_string(),
        seconds_left: (expiry.validity.until.micros() - expiries.now.micros()) / 1_000_000,
        needs_renewal: expiry.warning(expiries.now).is_some(),
    };
    expiries.all.iter().map(gauges).collect()
}

fn stock_gauges(stock: Stock) -> StockGauges {
    let has = |is_it: fn(&Precaution) -> bool| stock.precautions.iter().any(is_it);
    StockGauges {
        store_bytes: stock.store_bytes,
        backup_needed: has(|precaution| matches!(precaution, Precaution::BackUp(_))),
        adoption_needed: has(|precaution| matches!(precaution, Precaution::Adopt(_))),
    }
}
