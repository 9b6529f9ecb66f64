//! The public routes for what witnesses and calendars have said of the log.

use std::sync::Arc;

use axum::{
    Router,
    extract::{Path, Query, State},
    response::Response,
    routing::get,
};
use http::{HeaderMap, StatusCode};
use pith_signer_core::{
    anchor::Stamp,
    log::Checkpoint,
    voucher::{Page, write_page},
};

use super::{
    content::Content,
    routes::{Parameters, REVALIDATE, Shared, TEXT, logged, preflight, problem, tile, unavailable},
};
use crate::{
    service::{Refusal, Service},
    store::Listed,
};

const OTS: &str = "application/vnd.opentimestamps.v1";

pub fn routes() -> Router<Arc<Service>> {
    let routes = [
        ("/log/witnessed/checkpoint", get(checkpoint)),
        ("/log/witnessed/tile/{*path}", get(tile)),
        ("/log/witnessed/proof/{sha256}", get(proof)),
        ("/log/witnessed/recent", get(recent::<Checkpoint>)),
        ("/log/witnessed/after/{size}", get(after::<Checkpoint>)),
        ("/log/anchor/{file}", get(anchor)),
        ("/log/anchor/recent", get(recent::<Stamp>)),
        ("/log/anchor/after/{size}", get(after::<Stamp>)),
    ];
    let mut router = Router::new();
    for (path, handler) in routes {
        router = router.route(path, handler.options(preflight));
    }
    router
}

async fn checkpoint(State(service): Shared, request: HeaderMap) -> Response {
    let newest = service
        .public
        .read(|reader| reader.newest_witnessed())
        .await;
    let newest = newest.map(|found| found.map(|checkpoint| checkpoint.to_string().into()));
    let absent = "no quorum of witnesses has cosigned this log";
    answer(&service, newest, TEXT, absent, &request)
}

async fn proof(
    State(service): Shared,
    Path(digest): Path<String>,
    Query(query): Parameters,
    request: HeaderMap,
) -> Result<Response, Response> {
    let logged = logged(&service, &digest, query).await?;
    let proof = service
        .public
        .read(|reader| reader.witnessed_proof(logged))
        .await;
    let proof = proof.map(|found| found.map(|proof| proof.to_string().into()));
    let absent = "the entry is logged, and no quorum of witnesses has cosigned it yet";
    Ok(answer(&service, proof, TEXT, absent, &request))
}

async fn anchor(
    State(service): Shared,
    Path(file): Path<String>,
    Query(query): Parameters,
    request: HeaderMap,
) -> Result<Response, Response> {
    let no_such_path = || {
        problem(
            StatusCode::NOT_FOUND,
            "an anchor is at /log/anchor/SHA256.ots",
        )
    };
    let digest = file.strip_suffix(".ots").ok_or_else(no_such_path)?;
    let logged = logged(&service, digest, query).await?;
    let anchor = service.public.read(|reader| reader.anchor(logged)).await;
    let anchor = anchor.map(|found| found.map(|anchor| anchor.encode()));
    let absent = "the entry is logged, and no calendar has stamped it yet";
    Ok(answer(&service, anchor, OTS, absent, &request))
}

async fn recent<V: Listed + 'static>(State(service): Shared, request: HeaderMap) -> Response {
    page::<V>(&service, Page::Recent, &request).await
}

async fn after<V: Listed + 'static>(
    State(service): Shared,
    Path(size): Path<String>,
    request: HeaderMap,
) -> Response {
    match format!("after/{size}").parse() {
        Ok(after) => page::<V>(&service, after, &request).await,
        Err(error) => problem(StatusCode::NOT_FOUND, error),
    }
}

async fn page<V: Listed + 'static>(service: &Service, page: Page, request: &HeaderMap) -> Response {
    let text = service
        .public
        .read(move |reader| Ok(write_page(&reader.page::<V>(page)?)));
    match text.await {
        Ok(text) => Content::new(TEXT, REVALIDATE, text).answer(request),
        Err(refusal) => unavailable(service, refusal),
    }
}

fn answer(
    service: &Service,
    found: Result<Option<Vec<u8>>, Refusal>,
    content_type: &str,
    absent: &str,
    request: &HeaderMap,
) -> Response {
    match found {
        Ok(Some(body)) => Content::new(content_type, REVALIDATE, body).answer(request),
        Ok(None) => problem(StatusCode::NOT_FOUND, absent),
        Err(refusal) => unavailable(service, refusal),
    }
}
