//! A spent private key leaves the database's files, not just its table.

use std::{fs, io::Write, process::Stdio};

use data_encoding::HEXLOWER;
use pith_signer_harness::{Cluster, Postgres, eventually};

use crate::registry::{Registry, as_guest};

/// As a role that only owns its database, and so sees little of other roles' sessions.
fn serving(replicas: usize) -> (Postgres, Cluster) {
    let database = Postgres::new();
    database.sql(
        "postgres",
        "CREATE ROLE ordinary LOGIN; ALTER DATABASE postgres OWNER TO ordinary",
    );
    let settings = database
        .settings("postgres")
        .replace("signer@", "ordinary@");
    let cluster = Cluster::serving(&vec![settings; replicas]);
    (database, cluster)
}

fn sealed_active_key(database: &Postgres, cluster: &Cluster) -> Vec<u8> {
    let public = cluster.key_document(0)["public_key_hex"]
        .as_str()
        .unwrap()
        .to_owned();
    let query =
        format!("SELECT encode(wrapped, 'hex') FROM private_keys WHERE public_key = '\\x{public}'");
    let sealed = HEXLOWER
        .decode(database.sql("postgres", &query).as_bytes())
        .unwrap();
    assert!(may_be_on_disk(database, &sealed));
    sealed
}

/// Looks in the table's file. One that is replaced meanwhile says nothing.
fn may_be_on_disk(database: &Postgres, sealed: &[u8]) -> bool {
    let path = || {
        database.sql(
            "postgres",
            "CHECKPOINT; SELECT pg_relation_filepath('private_keys')",
        )
    };
    let before = path();
    let file = fs::read(database.sandbox.path("data").join(&before)).unwrap_or_default();
    file.is_empty() || file.windows(sealed.len()).any(|window| window == sealed) || path() != before
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_destroyed_key_is_gone_from_the_tables_file() {
    let (database, cluster) = serving(3);
    let sealed = sealed_active_key(&database, &cluster);
    cluster.signerctl(0, "key rotate --now --yes").ok();
    eventually("the key is gone", || !may_be_on_disk(&database, &sealed));
    cluster.sign(1, "with the new key").ok();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_key_that_an_older_snapshot_could_see_is_gone_once_that_ends() {
    let (database, cluster) = serving(1);
    let sealed = sealed_active_key(&database, &cluster);
    let holds = |condition: &str| database.sql("postgres", &format!("SELECT {condition}")) == "t";
    let mut psql = database.command(&format!("psql --no-psqlrc {}", database.url("postgres")));
    let mut reader = psql
        .stdin(Stdio::piped())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 'as a backup does';";
    writeln!(reader.stdin.as_ref().unwrap(), "{begin}").unwrap();
    eventually("the reader has a snapshot", || {
        holds(
            "count(backend_xmin) = 1 FROM pg_stat_activity WHERE query = 'SELECT ''as a backup does'';'",
        )
    });

    cluster.signerctl(0, "key rotate --now --yes").ok();
    eventually("the key is deleted", || {
        holds("count(*) = 2 FROM private_keys")
    });
    // The sequencer takes this only after the sweep that deleted the key has returned.
    cluster.sign(0, "meanwhile").ok();
    assert!(may_be_on_disk(&database, &sealed));

    drop(reader.stdin.take());
    assert!(reader.wait().unwrap().success());
    eventually("the key is gone", || !may_be_on_disk(&database, &sealed));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_role_that_may_not_rewrite_the_table_says_so_until_it_may() {
    let (database, mut cluster) = serving(1);
    let sealed = sealed_active_key(&database, &cluster);
    cluster.kill(0);
    cluster.set_store(0, &as_guest(&database));
    cluster.start(0);
    cluster.signerctl(0, "key rotate --now --yes").ok();

    let remedy = "ALTER TABLE public.private_keys OWNER TO guest";
    let is_warned_of = || {
        cluster
            .signerctl(0, "--json status")
            .stdout
            .contains(remedy)
    };
    eventually("the status has the remedy", is_warned_of);
    assert!(cluster.daemon(0).log().contains(remedy));
    assert!(may_be_on_disk(&database, &sealed));
    cluster.sign(0, "meanwhile").ok();

    database.sql("postgres", remedy);
    eventually("the key is gone", || !may_be_on_disk(&database, &sealed));
    eventually("the warning is gone", || !is_warned_of());
}
