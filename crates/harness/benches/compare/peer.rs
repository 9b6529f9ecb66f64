//! The daemon beside this machine's raw signing rate, and beside Vault Transit.

use crate::{
    figure::{Target::*, Unit::*, row},
    load::{BATCHES, ONE_AT_A_TIME, SINGLES, measure},
    raw, rounds,
    signer::Signer,
    vault::Vault,
};

pub fn against_raw() {
    let signer = Signer::plain();
    for (what, shape, target) in [
        ("One call at a time", ONE_AT_A_TIME, Report),
        ("Single calls, 64 in flight", SINGLES, Report),
        ("4 batches of 256", BATCHES, AtLeast(0.6)),
    ] {
        row(
            &format!("{what}, against raw signing"),
            PerSecond,
            target,
            rounds().map(|_| (measure(&signer, shape).rate, raw::signing())),
        );
    }
}

pub fn against_vault() {
    let signer = Signer::plain();
    let audited = Vault::start(true);
    let unaudited = Vault::start(false);
    let run = |shape| {
        rounds()
            .map(|_| {
                [
                    measure(&signer, shape),
                    measure(&audited, shape),
                    measure(&unaudited, shape),
                ]
            })
            .collect::<Vec<_>>()
    };
    let [single, many, batches] = [ONE_AT_A_TIME, SINGLES, BATCHES].map(run);
    for (side, vault, name) in [(1, &audited, "audit on"), (2, &unaudited, "audit off")] {
        let aim = |target| if side == 1 { target } else { Report };
        row(
            &format!("Single calls, 64 in flight; {name}"),
            PerSecond,
            aim(AtLeast(10.0)),
            many.iter().map(|all| (all[0].rate, all[side].rate)),
        );
        row(
            &format!("Their p99; {name}"),
            Milliseconds,
            aim(AtMost(0.1)),
            many.iter().map(|all| (all[0].p99, all[side].p99)),
        );
        row(
            &format!("One call at a time, median; {name}"),
            Milliseconds,
            aim(AtMost(0.5)),
            single.iter().map(|all| (all[0].median, all[side].median)),
        );
        row(
            &format!("4 batches of 256; {name}"),
            PerSecond,
            aim(AtLeast(4.0)),
            batches.iter().map(|all| (all[0].rate, all[side].rate)),
        );
        row(
            &format!("Peak memory; {name}"),
            Mebibytes,
            aim(AtMost(0.25)),
            [(
                signer.daemons[0].peak_memory() as f64,
                vault.peak_memory() as f64,
            )],
        );
    }
}
