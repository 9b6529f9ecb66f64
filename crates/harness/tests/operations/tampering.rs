//! A store that someone has changed, or that a mirror shows to be behind, must not sign or publish.

use pith_signer_harness::eventually;
use rusqlite::Connection;

use crate::{
    registry::{Registry, STORE},
    restore::recover,
};

#[test]
fn another_registrys_recovery_does_not_replace_the_published_keys() {
    let registry = Registry::new("");
    let other = Registry::recoverable();
    recover(&other);
    let daemon = registry.serve();
    let published = daemon.get("/pith-signing-key.json").body;
    let swap = ["head", "chunks", "statements"].map(|table| {
        format!("DELETE FROM {table}; INSERT INTO {table} SELECT * FROM other.{table};")
    });
    let script = format!(
        "ATTACH '{}' AS other; BEGIN IMMEDIATE; {} COMMIT",
        other.path(STORE).display(),
        swap.concat()
    );
    Connection::open(registry.path(STORE))
        .unwrap()
        .execute_batch(&script)
        .unwrap();
    eventually("signing stops", || {
        registry
            .run("signerctl status")
            .stdout
            .contains("rolled back")
    });
    assert_eq!(daemon.get("/pith-signing-key.json").body, published);
    drop(daemon);
    registry.fails_to_start("signerd serve", "rolled back");
}

#[test]
fn a_statement_that_the_head_does_not_count_is_damage() {
    let registry = Registry::new("");
    let daemon = registry.serve();
    registry.run("signerctl key rotate --in 1d --yes").ok();
    daemon.stop();
    std::fs::remove_file(registry.path("signer-data/head")).unwrap();
    Connection::open(registry.path(STORE))
        .unwrap()
        .execute_batch("UPDATE head SET statements = 1")
        .unwrap();
    registry.fails_to_start("signerd serve", "is not counted");
}

/// The data folder comes back whole from before a rollover, and `spoil` damages the mirror that has it.
fn stays_read_only(spoil: &str, saying: &str) {
    let registry = Registry::new("");
    let daemon = registry.serve();
    registry.mirror(&daemon, "earlier").ok();
    daemon.stop();
    registry.run("cp -a signer-data snapshot").ok();
    let daemon = registry.serve();
    registry.run("signerctl key rotate --in 1d --yes").ok();
    registry.mirror(&daemon, "mirror").ok();
    daemon.stop();
    registry
        .shell(&format!(
            "rm -r signer-data; mv snapshot signer-data; {spoil}"
        ))
        .ok();
    registry
        .run("signerd restore --log mirror --yes")
        .exits(1)
        .says(saying);
    let _daemon = registry.serve();
    registry.sign(0..1).exits(1).says("READ_ONLY");
}

#[test]
fn a_catch_up_that_fails_leaves_the_store_read_only() {
    stays_read_only("rm -r mirror/log/tile", "is missing");
}

#[test]
fn a_published_statement_that_the_store_lacks_stops_it_even_with_an_old_checkpoint() {
    stays_read_only(
        "cp earlier/log/checkpoint mirror/log",
        "ahead of its checkpoint",
    );
}

#[test]
fn a_recovery_that_is_dated_in_the_future_is_refused() {
    let registry = Registry::recoverable();
    registry
        .run("signerd recovery prepare --out request.json")
        .ok();
    let mut pending: serde_json::Value =
        serde_json::from_str(&registry.read("signer-data/recovery.json")).unwrap();
    pending["request"]["statement"]["time"] = "9000-01-01T00:00:00.000000Z".into();
    registry.write("signer-data/recovery.json", pending.to_string());
    registry
        .run("signerd recovery apply approval.json --yes")
        .exits(1)
        .says("in the future");
}
