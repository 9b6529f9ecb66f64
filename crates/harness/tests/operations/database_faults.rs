//! What a replica says and does while its database is cut off, full, or put back.

use std::{thread, time::Duration};

use pith_signer_client::{Client, Options, SignRequest};
use pith_signer_harness::{
    Cluster, Daemon, Kind, Machine, Message, Postgres, Proxy, Ways, eventually,
};
use pith_signer_proto::{CancelRolloverRequest, admin_service_client::AdminServiceClient};

use crate::{
    calls::{OK, RUNTIME, connect, outcome},
    replicas::{copy_files, put_back, readiness, sign_once, wait_for},
};

const UNAVAILABLE: &str = "STORE_UNAVAILABLE";

/// Over several ticks, and so often that `eventually` gives up if calls wait for the database.
fn over_and_over(what: &str, mut round: impl FnMut()) {
    let mut rounds = 0;
    eventually(what, || {
        round();
        rounds += 1;
        thread::sleep(Duration::from_millis(30));
        rounds == 30
    });
}

fn assert_serves_what_it_has(daemon: &Daemon) {
    for path in ["/log/checkpoint", "/pith-signing-key.json"] {
        assert_eq!(daemon.get(path).status, 200, "{path}");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nobody_waits_in_line_for_a_database_that_is_black_holed() {
    let database = Postgres::new();
    let proxy = Proxy::new(&database);
    let cluster = Cluster::serving(&[proxy.settings()]);
    let daemon = cluster.daemon(0);
    let tile = || daemon.get("/log/tile/entries/000.p/1").status;
    assert_eq!(tile(), 200);

    proxy.black_hole(Ways::Both);
    thread::scope(|scope| {
        // Were they to time out two at a time, the last would outlast its client.
        for _ in 0..40 {
            scope.spawn(|| assert_eq!(tile(), 503));
            scope.spawn(|| assert_eq!(sign_once(daemon), UNAVAILABLE));
        }
        assert_serves_what_it_has(daemon);
    });
    assert_eq!(readiness(daemon), UNAVAILABLE);
    let operator = connect(Options::new(&daemon.socket));
    over_and_over("every call is answered at once", || {
        assert_eq!(sign_once(daemon), UNAVAILABLE);
        assert_eq!(try_cancelling(&operator), UNAVAILABLE);
        assert_eq!(tile(), 503);
        assert_serves_what_it_has(daemon);
    });

    proxy.heal();
    wait_for(daemon, "ready");
    assert_eq!(sign_once(daemon), OK);
    eventually("tiles are served again", || tile() == 200);
}

fn try_cancelling(operator: &Client) -> String {
    let cancel = |channel, request| async move {
        AdminServiceClient::new(channel)
            .cancel_rollover(request)
            .await
    };
    outcome(RUNTIME.block_on(operator.call(CancelRolloverRequest::default(), cancel)))
}

#[test]
#[ignore = "needs PostgreSQL, unshare, and user namespaces"]
fn no_replica_is_ready_while_the_databases_disk_is_full_and_all_recover_unasked() {
    let database = Postgres::on(Machine {
        small_disk: true,
        ..Machine::default()
    });
    let cluster = Cluster::serving(&vec![database.settings("postgres"); 2]);
    let busy = cluster.daemon(0);
    let idle = cluster.daemon(1);
    let builder = connect(Options::new(&busy.socket));
    database.fill_disk();
    eventually("signing fails", || {
        let batch = vec![SignRequest::digest([7; 32]); 100];
        outcome(RUNTIME.block_on(builder.sign_batch(batch))) == UNAVAILABLE
    });
    wait_for(idle, UNAVAILABLE);
    over_and_over("readiness has been watched", || {
        assert_eq!(readiness(busy), UNAVAILABLE);
        assert_eq!(readiness(idle), UNAVAILABLE);
    });
    assert!(
        !busy.log().contains("signing has resumed"),
        "{}",
        busy.log()
    );

    database.free_disk();
    for replica in [busy, idle] {
        wait_for(replica, "ready");
        assert_eq!(sign_once(replica), OK);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_replica_that_saw_a_rollback_does_not_undo_the_restore_that_overtakes_it() {
    let database = Postgres::new();
    let proxy = Proxy::new(&database);
    let mut cluster = Cluster::serving(&[proxy.settings(), database.settings("postgres")]);
    cluster.kill(1);
    copy_files(&database);
    let daemon = cluster.daemon(0);
    cluster.signerctl(0, "sign --raw r0.toml").ok();
    let audit = format!("log audit {} --mirror mirror", daemon.url);
    cluster.signerctl(0, &audit).ok();
    put_back(&database);
    wait_for(daemon, "READ_ONLY");

    let marking = proxy.hold_when(begins_to_write)();
    cluster.signerd(1, "restore --log mirror --yes").ok();
    drop(marking);
    wait_for(daemon, "ready");
    assert_eq!(sign_once(daemon), OK);
}

fn begins_to_write(seen: &[Message]) -> bool {
    let last = &seen[seen.len() - 1];
    let is_sent = matches!(last.kind, Kind::Query | Kind::Execute);
    is_sent && last.runs("BEGIN") && !last.text.contains("READ ONLY")
}
