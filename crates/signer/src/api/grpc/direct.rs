//! Answers an ordinary Sign or SignBatch without tonic's routing and streams, which cost a single call
//! about as much as its signature. Whatever is out of the ordinary is left to tonic.

use std::future::ready;

use bytes::{BufMut, Bytes};
use http::{HeaderMap, HeaderValue, Response, header::CONTENT_TYPE, request::Parts};
use http_body_util::{BodyExt, Full};
use prost::Message;
use tonic::{Status, body::Body, metadata::GRPC_CONTENT_TYPE};

use super::{
    handler::Handler,
    message::{PLAIN, PREFIX, Shape},
};
use crate::access::Caller;

/// `framed` is a whole message, with its prefix.
pub async fn answer(
    handler: &Handler,
    caller: &Caller,
    request: &Parts,
    framed: &Bytes,
) -> Option<Response<Body>> {
    if framed.first() != Some(&PLAIN) || request.headers.contains_key("grpc-encoding") {
        return None;
    }
    let message = framed.get(PREFIX..)?;
    match Shape::of(request.uri.path()) {
        Shape::Sign => {
            let request = Message::decode(message).ok()?;
            Some(response(handler.sign_one(caller, request).await))
        }
        Shape::SignBatch => {
            let request = Message::decode(message).ok()?;
            Some(response(handler.sign_many(caller, request).await))
        }
        Shape::Other => None,
    }
}

fn response(answer: Result<tonic::Response<impl Message>, Status>) -> Response<Body> {
    let message = match answer {
        Ok(response) => response.into_inner(),
        Err(status) => return status.into_http(),
    };
    let length = message.encoded_len();
    let mut framed = Vec::with_capacity(PREFIX + length);
    framed.put_u8(PLAIN);
    framed.put_u32(length as u32);
    message.encode(&mut framed).expect("a vector has room");
    let mut trailers = HeaderMap::new();
    trailers.insert(Status::GRPC_STATUS, HeaderValue::from_static("0"));
    let body = Full::new(Bytes::from(framed)).with_trailers(ready(Some(Ok(trailers))));
    let mut response = Response::new(Body::new(body));
    response
        .headers_mut()
        .insert(CONTENT_TYPE, GRPC_CONTENT_TYPE);
    response
}
