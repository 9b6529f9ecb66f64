//! A replica that has the log to itself commits without first hearing from the database, and what it
//! logs still has the right time.

use std::{
    thread,
    time::{Duration, SystemTime},
};

use pith_signer_core::time::Time;
use pith_signer_harness::{Cluster, Kind, Message, Postgres, Proxy, eventually};

use crate::registry::Registry;

fn signs_with_a_true_time(cluster: &Cluster, may_be_early_by: Duration) {
    let now = || Time::of(SystemTime::now());
    let asked = now();
    let receipt = cluster.sign(0, "timed").ok().json();
    let signed: Time = receipt["signed_at"].as_str().unwrap().parse().unwrap();
    assert!(asked <= signed.plus(may_be_early_by), "{asked} {signed}");
    assert!(signed <= now(), "{signed}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_signature_is_logged_before_any_reply_to_its_transaction_arrives() {
    let database = Postgres::new();
    let proxy = Proxy::new(&database);
    let cluster = Cluster::serving(&[proxy.settings()]);
    let size = || database.sql("postgres", "SELECT size FROM head");
    // The first commit locks the head, and a later one may find its estimate of the clock too late.
    eventually("a commit needs no reply", || {
        let before = size();
        let trap = proxy.hold_when(|seen: &[Message]| {
            seen[0].text.contains("READ COMMITTED") && !seen[seen.len() - 1].kind.is_request()
        });
        thread::scope(|scope| {
            scope.spawn(|| cluster.sign(0, "in one round trip").ok());
            let _first_reply = trap();
            thread::sleep(Duration::from_millis(200));
            size() != before
        })
    });
    cluster.mirror(0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn its_time_is_between_the_call_and_the_answer_however_far_the_database_is() {
    let database = Postgres::new();
    let proxy = Proxy::new(&database);
    let cluster = Cluster::serving(&[proxy.settings()]);
    for milliseconds in [0, 30, 0] {
        proxy.set_latency(Duration::from_millis(milliseconds));
        for _ in 0..6 {
            signs_with_a_true_time(&cluster, Duration::ZERO);
        }
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_call_does_not_take_the_time_of_a_commit_that_has_been_held_up() {
    let database = Postgres::new();
    let proxy = Proxy::new(&database);
    let cluster = Cluster::serving(&[proxy.settings()]);
    let trap = proxy.hold_when(|seen: &[Message]| {
        let reads_on = |message: &Message| message.text.contains("string_agg");
        seen.iter().any(reads_on) && seen[seen.len() - 1].kind == Kind::DataRow
    });
    thread::scope(|scope| {
        scope.spawn(|| cluster.sign(0, "held up").ok());
        let _the_clock_as_it_was = trap();
        thread::sleep(Duration::from_millis(100));
        scope.spawn(|| signs_with_a_true_time(&cluster, Duration::from_millis(25)));
        thread::sleep(Duration::from_millis(400));
    });
}
