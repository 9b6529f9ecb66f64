//! Taking a registry back with its offline recovery keys.

use std::fs;

use pith_signer_harness::Sandbox;

use crate::registry::{IMPORT, KEY_ID, Registry, text, with_seed};

/// Two of the keys `a.key`, `b.key` and `c.key` can recover it. It has signed `before.json`, and an
/// auditor has `keys.json` and `mirror`.
pub fn recoverable() -> Registry {
    let sandbox = with_seed();
    for holder in ["a", "b", "c"] {
        sandbox
            .run(&format!("signerctl recovery keygen --out {holder}.key"))
            .ok();
    }
    let recovery = "--recovery-key a.key.pub b.key.pub c.key.pub";
    sandbox
        .run(&format!(
            "signerd init --origin registry.example {IMPORT} {recovery}"
        ))
        .ok();
    let registry = Registry::start(sandbox, "signerd serve");
    registry.sign_records([1], "before.json");
    registry.ctl("key fetch SITE --out keys.json").ok();
    registry.ctl("log audit SITE --mirror mirror").ok();
    registry
}

/// Stops the daemon, and destroys its seal key.
pub fn lose_seal_key(Registry { daemon, sandbox }: Registry) -> Sandbox {
    daemon.stop();
    fs::remove_file(sandbox.path("signer-data/seal.key")).unwrap();
    sandbox
}

fn approve(sandbox: &Sandbox, request: &str, holder: &str, approval: &str) {
    let line =
        format!("signerctl recovery sign {request} --key {holder}.key --out {approval} --yes");
    sandbox
        .run(&line)
        .ok()
        .says("This recovery of registry.example")
        .says("hands all signing to pith-v2-");
}

#[test]
fn two_of_three_keys_bring_the_daemon_back_and_one_does_not() {
    let sandbox = lose_seal_key(recoverable());
    sandbox.run("signerd check").exits(1).says("seal.key");
    sandbox
        .run("signerd recovery prepare --out stale.json")
        .exits(1)
        .says("--new-seal-key");
    sandbox
        .run("signerd recovery prepare --out stale.json --new-seal-key")
        .ok();
    sandbox
        .run("signerd recovery prepare --out request.json")
        .ok();
    sandbox
        .run("signerctl recovery keygen --out stranger.key")
        .ok();
    approve(&sandbox, "stale.json", "b", "stale");
    for (holder, approval) in [
        ("a", "a"),
        ("a", "a-again"),
        ("c", "c"),
        ("stranger", "stranger"),
    ] {
        approve(&sandbox, "request.json", holder, approval);
    }
    let apply = |approvals: &str| sandbox.run(&format!("signerd recovery apply {approvals} --yes"));
    apply("a")
        .exits(1)
        .says("1 of the 2 distinct recovery keys");
    apply("a a-again").exits(1).says("counts once");
    apply("a stranger")
        .exits(1)
        .says("not one of this registry's recovery keys");
    apply("a stale").exits(1).says("approves another request");
    apply("a b.key").exits(2).says("is not an approval");
    apply("a c").ok();
    apply("a c").exits(1);

    let registry = Registry::start(sandbox, "signerd serve");
    registry.sign_records([2], "after.json");
    registry.ctl("verify after.json --keys keys.json").exits(3);
    registry
        .ctl("key fetch SITE --out keys.json")
        .ok()
        .says("The recovery keys have taken this registry back");
    registry
        .ctl("verify before.json after.json --keys keys.json --log SITE")
        .ok();
    registry
        .ctl("log audit SITE --keys keys.json --mirror mirror")
        .ok()
        .says("(2 new)");
}

#[test]
fn a_recovery_loosens_a_cut_off_that_a_hijacker_set() {
    let registry = recoverable();
    registry
        .ctl(&format!(
            "key revoke {KEY_ID} --reason spite --since 2020-01-01 --yes"
        ))
        .ok();
    registry
        .ctl("verify before.json --keys SITE --log SITE")
        .exits(1);
    let hijacked = registry.status()["active_key_id"].take();
    registry
        .run("signerd recovery prepare --out request.json")
        .exits(1)
        .says("stop it first");
    let Registry { daemon, sandbox } = registry;
    daemon.stop();
    let revoke = format!(
        "--revoke {KEY_ID} --revoke {} --reason hijacked",
        text(&hijacked)
    );
    sandbox
        .run(&format!(
            "signerd recovery prepare --out request.json {revoke}"
        ))
        .ok();
    for holder in ["b", "c"] {
        let line =
            format!("signerctl recovery sign request.json --key {holder}.key --out {holder}");
        sandbox
            .run_with_input(&line, "y\n")
            .ok()
            .says(&format!("revokes {KEY_ID}, keeping only"));
    }
    sandbox.run("signerd recovery apply b c --yes").ok();

    let registry = Registry::start(sandbox, "signerd serve");
    assert_eq!(registry.key_statuses(), ["revoked", "revoked", "active"]);
    registry
        .ctl("verify before.json --keys SITE --log SITE")
        .ok();
    registry
        .ctl("log audit SITE --keys keys.json --mirror mirror")
        .ok();
}

#[test]
fn a_registry_with_no_recovery_keys_says_so() {
    let sandbox = lose_seal_key(Registry::live());
    sandbox
        .run("signerd recovery prepare --out request.json --new-seal-key")
        .exits(1)
        .says("no recovery keys");
    assert!(!sandbox.path("signer-data/seal.key").exists());
}
