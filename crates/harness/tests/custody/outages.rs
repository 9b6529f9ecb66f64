//! What a service's troubles do to the daemon, and what the daemon asks of one when it is idle.

use std::{thread, time::Duration};

use pith_signer_client::{Client, Error, Options, SignRequest};
use pith_signer_harness::{Daemon, Fate};

use crate::{
    registry::{Registry, Store::Sqlite, wait_for},
    service::Place,
};

for_each! {
    an_outage_stops_signing_until_it_ends:
    token = Token;
    vault = Vault;
    aws_kms = AwsKms;
}

for_each! {
    a_call_to_a_service_that_hangs_is_refused:
    token = Token;
    vault = Vault;
    aws_kms = AwsKms;
}

for_each! {
    throttling_is_named:
    vault = Vault, Fate::Answered(429, r#"{"errors":["rate limit quota exceeded"]}"#);
    aws_kms = AwsKms, Fate::Answered(400, r#"{"__type":"ThrottlingException"}"#);
}

for_each! {
    a_daemon_that_starts_in_an_outage_waits_for_its_end:
    vault = Vault;
    aws_kms = AwsKms;
    seal_in_vault = SealInVault;
    seal_in_aws_kms = SealInAwsKms;
}

for_each! {
    a_seal_is_not_needed_once_the_keys_are_open:
    seal_in_vault = SealInVault;
    seal_in_aws_kms = SealInAwsKms;
}

for_each! {
    an_idle_daemon_makes_few_calls_whoever_reads_its_site:
    token = Token;
    vault = Vault;
    aws_kms = AwsKms;
}

/// The reason and the message of one call that is not tried again.
#[track_caller]
pub fn refusal(daemon: &Daemon) -> String {
    let answer = tokio::runtime::Runtime::new().unwrap().block_on(async {
        let client = Client::new(Options::new(&daemon.socket)).unwrap();
        let client = client.retrying_for(Duration::ZERO);
        client.sign(SignRequest::digest(rand::random())).await
    });
    let Err(Error::Refused(refusal)) = answer else {
        panic!("it was not refused: {answer:?}");
    };
    format!("{}: {}", refusal.reason, refusal.message)
}

/// `cause` is a part of the message.
#[track_caller]
pub fn assert_key_unavailable(daemon: &Daemon, cause: &str) {
    let refusal = refusal(daemon);
    assert!(
        refusal.starts_with("KEY_UNAVAILABLE") && refusal.contains(cause),
        "{refusal}"
    );
    wait_for(daemon, "KEY_UNAVAILABLE");
}

/// Only the create statement and this one signature are in the log.
#[track_caller]
pub fn assert_resumes(registry: &Registry, daemon: &Daemon) {
    wait_for(daemon, "ready");
    registry.verify(&registry.sign(0..1).ok(), daemon).ok();
    assert_eq!(registry.audit(daemon)["log_size"], 2);
}

fn an_outage_stops_signing_until_it_ends(place: Place) {
    let registry = Registry::new(place, Sqlite);
    let daemon = registry.serve();
    registry.service.fail();
    assert_key_unavailable(&daemon, "");
    assert_eq!(daemon.get("/pith-signing-key.json").status, 200);
    registry.service.mend();
    assert_resumes(&registry, &daemon);
}

fn a_call_to_a_service_that_hangs_is_refused(place: Place) {
    let registry = Registry::new(place, Sqlite);
    let daemon = registry.serve();
    registry.service.hang();
    assert_key_unavailable(&daemon, "gave no answer");
    registry.service.mend();
    assert_resumes(&registry, &daemon);
}

fn throttling_is_named(place: Place, throttled: Fate) {
    let registry = Registry::new(place, Sqlite);
    let daemon = registry.serve();
    registry.service.relay().set_fate(throttled);
    assert_key_unavailable(&daemon, "is throttling us");
    registry.service.mend();
    assert_resumes(&registry, &daemon);
}

fn a_daemon_that_starts_in_an_outage_waits_for_its_end(place: Place) {
    let registry = Registry::new(place, Sqlite);
    registry.service.fail();
    let daemon = registry.serve();
    assert_key_unavailable(&daemon, "cannot be reached");
    registry.service.mend();
    assert_resumes(&registry, &daemon);
}

fn a_seal_is_not_needed_once_the_keys_are_open(place: Place) {
    let registry = Registry::new(place, Sqlite);
    let daemon = registry.serve();
    let calls = registry.service.calls();
    registry.service.fail();
    registry.run("signerctl key rotate --now --yes").ok();
    registry.verify(&registry.sign(0..3).ok(), &daemon).ok();
    assert_eq!(registry.service.calls(), calls);
}

/// A slow machine takes longer over the reads, so the bound goes by the time that they took.
fn an_idle_daemon_makes_few_calls_whoever_reads_its_site(place: Place) {
    let registry = Registry::new(place, Sqlite);
    let daemon = registry.serve();
    let read_everything = || {
        for path in [
            "/",
            "/pith-signing-key.json",
            "/log/checkpoint",
            "/log/freshness",
        ] {
            assert_eq!(daemon.get(path).status, 200);
        }
        assert_eq!(daemon.probe("/readyz").status, 200);
    };
    read_everything();
    let before = registry.service.calls();
    let started = std::time::Instant::now();
    for _ in 0..30 {
        read_everything();
        thread::sleep(Duration::from_millis(100));
    }
    let calls = registry.service.calls() - before;
    let probes_of_two_keys = 2 * (started.elapsed().as_secs() / 10 + 1);
    assert!(calls as u64 <= probes_of_two_keys, "{calls} calls");
}
