//! The HTTP listeners: public data on one, and metrics and health on another.

mod monitor;
mod page;
mod public;
mod timeline;

use std::time::Duration;

use axum::Router;
use http::Request;
use hyper::{body::Incoming, server::conn::http1};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
pub use monitor::monitor_routes;
pub use public::public_routes;
use tokio::net::TcpListener;
use tower::ServiceExt;

use crate::listener::{self, PATIENCE, Seat, Stopping};

/// So that no client keeps a connection for good by trickling.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(120);

pub async fn serve(listener: TcpListener, routes: Router, limit: u16, stopping: Stopping) {
    let handle = |stream, seat: Seat| {
        let routes = routes
            .clone()
            .map_request(move |request: Request<Incoming>| {
                seat.claim();
                request
            });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(PATIENCE)
            .max_buf_size(64 << 10)
            .serve_connection(
                TokioIo::new(listener::impatient(stream)),
                TowerToHyperService::new(routes),
            );
        listener::drive(
            connection,
            tokio::time::sleep(CONNECTION_LIFETIME),
            stopping.clone(),
        )
    };
    listener::run(listener, limit, stopping.clone(), handle).await;
}
