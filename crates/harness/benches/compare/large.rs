//! A log of ten times the registry's size, beside an empty one. It is filled by signing.

use std::{
    fs,
    time::{Duration, Instant},
};

use pith_signer_core::log::{Entry, Proof, TileKind};
use pith_signer_harness::Reply;

use crate::{
    figure::{Target::*, Unit::*, row},
    load::{BATCHES, SINGLES, drive, measure, percentile},
    rounds, setting,
    signer::Signer,
};

pub fn run() {
    let mut large = Signer::plain();
    while large.log_size() < setting("BENCH_ENTRIES", 15_000_000) {
        drive(&large, BATCHES, Duration::from_secs(2));
    }
    let size = large.log_size();
    let folder = fs::read_dir(large.sandbox.path("signer-data")).unwrap();
    let bytes: u64 = folder
        .map(|file| file.unwrap().metadata().unwrap().len())
        .sum();
    row(
        &format!("Disk for each of {size} entries"),
        Bytes,
        AtMost(1.0),
        [(bytes as f64 / size as f64, 250.0)],
    );

    let starts = rounds().map(|_| {
        large.stop();
        let started = Instant::now();
        large.add_daemon("signer-data");
        (started.elapsed().as_secs_f64(), 1.0)
    });
    row("Start, against a second", Milliseconds, AtMost(1.0), starts);

    let mut empty = Signer::plain();
    for (what, shape) in [("Single calls", SINGLES), ("Batches", BATCHES)] {
        let pairs = rounds().map(|_| (measure(&large, shape).rate, measure(&empty, shape).rate));
        row(
            &format!("{what}, against a new log"),
            PerSecond,
            AtLeast(0.8),
            pairs,
        );
    }
    let memory = [&large, &empty].map(|signer| signer.daemons[0].peak_memory() as f64);
    row(
        "Peak memory, against a new log",
        Mebibytes,
        AtMost(1.1),
        [memory.into()],
    );
    empty.stop();
    row(
        "A proof by digest, p99, against 10 ms",
        Milliseconds,
        AtMost(1.0),
        rounds().map(|_| (proof_latency(&large, size), 0.01)),
    );
}

/// For entries from all over the log, whose digests are read from its tiles.
fn proof_latency(signer: &Signer, size: u64) -> f64 {
    let agent = Reply::agent();
    let get = |path: String| {
        agent
            .get(format!("{}/log/{path}", signer.daemons[0].url))
            .call()
            .unwrap()
            .into_body()
            .read_to_vec()
            .unwrap()
    };
    let tiles = (0..500).map(|_| {
        get(TileKind::Entries
            .holding(rand::random_range(0..size), size)
            .to_string())
    });
    let entries: Vec<_> = tiles
        .map(|bundle| Entry::decode_bundle(&bundle).last().unwrap().unwrap())
        .collect();
    let latencies = entries.iter().map(|entry| {
        let started = Instant::now();
        let body = get(format!("proof/{}", entry.digest));
        let latency = started.elapsed().as_secs_f64();
        let proof: Proof = str::from_utf8(&body).unwrap().parse().unwrap();
        assert!(proof.entry == *entry && proof.leads_to_its_root());
        latency
    });
    percentile(&latencies.collect::<Vec<_>>(), 99)
}
