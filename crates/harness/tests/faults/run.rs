//! One run: the load, the faults and the key changes together, and then the verdict.

use std::{
    collections::BTreeMap,
    mem::discriminant,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::mpsc,
    thread,
    time::Instant,
};

use pith_signer_harness::{Daemon, eventually};
use rand::{SeedableRng, rngs::StdRng};

use crate::{
    checker::{Evidence, FinalLog, Finding},
    deck::Setup,
    load::{BUILDERS, Load},
    operator::operate,
    plan::{Plan, setting},
    report::Tally,
    target::Target,
};

/// Runs a registry of each set-up side by side, and fails if any breaks a promise.
pub fn run(setups: &[Setup], usual_faults: usize) {
    let faults = setting("FAULTS", usual_faults);
    let plans = Plan::share_out(setups, faults, setting("ROLLOVERS", 3));
    let started = Instant::now();
    let outcomes = thread::scope(|scope| {
        let start = |plan| scope.spawn(|| run_one(plan));
        let threads: Vec<_> = plans.into_iter().map(start).collect();
        Vec::from_iter(threads.into_iter().map(|thread| thread.join()))
    });
    let mut tallies = BTreeMap::<_, Tally>::new();
    let mut failures = 0;
    for (setup, outcome) in setups.iter().zip(outcomes) {
        match outcome {
            Ok(Ok(tally)) => tallies.entry(setup).or_default().add(tally),
            _ => failures += 1,
        }
    }
    let seconds = started.elapsed().as_secs();
    for (setup, tally) in tallies {
        let seed = setting("SEED", 1);
        println!("{setup:?}, seed {seed}, {seconds} s\n{tally}");
    }
    assert_eq!(failures, 0, "registries failed; the causes are above");
}

/// The error is the checker's findings. A run that breaks down without any panics.
pub fn run_one(mut plan: Plan) -> Result<Tally, Vec<Finding>> {
    let mut target = Target::new(plan.setup);
    let before = FinalLog::fetch(&target.cluster.daemon(0).url).unwrap();
    let load = Load::new();
    let mut tally = Tally::default();
    let finished = torment(&mut target, &mut plan, &load, &mut tally);
    let evidence = load.evidence();
    let log = judge(&target, &evidence, finished)?;

    tally.revocations = log.count("revoke");
    tally.rollovers = log.count("activate") - tally.revocations;
    tally.signatures = evidence.signatures.len();
    // The last signature is the judge's own.
    tally.unanswered = log.receipts() - before.receipts() - 1 - tally.signatures;
    tally.checkpoints = evidence.checkpoints.len();
    tally.failed_calls = evidence.failed_calls as usize;
    assert_eq!(tally.rollovers, plan.rollovers);
    assert!(tally.checkpoints > 0, "no checkpoint was seen");
    Ok(tally)
}

/// Returns whether the run got to its end. One that broke down is still judged, since the evidence
/// says more than the breakdown does.
fn torment(target: &mut Target, plan: &mut Plan, load: &Load, tally: &mut Tally) -> bool {
    let sites = target.cluster.urls();
    let rest = target.rest();
    thread::scope(|scope| {
        for builder in 0..BUILDERS {
            let options = target.cluster.options(builder % sites.len());
            let random = StdRng::from_rng(&mut plan.random);
            scope.spawn(move || load.build(builder, &options, rest, random));
        }
        for site in &sites {
            scope.spawn(move || load.watch(site, rest));
        }
        let (orders, changes) = mpsc::sync_channel(1);
        let options = target.cluster.options(0);
        let sites = &sites;
        let operator = scope.spawn(move || operate(changes, &options, sites, load));

        let mut last = None;
        let outcome = catch_unwind(AssertUnwindSafe(|| {
            load.wait_for_every_builder();
            for (number, card) in plan.cards.clone().into_iter().enumerate() {
                for change in plan.changes(number) {
                    // Or the faults would be over long before the key changes were.
                    eventually("the operator keeps up", || orders.try_send(change).is_ok());
                }
                last = Some(card.fault);
                load.take_delays();
                target.suffer(card, load, &mut plan.random, tally);
                load.wait_for_every_builder();
                tally.count(card.fault, 1, load.take_delays());
            }
            drop(orders);
            eventually("the key changes are done", || operator.is_finished());
            load.wait_for_a_builder();
        }));
        load.stop();
        if outcome.is_err() {
            println!("{:?} broke down; its last fault was {last:?}", plan.setup);
            target.cluster.running().for_each(print_end_of_log);
        }
        outcome.is_ok()
    })
}

fn print_end_of_log(daemon: &Daemon) {
    let log = daemon.log();
    let lines: Vec<_> = log.lines().collect();
    let end = lines.rchunks(8).next().unwrap_or_default();
    println!("{} logged:\n{}", daemon.url, end.join("\n"));
}

/// Prints the first finding of each kind.
fn judge(target: &Target, evidence: &Evidence, finished: bool) -> Result<FinalLog, Vec<Finding>> {
    let cluster = &target.cluster;
    if finished {
        // A replica that has just signed has caught up with the store. If it cannot, the findings say why.
        cluster.signerctl(0, "sign --raw r0.toml");
    }
    let site = &cluster.running().next().expect("a replica is left").url;
    let log = FinalLog::fetch(site);
    let mut findings = evidence.contradictions();
    if let Ok(log) = &log {
        findings.extend(evidence.against(log));
        findings.extend(log.dated_after(target.now()));
    }
    for alike in findings
        .chunk_by(|a, b| discriminant(a) == discriminant(b))
        .take(20)
    {
        println!("checker: {} ({} of this kind)", alike[0], alike.len());
    }
    if !findings.is_empty() {
        return Err(findings);
    }
    assert!(finished, "the run broke down; the cause is above");
    for replica in cluster.running() {
        cluster
            .sandbox
            .run(&format!("signerctl log audit {}", replica.url))
            .ok();
    }
    Ok(log.unwrap_or_else(|failure| panic!("the final log cannot be read: {failure}")))
}
