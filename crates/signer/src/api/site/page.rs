//! The page for people, and the guide that it links to.

use axum::{
    extract::{Query, State},
    response::{IntoResponse, Response},
};
use http::{HeaderMap, header::CONTENT_SECURITY_POLICY};
use pith_signer_page::{AUDITORS_GUIDE, Host, Page, cutoff_times, security_policy};

use super::{
    content::{Content, Gzip},
    routes::{Parameters, REVALIDATE, Shared, TEXT, unavailable},
};
use crate::service::{Public, Refusal};

pub async fn home(
    State(service): Shared,
    Query(query): Parameters,
    request: HeaderMap,
) -> Response {
    let typed = query.get("digest").map_or("", String::as_str);
    let html = match render(&service.public, typed, query.contains_key("saved")).await {
        Ok(html) => html,
        Err(refusal) => return unavailable(&service, refusal),
    };
    let policy = format!("{}; frame-ancestors 'none'", security_policy());
    let mut page = Content::new("text/html; charset=utf-8", REVALIDATE, html);
    page.gzip = Gzip::EachTime;
    ([(CONTENT_SECURITY_POLICY, policy)], page.answer(&request)).into_response()
}

pub async fn auditors_guide(request: HeaderMap) -> Response {
    Content::new(TEXT, REVALIDATE, AUDITORS_GUIDE).answer(&request)
}

async fn render(public: &Public, query: &str, is_to_be_saved: bool) -> Result<String, Refusal> {
    let (snapshot, lookup) = public.search(query).await?;
    let history = snapshot.history().clone();
    let reading = public.read(move |reader| {
        reader.with_store(|store| {
            Ok(cutoff_times(&history, |index| {
                Some(store.entry(index).ok()?.time)
            }))
        })
    });
    // The keys are shown even while the store does not answer.
    let cutoff_times = reading.await.unwrap_or_default();
    let key_document;
    let host = if is_to_be_saved {
        key_document = String::from_utf8_lossy(&snapshot.epoch.document().await?.text).into_owned();
        Host::Saved {
            key_document: &key_document,
        }
    } else {
        Host::Daemon { query, lookup }
    };
    let page = Page {
        host,
        history: snapshot.history(),
        checkpoint: &snapshot.checkpoint().await?,
        site: public.site(),
        now: public.now(),
        cutoff_times,
    };
    Ok(page.to_string())
}
