//! Serves the API over HTTP/2 connections, with health and reflection.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use futures_util::{FutureExt, future::try_join};
use hyper::{server::conn::http2, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use pith_signer_proto::{
    FILE_DESCRIPTOR_SET, MAX_REQUEST_BYTES,
    admin_service_server::{self, AdminServiceServer},
    signer_service_server::{self, SignerServiceServer},
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpStream, UnixStream},
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tonic::service::Routes;
use tonic_health::{ServingStatus, server::HealthReporter};

use super::{Callers, Service, callers::Peer, coalesce::coalesced, gate::Gate, refusals::Refusals};
use crate::{
    authority::Authority,
    listener::{self, PATIENCE, Seat, Stopping},
    metrics::Metrics,
    refusal::Reason,
};

/// The most that a health or reflection request may be.
const SMALL_MESSAGE_BYTES: usize = 4096;
/// How often an open connection is asked whether its caller is still one.
const RECHECK_CALLER: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub struct Server {
    gate: Arc<Gate>,
    stopping: Stopping,
}

impl Server {
    /// Must be called on the runtime that is to serve.
    pub fn new(
        authority: Arc<Authority>,
        callers: Arc<Callers>,
        metrics: Arc<Metrics>,
        stopping: Stopping,
    ) -> Self {
        let (reporter, health) = tonic_health::server::health_reporter();
        tokio::spawn(report_health(authority.clone(), reporter));
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(FILE_DESCRIPTOR_SET)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                // The ErrorInfo in a refusal.
                .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
        };
        let built = "the descriptors were checked when they were compiled";
        let refusals = Arc::new(Refusals::new(metrics.clone()));
        let service = Arc::new(Service {
            authority,
            metrics,
            refusals: refusals.clone(),
        });
        let routes = Routes::new(
            SignerServiceServer::from_arc(service.clone())
                .max_decoding_message_size(MAX_REQUEST_BYTES),
        )
        .add_service(AdminServiceServer::from_arc(service))
        .add_service(health.max_decoding_message_size(SMALL_MESSAGE_BYTES))
        .add_service(
            reflection()
                .build_v1()
                .expect(built)
                .max_decoding_message_size(SMALL_MESSAGE_BYTES),
        )
        .add_service(
            reflection()
                .build_v1alpha()
                .expect(built)
                .max_decoding_message_size(SMALL_MESSAGE_BYTES),
        );
        Self {
            gate: Gate {
                callers,
                refusals,
                routes: routes.prepare(),
            }
            .into(),
            stopping,
        }
    }

    pub async fn local(self, stream: UnixStream, seat: Seat) {
        self.serve(stream, Peer::local(seat)).await;
    }

    pub async fn remote(self, stream: TcpStream, seat: Seat) {
        let address = stream
            .peer_addr()
            .map(|address| address.to_string())
            .unwrap_or_default();
        let Some(tls) = self.gate.callers.tls() else {
            return self
                .serve(stream, Peer::remote(address, Vec::new(), seat))
                .await;
        };
        match timeout(PATIENCE, TlsAcceptor::from(tls).accept(stream)).await {
            Ok(Ok(stream)) => {
                let chain = stream
                    .get_ref()
                    .1
                    .peer_certificates()
                    .unwrap_or_default()
                    .to_vec();
                self.serve(stream, Peer::remote(address, chain, seat)).await;
            }
            Ok(Err(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                let _span = tracing::warn_span!("connection", peer = address).entered();
                self.gate.refusals.record(
                    "",
                    "TLS handshake",
                    &[&Reason::Unauthenticated.because(error)],
                );
            }
            // A port check, or a client that went away.
            Ok(Err(_)) | Err(_) => {}
        }
    }

    async fn serve(self, stream: impl AsyncRead + AsyncWrite + Send + 'static, peer: Peer) {
        let (gate, peer) = (self.gate, Arc::new(peer));
        let (callers, caller) = (gate.callers.clone(), peer.clone());
        let service = service_fn(move |request| {
            let (gate, peer) = (gate.clone(), caller.clone());
            async move { gate.call(&peer, request).await }
        });
        let (stream, writing) = coalesced(listener::impatient(stream));
        let connection = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .max_concurrent_streams(256)
            .max_header_list_size(8 << 10)
            .keep_alive_interval(3 * PATIENCE)
            .keep_alive_timeout(PATIENCE)
            .auto_date_header(false)
            .serve_connection(TokioIo::new(stream), service);
        // Only a caller may keep a connection. Whoever held a leaked token would otherwise keep its
        // caller's share of the connections and of the bytes in flight.
        let unwelcome = async {
            let opened = Instant::now();
            while callers
                .still_knows(&peer)
                .unwrap_or(opened.elapsed() < PATIENCE)
            {
                sleep(RECHECK_CALLER).await;
            }
        };
        let serving = listener::drive(connection, unwelcome, self.stopping).map(Ok);
        // A failed write ends the connection, and nobody is left to tell.
        let _ = try_join(serving, writing).await;
    }
}

async fn report_health(authority: Arc<Authority>, reporter: HealthReporter) {
    reporter
        .set_service_status(admin_service_server::SERVICE_NAME, ServingStatus::Serving)
        .await;
    let mut reported = None;
    loop {
        let status = if authority.board.health().blocker.is_none() {
            ServingStatus::Serving
        } else {
            ServingStatus::NotServing
        };
        if reported.replace(status) != Some(status) {
            for service in ["", signer_service_server::SERVICE_NAME] {
                reporter.set_service_status(service, status).await;
            }
        }
        sleep(Duration::from_millis(200)).await;
    }
}
