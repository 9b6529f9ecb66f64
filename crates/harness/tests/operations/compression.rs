//! gzip, in gRPC requests and in what the public site sends.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use flate2::read::GzDecoder;
use futures_util::future::join_all;
use pith_signer_client::{Client, Options, Purpose, SignRequest};
use pith_signer_harness::{Daemon, Reply};
use pith_signer_proto::{
    GetStatusRequest, MAX_BATCH_ITEMS, MAX_REQUEST_BYTES, SignBatchRequest,
    admin_service_client::AdminServiceClient, signer_service_client::SignerServiceClient,
};
use tonic::{Code, Status, codec::CompressionEncoding::Gzip, transport::Channel};
use tonic_health::pb::{HealthCheckRequest, health_client::HealthClient};
use tonic_types::StatusExt;

use crate::{
    calls::{OK, RUNTIME, connect, outcome, small_record},
    raw_calls::{channel, frame, gzip, send},
    registry::Registry,
};

const KEYS: &str = "/pith-signing-key.json";
const BUNDLE: &str = "/log/tile/entries/000";

fn sign_gzipped(client: &Client, requests: Vec<SignRequest>) -> String {
    let send = |channel, request| async move {
        let signer = SignerServiceClient::new(channel).send_compressed(Gzip);
        let mut signer = signer.max_decoding_message_size(usize::MAX);
        signer.sign_batch(request).await
    };
    outcome(RUNTIME.block_on(client.call(SignBatchRequest { requests }, send)))
}

/// Sends these bytes as a gzipped Sign request. Returns the reason for which it is refused.
async fn refusal_of(mut channel: Channel, packed: &[u8]) -> String {
    let response = send(&mut channel, "Sign", Some("gzip"), &frame(true, packed)).await;
    let status = Status::from_header_map(response.headers()).unwrap();
    assert_ne!(status.code(), Code::Ok);
    let details = status.get_details_error_info();
    details.map(|details| details.reason).unwrap_or_default()
}

#[test]
fn every_grpc_service_takes_gzip() {
    let registry = Registry::new("");
    let daemon = registry.serve();
    let channel = channel(&daemon);
    RUNTIME.block_on(async {
        let mut signer = SignerServiceClient::new(channel.clone());
        let plain = signer.sign(small_record()).await.unwrap().into_inner();
        let mut signer = signer.send_compressed(Gzip);
        let packed = signer.sign(small_record()).await.unwrap().into_inner();
        assert_eq!(packed.signature, plain.signature);

        let mut admin = AdminServiceClient::new(channel.clone()).send_compressed(Gzip);
        let status = admin.get_status(GetStatusRequest {}).await.unwrap();
        assert_eq!(status.get_ref().log_size, 3);
        let mut health = HealthClient::new(channel).send_compressed(Gzip);
        health.check(HealthCheckRequest::default()).await.unwrap();
        let service = "x".repeat(1 << 20);
        let refused = health.check(HealthCheckRequest { service }).await;
        assert_eq!(refused.unwrap_err().code(), Code::ResourceExhausted);
    });
}

#[test]
fn the_limits_are_on_what_a_request_unpacks_to() {
    let registry = Registry::new("");
    let daemon = registry.serve();
    let client = connect(Options::new(&daemon.socket));
    let record = |text| vec![SignRequest::document(Purpose::Receipt, text)];
    let of_length = |bytes| record(format!("{{\"text\":\"{}\"}}", "x".repeat(bytes)));
    let growing = record(format!("{{\"list\":[{}0]}}", "1e15,".repeat(2 << 20)));
    for (requests, expected) in [
        (of_length(MAX_REQUEST_BYTES - 64), OK),
        (of_length(MAX_REQUEST_BYTES), "TOO_LARGE"),
        (vec![small_record(); MAX_BATCH_ITEMS + 1], "TOO_LARGE"),
        (growing, "TOO_LARGE"),
    ] {
        assert_eq!(sign_gzipped(&client, requests), expected);
    }
}

