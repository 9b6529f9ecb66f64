//! Serves one caller's connection, on the daemon's own socket or over TCP. It may speak HTTP/1.1 or
//! HTTP/2, and each request on it goes through the gate.

mod coalesce;
mod gate;
mod paced;

use std::{io::ErrorKind, sync::Arc, time::Duration};

use coalesce::coalesced;
use futures_util::{FutureExt, future::try_join};
use gate::Gate;
use hyper::service::service_fn;
use hyper_util::{
    rt::{TokioExecutor, TokioIo, TokioTimer},
    server::conn::auto,
};
use paced::{MAX_CANCELLED_CALLS, Pace};
use pith_signer_certificates::advise;
use tokio::{
    io::{self, AsyncRead, AsyncWrite},
    net::{TcpStream, UnixStream},
    time::timeout,
};
use tokio_rustls::TlsAcceptor;

use super::{
    grpc,
    listener::{self, CLIENT_TIMEOUT, IDLE_TIMEOUT, Stopping},
};
use crate::{
    access::{Callers, Peer, Seat},
    reason::Reason,
    service::{Refusal, Service},
};

const PING_EVERY: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Server {
    gate: Arc<Gate>,
    stopping: Stopping,
}

impl Server {
    /// Must be called on the runtime that is to serve.
    pub fn new(service: Arc<Service>, callers: Arc<Callers>, stopping: Stopping) -> Self {
        let gate = Gate {
            router: grpc::Router::new(&service),
            callers,
            service,
        };
        Self {
            gate: gate.into(),
            stopping,
        }
    }

    pub async fn local(self, stream: UnixStream, seat: Seat) {
        self.serve(stream, Peer::local(seat)).await;
    }

    pub async fn remote(self, stream: TcpStream, seat: Seat) {
        let address = stream.peer_addr().map(|address| address.to_string());
        let address = address.unwrap_or_default();
        let Some(tls) = self.gate.callers.tls() else {
            let peer = Peer::remote(address, Vec::new(), seat);
            return self.serve(stream, peer).await;
        };
        match timeout(CLIENT_TIMEOUT, TlsAcceptor::from(tls).accept(stream)).await {
            Ok(Ok(stream)) => {
                let (_, session) = stream.get_ref();
                let chain = session.peer_certificates().unwrap_or_default().to_vec();
                self.serve(stream, Peer::remote(address, chain, seat)).await;
            }
            Ok(Err(error)) if error.kind() == ErrorKind::InvalidData => {
                let _span = tracing::warn_span!("connection", peer = address).entered();
                let refusal = Refusal::new(Reason::Unauthenticated, with_advice(&error));
                let refusals = &self.gate.service.refusals;
                refusals.record("", "TLS handshake", &[&refusal]);
            }
            // A port check, or a client that went away.
            Ok(Err(_)) | Err(_) => {}
        }
    }

    async fn serve(self, stream: impl AsyncRead + AsyncWrite + Send + 'static, peer: Peer) {
        let peer = Arc::new(peer);
        let service = service_fn(|request| {
            let gate = self.gate.clone();
            let peer = peer.clone();
            async move { gate.call(&peer, request).await }
        });
        let (reader, writer) = io::split(listener::with_write_timeout(stream));
        let (writer, writing) = coalesced(writer);
        let pace = Pace::default();
        let stream = io::join(pace.reader(reader), writer);
        let protocols = protocols();
        let connection = protocols.serve_connection(TokioIo::new(stream), service);
        let unwelcome = self.gate.callers.until_unwelcome(&peer);
        let serving = listener::drive(connection, unwelcome, self.stopping.clone()).map(Ok);
        // A failed write ends the connection, and nobody is left to tell.
        let _ = try_join(pace.run(serving), writing).await;
    }
}

fn protocols() -> auto::Builder<TokioExecutor> {
    let mut protocols = auto::Builder::new(TokioExecutor::new());
    protocols
        .http1()
        .timer(TokioTimer::new())
        .header_read_timeout(IDLE_TIMEOUT)
        .max_buf_size(64 << 10);
    protocols
        .http2()
        .timer(TokioTimer::new())
        .max_concurrent_streams(256)
        .max_pending_accept_reset_streams(MAX_CANCELLED_CALLS)
        .max_header_list_size(8 << 10)
        .keep_alive_interval(PING_EVERY)
        .keep_alive_timeout(CLIENT_TIMEOUT)
        .auto_date_header(false);
    protocols
}

fn with_advice(error: &io::Error) -> String {
    let cause = error.to_string();
    match advise(&cause) {
        Some(advice) => format!("{cause}; {advice}"),
        None => cause,
    }
}
