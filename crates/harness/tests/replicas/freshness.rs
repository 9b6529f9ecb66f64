//! A replica answers from a head no older than the request, or says that it cannot.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
    thread,
};

use pith_signer_client::SignRequest;
use pith_signer_core::{digest::Digest, log::Proof};
use pith_signer_harness::{Cluster, Daemon, eventually};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::registry::{Registry, serving};

const KEYS: &str = "/pith-signing-key.json";

fn proof_path(text: &str) -> String {
    format!("/log/proof/{}", Digest::of(text))
}

fn proof(replica: &Daemon, text: &str) -> Proof {
    let reply = replica.get(&proof_path(text));
    assert_eq!(reply.status, 200, "{}", reply.text());
    reply.text().parse().unwrap()
}

fn revoke(cluster: &Cluster, key_id: &str) -> Value {
    let line = format!("--json key revoke {key_id} --reason leaked --yes");
    cluster.signerctl(0, &line).ok().json()
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_signature_is_on_every_route_of_another_replica_at_once() {
    let (_database, cluster) = serving(2);
    let client = cluster.client(0);
    let other = cluster.daemon(1);
    for round in 0..80 {
        let text = format!("round {round}");
        let digest = Digest::of(&text);
        let signed = client.sign(SignRequest::digest(digest.0)).await.unwrap();
        let size = signed.log_index + 1;
        // Each route in turn is the first to be asked.
        match round % 4 {
            0 => assert_eq!(cluster.head(1).size, size),
            1 => assert_eq!(proof(other, &text).index, signed.log_index),
            2 => {
                let tile = format!("/log/tile/entries/000.p/{size}");
                assert_eq!(other.get(&tile).status, 200);
            }
            _ => {
                let page = other.get(&format!("/?digest={digest}"));
                assert!(page.text().contains(&proof_path(&text)[1..]));
            }
        }
    }
    assert_eq!(other.get(&proof_path("never signed")).status, 404);
    assert_eq!(other.get("/log/tile/entries/001").status, 404);
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_key_change_is_in_another_replicas_documents_and_proofs_at_once() {
    let (_database, cluster) = serving(2);
    let other = cluster.daemon(1);
    for round in 0..12 {
        let text = format!("round {round}");
        let signed = cluster.sign(1, &text).ok().json();
        let revoked = revoke(&cluster, signed["key_id"].as_str().unwrap());
        let new_key = revoked["new_key_id"].as_str().unwrap();
        match round % 4 {
            0 => assert_eq!(other.get(KEYS).json()["key_id"], new_key),
            1 => {
                let document = other.client().key_document().await.unwrap();
                let document: Value = serde_json::from_str(&document).unwrap();
                assert_eq!(document["key_id"], new_key);
            }
            2 => assert!(other.get("/").text().contains(new_key)),
            _ => {
                // A cut-off takes away a proof that the replica has just given.
                let text = format!("also {round}");
                let signed = cluster.sign(1, &text).ok().json();
                let since = signed["signed_at"].as_str().unwrap();
                assert_eq!(other.get(&proof_path(&text)).status, 200);
                revoke(&cluster, &format!("{new_key} --since {since}"));
                assert_eq!(other.get(&proof_path(&text)).status, 404);
            }
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn reads_go_on_while_the_head_is_locked() {
    let (database, cluster) = serving(2);
    cluster.sign(0, "before").ok();
    let mut psql = database.command(&format!("psql -qAt {}", database.url("postgres")));
    let psql = psql.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut holder = psql.spawn().unwrap();
    let mut commands = holder.stdin.take().unwrap();
    writeln!(commands, "BEGIN; SELECT size FROM head FOR UPDATE;").unwrap();
    let mut answers = BufReader::new(holder.stdout.take().unwrap()).lines();
    assert_eq!(answers.next().unwrap().unwrap(), "2");
    // Within five seconds each ledger tries a write, and waits.
    let waiting = "SELECT count(*) FROM pg_locks WHERE NOT granted";
    eventually("both ledgers wait for the head", || {
        database.sql("postgres", waiting) == "2"
    });

    let other = cluster.daemon(1);
    assert_eq!(proof(other, "before").index, 1);
    assert_eq!(other.get(&proof_path("never signed")).status, 404);
    drop(commands);
    holder.wait().unwrap();
}

/// What a replica must say while it cannot read the head of a log of two entries.
fn assert_serves_only_what_it_has(cluster: &Cluster) {
    let replica = cluster.daemon(0);
    assert_eq!(cluster.head(0).size, 2);
    for path in [KEYS, "/"] {
        assert_eq!(replica.get(path).status, 200, "{path}");
    }
    for path in [
        &proof_path("before"),
        &proof_path("never signed"),
        &format!("/?digest={}", Digest::of("never signed")),
        "/log/tile/entries/000.p/3",
    ] {
        let reply = replica.get(path);
        assert_eq!(reply.status, 503, "{path}");
        assert_eq!(reply.header("cache-control"), "no-store");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn with_the_database_down_nothing_is_called_unknown_and_failures_do_not_flood_the_log() {
    const ROUNDS: usize = 20;
    let (database, cluster) = serving(1);
    cluster.sign(0, "before").ok();
    let replica = cluster.daemon(0);
    database.stop("immediate").ok();
    for _ in 0..ROUNDS {
        assert_serves_only_what_it_has(&cluster);
    }
    let lines = replica.log().matches("cannot serve a public read").count();
    assert!((1..ROUNDS).contains(&lines), "{lines} lines");

    database.start();
    assert_eq!(replica.get(&proof_path("never signed")).status, 404);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn with_the_database_frozen_nothing_is_called_unknown() {
    let (database, cluster) = serving(1);
    cluster.sign(0, "before").ok();
    let replica = cluster.daemon(0);
    assert_eq!(proof(replica, "before").index, 1);
    let sessions = "SELECT pid FROM pg_stat_activity WHERE application_name = 'signerd'";
    let sessions = database.sql("postgres", sessions);
    let signal_sessions = |signal| {
        for session in sessions.lines() {
            let session = Pid::from_raw(session.parse().unwrap()).unwrap();
            kill_process(session, signal).unwrap();
        }
    };
    signal_sessions(Signal::STOP);
    // On a thread of its own, so that a failure leaves no session frozen.
    let outcome = thread::scope(|scope| {
        let reading = scope.spawn(|| assert_serves_only_what_it_has(&cluster));
        reading.join()
    });
    signal_sessions(Signal::CONT);
    outcome.unwrap();
    eventually("it reads the head again", || {
        replica.get(&proof_path("never signed")).status == 404
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn replicas_stop_and_say_why_when_the_format_rises_under_them() {
    let (database, mut cluster) = serving(1);
    cluster.sign(0, "before").ok();
    database.sql("postgres", "UPDATE format SET version = 3");
    cluster.sign(0, "after").exits(1).says("upgrade signerd");
    assert_eq!(cluster.daemon(0).probe("/readyz").status, 503);
    assert_serves_only_what_it_has(&cluster);
    cluster.stop(0);
    cluster.signerd(0, "serve").exits(1).says("upgrade signerd");
    assert_eq!(database.sql("postgres", "SELECT size FROM head"), "2");
}
