//! What every gRPC call passes first. It is authenticated, and then admitted as its body arrives,
//! before anything decodes it.

use std::{convert::Infallible, sync::Arc};

use bytes::Bytes;
use http::{Request, Response, header::AUTHORIZATION, request::Parts};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use pith_signer_core::text::excerpt;
use tonic::{body::Body, service::Routes};
use tower::ServiceExt;

use super::{message, status::status};
use crate::{
    access::{AccessError, Admission, Caller, Callers, Charge, Peer},
    service::{Refusal, Service},
};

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
        let (body, charge) = match admit(&caller, &parts, body).await {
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

async fn admit(
    caller: &Caller,
    request: &Parts,
    body: Incoming,
) -> Result<(Body, Charge), Refusal> {
    // Health and reflection are streams of small messages, which tonic bounds.
    if !request.uri.path().starts_with("/pith.signer.") {
        return Ok((Body::new(body), Admission::of_stream(caller)?));
    }
    let (message, charge) = message::admit(caller, request, body).await?;
    Ok((Body::new(Full::new(message)), charge))
}

fn keep_charged(reply: Body, charge: Arc<Charge>) -> Body {
    let charged = move |bytes| {
        let _charge = charge.clone();
        Bytes::from_owner(Charged { bytes, _charge })
    };
    Body::new(reply.map_frame(move |frame| frame.map_data(&charged)))
}
