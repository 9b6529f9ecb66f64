//! What every gRPC call passes first. It is authenticated, and then admitted as its body arrives,
//! before anything decodes it.

use std::{convert::Infallible, sync::Arc};

use bytes::{Bytes, BytesMut};
use http::{Request, Response, header::AUTHORIZATION, request::Parts};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use pith_signer_core::text::excerpt;
use prost::Message;
use tokio::time::timeout;
use tonic::{body::Body, service::Routes};
use tower::ServiceExt;

use super::status::status;
use crate::{
    access::{ARRIVAL_TIMEOUT, AccessError, Admission, Caller, Callers, Charge, Peer},
    reason::Reason,
    service::{Refusal, Service},
};

/// A flag and a length come before a gRPC message.
const PREFIX: usize = 5;

pub struct Gate {
    pub callers: Arc<Callers>,
    pub service: Arc<Service>,
    pub routes: Routes,
}

/// Reply bytes that count against their caller until they are sent.
struct Charged {
    bytes: Bytes,
    _charge: Arc<Charge>,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Any request that has a list, which is its field 1, read for the list's length alone.
#[derive(Message)]
struct List {
    #[prost(message, repeated, tag = "1")]
    items: Vec<Skipped>,
}

/// It takes no memory.
#[derive(Message)]
struct Skipped {}

impl Gate {
    pub async fn call(
        &self,
        peer: &Peer,
        request: Request<Incoming>,
    ) -> Result<Response<Body>, Infallible> {
        let (mut parts, body) = request.into_parts();
        let turn_away = |caller: &str, refusal: Refusal| {
            let _span = tracing::warn_span!("connection", peer = peer.address).entered();
            let rpc = excerpt(parts.uri.path());
            self.service.refusals.record(caller, &rpc, &[&refusal]);
            Ok(status(refusal).into_http())
        };
        let caller = match self.authenticate(peer, &parts) {
            Ok(caller) => caller,
            Err(error) => return turn_away("", error.into()),
        };
        let (body, charge) = match admit(&caller, parts.uri.path(), body).await {
            Ok(admitted) => admitted,
            Err(refusal) => return turn_away(&caller.name, refusal),
        };
        // Again, or a request that was begun before a reload could be finished after it.
        let caller = match self.authenticate(peer, &parts) {
            Ok(caller) => caller,
            Err(error) => return turn_away(&caller.name, error.into()),
        };
        parts.extensions.insert(caller);
        let request = Request::from_parts(parts, body);
        let response = self.routes.clone().oneshot(request).await?;
        Ok(response.map(|body| keep_charged(body, charge.into())))
    }

    fn authenticate(&self, peer: &Peer, request: &Parts) -> Result<Arc<Caller>, AccessError> {
        let authorization = request.headers.get(AUTHORIZATION);
        let authorization = authorization.map(|value| value.as_bytes());
        self.callers.authenticate(peer, authorization)
    }
}

async fn admit(caller: &Caller, path: &str, body: Incoming) -> Result<(Body, Charge), Refusal> {
    // Health and reflection are streams of small messages, which tonic bounds.
    if !path.starts_with("/pith.signer.") {
        return Ok((Body::new(body), Admission::of_stream(caller)?));
    }
    let received = timeout(ARRIVAL_TIMEOUT, receive(caller, body)).await;
    let seconds = ARRIVAL_TIMEOUT.as_secs();
    received.map_err(|_| AccessError::TooSlow { seconds })?
}

/// Reads a request of one message.
async fn receive(caller: &Caller, mut body: Incoming) -> Result<(Body, Charge), Refusal> {
    let invalid = |message: &str| Refusal::new(Reason::InvalidRequest, message);
    let mut admission = Admission::begin(caller)?;
    let mut message = BytesMut::new();
    let mut expected = None;
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| invalid(&format!("the request broke off: {error}")))?;
        let part = frame.into_data().unwrap_or_default();
        message.extend_from_slice(&part);
        if expected.is_none()
            && let Some(&[_, length @ ..]) = message.first_chunk::<PREFIX>()
        {
            let length = u32::from_be_bytes(length) as usize;
            admission.expect(length)?;
            message.reserve((PREFIX + length).saturating_sub(message.len()));
            expected = Some(PREFIX + length);
        }
        if expected.is_some_and(|expected| message.len() > expected) {
            return Err(invalid("this call takes one message"));
        }
        admission.receive(&part)?;
    }
    let items = count_items(message.get(PREFIX..).unwrap_or_default());
    let charge = admission.finish(items)?;
    Ok((Body::new(Full::new(message.freeze())), charge))
}

/// A request that is no list is one item. A damaged list is counted up to the damage, where decoding
/// then stops too.
fn count_items(message: &[u8]) -> usize {
    let mut list = List::default();
    let _ = list.merge(message);
    list.items.len().max(1)
}

fn keep_charged(reply: Body, charge: Arc<Charge>) -> Body {
    let charged = move |bytes| {
        let _charge = charge.clone();
        Bytes::from_owner(Charged { bytes, _charge })
    };
    Body::new(reply.map_frame(move |frame| frame.map_data(&charged)))
}

#[cfg(test)]
mod tests {
    use pith_signer_proto::{AdoptSignaturesRequest, SignBatchRequest, SignRequest};

    use super::*;

    #[test]
    fn items_are_counted_in_every_list_up_to_any_damage() {
        let one = SignRequest::digest([7; 32]);
        assert_eq!(count_items(&one.encode_to_vec()), 1);
        let requests = vec![one; 300];
        let batch = SignBatchRequest { requests }.encode_to_vec();
        assert_eq!(count_items(&batch), 300);
        assert_eq!(count_items(&batch[..batch.len() - 1]), 299);
        let signatures = vec![Default::default(); 20_000];
        let adoption = AdoptSignaturesRequest { signatures }.encode_to_vec();
        assert_eq!(count_items(&adoption), 20_000);
    }
}
