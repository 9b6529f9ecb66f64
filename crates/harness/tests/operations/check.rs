//! `signerd check`.

use std::{
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
};

use pith_signer_harness::Postgres;

use crate::registry::{INIT, PLAIN, Registry, SETTINGS, STORE, TLS};

#[test]
fn check_passes_beside_a_running_daemon_and_logs_nothing() {
    let registry = Registry::new("");
    let _daemon = registry.serve();
    registry.sign(0..300).ok();
    registry
        .run("signerd check")
        .ok()
        .says("301 entries")
        .says("can sign");
    assert_eq!(registry.status()["log_size"], 301);
}

#[test]
fn check_reports_every_problem_in_one_run() {
    let registry = Registry::new("");
    registry.write(SETTINGS, [PLAIN, TLS].concat());
    registry.write("signer-data/seal.key", "ab".repeat(32));
    fs::set_permissions(
        registry.path("signer-data/seal.key"),
        Permissions::from_mode(0o644),
    )
    .unwrap();
    let run = registry
        .run("signerd check")
        .exits(1)
        .says("3 checks failed");
    run.says("clients.pem")
        .says("chmod o-rwx signer-data/seal.key")
        .says("does not open")
        .says("ok      store");
}

#[test]
fn check_finds_a_changed_entry_deep_in_the_log() {
    let registry = Registry::new("");
    let daemon = registry.serve();
    registry.sign(0..600).ok();
    daemon.stop();
    let store = rusqlite::Connection::open(registry.path(STORE)).unwrap();
    let mut entries: Vec<u8> = store
        .query_row("SELECT entries FROM chunks WHERE start = 1", [], |row| {
            row.get(0)
        })
        .unwrap();
    *entries.last_mut().unwrap() ^= 1;
    store
        .execute("UPDATE chunks SET entries = ?1 WHERE start = 1", [entries])
        .unwrap();
    registry
        .run("signerd check")
        .exits(1)
        .says("FAILED  store")
        .says("damaged");
    registry
        .run("signerd backup spoilt.backup")
        .exits(1)
        .says("damaged");
    assert!(!registry.path("spoilt.backup").exists());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn settings_that_name_an_empty_database_beside_a_store_are_told_of_move_store() {
    let registry = Registry::new("");
    let database = Postgres::new();
    registry.write(SETTINGS, database.settings("postgres"));
    for line in ["signerd check", "signerd serve", INIT] {
        registry.run(line).exits(1).says("signerd move-store");
    }
    registry.run("signerd move-store --yes").ok();
    registry.run("signerd check").ok();
}
