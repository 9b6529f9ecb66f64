//! The gRPC services, with health and reflection.

use std::sync::Arc;

use http::{Request, Response, request::Parts};
use http_body_util::Full;
use pith_signer_proto::{
    FILE_DESCRIPTOR_SET, MAX_REQUEST_BYTES,
    admin_service_server::{self, AdminServiceServer},
    signer_service_server::{self, SignerServiceServer},
};
use tonic::{body::Body, codec::CompressionEncoding::Gzip, service::Routes};
use tonic_health::{ServingStatus, server::HealthReporter};
use tower::ServiceExt;

use super::{direct, handler::Handler, message::Admitted};
use crate::{
    access::Caller,
    service::{Service, Status},
};

/// The most that a health or reflection request may be.
const SMALL_MESSAGE_BYTES: usize = 4096;

pub struct Router {
    handler: Handler,
    routes: Routes,
}

impl Router {
    /// Must be called on the runtime that is to serve.
    pub fn new(service: &Arc<Service>) -> Self {
        Self {
            handler: Handler(service.clone()),
            routes: routes(service),
        }
    }

    pub async fn answer(
        &self,
        caller: Arc<Caller>,
        mut request: Parts,
        admitted: Admitted,
    ) -> Response<Body> {
        let body = match admitted {
            Admitted::Message(framed) => {
                match direct::answer(&self.handler, &caller, &request, &framed).await {
                    Some(response) => return response,
                    None => Body::new(Full::new(framed)),
                }
            }
            Admitted::Stream(body) => Body::new(body),
        };
        request.extensions.insert(caller);
        let request = Request::from_parts(request, body);
        let Ok(response) = Box::pin(self.routes.clone().oneshot(request)).await;
        response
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
