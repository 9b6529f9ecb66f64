//! Serves the API over HTTP/2 connections, with health and reflection.

use std::{future, sync::Arc, time::Duration};

use hyper::{server::conn::http2, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioTimer};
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

use super::{Callers, Service, callers::Peer, gate::Gate};
use crate::{
    authority::Authority,
    listener::{self, PATIENCE, Stopping},
    metrics::Metrics,
};

/// The most that a health or reflection request may be.
const SMALL_MESSAGE_BYTES: usize = 4096;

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
            let builder = tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(FILE_DESCRIPTOR_SET);
            builder.register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let built = "the descriptors were checked when they were compiled";
        let service = Arc::new(Service { authority, metrics: metrics.clone() });
        let routes = Routes::new(
            SignerServiceServer::from_arc(service.clone()).max_decoding_message_size(MAX_REQUEST_BYTES),
        )
        .add_service(AdminServiceServer::from_arc(service))
        .add_service(health.max_decoding_message_size(SMALL_MESSAGE_BYTES))
        .add_service(reflection().build_v1().expect(built).max_decoding_message_size(SMALL_MESSAGE_BYTES))
        .add_service(
            reflection().build_v1alpha().expect(built).max_decoding_message_size(SMALL_MESSAGE_BYTES),
        );
        Self { gate: Gate { callers, metrics, routes: routes.prepare() }.into(), stopping }
    }

    pub async fn local(self, stream: UnixStream) {
        self.serve(stream, Peer::default()).await;
    }

    pub async fn remote(self, stream: TcpStream) {
        let address = stream.peer_addr().map(|address| address.to_string()).unwrap_or_default();
        let Some(tls) = self.gate.callers.tls() else {
            return self.serve(stream, Peer::remote(address, Vec::new())).await;
        };
        match timeout(PATIENCE, TlsAcceptor::from(tls).accept(stream)).await {
            Ok(Ok(stream)) => {
                let chain = stream.get_ref().1.peer_certificates().unwrap_or_default().to_vec();
                self.serve(stream, Peer::remote(address, chain)).await;
            }
            Ok(Err(error)) if error.kind() == std::io::ErrorKind::InvalidData => {
                self.gate.metrics.count_refusal("", crate::refusal::Reason::Unauthenticated.name());
                tracing::warn!(peer = address, "refused a TLS handshake: {error}");
            }
            // A port check, or a client that went away.
            Ok(Err(_)) | Err(_) => {}
        }
    }

    async fn serve(self, stream: impl AsyncRead + AsyncWrite + Send + 'static, peer: Peer) {
        let (gate, peer) = (self.gate, Arc::new(peer));
        let caller = peer.clone();
        let service = service_fn(move |request| {
            let (gate, peer) = (gate.clone(), caller.clone());
            async move { gate.call(&peer, request).await }
        });
        let connection = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .max_concurrent_streams(256)
            .max_header_list_size(8 << 10)
            .keep_alive_interval(3 * PATIENCE)
            .keep_alive_timeout(PATIENCE)
            .auto_date_header(false)
            .serve_connection(listener::impatient(stream), service);
        // Only a caller may keep one of the connections.
        let anonymous = async {
            sleep(PATIENCE).await;
            if peer.has_authenticated() {
                future::pending::<()>().await;
            }
        };
        listener::drive(connection, anonymous, self.stopping).await;
    }
}

async fn report_health(authority: Arc<Authority>, reporter: HealthReporter) {
    reporter.set_service_status(admin_service_server::SERVICE_NAME, ServingStatus::Serving).await;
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
