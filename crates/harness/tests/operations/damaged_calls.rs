//! gRPC messages that have been changed at random, in their framing, their gzip and their fields.

use http_body_util::BodyExt;
use pith_signer_proto::{SignBatchRequest, SignRequest};
use prost::Message;
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use tonic::{Code, Status, transport::Channel};

use crate::{
    calls::{RUNTIME, small_record},
    raw_calls::{channel, frame, gzip, send},
    registry::Registry,
};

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
    let (head, body) = send(channel, rpc, encoding, body).await.into_parts();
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
    let channel = &mut channel(&daemon);
    let requests = vec![SignRequest::digest([7; 32]), small_record()];
    let calls = [
        ("Sign", requests[0].encode_to_vec()),
        ("Sign", requests[1].encode_to_vec()),
        ("SignBatch", SignBatchRequest { requests }.encode_to_vec()),
    ];
    let random = &mut StdRng::seed_from_u64(1);
    let mut codes = Vec::new();
    RUNTIME.block_on(async {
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
