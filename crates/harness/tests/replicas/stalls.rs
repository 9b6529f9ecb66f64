//! A replica that falls silent with the head locked does not keep it.

use std::{io::Write, net::TcpStream, thread};

use pith_signer_harness::{
    Cluster, Kind, Message, Pooler, Postgres, Proxy, Release, Ways, eventually,
};

use crate::registry::{Registry, serving, sign_once};

/// Replica 0 loses its link for good just before this message of its insert. Replica 1 signs.
fn signs_past_a_dead_link(cluster: &Cluster, proxy: &Proxy, lost: Kind) {
    let stop = proxy.hold_when(move |seen: &[Message]| {
        let is_insert = |message: &Message| message.text.contains("INSERT INTO chunks");
        seen.iter().any(is_insert) && seen[seen.len() - 1].kind == lost
    });
    let socket = cluster.daemon(0).socket.clone();
    let call = thread::spawn(move || sign_once(&socket, "cut off"));
    stop().black_hole(Ways::Both);
    cluster.sign(1, "healthy").ok();
    assert!(call.join().unwrap().is_err());
    assert!(!cluster.has_logged(1, "cut off"));
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_link_that_dies_between_the_messages_of_a_statement_frees_the_head() {
    let database = Postgres::new();
    let proxy = Proxy::new(&database);
    let cluster = Cluster::serving(&[proxy.settings(), database.settings("postgres")]);
    for lost in [Kind::Execute, Kind::Sync] {
        cluster.wait_until_ready(0);
        signs_past_a_dead_link(&cluster, &proxy, lost);
    }
    cluster.mirror(0);
}

#[test]
#[ignore = "needs PostgreSQL and PgBouncer"]
fn so_does_one_in_front_of_a_pooler() {
    let database = Postgres::new();
    let pooler = Pooler::new(&database);
    let proxy = Proxy::to(pooler.port);
    let cluster = Cluster::serving(&[proxy.settings(), pooler.settings()]);
    signs_past_a_dead_link(&cluster, &proxy, Kind::Execute);
}

#[test]
#[ignore = "needs PostgreSQL and the released programs"]
fn so_does_that_of_a_released_replica() {
    for release in Release::all() {
        let database = Postgres::new();
        let proxy = Proxy::new(&database);
        let mut cluster = Cluster::plan(&[proxy.settings(), database.settings("postgres")]);
        release.install(&mut cluster.sandbox);
        cluster.set_program(0, "released-signerd");
        cluster.init().ok();
        cluster.start(0);
        cluster.start(1);
        // It prepares its statements in its first commit.
        cluster.sign(0, "first").ok();
        signs_past_a_dead_link(&cluster, &proxy, Kind::Execute);
    }
}

/// A session that runs `sql` in a transaction, then sends `more`, and never reads.
fn silent_session(database: &Postgres, application: &str, sql: &str, more: &[u8]) -> TcpStream {
    let with_length = |body: String| {
        let length = u32::try_from(body.len() + 4).unwrap();
        [&length.to_be_bytes(), body.as_bytes()].concat()
    };
    let start_up =
        format!("\0\x03\0\0user\0signer\0database\0postgres\0application_name\0{application}\0\0");
    let sql = format!("BEGIN; {sql}");
    let query = with_length(format!("{sql}\0"));
    let mut stream = TcpStream::connect(("127.0.0.1", database.port)).unwrap();
    let bytes = [&with_length(start_up), &b"Q"[..], &query, more].concat();
    stream.write_all(&bytes).unwrap();
    eventually("the session stalls", || is_stalled(database, &sql));
    stream
}

fn is_stalled(database: &Postgres, sql: &str) -> bool {
    let query = format!(
        "SELECT count(*) FROM pg_stat_activity
         WHERE wait_event_type = 'Client' AND strpos(query, $${sql}$$) > 0 AND pid <> pg_backend_pid()"
    );
    database.sql("postgres", &query) == "1"
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_replica_that_stops_inside_a_message_or_stops_reading_loses_the_head() {
    let (database, cluster) = serving(1);
    let half_a_message = b"Q\0\0\0\x40COM";
    let much_to_read =
        "SELECT repeat('x', 1000000) FROM head, generate_series(1, 100) FOR UPDATE OF head";
    for (sql, more) in [
        ("SELECT FROM head FOR UPDATE", &half_a_message[..]),
        ("LOCK TABLE head IN EXCLUSIVE MODE", b""),
        (much_to_read, b""),
    ] {
        let _session = silent_session(&database, "signerd", sql, more);
        cluster.sign(0, sql).ok();
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn no_other_session_is_ended() {
    let (database, cluster) = serving(1);
    let another_store = "CREATE SCHEMA other; CREATE TABLE other.head AS SELECT 1";
    database.sql("postgres", another_store);
    let others = [
        ("signerd", "SELECT 'a backup' FROM head"),
        ("signerd", "SELECT FROM other.head FOR UPDATE"),
        ("psql", "SELECT 'an operator' FROM head FOR UPDATE"),
    ];
    let sessions =
        others.map(|(application, sql)| silent_session(&database, application, sql, b""));
    eventually("the replica gives up on the head", || {
        let readiness = cluster.daemon(0).probe("/readyz");
        readiness.text().contains("lock timeout")
    });
    for (_, sql) in others {
        assert!(is_stalled(&database, sql), "{sql}");
    }
    drop(sessions);
    cluster.sign_eventually(0, "afterwards");
}
