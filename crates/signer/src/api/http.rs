//! Serves routes over HTTP/1.1 connections, for the public site and for metrics.

use std::time::Duration;

use axum::Router;
use http::Request;
use hyper::{body::Incoming, server::conn::http1};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{net::TcpListener, time::sleep};
use tower::ServiceExt;

use super::listener::{self, CLIENT_TIMEOUT, Stopping};
use crate::access::Seat;

/// So that no client keeps a connection for good by trickling.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(120);

pub async fn serve(listener: TcpListener, routes: Router, limit: u16, stopping: Stopping) {
    let handle = |stream, seat: Seat| {
        let claim_seat = move |request: Request<Incoming>| {
            seat.claim();
            request
        };
        let service = TowerToHyperService::new(routes.clone().map_request(claim_seat));
        let stream = TokioIo::new(listener::with_write_timeout(stream));
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .header_read_timeout(CLIENT_TIMEOUT)
            .max_buf_size(64 << 10)
            .serve_connection(stream, service);
        listener::drive(connection, sleep(CONNECTION_LIFETIME), stopping.clone())
    };
    listener::run(listener, limit, stopping.clone(), handle).await;
}
