//! Refusals as RFC 9457 problems.

use std::fmt::Display;

use bytes::Bytes;
use http::{
    HeaderValue, Response, StatusCode,
    header::{ALLOW, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE},
};
use http_body_util::Full;
use serde_json::{Value, json};
use tonic::body::Body;

use crate::{reason::Reason, service::Refusal};

pub struct Problem {
    status: StatusCode,
    refusal: Refusal,
}

impl Problem {
    /// For what is wrong with a request as HTTP.
    pub fn invalid(status: StatusCode, message: impl Display) -> Self {
        let refusal = Refusal::new(Reason::InvalidRequest, message);
        Self { status, refusal }
    }

    pub fn to_json(&self) -> Value {
        let Refusal {
            reason,
            message,
            active,
            ..
        } = &self.refusal;
        let mut problem = json!({
            "type": "about:blank",
            "title": self.status.canonical_reason(),
            "status": self.status.as_u16(),
            "detail": message,
            "reason": reason.name(),
            "retryable": reason.is_retryable(),
        });
        if let Some((id, fingerprint)) = active {
            problem["active_key_id"] = json!(id);
            problem["active_fingerprint"] = json!(fingerprint);
        }
        problem
    }

    pub fn into_response(self) -> Response<Body> {
        let mut response = response("application/problem+json", format!("{}\n", self.to_json()));
        *response.status_mut() = self.status;
        let header = match self.status {
            StatusCode::UNAUTHORIZED => {
                Some((WWW_AUTHENTICATE, HeaderValue::from_static("Bearer")))
            }
            StatusCode::METHOD_NOT_ALLOWED => Some((ALLOW, HeaderValue::from_static("POST"))),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => {
                Some((RETRY_AFTER, self.refusal.wait_seconds.max(1).into()))
            }
            _ => None,
        };
        response.headers_mut().extend(header);
        response
    }
}

pub fn response(content_type: &'static str, body: String) -> Response<Body> {
    let mut response = Response::new(Body::new(Full::new(Bytes::from(body))));
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

fn status(reason: Reason) -> StatusCode {
    use Reason::*;
    match reason {
        InvalidRequest | InvalidDigest | InvalidJson => StatusCode::BAD_REQUEST,
        WrongPurpose | InconsistentDocument | BadSignature => StatusCode::UNPROCESSABLE_ENTITY,
        TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        WrongKey | Retracted | LeadTooShort | ChangeRefused | HistoryChanged => {
            StatusCode::CONFLICT
        }
        Unauthenticated => StatusCode::UNAUTHORIZED,
        PermissionDenied => StatusCode::FORBIDDEN,
        RateLimited | Overloaded => StatusCode::TOO_MANY_REQUESTS,
        StoreUnavailable | StoreDamaged | ReadOnly | KeyUnavailable | ClockJumped
        | CertificateExpired => StatusCode::SERVICE_UNAVAILABLE,
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let status = status(refusal.reason);
        Self { status, refusal }
    }
}

impl AsRef<Refusal> for Problem {
    fn as_ref(&self) -> &Refusal {
        &self.refusal
    }
}