#[test]
fn gzip_that_is_damaged_or_understates_its_length_is_refused() {
    let registry = Registry::new("");
    let daemon = registry.serve();
    let whole = gzip(&vec![0; 1 << 20]);
    let (stream, _) = whole.split_last_chunk::<4>().unwrap();
    for packed in [
        Vec::new(),
        vec![0; 40],
        [stream, &100_u32.to_le_bytes()].concat(),
        [stream, &(2_u32 << 20).to_le_bytes()].concat(),
        [&whole[..], &whole].concat(),
    ] {
        let reason = RUNTIME.block_on(refusal_of(channel(&daemon), &packed));
        assert_eq!(reason, "INVALID_REQUEST");
    }
}

#[test]
fn small_requests_that_unpack_to_gigabytes_in_all_are_refused_in_bounded_memory() {
    let registry = Registry::new("");
    let daemon = registry.serve();
    let packed = gzip(&vec![0; 15 << 20]);
    let channel = channel(&daemon);
    let calls = (0..200).map(|_| refusal_of(channel.clone(), &packed));
    let reasons = RUNTIME.block_on(join_all(calls));
    assert!(reasons.contains(&"OVERLOADED".into()), "{reasons:?}");
    let peak_mib = daemon.peak_memory() >> 20;
    assert!(peak_mib < 128, "{peak_mib} MiB");
}

/// With the bytes as they are sent, which the harness's own client would unpack.
fn exchange(daemon: &Daemon, request: &str, headers: &str) -> Reply {
    let mut stream = TcpStream::connect(daemon.url.trim_start_matches("http://")).unwrap();
    let request = format!("{request} HTTP/1.1\r\nconnection: close\r\n{headers}\r\n");
    stream.write_all(request.as_bytes()).unwrap();
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).unwrap();
    let end = bytes
        .windows(4)
        .position(|four| four == b"\r\n\r\n")
        .unwrap();
    let head = str::from_utf8(&bytes[..end]).unwrap();
    let headers = head.lines().filter_map(|line| line.split_once(": "));
    let headers = headers.map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()));
    Reply {
        status: head.split(' ').nth(1).unwrap().parse().unwrap(),
        headers: headers.collect(),
        body: bytes[end + 4..].into(),
    }
}

#[test]
fn the_key_document_and_entry_bundles_are_compressed_for_those_who_ask() {
    const ASKS: &str = "accept-encoding: br, GZIP;q=0.5\r\n";
    let registry = Registry::new("");
    let daemon = registry.serve();
    registry.sign(0..256).ok();
    for (rotate_first, path) in [(false, BUNDLE), (false, KEYS), (true, KEYS)] {
        if rotate_first {
            registry.run("signerctl key rotate --now --yes").ok();
        }
        let get = format!("GET {path}");
        let plain = exchange(&daemon, &get, "");
        let packed = exchange(&daemon, &get, ASKS);
        let declined = exchange(&daemon, &get, "accept-encoding: gzip;q=0.0, br\r\n");
        assert_eq!(declined.body, plain.body);
        assert_eq!(plain.header("content-encoding"), "");
        assert_eq!(packed.header("content-encoding"), "gzip");
        assert!(packed.body.len() < plain.body.len());
        let mut unpacked = Vec::new();
        GzDecoder::new(&packed.body[..])
            .read_to_end(&mut unpacked)
            .unwrap();
        assert_eq!(unpacked, plain.body);
        assert_eq!(packed.header("etag"), format!("W/{}", plain.header("etag")));

        for (full, asks) in [(&plain, ""), (&packed, ASKS)] {
            let head = exchange(&daemon, &format!("HEAD {path}"), asks);
            assert_eq!(head.header("content-length"), full.body.len().to_string());
            let holds = format!("{asks}if-none-match: {}\r\n", full.header("etag"));
            for method in ["GET", "HEAD"] {
                let held = exchange(&daemon, &format!("{method} {path}"), &holds);
                assert_eq!(held.status, 304);
                assert_eq!(held.header("content-length"), "", "{method}");
                assert_eq!(held.header("etag"), full.header("etag"));
                assert_eq!(held.header("vary"), "accept-encoding");
            }
            assert_eq!(full.header("vary"), "accept-encoding");
        }
    }
    for path in ["/log/checkpoint", "/log/tile/0/000"] {
        let reply = exchange(&daemon, &format!("GET {path}"), ASKS);
        assert_eq!(reply.header("content-encoding"), "");
    }
}
