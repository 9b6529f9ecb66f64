//! Where the seal key comes from, and changing it.

use std::{fs, process::Stdio};

use pith_signer_harness::{Cluster, Kind, Message, Postgres, Proxy};

use crate::registry::{INIT, Registry, SETTINGS};

const PASSPHRASE: &str = "[seal]\npassphrase_file = \"../passphrase\"\n";

#[test]
fn the_seal_key_can_be_a_systemd_credential() {
    let mut registry = Registry::new("");
    fs::create_dir(registry.path("credentials")).unwrap();
    fs::rename(
        registry.path("signer-data/seal.key"),
        registry.path("credentials/seal"),
    )
    .unwrap();
    registry.fails_to_start("signerd serve", "seal key is unavailable");
    assert!(
        !registry.path("signer-data/seal.key").exists(),
        "a seal key is never made in its place"
    );

    registry.write(SETTINGS, "[seal]\ncredential = \"seal\"\n");
    registry
        .0
        .set_env("CREDENTIALS_DIRECTORY", registry.path("credentials"));
    let _daemon = registry.serve();
    registry.sign(0..1).ok();
}

#[test]
fn an_empty_passphrase_makes_no_store() {
    let registry = Registry::unborn(PASSPHRASE);
    registry.write("passphrase", "\n");
    registry.run(INIT).exits(2).says("is empty");
    assert!(!registry.path(crate::registry::STORE).exists());
}

#[test]
fn reseal_moves_every_key_to_a_passphrase_and_on_to_a_new_seal_key() {
    let registry = Registry::new("");
    let daemon = registry.serve();
    let before = registry.sign(0..1).ok();
    registry.run("signerctl key rotate --in 2h --yes").ok();
    registry.write("passphrase", "correct horse\n");
    registry
        .run("signerd reseal --passphrase-file passphrase")
        .exits(1)
        .says("another signerd");
    daemon.stop();

    registry
        .run("signerd reseal --passphrase-file passphrase")
        .ok()
        .says("resealed 3 keys");
    registry.fails_to_start("signerd serve", "sealed with a passphrase");
    registry.write(SETTINGS, PASSPHRASE);
    registry.run("signerd reseal --key-file new.key").ok();
    registry.write(SETTINGS, "");
    registry.fails_to_start("signerd serve", "does not open");

    registry.write(SETTINGS, "[seal]\nkey_file = \"../new.key\"\n");
    let daemon = registry.serve();
    registry.verify(&before, &daemon).ok();
    registry.verify(&registry.sign(1..2).ok(), &daemon).ok();
}

#[test]
fn a_reseal_that_fails_half_way_changes_no_key() {
    let registry = Registry::new("");
    let store = rusqlite::Connection::open(registry.path(crate::registry::STORE)).unwrap();
    let fail_on_the_last_key = "CREATE TRIGGER fault BEFORE UPDATE ON private_keys
        WHEN old.rowid = (SELECT max(rowid) FROM private_keys) BEGIN SELECT RAISE(FAIL, 'injected'); END";
    store.execute_batch(fail_on_the_last_key).unwrap();
    registry
        .run("signerd reseal --key-file new.key")
        .exits(4)
        .says("injected");
    registry.run("signerd check").ok();
}

#[test]
fn core_dumps_are_off_for_good() {
    let registry = Registry::new("");
    let daemon = registry.serve();
    let limits = fs::read_to_string(format!("/proc/{}/limits", daemon.id())).unwrap();
    let core = limits
        .lines()
        .find_map(|line| line.strip_prefix("Max core file size"))
        .unwrap();
    assert_eq!(
        core.split_whitespace().collect::<Vec<_>>(),
        ["0", "0", "bytes"]
    );
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_reseal_that_is_killed_after_its_commit_says_when_run_again_that_the_new_key_works() {
    const RESEAL: &str = "signerd --data r0 --config r0.toml reseal --key-file new.key";
    let database = Postgres::new();
    let proxy = Proxy::new(&database);
    let cluster = Cluster::plan(&[proxy.settings()]);
    cluster.init().ok();
    let trap = proxy.hold_when(|seen: &[Message]| {
        let last = &seen[seen.len() - 1];
        let has_resealed = seen.iter().any(|message| message.runs("INSERT"));
        has_resealed && last.kind == Kind::CommandComplete && last.runs("COMMIT")
    });
    let mut command = cluster.sandbox.command(RESEAL);
    let mut killed = command.stderr(Stdio::null()).spawn().unwrap();
    let held = trap();
    killed.kill().unwrap();
    killed.wait().unwrap();
    drop(held);

    cluster.signerd(0, "check").exits(1).says("try the new one");
    cluster.signerd(0, "reseal --key-file other.key").exits(1);
    assert!(!cluster.sandbox.path("other.key").exists());
    let again = cluster.sandbox.run(RESEAL).ok();
    again
        .says("new.key opens the store now")
        .says("set seal.key_file to new.key");
    cluster.sandbox.run("mv new.key seal.key").ok();
    cluster.signerd(0, "check").ok();
}
