//! gRPC calls whose bytes the test makes itself.

use std::io::Write;

use bytes::{BufMut, Bytes};
use flate2::{Compression, write::GzEncoder};
use http_body_util::Full;
use pith_signer_harness::Daemon;
use tonic::{
    body::Body,
    codegen::{
        Service,
        http::{Request, Response},
    },
    transport::{Channel, Endpoint},
};

use crate::calls::RUNTIME;

pub fn channel(daemon: &Daemon) -> Channel {
    let endpoint = Endpoint::new(daemon.socket.clone()).unwrap();
    RUNTIME.block_on(endpoint.connect()).unwrap()
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

pub fn frame(is_compressed: bool, message: &[u8]) -> Vec<u8> {
    let mut framed = vec![is_compressed.into()];
    framed.put_u32(message.len() as u32);
    framed.extend(message);
    framed
}

pub async fn send(
    channel: &mut Channel,
    rpc: &str,
    encoding: Option<&str>,
    body: &[u8],
) -> Response<Body> {
    let mut request = Request::post(format!("/pith.signer.v1.SignerService/{rpc}"));
    if let Some(encoding) = encoding {
        request = request.header("grpc-encoding", encoding);
    }
    let request = request.header("content-type", "application/grpc");
    let request = request.body(Body::new(Full::new(Bytes::copy_from_slice(body))));
    let is_ready = std::future::poll_fn(|context| channel.poll_ready(context));
    is_ready.await.unwrap();
    channel.call(request.unwrap()).await.unwrap()
}
