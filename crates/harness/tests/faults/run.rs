//! One run: the load, the faults and the key changes together, and then the verdict.

use std::{
    collections::BTreeMap,
    env,
    mem::discriminant,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::mpsc,
    thread,
    time::Instant,
};

use pith_signer_harness::{Cluster, eventually};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};

use crate::{
    checker::{Evidence, FinalLog},
    faults::{Fault, Target},
    load::Load,
    operator::{Change, operate},
};

const BUILDERS: usize = 3;
const ROLLOVERS_PER_REVOCATION: u64 = 3;

pub struct Plan {
    faults: u64,
    rollovers: u64,
    seed: u64,
}

impl Plan {
    pub fn from_env() -> Self {
        let number = |name, default| {
            let parse = |text: String| {
                text.parse()
                    .unwrap_or_else(|_| panic!("{name} is not a number"))
            };
            env::var(name).map_or(default, parse)
        };
        Self {
            faults: number("FAULTS", 32),
            rollovers: number("ROLLOVERS", 3),
            seed: number("SEED", 1),
        }
    }

    /// The key changes that start with this fault. They are spread evenly over the run.
    fn changes(&self, fault: u64, random: &mut StdRng) -> Vec<Change> {
        let due = |fault: u64| (fault * self.rollovers).div_ceil(self.faults);
        let mut changes = Vec::new();
        for rollover in due(fault)..due(fault + 1) {
            changes.push(if random.random() {
                Change::RollOverNow
            } else {
                Change::RollOverInASecond
            });
            if rollover % ROLLOVERS_PER_REVOCATION == 0 {
                changes.push(Change::RevokeTheActiveKey);
            }
        }
        changes
    }
}

pub fn run(mut target: Target, plan: &Plan) {
    let load = Load::default();
    let started = Instant::now();
    let mut counts = BTreeMap::new();
    let finished = torment(&mut target, plan, &load, &mut counts);
    let evidence = load.evidence();
    let seconds = started.elapsed().as_secs();
    let log = judge(&target.cluster, &evidence, finished);

    let rollovers = log.count("activate") - log.count("revoke");
    let revocations = log.count("revoke");
    let mut report = format!("{}, seed {}, {seconds} s\n", target.name(), plan.seed);
    let mut line = |count: usize, what: &str| report += &format!("{count:>9}  {what}\n");
    for (fault, count) in &counts {
        line(*count, &format!("{fault:?}"));
    }
    line(rollovers, "rollovers");
    line(revocations, "revocations of the active key");
    line(
        evidence.signatures.len(),
        "signatures received, all in the log",
    );
    // The last signature is the judge's own.
    let logged = log.entries.len() - log.statements.len() - 1;
    line(
        logged - evidence.signatures.len(),
        "logged, but the reply was lost",
    );
    line(
        evidence.checkpoints.len(),
        "checkpoints seen, all prefixes of the log",
    );
    line(evidence.failed_calls as usize, "failed calls");
    println!("{report}");
    assert_eq!(rollovers as u64, plan.rollovers);
    assert!(!evidence.checkpoints.is_empty(), "no checkpoint was seen");
}

/// Returns whether the run got to its end. One that broke down is still judged, since the evidence
/// says more than the breakdown does.
fn torment(
    target: &mut Target,
    plan: &Plan,
    load: &Load,
    counts: &mut BTreeMap<Fault, usize>,
) -> bool {
    let mut random = StdRng::seed_from_u64(plan.seed);
    let sites = target.cluster.urls();
    let pause = target.pause();
    thread::scope(|scope| {
        for builder in 0..BUILDERS {
            let options = target.cluster.options(builder % sites.len());
            let random = StdRng::from_rng(&mut random);
            scope.spawn(move || load.build(&options, pause, random));
        }
        for site in &sites {
            scope.spawn(|| load.watch(site));
        }
        let (orders, changes) = mpsc::sync_channel(1);
        let options = target.cluster.options(0);
        let sites = &sites;
        let operator = scope.spawn(move || operate(changes, &options, sites, load));

        let outcome = catch_unwind(AssertUnwindSafe(|| {
            let mut deck = Vec::new();
            for number in 0..plan.faults {
                if deck.is_empty() {
                    deck = target.deck();
                    deck.shuffle(&mut random);
                }
                let fault = deck.pop().unwrap();
                for change in plan.changes(number, &mut random) {
                    // Or the faults would be over long before the key changes were.
                    eventually("the operator keeps up", || orders.try_send(change).is_ok());
                }
                load.wait_for_a_signature();
                target.suffer(fault, load, &mut random);
                *counts.entry(fault).or_default() += 1;
            }
            drop(orders);
            eventually("the key changes are done", || operator.is_finished());
            load.wait_for_a_signature();
        }));
        load.stop();
        outcome.is_ok()
    })
}

/// Prints the first finding of each kind, and fails if there is one.
fn judge(cluster: &Cluster, evidence: &Evidence, finished: bool) -> FinalLog {
    if finished {
        // A replica that has just signed has caught up with the store. If it cannot, the findings say why.
        cluster.signerctl(0, "sign --raw r0.toml");
    }
    let site = &cluster.running().next().expect("a replica is left").url;
    let log = FinalLog::fetch(site);
    let mut findings = evidence.contradictions();
    findings.extend(log.iter().flat_map(|log| evidence.against(log)));
    for alike in findings
        .chunk_by(|a, b| discriminant(a) == discriminant(b))
        .take(20)
    {
        println!("checker: {} ({} of this kind)", alike[0], alike.len());
    }
    assert!(
        findings.is_empty(),
        "the checker has {} findings",
        findings.len()
    );
    assert!(finished, "the run broke down; the cause is above");
    for replica in cluster.running() {
        cluster
            .sandbox
            .run(&format!("signerctl log audit {}", replica.url))
            .ok();
    }
    log.unwrap_or_else(|failure| panic!("the final log cannot be read: {failure}"))
}
