//! What every call passes first, in either API. It is authenticated, and then admitted as its body arrives,
//! before anything decodes it.

use std::{convert::Infallible, sync::Arc};

use bytes::Bytes;
use http::{
    Method, Request, Response, Version,
    header::{AUTHORIZATION, CONTENT_TYPE},
    request::Parts,
};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use pith_signer_core::text::excerpt;
use tonic::body::Body;

use crate::{
    access::{AccessError, Caller, Callers, Charge, Peer},
    api::{grpc, json},
    service::{Refusal, Service},
};

pub struct Gate {
    pub callers: Arc<Callers>,
    pub service: Arc<Service>,
    pub router: grpc::Router,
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
        let (parts, body) = request.into_parts();
        if is_grpc(&parts) {
            return Ok(self.call_grpc(peer, parts, body).await);
        }
        Ok(self.call_json(peer, parts, body).await)
    }

    async fn call_grpc(&self, peer: &Peer, parts: Parts, body: Incoming) -> Response<Body> {
        let admit = async |caller: &Arc<Caller>| grpc::admit(caller, &parts, body).await;
        match self.let_in(peer, &parts, admit).await {
            Ok((caller, (admitted, charge))) => {
                let response = self.router.answer(caller, parts, admitted).await;
                response.map(|body| keep_charged(body, charge.into()))
            }
            Err(refusal) => grpc::status(refusal).into_http(),
        }
    }

    async fn call_json(&self, peer: &Peer, parts: Parts, mut body: Incoming) -> Response<Body> {
        let admit = async |caller: &Arc<Caller>| json::admit(caller, &parts, &mut body).await;
        match self.let_in(peer, &parts, admit).await {
            Ok((caller, (call, charge))) => {
                let response = call.answer(&self.service, &caller).await;
                response.map(|body| keep_charged(body, charge.into()))
            }
            Err(problem) => {
                json::discard(&parts, body).await;
                problem.into_response()
            }
        }
    }

    /// A request that is turned away is logged here.
    async fn let_in<T, E: From<Refusal> + AsRef<Refusal>>(
        &self,
        peer: &Peer,
        request: &Parts,
        admit: impl AsyncFnOnce(&Arc<Caller>) -> Result<T, E>,
    ) -> Result<(Arc<Caller>, T), E> {
        let turn_away = |caller: &str, error: E| {
            let _span = tracing::warn_span!("connection", peer = peer.address).entered();
            let rpc = excerpt(request.uri.path());
            self.service
                .refusals
                .record(caller, &rpc, &[error.as_ref()]);
            error
        };
        let authenticate = |known_as: &str| {
            let caller = self.authenticate(peer, request);
            caller.map_err(|error| turn_away(known_as, Refusal::from(error).into()))
        };
        let caller = authenticate("")?;
        let admitted = admit(&caller).await;
        let admitted = admitted.map_err(|error| turn_away(&caller.name, error))?;
        // Again, or a request that was begun before a reload could be finished after it.
        Ok((authenticate(&caller.name)?, admitted))
    }

    fn authenticate(&self, peer: &Peer, request: &Parts) -> Result<Arc<Caller>, AccessError> {
        let authorization = request.headers.get(AUTHORIZATION);
        let authorization = authorization.map(|value| value.as_bytes());
        self.callers.authenticate(peer, authorization)
    }
}

/// Release 0.1.0 took a gRPC call that had no content type.
fn is_grpc(request: &Parts) -> bool {
    let content_type = request.headers.get(CONTENT_TYPE);
    request.version == Version::HTTP_2
        && request.method == Method::POST
        && !request.uri.path().starts_with(json::PATHS)
        && content_type.is_none_or(|name| name.as_bytes().starts_with(b"application/grpc"))
}

fn keep_charged(reply: Body, charge: Arc<Charge>) -> Body {
    let charged = move |bytes| {
        let _charge = charge.clone();
        Bytes::from_owner(Charged { bytes, _charge })
    };
    Body::new(reply.map_frame(move |frame| frame.map_data(&charged)))
}
