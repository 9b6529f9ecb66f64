//! The daemon beside what this machine can do at most, and beside Vault Transit.

use crate::{
    apis::Json,
    figure::{Target::*, Unit::*, row},
    load::{BATCHES, Measured, ONE_AT_A_TIME, SINGLES, Service, Shape, measure},
    raw, rounds,
    signer::Signer,
    vault::Vault,
};

/// Ours, Vault's with audit, and Vault's without.
type Round = [Measured; 3];

pub fn against_raw() {
    let signer = Signer::plain();
    for (what, shape, target) in [
        ("Single calls, 64 in flight", SINGLES, Report),
        ("4 batches of 256", BATCHES, AtLeast(0.65)),
    ] {
        row(
            &format!("{what}, against raw signing"),
            PerSecond,
            target,
            rounds().map(|_| (measure(&signer, shape).rate, raw::signing())),
        );
    }
    let sync = || raw::sync_time(&signer.sandbox.path("synced"));
    row(
        "One call at a time, median, against a bare sync",
        Milliseconds,
        Report,
        rounds().map(|_| (measure(&signer, ONE_AT_A_TIME).median, sync())),
    );
}

pub fn against_vault() {
    let signer = Signer::plain();
    let vaults = [Vault::start(true), Vault::start(false)];
    let shapes = [ONE_AT_A_TIME, SINGLES, BATCHES];
    let [single, many, batches] = shapes.map(|shape| run(&signer, &vaults, shape));
    let json = run(&Json(&signer), &vaults, SINGLES);
    let rate: fn(Measured) -> f64 = |measured| measured.rate;
    let median = |measured: Measured| measured.median;
    let p99 = |measured: Measured| measured.p99;
    let cost = |measured: Measured| measured.generator;
    #[rustfmt::skip]
    let figures = [
        ("Single calls, 64 in flight", &many, rate, PerSecond, AtLeast(15.0)),
        ("Their p99", &many, p99, Milliseconds, AtMost(0.1)),
        ("The same calls as JSON over HTTP/1.1", &json, rate, PerSecond, AtLeast(10.0)),
        ("One call at a time, median", &single, median, Milliseconds, AtMost(0.4)),
        ("4 batches of 256", &batches, rate, PerSecond, AtLeast(4.5)),
        ("The generator's time for a single call", &many, cost, Microseconds, Report),
        ("For a JSON call", &json, cost, Microseconds, Report),
        ("For each digest in a batch", &batches, cost, Microseconds, Report),
    ];
    for (side, name) in [(1, "audit on"), (2, "audit off")] {
        let aim = |target| if side == 1 { target } else { Report };
        for (what, rounds, figure, unit, target) in figures {
            let pair = |round: &Round| (figure(round[0]), figure(round[side]));
            let what = format!("{what}; {name}");
            row(&what, unit, aim(target), rounds.iter().map(pair));
        }
        let ours = signer.daemons[0].peak_memory() as f64;
        let memory = (ours, vaults[side - 1].peak_memory() as f64);
        let what = format!("Peak memory; {name}");
        row(&what, Mebibytes, aim(AtMost(0.25)), [memory]);
    }
}

fn run(ours: &impl Service, vaults: &[Vault; 2], shape: Shape) -> Vec<Round> {
    let round = |_| {
        let ours = measure(ours, shape);
        [ours, measure(&vaults[0], shape), measure(&vaults[1], shape)]
    };
    rounds().map(round).collect()
}
