//! Serves routes over HTTP/1.1 connections, for the public site and for metrics.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{Router, response::Response};
use http::{
    HeaderValue, Request, StatusCode,
    header::{CONNECTION, CONTENT_LENGTH},
};
use hyper::{body::Incoming, server::conn::http1};
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::Notify,
    time::timeout,
};
use tower::ServiceExt;

use super::listener::{self, CLIENT_TIMEOUT, IDLE_TIMEOUT, Stopping};
use crate::access::Seat;

/// So that no client keeps its seat for good. The next reply after this says that it is the last.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(120);

pub async fn serve(listener: TcpListener, routes: Router, limit: u16, stopping: Stopping) {
    let handle = |stream, seat| serve_connection(stream, seat, routes.clone(), stopping.clone());
    listener::run(listener, limit, stopping.clone(), handle).await;
}

async fn serve_connection(stream: TcpStream, seat: Seat, routes: Router, stopping: Stopping) {
    let opened = Instant::now();
    let requests = Arc::new(Notify::new());
    let claim_seat = {
        let seat = seat.clone();
        let requests = requests.clone();
        move |request: Request<Incoming>| {
            seat.claim();
            requests.notify_one();
            request
        }
    };
    let service = routes
        .map_request(claim_seat)
        .map_response(move |response| finish(response, opened));
    let stream = TokioIo::new(listener::with_write_timeout(stream));
    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_TIMEOUT)
        .max_buf_size(64 << 10)
        .serve_connection(stream, TowerToHyperService::new(service));
    listener::drive(connection, watch_requests(&requests, &seat), stopping).await;
}

/// Ends if no first request comes. After one, a client that is idle or slow only loses its claim.
async fn watch_requests(requests: &Notify, seat: &Seat) {
    let next_comes_in_time = async || timeout(CLIENT_TIMEOUT, requests.notified()).await.is_ok();
    if !next_comes_in_time().await {
        return;
    }
    loop {
        if !next_comes_in_time().await {
            seat.give_up();
            requests.notified().await;
        }
    }
}

fn finish(mut response: Response, opened: Instant) -> Response {
    // axum gives the length of the empty body, and a cache would take it for that of the one it holds.
    if response.status() == StatusCode::NOT_MODIFIED {
        response.headers_mut().remove(CONTENT_LENGTH);
    }
    if opened.elapsed() >= CONNECTION_LIFETIME {
        let close = HeaderValue::from_static("close");
        response.headers_mut().insert(CONNECTION, close);
    }
    response
}
