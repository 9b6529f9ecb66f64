//! Answers with a body and its ETag, compressed if that is offered and wanted, or with 304 if the
//! client has it.

use std::{io::Write, sync::OnceLock};

use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use http::{HeaderMap, HeaderName, StatusCode, header::*};
use pith_signer_core::digest::Digest;

pub struct Content<'a> {
    pub content_type: &'a str,
    pub cache_control: &'a str,
    pub hash: Digest,
    pub body: Bytes,
    pub gzip: Gzip<'a>,
}

/// Compression is done on the one low-priority thread that serves the site.
#[derive(Clone, Copy)]
pub enum Gzip<'a> {
    Never,
    /// For a body of at most some hundreds of kilobytes.
    EachTime,
    Once(&'a OnceLock<Bytes>),
}

impl<'a> Content<'a> {
    pub fn new(content_type: &'a str, cache_control: &'a str, body: impl Into<Bytes>) -> Self {
        let body = body.into();
        Self {
            content_type,
            cache_control,
            hash: Digest::of(&body),
            body,
            gzip: Gzip::Never,
        }
    }

    pub fn answer(self, request: &HeaderMap) -> Response {
        let varies = !matches!(self.gzip, Gzip::Never);
        let is_gzip = varies && wants_gzip(request);
        let tag = format!("\"{:.32}\"", self.hash.to_string());
        let is_held = listed(request, IF_NONE_MATCH)
            .map(|held| held.trim_start_matches("W/"))
            .any(|held| held == tag || held == "*");
        // A strong tag would promise the same bytes from every version's compressor.
        let etag = if is_gzip { format!("W/{tag}") } else { tag };
        let headers = [
            (CONTENT_TYPE, self.content_type),
            (CACHE_CONTROL, self.cache_control),
            (ETAG, &etag),
        ];
        let vary = varies.then_some([(VARY, "accept-encoding")]);
        if is_held {
            (StatusCode::NOT_MODIFIED, headers, vary, ()).into_response()
        } else if is_gzip {
            let encoding = [(CONTENT_ENCODING, "gzip")];
            (headers, vary, encoding, self.compressed()).into_response()
        } else {
            (headers, vary, self.body).into_response()
        }
    }

    fn compressed(&self) -> Bytes {
        match self.gzip {
            Gzip::Once(kept) => kept
                .get_or_init(|| gzip(&self.body, Compression::default()))
                .clone(),
            Gzip::Never | Gzip::EachTime => gzip(&self.body, Compression::fast()),
        }
    }
}

fn gzip(body: &[u8], level: Compression) -> Bytes {
    let mut encoder = GzEncoder::new(Vec::new(), level);
    let written = encoder.write_all(body).and_then(|()| encoder.finish());
    written.expect("memory takes any bytes").into()
}

/// Whether gzip is named, with a weight above zero (RFC 9110, section 12.5.3).
fn wants_gzip(request: &HeaderMap) -> bool {
    listed(request, ACCEPT_ENCODING).any(|coding| {
        let (name, weight) = coding.split_once(';').unwrap_or((coding, "q=1"));
        let is_above_zero = weight.contains(|digit| matches!(digit, '1'..='9'));
        name.trim().eq_ignore_ascii_case("gzip") && is_above_zero
    })
}

fn listed(request: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let values = request.get_all(name).into_iter();
    values
        .filter_map(|value| value.to_str().ok())
        .flat_map(|list| list.split(','))
        .map(str::trim)
}
