//! Slips that are easy to make during an incident, and that must not read as an all-clear.

use pith_signer_harness::{Daemon, Sandbox, eventually};
use rustix::process::Signal;

fn registry() -> (Sandbox, Daemon) {
    let sandbox = Sandbox::new();
    sandbox.write("signer-data/signerd.toml", "");
    let daemon = sandbox.start("signerd dev --key-id drill-v1");
    sandbox.write(
        "signed.json",
        sandbox.run_with_input("signerctl sign -", "{}").ok().stdout,
    );
    (sandbox, daemon)
}

#[test]
fn a_stale_key_document_does_not_pass_what_the_log_has_cut_off() {
    let (sandbox, daemon) = registry();
    sandbox
        .run(&format!(
            "signerctl key fetch {} --out keys.json",
            daemon.url
        ))
        .ok();
    sandbox
        .run("signerctl key revoke drill-v1 --reason misuse --since 2020-01-01 --yes")
        .ok();
    let audit = format!(
        "signerctl log audit {} --keys keys.json --mirror mirror",
        daemon.url
    );
    sandbox.run(&audit).ok().says("drill-v1 has a new cut-off");
    for log in ["mirror", &daemon.url] {
        sandbox
            .run(&format!(
                "signerctl verify signed.json --keys keys.json --log {log}"
            ))
            .exits(1)
            .says("before the cut-off");
    }
}

#[test]
fn another_registrys_log_does_not_bring_its_keys() {
    let (ours, our_daemon) = registry();
    let (theirs, their_daemon) = registry();
    ours.write("theirs.json", theirs.read("signed.json"));
    ours.run(&format!(
        "signerctl verify theirs.json --keys {} --log {}",
        our_daemon.url, their_daemon.url
    ))
    .exits(3)
    .says("another registry's")
    .says("unknown key");
}

#[test]
fn a_cut_off_in_the_future_is_refused() {
    let (sandbox, _daemon) = registry();
    sandbox
        .run("signerctl key revoke drill-v1 --reason misuse --since 9000-01-01 --yes")
        .exits(1)
        .says("in the future");
    assert_eq!(
        sandbox.run("signerctl status --json").ok().json()["next_sequence"],
        1
    );
}

#[test]
fn a_failed_reload_shows_in_the_status_until_one_succeeds() {
    let (sandbox, daemon) = registry();
    for (settings, warned) in [("callerz = []", true), ("", false)] {
        sandbox.write("signer-data/signerd.toml", settings);
        daemon.signal(Signal::HUP);
        eventually("the status follows", || {
            sandbox
                .run("signerctl status")
                .ok()
                .stdout
                .contains("reload failed")
                == warned
        });
    }
}

#[test]
fn a_misspelt_caller_and_an_ignored_token_are_pointed_out() {
    let (sandbox, _daemon) = registry();
    sandbox
        .run("signerctl log list --caller locl")
        .ok()
        .says("Check the caller's name");
    sandbox.write("some.token", "anything");
    sandbox
        .run("signerctl status --token-file some.token")
        .ok()
        .says("ignores the token");
}
