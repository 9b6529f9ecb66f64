//! Limits on connections, and clients that are slow, on each listener.

use std::{
    io::{BufRead, BufReader, ErrorKind, Read, Write},
    net::TcpStream,
    os::unix::net::UnixStream,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    thread,
    time::Duration,
};

use futures_util::future::join_all;
use pith_signer_client::Options;
use pith_signer_harness::{Daemon, Reply, eventually};
use pith_signer_proto::signer_service_client::SignerServiceClient;
use rustix::process::Signal;
use tokio::time::timeout;
use tonic::transport::Endpoint;

use crate::{
    calls::{OK, RUNTIME, UNREACHABLE, Unfinished, connect, small_record, try_signing},
    registry::{METRICS, PLAIN, Registry, TLS, plain_client, token_caller, token_of},
};

const FEW: &str = "[limits]\nconnections = 4\n";

fn http_addresses(daemon: &Daemon) -> [&str; 2] {
    [
        daemon.url.trim_start_matches("http://"),
        daemon.metrics.as_ref().unwrap(),
    ]
}

fn open(address: &str, first_words: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).unwrap();
    stream
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    // The daemon may have closed it already.
    let _ = stream.write_all(first_words.as_bytes());
    stream
}

#[track_caller]
fn wait_until_closed(mut stream: impl Read) {
    let ended = stream
        .read_to_end(&mut Vec::new())
        .map_err(|error| error.kind());
    assert!(
        matches!(ended, Ok(_) | Err(ErrorKind::ConnectionReset)),
        "{ended:?}"
    );
}

#[test]
fn one_caller_has_half_the_connections_and_a_full_listener_closes_the_next() {
    let callers = ["first", "second", "third"].map(|name| token_caller(name, "record"));
    let registry = Registry::new(&[FEW, PLAIN, &callers.concat()].concat());
    let daemon = registry.serve();
    let clients = ["first", "first", "first", "second", "second", "third"]
        .map(|name| plain_client(&daemon, name));
    assert_eq!(
        clients.each_ref().map(try_signing),
        [OK, OK, "OVERLOADED", OK, OK, UNREACHABLE]
    );

    let local = [(); 5].map(|()| connect(Options::new(&daemon.socket)));
    assert_eq!(
        local.each_ref().map(try_signing),
        [OK, OK, OK, OK, UNREACHABLE]
    );
    drop((clients, local));
    eventually("there is room again", || {
        try_signing(&plain_client(&daemon, "third")) == OK
    });
}

#[test]
fn an_http_listener_takes_no_more_clients_than_its_limit() {
    let registry = Registry::new(&[FEW, METRICS].concat());
    let daemon = registry.serve();
    for address in http_addresses(&daemon) {
        let streams = [(); 5].map(|()| {
            let mut stream = open(address, "GET /absent HTTP/1.1\r\nHost: signer\r\n\r\n");
            (stream.read_exact(&mut [0; 12]).is_ok(), stream)
        });
        assert_eq!(
            streams.each_ref().map(|stream| stream.0),
            [true, true, true, true, false]
        );
    }
}

#[test]
fn strangers_who_say_nothing_keep_nobody_out() {
    let registry =
        Registry::new(&[FEW, METRICS, PLAIN, TLS, &token_caller("builder", "record")].concat());
    registry.certificates();
    let daemon = registry.serve();
    let [public, metrics] = http_addresses(&daemon);
    let _silent = [public, metrics, daemon.grpc.as_ref().unwrap()]
        .map(|address| [(); 12].map(|()| open(address, "")));
    assert_eq!(
        try_signing(&connect(
            registry
                .tls_options(&daemon, None)
                .with_token(token_of("builder"))
        )),
        OK
    );
    assert_eq!(
        [
            daemon.get("/log/checkpoint").status,
            daemon.probe("/readyz").status
        ],
        [200, 200]
    );
}

