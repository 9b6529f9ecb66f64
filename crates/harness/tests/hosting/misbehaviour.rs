//! Patience with caches hides neither a fork nor a truncation.

use std::fs;

use pith_signer_harness::{Cluster, Nginx};

use crate::registry::{self, Registry};

/// An auditor has mirrored 300 signatures through the cache. Then a daemon on a copy of the store,
/// made after the first 10, takes the first one's place. Returns the audit's arguments too.
fn replaced_by_an_earlier_copy() -> (Cluster, Nginx, String) {
    let mut cluster = registry::serving();
    let nginx = Nginx::caching(&cluster.urls(), "");
    cluster.sign(0, 0..10, "common.jsonl");
    cluster.stop(0);
    cluster.sandbox.run("cp -a r0 copy").ok();
    cluster.start(0);
    cluster.sign(0, 10..300, "first.jsonl");
    cluster
        .auditor(&format!("key fetch {} --out keys.json", nginx.url))
        .ok();
    let audit = format!("log audit {} --keys keys.json --mirror mirror", nginx.url);
    cluster.auditor(&audit).ok();
    cluster.stop(0);
    cluster.sandbox.run("mv r0 original").ok();
    cluster.sandbox.run("mv copy r0").ok();
    cluster.start(0);
    (cluster, nginx, audit)
}

/// The other side has this many signatures in all.
fn a_fork_is_proved(signatures: u64) {
    let (mut cluster, nginx, audit) = replaced_by_an_earlier_copy();
    cluster.sign(0, 1010..1000 + signatures, "second.jsonl");
    let saved = cluster.sandbox.read("mirror/log/checkpoint");
    cluster.auditor(&audit).exits(1).says("fork");
    assert_eq!(cluster.sandbox.read("mirror/log/checkpoint"), saved);

    drop(nginx);
    cluster.stop(0);
    let cases: Vec<_> = fs::read_dir(cluster.sandbox.path("mirror/evidence"))
        .unwrap()
        .collect();
    assert_eq!(cases.len(), 1);
    let case = cases[0].as_ref().unwrap().file_name();
    let case = format!("mirror/evidence/{}", case.display());
    cluster
        .auditor(&format!("log compare {case}/saved {case}/offered"))
        .exits(1)
        .says("fork");
    cluster
        .auditor(&format!("log compare {case}/saved {case}/saved"))
        .ok();
}

#[test]
#[ignore = "needs nginx"]
fn a_shorter_fork_leaves_evidence_that_stands_alone() {
    a_fork_is_proved(20);
}

#[test]
#[ignore = "needs nginx"]
fn a_fork_of_the_same_size_leaves_evidence_that_stands_alone() {
    a_fork_is_proved(300);
}

#[test]
#[ignore = "needs nginx"]
fn a_longer_fork_leaves_evidence_that_stands_alone() {
    a_fork_is_proved(600);
}

#[test]
#[ignore = "needs nginx"]
fn a_lasting_truncation_fails_the_audit_and_is_no_evidence_of_a_fork() {
    let (cluster, _nginx, audit) = replaced_by_an_earlier_copy();
    let saved = cluster.sandbox.read("mirror/log/checkpoint");
    cluster.auditor(&audit).exits(1).says("truncated");
    assert!(!cluster.has_evidence());
    assert_eq!(cluster.sandbox.read("mirror/log/checkpoint"), saved);
}
