//! A database that is put back to an earlier state.

use std::{fs, time::Duration};

use pith_signer_client::{Error, SignRequest};
use pith_signer_harness::{Cluster, Postgres};

use crate::registry::{Registry, serving};

/// Three replicas, and a copy of the database's files that lacks the signature "lost". Replica 2 is
/// stopped, and never saw that signature. The mirror has it.
fn with_an_earlier_copy() -> (Postgres, Cluster) {
    let (database, mut cluster) = serving(3);
    cluster.sign(2, "kept").ok();
    cluster.kill(2);
    database.stop("fast").ok();
    database.sandbox.run("cp -a data earlier").ok();
    database.start();
    cluster.sign(0, "lost").ok();
    cluster.sign(1, "lost too").ok();
    cluster.mirror(1);
    (database, cluster)
}

fn put_back(database: &Postgres) {
    database.stop("immediate").ok();
    fs::remove_dir_all(database.sandbox.path("data")).unwrap();
    fs::rename(
        database.sandbox.path("earlier"),
        database.sandbox.path("data"),
    )
    .unwrap();
    database.start();
}

fn assert_refuses_to_sign(cluster: &Cluster, replica: usize) {
    cluster.wait_until_read_only(replica);
    let client = || {
        cluster
            .daemon(replica)
            .client()
            .retrying_for(Duration::ZERO)
    };
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let answer = runtime.block_on(async { client().sign(SignRequest::digest([7; 32])).await });
    assert!(
        matches!(&answer, Err(Error::Refused(refusal)) if refusal.reason == "READ_ONLY"),
        "{answer:?}"
    );
}

fn assert_refuses_to_start(cluster: &mut Cluster, replica: usize) {
    let log = cluster.try_start(replica).unwrap_err();
    assert!(log.contains("rolled back"), "{log}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn running_replicas_notice_and_stop_them_all_until_the_store_catches_up() {
    let (database, mut cluster) = with_an_earlier_copy();
    put_back(&database);
    assert_refuses_to_sign(&cluster, 0);
    assert_refuses_to_sign(&cluster, 1);
    cluster.start(2);
    assert_refuses_to_sign(&cluster, 2);
    cluster.kill(1);
    assert_refuses_to_start(&mut cluster, 1);

    cluster
        .signerd(1, "restore --log mirror --yes")
        .ok()
        .says("caught up at 4 entries");
    cluster.start(1);
    for replica in 0..3 {
        cluster.wait_until_ready(replica);
        cluster.sign(replica, "after").ok();
        assert!(cluster.has_logged(replica, "lost") && cluster.has_logged(replica, "after"));
        cluster.mirror(replica);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_restarted_replica_notices_and_stops_them_all_until_a_recovery_declares_the_loss() {
    let (database, mut cluster) = with_an_earlier_copy();
    (0..2).for_each(|replica| cluster.kill(replica));
    put_back(&database);
    assert_refuses_to_start(&mut cluster, 0);
    cluster.start(2);
    assert_refuses_to_sign(&cluster, 2);
    cluster.kill(2);

    cluster
        .signerd(0, "recovery prepare --out request")
        .ok()
        .says("lost");
    cluster
        .sandbox
        .run("signerctl recovery sign request --key recovery.key --out approval --yes")
        .ok();
    cluster.signerd(0, "recovery apply approval --yes").ok();
    for replica in 0..3 {
        cluster.start(replica);
        cluster.sign(replica, "after").ok();
        assert!(cluster.has_logged(replica, "kept") && !cluster.has_logged(replica, "lost"));
    }
    cluster
        .sandbox
        .run(&format!("signerctl log audit {}", cluster.daemon(2).url))
        .ok();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_fork_is_noticed_even_after_it_has_outgrown_what_was_lost() {
    let (database, mut cluster) = with_an_earlier_copy();
    (0..2).for_each(|replica| cluster.kill(replica));
    put_back(&database);
    cluster.start(2);
    for text in ["one", "two", "three"] {
        cluster.sign(2, text).ok();
    }
    assert_refuses_to_start(&mut cluster, 1);
    assert_refuses_to_sign(&cluster, 2);
    cluster
        .signerd(1, "restore --log mirror --yes")
        .exits(1)
        .says("does not continue this store");
}
