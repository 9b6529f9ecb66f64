//! Three replicas sign and change keys behind a caching balancer, while an auditor and a builder
//! check their work through it. `HOSTING_ROUNDS` is the least number of audits, and of signatures
//! that are verified at once.

use std::{
    env,
    sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed},
    thread,
};

use pith_signer_harness::{Builders, Cluster, Nginx, Postgres, Release, eventually};

use crate::{registry::Registry, tally::Tally};

const REPLICAS: usize = 3;
const DEFAULT_ROUNDS: usize = 12;
/// A long run spreads about this many key changes over its rounds.
const MOST_CHANGES: usize = 36;
const CHANGES: [Change; 6] = [
    Change::ScheduleFarAhead,
    Change::Cancel,
    Change::RollOverSoon,
    Change::RollOverNow,
    Change::RevokeTheActiveKey,
    Change::RevokeARetiredKey,
];

#[derive(Clone, Copy)]
enum Change {
    ScheduleFarAhead,
    Cancel,
    RollOverSoon,
    RollOverNow,
    RevokeTheActiveKey,
    RevokeARetiredKey,
}

struct Trial {
    nginx: Nginx,
    cluster: Cluster,
    _database: Postgres,
    /// The program that audits and verifies.
    signerctl: &'static str,
    verify_options: &'static str,
    audits: AtomicUsize,
    pairs: AtomicUsize,
    is_over: AtomicBool,
    tally: Tally,
}

#[test]
#[ignore = "needs nginx and PostgreSQL"]
fn an_honest_cluster_behind_a_cache_is_never_accused() {
    let rounds = match env::var("HOSTING_ROUNDS") {
        Ok(text) => text.parse().expect("HOSTING_ROUNDS is a whole number"),
        Err(_) => DEFAULT_ROUNDS,
    };
    let trial = Trial::new("signerctl", "--require-logged");
    trial.run(rounds);

    let tally = &trial.tally;
    let undecided = tally.count("", |status| status == 3 || status == 4);
    assert_eq!(tally.count("", |status| status != 0), undecided);
    assert!(!trial.cluster.has_evidence());
    // Never deciding would be no accusation either.
    for command in ["key fetch", "log audit", "verify"] {
        let all = tally.count(command, |_| true);
        let passed = tally.count(command, |status| status == 0);
        assert!(all >= rounds && passed * 10 >= all * 9, "{command}");
    }
    // With the cluster at rest, nothing is left to excuse.
    let site = &trial.nginx.url;
    let audit = format!("log audit {site} --keys keys.json --mirror mirror");
    trial.cluster.auditor(&audit).ok();
}

/// Shows that the trial can fail.
#[test]
#[ignore = "needs nginx, PostgreSQL and the released programs"]
fn the_first_release_accuses_the_same_cluster() {
    let mut trial = Trial::new("released-signerctl", "");
    Release::all()[0].install(&mut trial.cluster.sandbox);
    trial.run(DEFAULT_ROUNDS);
    assert!(trial.tally.count("log audit", |status| status == 1) > 0);
}

impl Trial {
    fn new(signerctl: &'static str, verify_options: &'static str) -> Self {
        let database = Postgres::new();
        let cluster = Cluster::serving(&vec![database.settings("postgres"); REPLICAS]);
        Self {
            nginx: Nginx::caching(&cluster.urls(), ""),
            cluster,
            _database: database,
            signerctl,
            verify_options,
            audits: AtomicUsize::new(0),
            pairs: AtomicUsize::new(0),
            is_over: AtomicBool::new(false),
            tally: Tally::default(),
        }
    }

    fn run(&self, rounds: usize) {
        let fetch = format!("key fetch {} --out keys.json", self.nginx.url);
        self.cluster.auditor(&fetch).ok();
        let builders = Builders::start(&self.cluster);
        let changes = thread::scope(|scope| {
            scope.spawn(|| self.repeat(&self.audits, Self::audit));
            scope.spawn(|| self.repeat(&self.pairs, Self::sign_then_verify));
            let operator = scope.spawn(|| self.operate(rounds)).join();
            self.is_over.store(true, Relaxed);
            operator
        });
        let signatures = builders.stop().len();
        println!(
            "{}: {signatures} other signatures\n{}",
            self.signerctl, self.tally
        );
        println!("{} key changes", changes.expect("the operator failed"));
    }

