//! Each `format-N` folder was written by a release, with `scripts/pin-format`, and never changes. It has
//! an adoption, a cancelled and a completed rollover, a revocation and a recovery.

use std::{fs, path::PathBuf};

use pith_signer_harness::{Postgres, Sandbox, repository};

const PASSPHRASE: &str = "[seal]\npassphrase_file = 'passphrase'\n";

/// A private copy of each sample.
fn samples() -> Vec<Sandbox> {
    let folders = fs::read_dir(repository().join("crates/harness/tests/release"))
        .unwrap()
        .map(|entry| entry.unwrap().path());
    let copy = |folder: PathBuf| {
        let sandbox = Sandbox::new();
        assert!(
            sandbox
                .command("cp -r")
                .args([folder.join("."), sandbox.path("")])
                .status()
                .unwrap()
                .success()
        );
        sandbox.run("chmod -R go-rwx .").ok();
        sandbox
    };
    let samples: Vec<_> = folders.filter(|path| path.is_dir()).map(copy).collect();
    assert!(!samples.is_empty());
    samples
}

/// The store holds the whole sample, and goes on from it.
fn carries_on(sandbox: &Sandbox, options: &str) {
    let daemon = sandbox.start(&format!("signerd serve --accept-clock {options}"));
    let url = &daemon.url;
    let server = &daemon.socket;
    sandbox
        .run(&format!("signerctl key fetch {url} --out keys.json"))
        .ok()
        .says("no change");
    sandbox
        .run(&format!(
            "signerctl verify signed.jsonl --keys keys.json --log {url}"
        ))
        .ok()
        .says("3 of 3");
    sandbox
        .run(&format!(
            "signerctl log list --caller local --server {server}"
        ))
        .ok()
        .says("adopted");
    sandbox
        .run_with_input(&format!("signerctl sign - --server {server}"), "{}")
        .ok();
    sandbox
        .run(&format!(
            "signerctl key rotate --now --yes --server {server}"
        ))
        .ok();
    sandbox
        .run(&format!("signerctl log audit {url} --keys keys.json"))
        .ok();
    sandbox
        .run(&format!("signerctl log audit {url} --mirror mirror"))
        .ok()
        .says("(3 new)");
    daemon.stop();
    sandbox.run(&format!("signerd check {options}")).ok();
}

#[test]
fn a_released_key_document_proof_and_mirror_verify_offline() {
    for sandbox in samples() {
        sandbox
            .run("signerctl verify signed.jsonl --keys keys.json")
            .exits(3);
        sandbox
            .run("signerctl verify signed.jsonl --keys keys.json --proof signed.tlog-proof")
            .ok()
            .says("3 of 3");
        sandbox
            .run("signerctl log audit mirror --keys keys.json")
            .ok()
            .says("7 statements");
    }
}

#[test]
fn a_released_data_folder_opens_whole_and_signs() {
    samples().iter().for_each(|sandbox| carries_on(sandbox, ""));
}

#[test]
fn a_released_backup_under_a_passphrase_is_restored_and_signs() {
    for sandbox in samples() {
        sandbox.write("restored.toml", PASSPHRASE);
        sandbox
            .run("signerd restore backup --log mirror --yes --data restored --config restored.toml")
            .ok();
        carries_on(&sandbox, "--data restored --config restored.toml");
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_released_postgres_database_opens_whole_and_signs() {
    for sandbox in samples() {
        let server = Postgres::new();
        server.sql("postgres", &sandbox.read("postgres.sql"));
        sandbox.write(
            "postgres.toml",
            format!("{PASSPHRASE}{}", server.settings("postgres")),
        );
        carries_on(&sandbox, "--data replica --config postgres.toml");
    }
}
