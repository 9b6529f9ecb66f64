//! Signing goes on when a replica does not, and resumes when the database does.

use std::time::Duration;

use pith_signer_client::{Client, SignRequest};
use pith_signer_core::digest::Digest;
use pith_signer_harness::{Cluster, Cut, Postgres, Proxy, eventually};
use rustix::process::Signal;
use tokio::{sync::watch, task::JoinHandle};

use crate::registry::{Registry, serving};

fn request(text: &str) -> SignRequest {
    SignRequest::digest(Digest::of(text).0)
}

/// Three replicas, the first of them behind the proxy.
fn with_a_proxy() -> (Postgres, Proxy, Cluster) {
    let database = Postgres::new();
    let proxy = Proxy::new(&database);
    let direct = database.settings("postgres");
    let cluster = Cluster::serving(&[proxy.settings(), direct.clone(), direct]);
    (database, proxy, cluster)
}

/// Gives the signature's index.
fn start_signing(client: Client, text: &'static str) -> JoinHandle<u64> {
    tokio::spawn(async move { client.sign(request(text)).await.unwrap().log_index })
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn killing_one_of_three_replicas_costs_a_client_no_failed_call() {
    let (_database, mut cluster) = serving(3);
    // With no time for a second round, only failing over can save a call.
    let client = cluster.client(0).retrying_for(Duration::ZERO);
    let (stop, stopping) = watch::channel(false);
    let builders = [0, 1, 2, 3].map(|_| {
        let client = client.clone();
        let stopping = stopping.clone();
        tokio::spawn(async move {
            while !*stopping.borrow() {
                client.sign(request("again")).await.unwrap();
            }
        })
    });
    let wait_for_signatures = |cluster: &Cluster, replica| {
        let before = cluster.head(replica).size;
        eventually("the builders sign", || {
            cluster.head(replica).size > before + 40 || builders.iter().any(JoinHandle::is_finished)
        });
    };
    // The client moves on to the next replica each time, so each victim is the one in use.
    for victim in 0..3 {
        wait_for_signatures(&cluster, victim);
        cluster.kill(victim);
        wait_for_signatures(&cluster, (victim + 1) % 3);
        cluster.start(victim);
    }
    stop.send_replace(true);
    for builder in builders {
        builder.await.unwrap();
    }
    cluster.mirror(2);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_call_to_a_replica_that_is_killed_inside_its_commit_is_answered_by_another() {
    let (_database, proxy, mut cluster) = with_a_proxy();
    let commit = proxy.hold_next_commit();
    let call = start_signing(cluster.client(0).retrying_for(Duration::ZERO), "in flight");
    let held = commit();
    cluster.kill(0);
    held.cut(Cut::BeforeItLands);
    assert_eq!(call.await.unwrap(), 1);
    assert!(cluster.has_logged(1, "in flight"));
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_commit_that_lands_unheard_costs_one_more_entry() {
    let (_database, proxy, cluster) = with_a_proxy();
    let commit = proxy.hold_next_commit();
    let call = start_signing(cluster.daemon(0).client(), "twice");
    commit().cut(Cut::AfterItLands);
    assert_eq!(call.await.unwrap(), 2);
    cluster.mirror(0);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs PostgreSQL"]
async fn a_replica_frozen_inside_a_commit_does_not_hold_the_others_up_for_good() {
    let (_database, proxy, cluster) = with_a_proxy();
    let commit = proxy.hold_next_commit();
    let call = start_signing(cluster.client(0), "frozen");
    let held = commit();
    cluster.daemon(0).signal(Signal::STOP);
    let indexes = [
        start_signing(cluster.client(1), "other").await.unwrap(),
        call.await.unwrap(),
    ];
    assert!(
        matches!(indexes, [1, 2] | [2, 1]),
        "the frozen commit never lands: {indexes:?}"
    );

    drop(held);
    cluster.daemon(0).signal(Signal::CONT);
    cluster.sign_eventually(0, "thawed");
    cluster.mirror(0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn replicas_are_not_ready_while_the_database_is_down_and_resume_by_themselves() {
    let (database, cluster) = serving(2);
    let head = cluster.head(1);
    let keys = cluster.key_document(1);
    database.stop("immediate").ok();
    eventually("it is not ready", || {
        cluster.daemon(1).probe("/readyz").status == 503
    });
    assert_eq!((cluster.head(1), cluster.key_document(1)), (head, keys));

    database.start();
    for replica in 0..2 {
        cluster.wait_until_ready(replica);
        cluster.sign(replica, "after").ok();
    }
}
