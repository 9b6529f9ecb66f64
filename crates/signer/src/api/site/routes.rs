//! The public routes. Each ignores query parameters that it does not know, which readers add to get
//! past caches.

use std::{collections::HashMap, fmt::Display, sync::Arc};

use axum::{
    Router,
    extract::{Path, Query, State},
    middleware::map_response,
    response::{IntoResponse, Response},
    routing::get,
};
use http::{HeaderMap, HeaderValue, StatusCode, Uri, header::*};
use pith_signer_audit::internal::NOT_LOGGED_HEADER;
use pith_signer_core::log::{Proof, Tile, TileKind};
use pith_signer_page::AUDITORS_GUIDE_PATH;

use super::{
    content::{Content, Gzip},
    page, vouchers,
};
use crate::service::{Refusal, Service};

pub(super) const TEXT: &str = "text/plain; charset=utf-8";
/// Changes with every commit, or with a revocation.
pub(super) const REVALIDATE: &str = "no-cache";
const FOR_EVER: &str = "public, max-age=31536000, immutable";

pub(super) type Shared = State<Arc<Service>>;
pub(super) type Parameters = Query<HashMap<String, String>>;

pub fn routes(service: Arc<Service>) -> Router {
    Router::new()
        .route("/", get(page::home))
        .route(
            &format!("/{AUDITORS_GUIDE_PATH}"),
            get(page::auditors_guide),
        )
        .route(
            "/pith-signing-key.json",
            get(key_document).options(preflight),
        )
        .route("/log/checkpoint", get(checkpoint).options(preflight))
        .route("/log/freshness", get(freshness).options(preflight))
        .route("/log/tile/{*path}", get(tile).options(preflight))
        .route("/log/proof/{sha256}", get(proof).options(preflight))
        .merge(vouchers::routes())
        .fallback(unknown_route)
        .layer(map_response(add_common_headers))
        .with_state(service)
}

async fn key_document(State(service): Shared, request: HeaderMap) -> Response {
    let epoch = &service.public.latest().await.epoch;
    let document = match epoch.document().await {
        Ok(document) => document,
        Err(error) => return unavailable(&service, error.into()),
    };
    let max_age = service.public.max_age(&epoch.history).as_secs();
    let document = Content {
        content_type: "application/json",
        cache_control: &format!("public, max-age={max_age}"),
        hash: document.hash,
        body: document.text.clone(),
        gzip: Gzip::Once(&document.compressed),
    };
    document.answer(&request)
}

async fn checkpoint(State(service): Shared, request: HeaderMap) -> Response {
    let snapshot = service.public.latest().await;
    match snapshot.checkpoint().await {
        Ok(checkpoint) => Content::new(TEXT, REVALIDATE, checkpoint.to_string()).answer(&request),
        Err(error) => unavailable(&service, error.into()),
    }
}

async fn freshness(State(service): Shared, request: HeaderMap) -> Response {
    match service.public.freshness().await {
        Ok(note) => Content::new(TEXT, REVALIDATE, note.to_string()).answer(&request),
        Err(refusal) => unavailable(&service, refusal),
    }
}

pub(super) async fn tile(State(service): Shared, uri: Uri, request: HeaderMap) -> Response {
    let path = uri.path().trim_start_matches("/log/");
    let path = path.strip_prefix("witnessed/").unwrap_or(path);
    let Ok(tile) = path.parse::<Tile>() else {
        let message = "not the path of a tile; see c2sp.org/tlog-tiles";
        return problem(StatusCode::NOT_FOUND, message);
    };
    match service.public.tile(tile).await {
        Ok(Some(bytes)) => {
            let mut content = Content::new("application/octet-stream", FOR_EVER, bytes);
            // Hashes do not compress.
            if tile.kind == TileKind::Entries {
                content.gzip = Gzip::EachTime;
            }
            content.answer(&request)
        }
        Ok(None) => problem(StatusCode::NOT_FOUND, "the log does not reach this tile"),
        Err(refusal) => unavailable(&service, refusal),
    }
}

async fn proof(
    State(service): Shared,
    Path(digest): Path<String>,
    Query(query): Parameters,
    request: HeaderMap,
) -> Result<Response, Response> {
    let proof = logged(&service, &digest, query).await?;
    Ok(Content::new(TEXT, REVALIDATE, proof.to_string()).answer(&request))
}

/// The proof of a digest in a path, or the answer that says why there is none.
pub(super) async fn logged(
    service: &Service,
    digest: &str,
    mut query: HashMap<String, String>,
) -> Result<Proof, Response> {
    let digest = digest.parse();
    let digest = digest.map_err(|error| problem(StatusCode::BAD_REQUEST, error))?;
    match service.public.look_up(digest, query.remove("key")).await {
        Ok((_, Some(proof))) => Ok(proof),
        Ok((_, None)) => {
            let message = "the log has no such entry, or only one after its key's cut-off";
            let absent = problem(StatusCode::NOT_FOUND, message);
            Err(([(NOT_LOGGED_HEADER, "true")], absent).into_response())
        }
        Err(refusal) => Err(unavailable(service, refusal)),
    }
}

pub(super) async fn preflight() -> impl IntoResponse {
    let headers = [(ACCESS_CONTROL_ALLOW_HEADERS, "*")];
    (StatusCode::NO_CONTENT, headers)
}

async fn unknown_route() -> Response {
    problem(
        StatusCode::NOT_FOUND,
        "there is /, /pith-signing-key.json, /log/checkpoint, /log/tile/…, /log/proof/SHA256, the last three below /log/witnessed/ too, /log/freshness and /log/anchor/SHA256.ots",
    )
}

async fn add_common_headers(mut response: Response) -> Response {
    let headers = response.headers_mut();
    for (name, value) in [
        (ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (ACCESS_CONTROL_EXPOSE_HEADERS, "*"),
        (X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        headers.insert(name, HeaderValue::from_static(value));
    }
    response
}

/// The cause is for operators: it may name paths and hosts.
pub(super) fn unavailable(service: &Service, refusal: Refusal) -> Response {
    service.refusals.record_public_read(&refusal);
    let message = "the log cannot be read just now; try again later";
    problem(StatusCode::SERVICE_UNAVAILABLE, message)
}

pub(super) fn problem(status: StatusCode, message: impl Display) -> Response {
    let headers = [(CACHE_CONTROL, "no-store")];
    (status, headers, format!("{message}\n")).into_response()
}
