//! Each `format-N` folder was written by a release, with `scripts/pin-format`, and never changes. It has
//! an adoption, a cancelled and a completed rollover, a revocation and a recovery. From format 2 on it
//! also has a retraction, cosigned checkpoints, stamps, and what a watcher and a witness keep.

use std::{fs, path::PathBuf};

use pith_signer_harness::{Postgres, Sandbox, Watcher, eventually, free_port, repository};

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

fn is_vouched_for(sandbox: &Sandbox) -> bool {
    sandbox.path("policy.txt").exists()
}

/// The site or mirror has the sample's cosignatures, both kinds of stamp, and its retraction.
fn shows_what_others_vouch_for(sandbox: &Sandbox, log: &str) {
    let policy = "--policy policy.txt";
    for (name, claim) in [("anchored", "\"block\":100"), ("pending", "\"calendar\":")] {
        let evidence = format!("signerctl evidence {name}.json --log {log} {policy} --out -");
        let evidence = sandbox.run(&evidence).ok().stdout;
        let verify = format!("signerctl verify - --keys keys.json {policy} --json");
        sandbox.run_with_input(&verify, &evidence).ok().says(claim);
    }
    let verify = format!("signerctl verify retracted.json --keys keys.json --log {log}");
    sandbox.run(&verify).exits(1).says("A sample retraction");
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
    if is_vouched_for(sandbox) {
        shows_what_others_vouch_for(sandbox, url);
    }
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
fn a_released_mirror_evidence_file_and_freshness_note_keep_their_word() {
    let samples: Vec<_> = samples().into_iter().filter(is_vouched_for).collect();
    assert!(!samples.is_empty());
    for sandbox in samples {
        shows_what_others_vouch_for(&sandbox, "mirror");
        let verify = "signerctl verify evidence.json --keys keys.json --policy policy.txt";
        sandbox.run(verify).ok();
        let verify = "signerctl verify pending.json --keys keys.json --max-age";
        sandbox.run(&format!("{verify} 36500d")).ok();
        sandbox.run(&format!("{verify} 1s")).exits(3);
    }
}

#[test]
fn a_released_witness_goes_on_from_what_it_had_cosigned() {
    let samples: Vec<_> = samples().into_iter().filter(is_vouched_for).collect();
    assert!(!samples.is_empty());
    for sandbox in samples {
        let address = format!("127.0.0.1:{}", free_port());
        let policy = sandbox.read("policy.txt");
        sandbox.write("policy.txt", policy.replace("127.0.0.1:18473", &address));
        let settings = "witnesses = { policy_file = 'policy.txt', every = '1s' }";
        sandbox.write("witnessed.toml", settings);
        let daemon = sandbox.start("signerd serve --accept-clock --config witnessed.toml");
        let url = &daemon.url;
        sandbox.run("mv mirror watched").ok();
        let options = format!("--witness-key witness.key --listen {address}");
        let _watcher = Watcher::start(&sandbox, url, &options);
        let signed = sandbox.run_with_input("signerctl sign -", "{}").ok().stdout;
        let verify = format!("signerctl verify - --keys keys.json --log {url} --policy policy.txt");
        eventually("the new entry is cosigned", || {
            sandbox.run_with_input(&verify, &signed).code == 0
        });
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
