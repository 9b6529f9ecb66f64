//! gRPC messages that have been changed at random, in their framing, their gzip and their fields.

use std::io::Write;

use bytes::{BufMut, Bytes};
use flate2::{Compression, write::GzEncoder};
use http_body_util::{BodyExt, Full};
use pith_signer_proto::{SignBatchRequest, SignRequest};
use prost::Message;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use tonic::{
    Code, Status,
    body::Body,
    codegen::{Service, http::Request},
    transport::{Channel, Endpoint},
};

use crate::{
    calls::{RUNTIME, small_record},
    registry::Registry,
};

fn frame(is_compressed: bool, message: &[u8]) -> Vec<u8> {
    let mut framed = vec![is_compressed.into()];
    framed.put_u32(message.len() as u32);
    framed.extend(message);
    framed
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn damage(mut bytes: Vec<u8>, random: &mut StdRng) -> Vec<u8> {
    let position = random.random_range(0..bytes.len());
    match random.random_range(0..4) {
        0 => bytes.truncate(position),
        1 => bytes.insert(position, random.random()),
        _ => bytes[position] ^= 1 << random.random_range(0..8),
    }
    bytes
}

async fn code_for(channel: &mut Channel, rpc: &str, encoding: Option<&str>, body: &[u8]) -> Code {
    let mut request = Request::post(format!("/pith.signer.v1.SignerService/{rpc}"));
    if let Some(encoding) = encoding {
        request = request.header("grpc-encoding", encoding);
    }
    let request = request.header("content-type", "application/grpc");
    let request = request.body(Body::new(Full::new(Bytes::copy_from_slice(body))));
    let is_ready = std::future::poll_fn(|context| channel.poll_ready(context));
    is_ready.await.unwrap();
    let (head, body) = channel.call(request.unwrap()).await.unwrap().into_parts();
    if let Some(status) = Status::from_header_map(&head.headers) {
        return status.code();
    }
    let reply = body.collect().await.unwrap();
    let status = Status::from_header_map(reply.trailers().unwrap());
    status.unwrap().code()
}

/// A call that names no encoding takes the daemon's short way, and one that names any goes through tonic.
#[test]
fn each_gets_a_status_and_the_same_one_whichever_way_it_goes() {
    let registry = Registry::new("");
    let daemon = registry.serve();
    let endpoint = Endpoint::new(daemon.socket.clone()).unwrap();
    let requests = vec![SignRequest::digest([7; 32]), small_record()];
    let calls = [
        ("Sign", requests[0].encode_to_vec()),
        ("Sign", requests[1].encode_to_vec()),
        ("SignBatch", SignBatchRequest { requests }.encode_to_vec()),
    ];
    let random = &mut StdRng::seed_from_u64(1);
    let mut codes = Vec::new();
    RUNTIME.block_on(async {
        let channel = &mut endpoint.connect().await.unwrap();
        for _ in 0..300 {
            let (rpc, message) = calls.choose(random).unwrap();
            let damaged = damage(message.clone(), random);
            let plain = frame(false, &damaged);
            let code = code_for(channel, rpc, None, &plain).await;
            assert_eq!(code_for(channel, rpc, Some("identity"), &plain).await, code);
            let packed = frame(true, &gzip(&damaged));
            assert_eq!(code_for(channel, rpc, Some("gzip"), &packed).await, code);
            codes.push(code);
            for framed in [plain, packed] {
                let framed = damage(framed, random);
                code_for(channel, rpc, Some("gzip"), &framed).await;
            }
        }
    });
    for code in [Code::Ok, Code::InvalidArgument, Code::Internal] {
        assert!(codes.contains(&code), "{code}");
    }
    daemon.stop();
}