/// One test, so that the time limits run out side by side.
#[test]
fn slow_clients_are_dropped_on_every_listener() {
    let registry = Registry::new(&[METRICS, PLAIN, &token_caller("builder", "record")].concat());
    let secure = Registry::new(&[PLAIN, TLS].concat());
    secure.certificates();
    let daemon = registry.serve();
    let secure_daemon = secure.serve();
    let [public, metrics] = http_addresses(&daemon);
    let builder = plain_client(&daemon, "builder");
    let unfinished = Unfinished::begin(&builder, small_record());
    let local = UnixStream::connect(registry.path("signer-data/signer.sock")).unwrap();
    local
        .set_read_timeout(Some(Duration::from_secs(60)))
        .unwrap();
    let slow = [
        open(public, ""),
        open(public, "GET / HTTP/1.1\r\nHost:"),
        open(metrics, "GET /metrics HT"),
        open(daemon.grpc.as_ref().unwrap(), "PRI * HTTP/2.0\r\n"),
        open(
            daemon.grpc.as_ref().unwrap(),
            "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0",
        ),
        open(secure_daemon.grpc.as_ref().unwrap(), "\x16\x03\x01"),
    ];
    slow.into_iter().for_each(wait_until_closed);
    wait_until_closed(local);
    eventually("the request that never ends is refused", || {
        daemon.log().contains("to arrive")
    });
    assert_ne!(unfinished.finish(), OK);
    assert_eq!(try_signing(&builder), OK);
}

#[test]
fn a_flood_of_public_reads_does_not_stop_signing() {
    let registry = Registry::new("");
    let daemon = registry.serve();
    registry.sign(0..300).ok();
    let builder = connect(Options::new(&daemon.socket));
    let flooding = AtomicBool::new(true);
    let reads = AtomicUsize::new(0);
    let outcomes: Vec<_> = thread::scope(|scope| {
        for path in [
            "/",
            "/log/checkpoint",
            "/log/tile/entries/000",
            "/log/tile/0/000",
        ]
        .repeat(8)
        {
            let url = format!("{}{path}", daemon.url);
            let flooding = &flooding;
            let reads = &reads;
            scope.spawn(move || {
                while flooding.load(Relaxed) {
                    if Reply::fetch(&url, &[]).is_ok_and(|reply| reply.status == 200) {
                        reads.fetch_add(1, Relaxed);
                    }
                }
            });
        }
        eventually("the flood is under way", || reads.load(Relaxed) > 32);
        let outcomes = (0..50).map(|_| try_signing(&builder)).collect();
        flooding.store(false, Relaxed);
        outcomes
    });
    assert_eq!(outcomes, [OK; 50]);
}

#[test]
fn an_idle_http_connection_stays_open_until_a_newcomer_needs_its_seat() {
    let registry = Registry::new(&[FEW, METRICS].concat());
    let daemon = registry.serve();
    let [public, metrics] = http_addresses(&daemon);
    let mut balancer = open(metrics, "");
    assert!(is_answered(&mut balancer));
    let mut idle = [(); 4].map(|()| open(public, ""));
    assert!(idle.iter_mut().all(is_answered));
    // One of them begins a request that it never ends.
    idle[0].write_all(b"GET / HT").unwrap();

    // This takes as long as a client gets for its first request.
    wait_until_closed(open(metrics, ""));
    assert!(is_answered(&mut balancer));
    eventually("a newcomer is let in", || {
        is_answered(&mut open(public, ""))
    });
    let [slow, .., mut youngest] = idle;
    wait_until_closed(slow);
    assert!(is_answered(&mut youngest));
}

fn is_answered(stream: &mut TcpStream) -> bool {
    let _ = stream.write_all(b"HEAD /absent HTTP/1.1\r\nHost: signer\r\n\r\n");
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    lines.any(|line| line.is_empty())
}

#[test]
fn a_backlog_of_expired_calls_does_not_fail_a_patient_one_on_their_connection() {
    let registry = Registry::new(&[PLAIN, &token_caller("builder", "record")].concat());
    let daemon = registry.serve();
    // Our own client would give up a daemon that is stopped for long.
    let endpoint = Endpoint::new(format!("http://{}", daemon.grpc.as_ref().unwrap())).unwrap();
    let channel = RUNTIME.block_on(endpoint.connect()).unwrap();
    let call = || {
        let mut signer = SignerServiceClient::new(channel.clone());
        let mut request = tonic::Request::new(small_record());
        let bearer = format!("Bearer {}", token_of("builder")).parse().unwrap();
        request.metadata_mut().insert("authorization", bearer);
        async move { signer.sign(request).await }
    };
    RUNTIME.block_on(call()).unwrap();

    daemon.signal(Signal::STOP);
    let hasty = async || timeout(Duration::from_millis(50), call()).await;
    for _ in 0..30 {
        RUNTIME.block_on(join_all((0..200).map(|_| hasty())));
    }
    let patient = RUNTIME.spawn(call());
    daemon.signal(Signal::CONT);
    RUNTIME.block_on(patient).unwrap().unwrap();
}
