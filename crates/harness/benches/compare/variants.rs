//! The daemon beside itself: across rollovers, with witnesses, and through the client library and TLS.

use std::{
    sync::atomic::{AtomicBool, Ordering::Relaxed},
    thread,
    time::Duration,
};

use pith_signer_harness::{Conduct, Sandbox, Witness};
use pith_signer_proto::{
    GetStatusRequest, RotateKeyRequest, admin_service_client::AdminServiceClient,
    rotate_key_request::When,
};

use crate::{
    apis::Library,
    figure::{Target::*, Unit::*, row},
    load::{BATCHES, Measured, ONE_AT_A_TIME, SINGLES, Service, measure},
    rounds,
    signer::Signer,
};

/// So often that every call is near a rollover, or near the destruction of the old key.
const ROLLOVER_EVERY: Duration = Duration::from_millis(500);

pub fn rollover() {
    let signer = Signer::plain();
    let socket = &signer.daemons[0].socket;
    let pairs = rounds().map(|_| {
        let done = AtomicBool::new(false);
        let rolling = thread::scope(|scope| {
            scope.spawn(|| {
                tokio::runtime::Builder::new_current_thread()
                    .enable_all()
                    .build()
                    .unwrap()
                    .block_on(roll_over(socket, &done))
            });
            let measured = measure(&signer, SINGLES);
            done.store(true, Relaxed);
            measured
        });
        (rolling.p99, measure(&signer, SINGLES).p99)
    });
    row(
        "p99 of single calls with two rollovers a second, against none",
        Milliseconds,
        AtMost(2.0),
        pairs,
    );
}

async fn roll_over(socket: &str, done: &AtomicBool) {
    let mut admin = AdminServiceClient::new(
        tonic::transport::Endpoint::from_shared(socket.to_owned())
            .unwrap()
            .connect_lazy(),
    );
    while !done.load(Relaxed) {
        let expected_sequence = admin
            .get_status(GetStatusRequest {})
            .await
            .unwrap()
            .into_inner()
            .next_sequence;
        admin
            .rotate_key(RotateKeyRequest {
                expected_sequence,
                when: Some(When::Now(true)),
                ..Default::default()
            })
            .await
            .unwrap();
        tokio::time::sleep(ROLLOVER_EVERY).await;
    }
}

/// Asked as often as the settings allow, and for a quorum that the two honest ones make.
pub fn witnessed() {
    let witnesses = Witness::three();
    witnesses[2].behave(Conduct::Hanging);
    let sandbox = Sandbox::new();
    sandbox.write("policy.txt", Witness::policy(2, &witnesses));
    let tables = "[witnesses]\npolicy_file = 'policy.txt'\nevery = '1s'";
    let witnessed = Signer::start(sandbox, tables, false, 1);
    let plain = Signer::plain();
    for (what, shape) in [("Single calls", SINGLES), ("Batches", BATCHES)] {
        let before = witnesses[0].size();
        let pair = |_| (measure(&witnessed, shape).rate, measure(&plain, shape).rate);
        row(
            &format!("{what} with three witnesses, one hanging, against none"),
            PerSecond,
            AtLeast(0.95),
            rounds().map(pair),
        );
        assert!(witnesses[0].size() > before, "the witnesses were not asked");
    }
}

/// The client library against bare gRPC, and TLS against none.
pub fn run() {
    let plain = Signer::plain();
    let library = Library::new(&plain, "http");
    compare("The Rust client, against bare gRPC", &library, &plain);
    let encrypted = Signer::start(Sandbox::new(), "", true, 1);
    compare(
        "TLS, against none",
        &Library::new(&encrypted, "https"),
        &library,
    );
}

pub fn compare(name: &str, variant: &impl Service, plain: &impl Service) {
    let pairs = |shape, figure: fn(Measured) -> f64| {
        let pair = move |_| {
            (
                figure(measure(variant, shape)),
                figure(measure(plain, shape)),
            )
        };
        rounds().take(3).map(pair)
    };
    let what = format!("{name}: one call at a time, median");
    let medians = pairs(ONE_AT_A_TIME, |measured| measured.median);
    row(&what, Milliseconds, Report, medians);
    for (what, shape) in [("single calls", SINGLES), ("batches", BATCHES)] {
        let rates = pairs(shape, |measured| measured.rate);
        row(&format!("{name}: {what}"), PerSecond, Report, rates);
    }
}
