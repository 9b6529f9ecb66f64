//! A replica that has the log to itself commits without first hearing from the database.

use std::{
    thread,
    time::{Duration, SystemTime},
};

use pith_signer_core::time::Time;
use pith_signer_harness::{Cluster, Message, Postgres, Proxy, eventually};

use crate::registry::Registry;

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
    let now = || Time::of(SystemTime::now());
    for milliseconds in [0, 30, 0] {
        proxy.set_latency(Duration::from_millis(milliseconds));
        for _ in 0..6 {
            let asked = now();
            let receipt = cluster.sign(0, "timed").ok().json();
            let signed: Time = receipt["signed_at"].as_str().unwrap().parse().unwrap();
            assert!((asked..now()).contains(&signed), "{asked} {signed}");
        }
    }
}
