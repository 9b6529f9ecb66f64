//! How a daemon reaches its database, and the databases that it will not use.

use std::{fs, os::unix::fs::PermissionsExt};

use pith_signer_harness::{Authority, Cluster, Postgres, Sandbox, eventually};

use crate::registry::{Registry, serving};

const PASSWORD: &str = "throwaway-password";

fn make_private(sandbox: &Sandbox, file: &str) {
    fs::set_permissions(sandbox.path(file), fs::Permissions::from_mode(0o600)).unwrap();
}

/// A database that takes only TLS and a password, with a certificate for `name` from `ca.pem`, and a
/// replica with the right `password` file.
fn guarded(name: &str) -> (Postgres, Cluster) {
    let database = Postgres::new();
    let cluster = Cluster::plan(&[String::new()]);
    database.sql(
        "postgres",
        &format!("ALTER ROLE signer PASSWORD '{PASSWORD}'"),
    );
    Authority::new(&cluster.sandbox, "ca").issue(&database.sandbox, "data/server", name);
    make_private(&database.sandbox, "data/server.key");
    database.own("data/server.key");
    database.configure("ssl = on\nssl_cert_file = 'server.pem'");
    database.sandbox.write(
        "data/pg_hba.conf",
        "hostssl all all 127.0.0.1/32 scram-sha-256\n",
    );
    database.stop("fast").ok();
    database.start();
    cluster.sandbox.write("password", format!("{PASSWORD}\n"));
    make_private(&cluster.sandbox, "password");
    cluster.set_store(
        0,
        &(database.settings("postgres") + "password_file = 'password'\nca_file = 'ca.pem'"),
    );
    (database, cluster)
}

#[test]
#[ignore = "needs PostgreSQL"]
fn tls_and_a_password_file_reach_the_database_and_a_wrong_ca_or_password_does_not() {
    let (_database, mut cluster) = guarded("127.0.0.1");
    cluster.init().ok();
    cluster.start(0);
    cluster.sign(0, "over TLS").ok();
    assert!(cluster.has_logged(0, "over TLS"));
    assert!(!cluster.daemon(0).log().contains(PASSWORD));
    cluster.kill(0);

    cluster.sandbox.write("password", "another-password");
    let refused = cluster
        .signerd(0, "serve")
        .exits(4)
        .says("password authentication failed");
    assert!(!refused.stderr.contains("another-password"));

    cluster.sandbox.write("password", PASSWORD);
    Authority::new(&cluster.sandbox, "ca");
    cluster
        .signerd(0, "serve")
        .exits(4)
        .says("invalid peer certificate");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_certificate_for_another_name_is_refused() {
    let (_database, cluster) = guarded("other.example");
    cluster.init().exits(4).says("not valid for name");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_database_without_tls_is_refused_when_a_ca_is_named() {
    let database = Postgres::new();
    let cluster = Cluster::plan(&[database.settings("postgres") + "ca_file = 'ca.pem'"]);
    Authority::new(&cluster.sandbox, "ca");
    cluster.init().exits(4).says("does not support TLS");
}

#[test]
fn a_url_with_a_password_or_against_tls_is_refused_before_any_connection() {
    let port = pith_signer_harness::free_port();
    let url =
        format!("[postgres]\nurl = 'postgresql://signer:{PASSWORD}@127.0.0.1:{port}/postgres'");
    let cluster = Cluster::plan(&[url]);
    assert!(
        !cluster
            .init()
            .exits(2)
            .says("password_file")
            .stderr
            .contains(PASSWORD)
    );

    let url = format!("postgresql://signer@127.0.0.1:{port}/postgres?sslmode=disable");
    cluster.set_store(0, &format!("[postgres]\nurl = '{url}'\nca_file = 'ca.pem'"));
    cluster.init().exits(2).says("sslmode=disable");
}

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
        cluster
            .daemon(0)
            .monitor("/readyz")
            .text()
            .contains("fsync")
    });
    assert!(cluster.try_start(1).unwrap_err().contains("turn fsync on"));
    set_fsync("on");
    cluster.sign(0, "durable again").ok();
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
    database.sql("postgres", "UPDATE format SET version = version + 1");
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
