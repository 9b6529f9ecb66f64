//! What anyone may read: the key document, the log, and the page for people.

use std::{collections::HashMap, sync::Arc};

use axum::{
    Router,
    extract::{Path, Query, State},
    middleware::map_response,
    response::{IntoResponse, Response},
    routing::get,
};
use bytes::Bytes;
use http::{HeaderMap, HeaderValue, StatusCode, Uri, header::*};
use pith_signer_audit::internal::NOT_LOGGED_HEADER;
use pith_signer_core::{digest::Digest, log::Tile};
use tokio::sync::Semaphore;

use super::page;
use crate::{authority::Authority, refusal::Refusal};

const TEXT: &str = "text/plain; charset=utf-8";
/// Changes with every commit, or with a revocation.
const REVALIDATE: &str = "no-cache";

type Shared = State<Arc<Authority>>;
type Parameters = Query<HashMap<String, String>>;

pub fn public_routes(authority: Arc<Authority>) -> Router {
    let preflight = async || {
        (
            StatusCode::NO_CONTENT,
            [(ACCESS_CONTROL_ALLOW_HEADERS, "*")],
        )
    };
    Router::new()
        .route("/", get(home))
        .route("/pith-signing-key.json", get(key_document).options(preflight))
        .route("/log/checkpoint", get(checkpoint).options(preflight))
        .route("/log/tile/{*path}", get(tile).options(preflight))
        .route("/log/proof/{sha256}", get(proof).options(preflight))
        .fallback(async || {
            problem(
                StatusCode::NOT_FOUND,
                "there is /, /pith-signing-key.json, /log/checkpoint, /log/tile/… and /log/proof/SHA256",
            )
        })
        .layer(map_response(async |mut response: Response| {
            for (name, value) in [
                (ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
                (ACCESS_CONTROL_EXPOSE_HEADERS, "*"),
                (X_CONTENT_TYPE_OPTIONS, "nosniff"),
            ] {
                response.headers_mut().insert(name, HeaderValue::from_static(value));
            }
            response
        }))
        .with_state(authority)
}

/// Waits here for a thread, where the wait ends with the client's connection. Work that is queued for a
/// thread stays queued, so clients that ask and hang up could pile it up without limit.
async fn read<T: Send + 'static>(
    authority: &Arc<Authority>,
    work: impl FnOnce(&Authority) -> Result<T, Refusal> + Send + 'static,
) -> Result<T, Refusal> {
    static TURNS: Semaphore = Semaphore::const_new(4);
    let turn = TURNS.acquire().await;
    authority
        .blocking(move |authority| {
            let _held = turn;
            work(authority)
        })
        .await
}

fn problem(status: StatusCode, message: impl std::fmt::Display) -> Response {
    (
        status,
        [(CACHE_CONTROL, "no-store")],
        format!("{message}\n"),
    )
        .into_response()
}

/// The cause is for operators: it may name paths and hosts.
impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        tracing::warn!(
            reason = self.reason.name(),
            "cannot serve a public read: {self}"
        );
        problem(
            StatusCode::SERVICE_UNAVAILABLE,
            "the log cannot be read just now; try again later",
        )
    }
}

/// A body with its ETag, or 304 if the client has it.
fn tagged(
    request: &HeaderMap,
    content_type: &str,
    cache: &str,
    hash: Digest,
    body: Bytes,
) -> Response {
    let etag = format!("\"{:.32}\"", hash.to_string());
    let held = request
        .get_all(IF_NONE_MATCH)
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|list| list.split(','));
    let is_held = held
        .map(|tag| tag.trim().trim_start_matches("W/"))
        .any(|tag| tag == etag || tag == "*");
    let headers = [
        (CONTENT_TYPE, content_type),
        (CACHE_CONTROL, cache),
        (ETAG, &etag),
    ];
    if is_held {
        (StatusCode::NOT_MODIFIED, headers).into_response()
    } else {
        (headers, body).into_response()
    }
}

fn content(
    request: &HeaderMap,
    content_type: &str,
    cache: &str,
    body: impl Into<Bytes>,
) -> Response {
    let body = body.into();
    tagged(request, content_type, cache, Digest::of(&body), body)
}

async fn key_document(State(authority): Shared, request: HeaderMap) -> Response {
    let epoch = authority.board.snapshot().epoch;
    let max_age = authority
        .policy
        .max_age(&epoch.history, authority.clock.wall())
        .as_secs();
    tagged(
        &request,
        "application/json",
        &format!("public, max-age={max_age}"),
        epoch.document_hash,
        epoch.document.clone(),
    )
}

async fn checkpoint(State(authority): Shared, request: HeaderMap) -> Result<Response, Refusal> {
    let checkpoint = read(&authority, |authority| authority.reader.checkpoint()).await?;
    Ok(content(&request, TEXT, REVALIDATE, checkpoint.to_string()))
}

async fn tile(State(authority): Shared, uri: Uri, request: HeaderMap) -> Result<Response, Refusal> {
    let Some(tile) = uri
        .path()
        .strip_prefix("/log/")
        .and_then(|path| path.parse::<Tile>().ok())
    else {
        return Ok(problem(
            StatusCode::NOT_FOUND,
            "not the path of a tile; see c2sp.org/tlog-tiles",
        ));
    };
    Ok(
        match read(&authority, move |authority| authority.reader.tile(tile)).await? {
            Some(bytes) => content(
                &request,
                "application/octet-stream",
                "public, max-age=31536000, immutable",
                bytes,
            ),
            None => problem(StatusCode::NOT_FOUND, "the log does not reach this tile"),
        },
    )
}

async fn proof(
    State(authority): Shared,
    Path(digest): Path<String>,
    Query(mut query): Parameters,
    request: HeaderMap,
) -> Result<Response, Refusal> {
    let digest = match digest.parse() {
        Ok(digest) => digest,
        Err(error) => return Ok(problem(StatusCode::BAD_REQUEST, error)),
    };
    let found = read(&authority, move |authority| {
        let snapshot = authority.board.snapshot();
        match query
            .remove("key")
            .map(|name| snapshot.epoch.history.keys().named(&name))
        {
            Some(None) => Ok(None),
            key => authority.reader.proof(&snapshot, digest, key.flatten()),
        }
    });
    Ok(match found.await? {
        Some(proof) => content(&request, TEXT, REVALIDATE, proof.to_string()),
        None => {
            let absent = problem(
                StatusCode::NOT_FOUND,
                "the log has no such entry, or only one after its key's cut-off",
            );
            ([(NOT_LOGGED_HEADER, "true")], absent).into_response()
        }
    })
}

async fn home(
    State(authority): Shared,
    Query(mut query): Parameters,
    request: HeaderMap,
) -> Result<Response, Refusal> {
    let html = read(&authority, move |authority| {
        page::render(authority, &query.remove("digest").unwrap_or_default())
    })
    .await?;
    let headers = [
        (CONTENT_SECURITY_POLICY, page::security_policy()),
        (REFERRER_POLICY, "no-referrer"),
    ];
    Ok((
        headers,
        content(&request, "text/html; charset=utf-8", REVALIDATE, html),
    )
        .into_response())
}
