//! A connection that tells a proxy's own answer from the daemon's. tonic would read an error page
//! as a gRPC message.

use tonic::{
    Code, Status,
    body::Body,
    codegen::{
        BoxFuture, Context, Poll, Service, StdError,
        http::{Request, Response, StatusCode},
    },
    transport::Channel,
};
use tonic_types::{ErrorDetails, StatusExt};

/// For `signerctl`; not part of the supported API.
#[doc(hidden)]
#[derive(Clone)]
pub struct Transport(pub Channel);

impl Service<Request<Body>> for Transport {
    type Response = Response<Body>;
    type Error = StdError;
    type Future = BoxFuture<Response<Body>, StdError>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), StdError>> {
        self.0.poll_ready(context).map_err(Into::into)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let response = self.0.call(request);
        Box::pin(async move {
            let response = response.await?;
            if response.status() == StatusCode::OK
                || response.headers().contains_key(Status::GRPC_STATUS)
            {
                return Ok(response);
            }
            Err(not_from_daemon(response.status()).into())
        })
    }
}

/// The codes are those of gRPC's own mapping from HTTP, apart from that for a request's size.
fn not_from_daemon(status: StatusCode) -> Status {
    let code = match status {
        StatusCode::PAYLOAD_TOO_LARGE => {
            let message = "a proxy in front of the daemon refuses a request of this size (HTTP 413); \
                           raise its limit, which in nginx is client_max_body_size";
            let details = ErrorDetails::with_error_info("TOO_LARGE", "pith-signer", []);
            return Status::with_error_details(Code::InvalidArgument, message, details);
        }
        StatusCode::UNAUTHORIZED => Code::Unauthenticated,
        StatusCode::FORBIDDEN => Code::PermissionDenied,
        StatusCode::NOT_FOUND => Code::Unimplemented,
        _ => Code::Unavailable,
    };
    Status::new(code, format!("the answer was HTTP {status}, and not gRPC"))
}
