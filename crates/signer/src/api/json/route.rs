//! Tells from a request's head what it asks for.

use axum::extract::Query;
use http::{
    Method, StatusCode,
    header::{CONTENT_ENCODING, CONTENT_TYPE},
    request::Parts,
};
use pith_signer_core::text::excerpt;
use serde::Deserialize;

use super::problem::Problem;

/// What each of this API's paths starts with.
pub const PATHS: &str = "/v1/";
pub const JSON: &str = "application/json";
pub const JSON_LINES: &str = "application/x-ndjson";

#[derive(Clone, Copy, PartialEq)]
pub enum Route {
    Document,
    Lines,
    Digest,
}

/// An unknown one is refused, or a misspelt `expected_key_id` would guard nothing.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    pub expected_key_id: Option<String>,
    pub builder_version: Option<String>,
    pub first_computed_at: Option<String>,
    pub last_reissued_at: Option<String>,
}

impl Route {
    pub fn of(request: &Parts) -> Result<Self, Problem> {
        let takes_documents = match request.uri.path() {
            "/v1/sign" => true,
            "/v1/sign/digest" => false,
            path if path.starts_with("/pith.signer.") || path.starts_with("/grpc.") => {
                return Err(unsupported(
                    "this path takes application/grpc over HTTP/2; send JSON to /v1/sign",
                ));
            }
            _ => {
                let message = "this listener has POST /v1/sign and /v1/sign/digest, and gRPC; the keys and the log are on the public one";
                return Err(Problem::invalid(StatusCode::NOT_FOUND, message));
            }
        };
        if request.method != Method::POST {
            return Err(Problem::invalid(StatusCode::METHOD_NOT_ALLOWED, "use POST"));
        }
        let encoding = request.headers.get(CONTENT_ENCODING);
        if encoding.is_some_and(|name| name != "identity") {
            return Err(unsupported("send the body uncompressed"));
        }
        match (media_type(request).as_str(), takes_documents) {
            (JSON, true) => Ok(Self::Document),
            (JSON, false) => Ok(Self::Digest),
            (JSON_LINES, true) => Ok(Self::Lines),
            (_, true) => Err(unsupported(
                "send Content-Type: application/json, as curl --json does, or application/x-ndjson for one document a line",
            )),
            (_, false) => Err(unsupported(
                "send Content-Type: application/json, as curl --json does",
            )),
        }
    }

    /// For the log of refusals.
    pub fn path(self) -> &'static str {
        match self {
            Self::Document | Self::Lines => "/v1/sign",
            Self::Digest => "/v1/sign/digest",
        }
    }
}

impl Options {
    pub fn of(request: &Parts) -> Result<Self, Problem> {
        let Query(options) = Query::try_from_uri(&request.uri).map_err(|_| {
            let query = excerpt(request.uri.query().unwrap_or_default());
            let message = format!(
                "the query is {query}; it may have expected_key_id, builder_version, first_computed_at and last_reissued_at, each once"
            );
            Problem::invalid(StatusCode::BAD_REQUEST, message)
        })?;
        Ok(options)
    }

    /// What each item gets a copy of.
    pub fn length(&self) -> usize {
        let all = [
            &self.expected_key_id,
            &self.builder_version,
            &self.first_computed_at,
            &self.last_reissued_at,
        ];
        all.into_iter().flatten().map(String::len).sum()
    }
}

/// Without its parameters, and in lower case.
fn media_type(request: &Parts) -> String {
    let header = request.headers.get(CONTENT_TYPE);
    let text = header
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    let (name, _) = text.split_once(';').unwrap_or((text, ""));
    name.trim().to_ascii_lowercase()
}

fn unsupported(message: &str) -> Problem {
    Problem::invalid(StatusCode::UNSUPPORTED_MEDIA_TYPE, message)
}
