//! Serves the API over HTTP/2 connections, with health and reflection.

use std::{io::ErrorKind, sync::Arc, time::Duration};

use futures_util::{FutureExt, future::try_join};
use hyper::{server::conn::http2, service::service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use pith_signer_certificates::advise;
use pith_signer_proto::{
    FILE_DESCRIPTOR_SET, MAX_REQUEST_BYTES,
    admin_service_server::{self, AdminServiceServer},
    signer_service_server::{self, SignerServiceServer},
};
use tokio::{
    io::{self, AsyncRead, AsyncWrite},
    net::{TcpStream, UnixStream},
    time::timeout,
};
use tokio_rustls::TlsAcceptor;
use tonic::{codec::CompressionEncoding::Gzip, service::Routes};
use tonic_health::{ServingStatus, server::HealthReporter};

use super::{
    coalesce::coalesced,
    gate::Gate,
    handler::Handler,
    paced::{MAX_CANCELLED_CALLS, Pace},
};
use crate::{
    access::{Callers, Peer, Seat},
    api::listener::{self, CLIENT_TIMEOUT, Stopping},
    reason::Reason,
    service::{Refusal, Service, Status},
};

/// The most that a health or reflection request may be.
const SMALL_MESSAGE_BYTES: usize = 4096;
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
            routes: routes(&service),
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
        let connection = http2::Builder::new(TokioExecutor::new())
            .timer(TokioTimer::new())
            .max_concurrent_streams(256)
            .max_pending_accept_reset_streams(MAX_CANCELLED_CALLS)
            .max_header_list_size(8 << 10)
            .keep_alive_interval(PING_EVERY)
            .keep_alive_timeout(CLIENT_TIMEOUT)
            .auto_date_header(false)
            .serve_connection(TokioIo::new(stream), service);
        let unwelcome = self.gate.callers.until_unwelcome(&peer);
        let serving = listener::drive(connection, unwelcome, self.stopping.clone()).map(Ok);
        // A failed write ends the connection, and nobody is left to tell.
        let _ = try_join(pace.run(serving), writing).await;
    }
}

fn with_advice(error: &io::Error) -> String {
    let cause = error.to_string();
    match advise(&cause) {
        Some(advice) => format!("{cause}; {advice}"),
        None => cause,
    }
}

fn routes(service: &Arc<Service>) -> Routes {
    const BUILT: &str = "the descriptors were checked when they were compiled";
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(FILE_DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            // The ErrorInfo in a refusal.
            .register_encoded_file_descriptor_set(tonic_types::pb::FILE_DESCRIPTOR_SET)
    };
    let reflection_v1 = reflection()
        .build_v1()
        .expect(BUILT)
        .accept_compressed(Gzip);
    let reflection_v1alpha = reflection()
        .build_v1alpha()
        .expect(BUILT)
        .accept_compressed(Gzip);
    let (reporter, health) = tonic_health::server::health_reporter();
    let health = health.accept_compressed(Gzip);
    tokio::spawn(report_health(service.status.clone(), reporter));
    // For these two the gate does the unpacking, so that it is charged for.
    let signer = SignerServiceServer::new(Handler(service.clone())).accept_compressed(Gzip);
    let admin = AdminServiceServer::new(Handler(service.clone())).accept_compressed(Gzip);
    Routes::new(signer.max_decoding_message_size(MAX_REQUEST_BYTES))
        .add_service(admin)
        .add_service(health.max_decoding_message_size(SMALL_MESSAGE_BYTES))
        .add_service(reflection_v1.max_decoding_message_size(SMALL_MESSAGE_BYTES))
        .add_service(reflection_v1alpha.max_decoding_message_size(SMALL_MESSAGE_BYTES))
        .prepare()
}

async fn report_health(status: Arc<Status>, reporter: HealthReporter) {
    reporter
        .set_service_status(admin_service_server::SERVICE_NAME, ServingStatus::Serving)
        .await;
    let mut is_ready = status.report().blocker.is_none();
    loop {
        let serving = if is_ready {
            ServingStatus::Serving
        } else {
            ServingStatus::NotServing
        };
        for service in ["", signer_service_server::SERVICE_NAME] {
            reporter.set_service_status(service, serving).await;
        }
        is_ready = !is_ready;
        status.wait_for_readiness(is_ready).await;
    }
}
