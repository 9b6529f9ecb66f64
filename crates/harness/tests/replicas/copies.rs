//! `move-store`, and backups that cross from one kind of store to the other.

use std::fs;

use pith_signer_harness::{Cluster, Postgres};

use crate::registry::Registry;

const SQLITE: String = String::new();

/// Replica 0 has signed across a rollover, and is serving. Replica 1 has never run.
fn with_a_past(stores: &[String]) -> Cluster {
    let mut cluster = Cluster::plan(stores);
    cluster.init().ok();
    cluster.start(0);
    cluster.sign(0, "first key").ok();
    cluster.signerctl(0, "key rotate --now --yes").ok();
    cluster.sign(0, "second key").ok();
    cluster
}

#[test]
#[ignore = "needs PostgreSQL"]
fn move_store_keeps_the_root_and_the_sqlite_store_never_signs_again() {
    let database = Postgres::new();
    let mut cluster = with_a_past(&[SQLITE, database.settings("postgres")]);
    let head = cluster.head(0);
    let keys = cluster.key_document(0);
    let entries = cluster.signerctl(0, "--json log list").ok().stdout;
    cluster.mirror(0);
    cluster.set_store(0, &database.settings("postgres"));
    cluster
        .signerd(0, "move-store --yes")
        .exits(1)
        .says("stop it first");
    cluster.kill(0);
    cluster
        .signerd(0, "move-store --yes")
        .ok()
        .says(&head.root.to_string());

    for replica in 0..2 {
        cluster.start(replica);
        assert_eq!(
            (cluster.head(replica), &cluster.key_document(replica)),
            (head, &keys)
        );
    }
    assert_eq!(cluster.signerctl(1, "--json log list").ok().stdout, entries);
    cluster.sign(1, "moved").ok();
    cluster.mirror(1);

    cluster.kill(0);
    cluster.set_store(0, &SQLITE);
    fs::remove_file(cluster.sandbox.path("r0/head")).unwrap();
    for command in ["serve", "recovery prepare --out request"] {
        cluster
            .signerd(0, command)
            .exits(1)
            .says("moved to PostgreSQL");
    }
    cluster.signerd(0, "restore --log mirror --yes").exits(1);
    database.sql("postgres", "CREATE DATABASE second");
    cluster.set_store(0, &database.settings("second"));
    cluster
        .signerd(0, "move-store --yes")
        .exits(1)
        .says("moved already");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn move_store_leaves_both_alone_if_the_database_holds_another_registry() {
    let database = Postgres::new();
    let mut cluster = with_a_past(&[SQLITE, database.settings("postgres")]);
    cluster
        .signerd(1, "init --origin other.example --no-recovery")
        .ok();
    cluster.kill(0);
    cluster.set_store(0, &database.settings("postgres"));
    cluster
        .signerd(0, "move-store --yes")
        .exits(1)
        .says("never replaced");

    cluster.set_store(0, &SQLITE);
    for replica in 0..2 {
        cluster.start(replica);
        cluster.sign(replica, "still here").ok();
    }
}

/// Backs up replica 0's store while it serves, and restores it as replica 1's.
fn assert_restores(from: String, to: String) {
    let mut cluster = with_a_past(&[from, to]);
    cluster.signerd(0, "backup file").ok().says("5 entries");
    cluster.sign(0, "after the backup").ok();
    cluster.mirror(0);
    let head = cluster.head(0);
    let keys = cluster.key_document(0);
    cluster.kill(0);

    cluster.signerd(1, "restore file").ok();
    cluster.start(1);
    cluster.wait_until_read_only(1);
    cluster.kill(1);
    cluster
        .signerd(1, "restore file")
        .exits(1)
        .says("never replaced");
    cluster.signerd(1, "restore --log mirror --yes").ok();
    cluster.start(1);
    assert_eq!((cluster.head(1), cluster.key_document(1)), (head, keys));
    assert!(cluster.has_logged(1, "first key") && cluster.has_logged(1, "after the backup"));
    cluster.sign(1, "restored").ok();
    cluster.mirror(1);
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_backup_of_either_store_restores_to_the_other() {
    let database = Postgres::new();
    for name in ["second", "third", "fourth"] {
        database.sql("postgres", &format!("CREATE DATABASE {name}"));
    }
    assert_restores(SQLITE, database.settings("postgres"));
    assert_restores(database.settings("second"), SQLITE);
    assert_restores(database.settings("third"), database.settings("fourth"));
}
