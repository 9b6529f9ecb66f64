//! What every call passes first: authentication, and then admission by its size, before its body is
//! read or decoded.

use std::{convert::Infallible, sync::Arc};

use bytes::{Buf, Bytes, BytesMut};
use http::{Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use pith_signer_core::text::excerpt;
use pith_signer_proto::{MAX_BATCH_ITEMS, MAX_REQUEST_BYTES};
use prost::encoding::{DecodeContext, decode_key, skip_field};
use tokio::time::timeout;
use tonic::{Status, body::Body, service::Routes};
use tower::ServiceExt;

use super::{
    allowance::Charge,
    callers::{Caller, Callers, Peer},
    refusals::Refusals,
};
use crate::{
    listener::PATIENCE,
    refusal::{Reason, Refusal, refuse},
};

/// A flag and a length come before a gRPC message.
const PREFIX: usize = 5;
/// What a call, and each item in it, costs in memory beyond its own bytes.
const CALL_BYTES: usize = 4096;
const ITEM_BYTES: usize = 1536;
const NUMBER_GROWTH: usize = "1000000000000000.0".len() - "1e15".len();

pub struct Gate {
    pub callers: Arc<Callers>,
    pub refusals: Arc<Refusals>,
    pub routes: Routes,
}

/// Reply bytes that count against their caller until they are sent.
struct Charged(
    Bytes,
    #[expect(dead_code, reason = "it is held for its drop")] Arc<Charge>,
);

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Gate {
    pub async fn call(
        &self,
        peer: &Peer,
        request: Request<Incoming>,
    ) -> Result<Response<Body>, Infallible> {
        let (mut parts, body) = request.into_parts();
        let turn_away = |caller: &str, refusal: Refusal| {
            let _span = tracing::warn_span!("connection", peer = peer.address).entered();
            self.refusals
                .record(caller, &excerpt(parts.uri.path()), &[&refusal]);
            Ok(Status::from(refusal).into_http())
        };
        let caller = match self.callers.authenticate(peer, &parts.headers) {
            Ok(caller) => caller,
            Err(refusal) => return turn_away("", refusal),
        };
        // Health and reflection are streams of small messages, which tonic bounds.
        let admitted = match parts.uri.path().starts_with("/pith.signer.") {
            true => timeout(3 * PATIENCE, receive(&caller, body))
                .await
                .unwrap_or_else(|_| {
                    Err(Reason::Overloaded
                        .because("the request took over 30 seconds to arrive; send it again"))
                }),
            false => caller
                .allowance
                .charge(16 * CALL_BYTES)
                .map(|charge| (Body::new(body), charge)),
        };
        // Again, or a request that was begun before a reload could be finished after it.
        let admitted = admitted
            .and_then(|admitted| Ok((self.callers.authenticate(peer, &parts.headers)?, admitted)));
        let (caller, body, charge) = match admitted {
            Ok((caller, (body, charge))) => (caller, body, Arc::new(charge)),
            Err(refusal) => return turn_away(&caller.requester.name, refusal),
        };
        parts.extensions.insert(caller);
        let response = self
            .routes
            .clone()
            .oneshot(Request::from_parts(parts, body))
            .await?;
        let charged = move |data| Bytes::from_owner(Charged(data, charge.clone()));
        Ok(response.map(|body| Body::new(body.map_frame(move |frame| frame.map_data(&charged)))))
    }
}

/// Reads a unary request, having charged for it as soon as its length is known.
async fn receive(caller: &Caller, mut body: Incoming) -> Result<(Body, Charge), Refusal> {
    let mut charge = caller.allowance.charge(CALL_BYTES)?;
    let (mut message, mut expected) = (BytesMut::new(), None);
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|error| {
            Reason::InvalidRequest.because(format_args!("the request broke off: {error}"))
        })?;
        let part = frame.into_data().unwrap_or_default();
        message.extend_from_slice(&part);
        if let (None, Some(&[_, length @ ..])) = (expected, message.first_chunk::<PREFIX>()) {
            let length = u32::from_be_bytes(length) as usize;
            if length > MAX_REQUEST_BYTES {
                refuse!(
                    TooLarge,
                    "the request is {length} bytes, and the limit is 16 MiB; split the batch, or sign the document's digest"
                );
            }
            charge.add(length)?;
            message.reserve((PREFIX + length).saturating_sub(message.len()));
            expected = Some(PREFIX + length);
        }
        if expected.is_some_and(|expected| message.len() > expected) {
            refuse!(InvalidRequest, "this call takes one message");
        }
        // Part by part, so that no long search holds up this thread's other connections.
        charge.add(growth(&part))?;
    }
    // Two bytes on the wire can decode to an item of hundreds, so items are counted first.
    let items = count_fields(message.get(PREFIX..).unwrap_or_default());
    if items > MAX_BATCH_ITEMS {
        refuse!(
            TooLarge,
            "the batch has {items} items, and the limit is {MAX_BATCH_ITEMS}; split it"
        );
    }
    charge.add(items * ITEM_BYTES)?;
    Ok((Body::new(Full::new(message.freeze())), charge))
}

/// At most how much longer the documents in part of a message are in canonical form, where `1e15` is spelt
/// `1000000000000000.0`. It looks for the end of a number, which a hex digest in quotes never has.
fn growth(part: &[u8]) -> usize {
    let is_exponent = |at: &usize| {
        let mut after = part[at + 1..]
            .iter()
            .skip_while(|byte| matches!(byte, b'+' | b'0'..=b'9'));
        part[..*at].last().is_none_or(u8::is_ascii_digit)
            && after.next().is_none_or(|byte| b",]} \t\r\n".contains(byte))
    };
    memchr::memchr2_iter(b'e', b'E', part)
        .filter(is_exponent)
        .count()
        * NUMBER_GROWTH
}

/// The top-level fields of a message, up to any damage, which decoding then reports.
fn count_fields(mut message: &[u8]) -> usize {
    let mut count = 0;
    while message.has_remaining()
        && decode_key(&mut message)
            .and_then(|(tag, wire)| skip_field(wire, tag, &mut message, DecodeContext::default()))
            .is_ok()
    {
        count += 1;
    }
    count
}
