//! The databases that a daemon will not use, and what it sets on those that it does.

use pith_signer_harness::{Cluster, Postgres, eventually};

use crate::registry::{Registry, serving};

#[test]
#[ignore = "needs PostgreSQL"]
fn fsync_off_is_refused_at_start_and_stops_a_running_replica() {
    let database = Postgres::new();
    let set_fsync = |value: &str| {
        database.sql(
            "postgres",
            &format!("ALTER SYSTEM SET fsync = {value}; SELECT pg_reload_conf()"),
        );
        eventually("the setting is in force", || {
            database.sql("postgres", "SHOW fsync") == value
        });
    };
    let mut cluster =
        Cluster::plan(&[database.settings("postgres"), database.settings("postgres")]);
    set_fsync("off");
    cluster.init().exits(4).says("turn fsync on");
    set_fsync("on");
    cluster.init().ok();
    cluster.start(0);

    set_fsync("off");
    eventually("it stops", || {
        cluster.daemon(0).probe("/readyz").text().contains("fsync")
    });
    assert!(cluster.try_start(1).unwrap_err().contains("turn fsync on"));
    cluster.signerd(1, "check").exits(1).says("turn fsync on");
    set_fsync("on");
    cluster.sign_eventually(0, "durable again");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn synchronous_commit_is_raised_to_on_and_never_lowered() {
    let (database, mut cluster) = serving(1);
    database.sql(
        "postgres",
        "ALTER TABLE chunks RENAME TO logged;
         CREATE VIEW chunks AS SELECT start, entries, callers FROM logged;
         ALTER TABLE logged ADD setting text DEFAULT current_setting('synchronous_commit')",
    );
    for (default, used) in [
        ("off", "on"),
        ("local", "on"),
        ("remote_apply", "remote_apply"),
    ] {
        database.sql(
            "postgres",
            &format!("ALTER DATABASE postgres SET synchronous_commit = {default}"),
        );
        cluster.kill(0);
        cluster.start(0);
        cluster.sign(0, default).ok();
        assert_eq!(
            database.sql(
                "postgres",
                "SELECT setting FROM logged ORDER BY start DESC LIMIT 1"
            ),
            used
        );
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_newer_schema_is_refused() {
    let (database, mut cluster) = serving(1);
    cluster.kill(0);
    database.sql("postgres", "UPDATE format SET version = version + 2");
    for command in ["serve", "backup file"] {
        cluster.signerd(0, command).exits(1).says("upgrade signerd");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_empty_database_is_not_served_and_a_full_one_is_not_replaced() {
    let database = Postgres::new();
    let cluster = Cluster::plan(&[database.settings("postgres"), database.settings("postgres")]);
    cluster
        .signerd(0, "serve")
        .exits(1)
        .says("there is no store");
    cluster.init().ok();
    cluster
        .signerd(1, "init --origin other.example --no-recovery")
        .exits(1)
        .says("never replaced");
}
