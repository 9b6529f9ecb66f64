//! Metrics, liveness and readiness.

use std::sync::Arc;

use axum::{Router, routing::get};
use http::{StatusCode, header::CONTENT_TYPE};

use crate::{authority::Authority, metrics::Metrics};

const OPEN_METRICS: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

pub fn monitor_routes(authority: Arc<Authority>, metrics: Arc<Metrics>) -> Router {
    let board = authority.board.clone();
    let ready = async move || match board.health().blocker {
        None => (StatusCode::OK, "ready\n".into()),
        Some(refusal) => (
            StatusCode::SERVICE_UNAVAILABLE,
            format!("{}: {refusal}\n", refusal.reason.name()),
        ),
    };
    Router::new()
        .route(
            "/metrics",
            get(async move || ([(CONTENT_TYPE, OPEN_METRICS)], metrics.render(&authority))),
        )
        .route("/healthz", get(async || "alive\n"))
        .route("/readyz", get(ready))
}
