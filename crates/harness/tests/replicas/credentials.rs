//! TLS, passwords and client certificates on the way to the database.

use std::{fs, os::unix::fs::PermissionsExt};

use pith_signer_harness::{Authority, Cluster, Postgres, Run, eventually};
use rustix::process::Signal;

use crate::registry::{Registry, with_url};

const PASSWORD: &str = "throwaway-password";

/// The default only since PostgreSQL 14.
const SCRAM: &str = "SET password_encryption = 'scram-sha-256'";

/// A database that takes only TLS and a password, with a certificate for `name` from `ca.pem`, and a
/// replica with the right `password` file.
fn guarded(name: &str) -> (Postgres, Cluster) {
    let database = Postgres::new();
    let cluster = Cluster::plan(&[String::new()]);
    database.sql(
        "postgres",
        &format!("{SCRAM}; ALTER ROLE signer PASSWORD '{PASSWORD}'"),
    );
    Authority::new(&cluster.sandbox, "ca").issue(&database.sandbox, "data/server", name);
    database.own("data/server.key");
    database.configure("ssl = on\nssl_cert_file = 'server.pem'");
    database.sandbox.write(
        "data/pg_hba.conf",
        "hostssl all all 127.0.0.1/32 scram-sha-256\n",
    );
    database.stop("fast").ok();
    database.start();
    cluster
        .sandbox
        .write_secret("password", format!("{PASSWORD}\n"));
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

/// Points the replica at a [`guarded`] database, with these parameters and no `ca_file`.
fn set_query(cluster: &Cluster, database: &Postgres, query: &str) {
    let url = format!("{}?{query}", database.url("postgres"));
    cluster.set_store(0, &(with_url(&url) + "password_file = 'password'"));
}

/// Sends SIGHUP, and waits for the replica to say this.
fn reload(cluster: &Cluster, outcome: &str) {
    let daemon = cluster.daemon(0);
    let before = daemon.log().len();
    daemon.signal(Signal::HUP);
    eventually("it has reloaded", || {
        daemon.log()[before..].contains(outcome)
    });
}

#[test]
#[ignore = "needs PostgreSQL"]
fn only_verify_ca_takes_another_name_and_it_still_needs_the_right_ca() {
    let (database, cluster) = guarded("other.example");
    for mode in ["prefer", "require", "verify-full"] {
        let query = format!("sslmode={mode}&sslrootcert=ca.pem");
        set_query(&cluster, &database, &query);
        cluster.init().exits(4).says("not valid for name");
    }
    set_query(&cluster, &database, "sslmode=verify-ca&sslrootcert=ca.pem");
    cluster.init().ok();
    Authority::new(&cluster.sandbox, "ca");
    let refused = cluster.signerd(0, "serve").exits(4);
    refused.says("invalid peer certificate");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn sslrootcert_system_takes_the_systems_roots() {
    let (database, mut cluster) = guarded("127.0.0.1");
    let query = "sslrootcert=system&channel_binding=require&ssl_min_protocol_version=TLSv1.3";
    set_query(&cluster, &database, query);
    cluster.init().exits(4).says("invalid peer certificate");
    cluster.sandbox.set_env("SSL_CERT_FILE", "ca.pem");
    cluster.init().ok();
}

/// Servers before version 17 do not know it, and hang up.
#[test]
#[ignore = "needs PostgreSQL"]
fn direct_tls_works_where_the_server_has_it() {
    let (database, cluster) = guarded("127.0.0.1");
    let query = "sslmode=verify-full&sslrootcert=ca.pem&sslnegotiation=direct";
    set_query(&cluster, &database, query);
    let version = database.sandbox.read("data/PG_VERSION");
    if version.trim().parse::<u32>().unwrap() >= 17 {
        cluster.init().ok();
    } else {
        cluster.init().exits(4).says("TLS handshake");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_client_certificate_stands_in_for_a_password_and_sighup_reads_it_again() {
    let (database, mut cluster) = guarded("127.0.0.1");
    let trust_only_a_new_certificate = |cluster: &Cluster| {
        Authority::new(&database.sandbox, "data/clients").issue(
            &cluster.sandbox,
            "client",
            "signer",
        );
        database.stop("fast").ok();
        database.start();
    };
    database.configure("ssl_ca_file = 'clients.pem'");
    // The name in the certificate's subject is not the role's.
    let rule = "hostssl all all 127.0.0.1/32 cert map=any\n";
    database.sandbox.write("data/pg_hba.conf", rule);
    database
        .sandbox
        .write("data/pg_ident.conf", "any /. signer\n");
    trust_only_a_new_certificate(&cluster);
    cluster.init().exits(4).says("client certificate");

    let query = "sslrootcert=ca.pem&sslcert=client.pem&sslkey=client.key";
    cluster.set_store(
        0,
        &with_url(&format!("{}?{query}", database.url("postgres"))),
    );
    cluster.init().ok();
    cluster.start(0);
    trust_only_a_new_certificate(&cluster);
    reload(&cluster, "reloaded");
    cluster.sign_eventually(0, "with the new certificate");

    let open = fs::Permissions::from_mode(0o644);
    fs::set_permissions(cluster.sandbox.path("client.key"), open).unwrap();
    let check = cluster.signerd(0, "check").exits(1);
    check.says("client.key is open to every user");
}

#[test]
#[ignore = "needs PostgreSQL"]
fn sighup_reads_the_password_again_and_keeps_it_if_that_fails() {
    let (database, mut cluster) = guarded("127.0.0.1");
    cluster.init().ok();
    cluster.start(0);
    change_password(&database);
    cluster.sandbox.write("password", "the-next-password");
    reload(&cluster, "reloaded");
    cluster.sandbox.write("password", "");
    let caller = cluster
        .sandbox
        .run("signerctl token new late --allow record")
        .ok();
    let settings = cluster.sandbox.read("r0.toml") + &caller.stdout;
    cluster.sandbox.write("r0.toml", settings);
    reload(&cluster, "the earlier database credentials");
    let address = cluster.daemon(0).grpc.as_ref().unwrap();
    let as_late = format!("signerctl key list --server http://{address} --token-file late.token");
    cluster.sandbox.run(&as_late).ok();

    database.stop("fast").ok();
    database.start();
    cluster.sign_eventually(0, "with the next password");
    assert!(!cluster.daemon(0).log().contains("the-next-password"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_new_password_and_ca_are_picked_up_with_no_signal() {
    let (database, mut cluster) = guarded("127.0.0.1");
    cluster.init().ok();
    cluster.start(0);
    change_password(&database);
    cluster.sandbox.write("password", "the-next-password");
    Authority::new(&cluster.sandbox, "ca").issue(&database.sandbox, "data/server", "127.0.0.1");
    database.stop("fast").ok();
    database.start();
    cluster.sign_eventually(0, "with the next password");
}

fn change_password(database: &Postgres) {
    let mut psql = database.command(&format!("psql --no-psqlrc {}", database.url("postgres")));
    psql.env("HOME", database.sandbox.path(""));
    psql.env("PGPASSWORD", PASSWORD);
    let change = format!("{SCRAM}; ALTER ROLE signer PASSWORD 'the-next-password'");
    Run::of(&mut psql, change.as_bytes()).ok();
}
