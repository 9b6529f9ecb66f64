//! A store that is missing, damaged or rolled back stops signing, and is never made anew.

use std::{fs, os::unix::fs::FileExt};

use pith_signer_harness::eventually;

use crate::registry::{INIT, METRICS, Registry, SETTINGS, STORE};

type Mishap = fn(&Registry);

/// What can befall the store, given `older.sqlite`, and what a start then says.
const MISHAPS: [(Mishap, &str); 4] = [
    (
        |registry| fs::remove_file(registry.path(STORE)).unwrap(),
        "no store",
    ),
    (|registry| registry.write(STORE, ""), "no store"),
    (overwrite, "damaged"),
    (
        |registry| fs::rename(registry.path("older.sqlite"), registry.path(STORE)).unwrap(),
        "rolled back",
    ),
];

fn overwrite(registry: &Registry) {
    let file = fs::File::options()
        .write(true)
        .open(registry.path(STORE))
        .unwrap();
    file.write_all_at(&vec![0x55; file.metadata().unwrap().len() as usize], 0)
        .unwrap();
}

/// A registry that `command` serves, which has signed since `older.sqlite` was copied.
fn used(command: &str) -> Registry {
    let registry = Registry::unborn(METRICS);
    if command == "signerd serve" {
        registry.run(INIT).ok();
    }
    registry.start(command).stop();
    fs::copy(registry.path(STORE), registry.path("older.sqlite")).unwrap();
    let daemon = registry.start(command);
    registry.sign(0..5).ok();
    daemon.stop();
    registry
}

#[test]
fn neither_serve_nor_dev_nor_init_goes_on_from_a_lost_store() {
    for command in ["signerd serve", "signerd dev"] {
        for (mishap, cause) in MISHAPS {
            let registry = used(command);
            let head = registry.read("signer-data/head");
            mishap(&registry);
            let is_missing = command == "signerd dev" && cause == "no store";
            registry.fails_to_start(command, if is_missing { "has had a store" } else { cause });
            registry.run(INIT).exits(1);
            registry.run("signerd check").exits(1).says(cause);
            assert_eq!(registry.read("signer-data/head"), head);
        }
    }
}

#[test]
fn a_store_that_is_lost_under_a_running_daemon_stops_signing() {
    let struck = MISHAPS.map(|(mishap, _)| {
        let registry = used("signerd serve");
        let daemon = registry.serve();
        registry.sign(5..6).ok();
        mishap(&registry);
        (registry, daemon)
    });
    for (row, (registry, daemon)) in struck.into_iter().enumerate() {
        eventually(&format!("mishap {row} is noticed"), || {
            daemon.probe("/readyz").status == 503
        });
        assert_eq!(registry.sign(6..7).exits(1).stdout, "");
        assert_eq!(daemon.get("/pith-signing-key.json").status, 200);
    }
}

#[test]
fn serve_makes_neither_a_store_nor_a_folder() {
    let registry = Registry::unborn("");
    registry.fails_to_start("signerd serve --data mistyped", "no store");
    assert!(!registry.path("mistyped").exists());
}

#[test]
fn a_store_or_backup_in_a_newer_format_is_refused() {
    let registry = Registry::new("");
    registry.run("signerd backup newer.backup").ok();
    for path in [STORE, "newer.backup"] {
        rusqlite::Connection::open(registry.path(path))
            .unwrap()
            .execute("UPDATE format SET version = 3", [])
            .unwrap();
    }
    registry.fails_to_start("signerd serve", "upgrade signerd");
    registry
        .run(&format!(
            "signerd restore newer.backup --data other --config {SETTINGS}"
        ))
        .exits(1)
        .says("upgrade signerd");
}
