//! Synchronous standbys: commits wait for them, and replicas follow when one is promoted.

use std::thread;

use pith_signer_harness::{Cluster, Pooler, Postgres, Proxy, Ways, eventually};

use crate::registry::{Registry, serving, sign_once, with_url};

const WAITING: &str = "FROM pg_stat_activity WHERE wait_event = 'SyncRep'";

fn two_replicas_on(first: u16, second: u16) -> Cluster {
    let url = format!("postgresql://signer@127.0.0.1:{first},127.0.0.1:{second}/postgres");
    let cluster = Cluster::serving(&vec![with_url(&url); 2]);
    cluster.sign(0, "before").ok();
    cluster.mirror(0);
    assert!(cluster.has_logged(1, "before"));
    cluster
}

fn assert_both_follow(cluster: &Cluster, promoted: &Postgres) {
    cluster.sign_eventually(1, "after");
    cluster.sign_eventually(0, "after, on the other");
    let size = promoted.sql("postgres", "SELECT size FROM head");
    for replica in 0..2 {
        eventually("its readers have followed too", || {
            cluster.has_logged(replica, "after, on the other")
        });
        assert!(cluster.has_logged(replica, "before"));
        assert_eq!(cluster.head(replica).size.to_string(), size);
        cluster.mirror(replica);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn replicas_follow_a_failover_to_a_synchronous_standby() {
    let primary = Postgres::new();
    let standby = primary.synchronous_standby();
    let cluster = two_replicas_on(standby.port, primary.port);
    primary.stop("immediate").ok();
    standby.promote();
    assert_both_follow(&cluster, &standby);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_first_host_that_hangs_does_not_hide_the_second() {
    let primary = Postgres::new();
    let standby = primary.synchronous_standby();
    let proxy = Proxy::new(&primary);
    let mut cluster = two_replicas_on(proxy.port, standby.port);
    proxy.black_hole(Ways::Both);
    standby.promote();
    assert_both_follow(&cluster, &standby);
    cluster.kill(0);
    cluster.start(0);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_replaced_primary_that_still_answers_is_left() {
    let primary = Postgres::new();
    let standby = primary.synchronous_standby();
    let mut cluster = two_replicas_on(primary.port, standby.port);
    standby.promote();
    assert_both_follow(&cluster, &standby);
    cluster.kill(0);
    cluster.start(0);
    cluster.sign(0, "started again").ok();
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn a_pooler_whose_server_was_demoted_is_left() {
    let primary = Postgres::new();
    let standby = primary.synchronous_standby();
    let pooler = Pooler::new(&primary);
    let cluster = two_replicas_on(pooler.port, standby.port);
    primary.stop("fast").ok();
    primary.sandbox.write("data/standby.signal", "");
    primary.start();
    standby.promote();
    assert_both_follow(&cluster, &standby);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_server_that_is_made_read_only_is_no_longer_written_to() {
    let (database, cluster) = serving(1);
    let fence = "ALTER SYSTEM SET default_transaction_read_only = on; SELECT pg_reload_conf()";
    database.sql("postgres", fence);
    eventually("the replica stops", || {
        let refusal = cluster.sign(0, "fenced").stderr;
        refusal.contains("does not allow writes")
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_standby_alone_is_refused() {
    let primary = Postgres::new();
    let cluster = Cluster::plan(&[primary.settings("postgres")]);
    cluster.init().ok();
    let standby = primary.standby();
    let url = standby.url("postgres") + "?target_session_attrs=any";
    cluster.set_store(0, &with_url(&url));
    let refused = cluster.signerd(0, "serve").exits(4);
    refused.says("does not allow writes");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_whose_wait_for_the_standby_is_cancelled_releases_nothing() {
    let primary = Postgres::new();
    let quiet = "ALTER DATABASE postgres SET client_min_messages = error";
    primary.sql("postgres", quiet);
    let standby = primary.synchronous_standby();
    let cluster = Cluster::serving(&[primary.settings("postgres")]);
    // Holds back the next write of upkeep, so the commit that waits is the call's.
    cluster.sign(0, "before").ok();
    standby.stop("immediate").ok();

    let socket = cluster.daemon(0).socket.clone();
    let call = thread::spawn(move || sign_once(&socket, "on no standby"));
    eventually("the call is answered", || {
        let cancel = format!("SELECT pg_cancel_backend(pid) {WAITING}");
        primary.sql("postgres", &cancel);
        call.is_finished()
    });
    let refusal = call.join().unwrap().unwrap_err().to_string();
    assert!(refusal.contains("not confirmed"), "{refusal}");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_commit_that_waits_for_the_standby_is_never_ended() {
    let primary = Postgres::new();
    let standby = primary.synchronous_standby();
    let cluster = Cluster::serving(&vec![primary.settings("postgres"); 2]);
    standby.stop("immediate").ok();
    let waiting = || primary.sql("postgres", &format!("SELECT pid {WAITING}"));
    eventually("a write of upkeep waits", || !waiting().is_empty());
    let first = waiting();
    eventually("a replica gives up on the head", || {
        let mut readiness = cluster.running().map(|daemon| daemon.probe("/readyz"));
        readiness.any(|reply| reply.text().contains("timeout"))
    });
    assert_eq!(waiting(), first);
    standby.start();
    cluster.sign_eventually(0, "afterwards");
}