    fn repeat(&self, done: &AtomicUsize, round: fn(&Self, usize)) {
        while !self.is_over.load(Relaxed) {
            round(self, done.load(Relaxed));
            done.fetch_add(1, Relaxed);
        }
    }

    /// Going straight to a replica now and then leaves the keys and the mirror ahead of the cache.
    fn audit(&self, round: usize) {
        let site = &self.nginx.url;
        let replica = &self.cluster.daemon(round % REPLICAS).url;
        let audit = format!("log audit {site} --keys keys.json");
        if round.is_multiple_of(2) {
            self.check("log audit", &audit);
        } else {
            self.check("log audit --mirror", &format!("{audit} --mirror mirror"));
        }
        self.check("key fetch", &format!("key fetch {site} --out keys.json"));
        if round % 4 == 2 {
            self.check(
                "direct key fetch",
                &format!("key fetch {replica} --out keys.json"),
            );
            self.check(
                "direct log audit --mirror",
                &format!("log audit {replica} --mirror mirror"),
            );
        }
    }

    fn sign_then_verify(&self, round: usize) {
        let number = round as u64;
        self.cluster
            .sign(round % REPLICAS, number..number + 1, "signed.json");
        let options = format!("--log {} {}", self.nginx.url, self.verify_options);
        self.check(
            "verify",
            &format!("verify signed.json --keys keys.json {options}"),
        );
    }

    fn check(&self, command: &'static str, arguments: &str) {
        let line = format!("{} {arguments}", self.signerctl);
        self.tally.add(command, self.cluster.sandbox.run(&line));
    }

    /// Makes every kind of change, and goes on until the rounds are done. Returns how many it made.
    fn operate(&self, rounds: usize) -> usize {
        let mut made = 0;
        while made < CHANGES.len() || self.rounds_done() < rounds {
            self.change(CHANGES[made % CHANGES.len()], made % REPLICAS);
            made += 1;
            // The round under way may have missed the change, so two is the least.
            for _ in 0..(rounds / MOST_CHANGES).max(2) {
                self.wait_for_a_round();
            }
        }
        made
    }

    fn rounds_done(&self) -> usize {
        self.audits.load(Relaxed).min(self.pairs.load(Relaxed))
    }

    fn wait_for_a_round(&self) {
        let audits = self.audits.load(Relaxed);
        let pairs = self.pairs.load(Relaxed);
        eventually("an audit ends", || self.audits.load(Relaxed) > audits);
        eventually("a signature is verified", || {
            self.pairs.load(Relaxed) > pairs
        });
    }

    fn change(&self, change: Change, replica: usize) {
        // A replica that has just signed knows of every earlier change.
        self.cluster.signerctl(replica, "sign --raw r0.toml").ok();
        let active = self.cluster.active_key(replica);
        let action = match change {
            Change::ScheduleFarAhead => "rotate --in 14d".into(),
            Change::Cancel => "cancel".into(),
            Change::RollOverSoon => "rotate --in 3s --force".into(),
            Change::RollOverNow => "rotate --now".into(),
            Change::RevokeTheActiveKey => format!("revoke {active} --reason drill"),
            Change::RevokeARetiredKey => {
                format!("revoke {} --reason drill", self.retired_key(replica))
            }
        };
        self.cluster
            .signerctl(replica, &format!("key {action} --yes"))
            .ok();
        if let Change::RollOverSoon = change {
            eventually("the next key takes over", || {
                self.cluster.active_key(replica) != active
            });
        }
    }

    fn retired_key(&self, replica: usize) -> String {
        let keys = self
            .cluster
            .signerctl(replica, "--json key list")
            .ok()
            .json_lines();
        let retired = keys.iter().find(|key| key["status"] == "retired").unwrap();
        retired["key_id"].as_str().unwrap().into()
    }
}
