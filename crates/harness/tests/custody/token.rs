//! PKCS#11: SoftHSM as it is, and with the quirks of real devices.

use std::{fs, thread};

use pith_signer_harness::{Daemon, Quirks, SoftHsm, eventually};

use crate::{
    outages::{assert_key_unavailable, assert_resumes},
    registry::{INIT, Registry, Store::*},
    service::{Place, Service},
};

const OBJECT_IDENTIFIER: u64 = 0x06;
const PRINTABLE_STRING: u64 = 0x13;

#[track_caller]
fn assert_never_unavailable(daemon: &Daemon) {
    let log = daemon.log();
    assert!(!log.contains("KEY_UNAVAILABLE"), "{log}");
}

fn parts(registry: &Registry) -> (&SoftHsm, &Quirks) {
    let Service::Token(token, quirks) = &registry.service else {
        panic!("the keys are not in a token");
    };
    (token, quirks)
}

#[test]
#[ignore = "needs SoftHSM2"]
fn a_token_may_take_the_curve_in_either_form_alone() {
    for tag in [OBJECT_IDENTIFIER, PRINTABLE_STRING] {
        let registry = Registry::unborn(Place::Token, Sqlite);
        parts(&registry).1.set("curve_tag", tag);
        registry.run(INIT).ok();
        let daemon = registry.serve();
        registry.verify(&registry.sign(0..1).ok(), &daemon).ok();
        assert_eq!(registry.service.key_count(), 2);
    }
}

#[test]
#[ignore = "needs SoftHSM2 and PostgreSQL"]
fn a_token_that_is_slow_to_make_a_key_rotates_and_signs_meanwhile() {
    let registry = Registry::new(Place::Token, Postgres);
    let (_, quirks) = parts(&registry);
    let daemon = registry.serve();
    let old_key = registry.active_key();
    quirks.set("milliseconds_to_generate", 5000);
    thread::scope(|scope| {
        scope.spawn(|| registry.run("signerctl key rotate --now --yes").ok());
        eventually("the token makes the key", || quirks.calls("generate") == 3);
        registry.sign(0..1).ok().says(&old_key);
    });
    assert_ne!(registry.active_key(), old_key);
    assert_eq!(quirks.calls("generate"), 3);
    registry.wait_for_key_count(2);
    registry.audit(&daemon);
}

#[test]
#[ignore = "needs SoftHSM2 and PostgreSQL"]
fn a_token_that_signs_more_slowly_than_a_transaction_may_idle_still_revokes() {
    let registry = Registry::new(Place::Token, Postgres);
    let daemon = registry.serve();
    let key = registry.active_key();
    parts(&registry).1.set("milliseconds_to_sign", 2200);
    registry
        .run(&format!("signerctl key revoke {key} --reason leak --yes"))
        .ok();
    registry.service.mend();
    assert_ne!(registry.active_key(), key);
    registry.audit(&daemon);
}

#[test]
#[ignore = "needs SoftHSM2"]
fn a_key_change_that_fails_and_is_tried_again_makes_one_key() {
    let registry = Registry::new(Place::Token, Sqlite);
    let _daemon = registry.serve();
    let store = rusqlite::Connection::open(registry.path("signer-data/store.sqlite")).unwrap();
    let fault = "CREATE TRIGGER fault BEFORE INSERT ON private_keys BEGIN SELECT RAISE(FAIL, 'injected'); END";
    store.execute_batch(fault).unwrap();
    let (_, quirks) = parts(&registry);
    thread::scope(|scope| {
        scope.spawn(|| {
            eventually("it rotates", || {
                registry.run("signerctl key rotate --now --yes").code == 0
            });
        });
        let signatures = quirks.calls("sign");
        eventually("it has been tried again", || {
            quirks.calls("sign") > signatures + 10
        });
        store.execute_batch("DROP TRIGGER fault").unwrap();
    });
    assert_eq!(quirks.calls("generate"), 3);
}

#[test]
#[ignore = "needs SoftHSM2"]
fn one_failed_operation_costs_no_call_and_does_not_finalise_the_module() {
    let registry = Registry::new(Place::Token, Sqlite);
    let (_, quirks) = parts(&registry);
    let daemon = registry.serve();
    let finalised = quirks.calls("finalize");
    quirks.set("fails_once", 1);
    registry.verify(&registry.sign(0..40).ok(), &daemon).ok();
    assert_eq!(quirks.calls("finalize"), finalised);
    assert_never_unavailable(&daemon);
}

#[test]
#[ignore = "needs SoftHSM2"]
fn a_token_with_fewer_sessions_than_the_pool_is_enough() {
    let registry = Registry::new(Place::Token, Sqlite);
    parts(&registry).1.set("most_sessions", 1);
    registry.service.set_latency(2);
    let daemon = registry.serve();
    registry.verify(&registry.sign(0..100).ok(), &daemon).ok();
    assert_never_unavailable(&daemon);
}

#[test]
#[ignore = "needs SoftHSM2"]
fn a_token_that_is_unplugged_and_comes_back_heals() {
    let registry = Registry::new(Place::Token, Sqlite);
    let daemon = registry.serve();
    let mut tokens = fs::read_dir(&parts(&registry).0.tokens).unwrap();
    let plugged = tokens.next().unwrap().unwrap().path();
    fs::rename(&plugged, registry.path("unplugged")).unwrap();
    assert_key_unavailable(&daemon, "the token `signer`");
    fs::rename(registry.path("unplugged"), plugged).unwrap();
    assert_resumes(&registry, &daemon);
}

#[test]
#[ignore = "needs SoftHSM2"]
fn a_wrong_pin_is_tried_once_and_gives_the_status_at_which_the_unit_does_not_restart() {
    let registry = Registry::new(Place::Token, Sqlite);
    let (token, quirks) = parts(&registry);
    fs::write(&token.pin_file, "another-pin").unwrap();
    for (line, status) in [
        ("signerd serve --http 127.0.0.1:0", 2),
        ("signerd recovery prepare --out request.json", 2),
        ("signerd check", 1),
    ] {
        let logins = quirks.calls("login");
        registry.run(line).exits(status).says("refused the PIN");
        assert_eq!(quirks.calls("login"), logins + 1, "{line}");
    }
}

#[test]
#[ignore = "needs SoftHSM2"]
fn the_table_alone_chooses_the_token_and_without_it_the_daemon_does_not_start() {
    let registry = Registry::unborn(Place::Token, Sqlite);
    registry.configure(&registry.service.settings());
    registry.run(INIT).ok();
    assert_eq!(registry.service.key_count(), 2);
    registry.configure("");
    registry
        .run("signerd serve --http 127.0.0.1:0")
        .exits(1)
        .says("add the [pkcs11] settings");
}
