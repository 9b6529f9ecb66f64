//! Any path that the system allows works in `signerd`'s options, and outputs behave as a shell user
//! expects.

use std::{
    ffi::OsStr,
    fs,
    os::unix::{ffi::OsStrExt, fs::symlink},
    path::Path,
    process::Command,
};

use pith_signer_harness::{Run, Sandbox};
use serde_json::Value;

use crate::registry::{INIT, Registry, reload};

/// Spaces, bytes that are not UTF-8, and all that means something in a SQLite URI.
const ODD: &[u8] = b"file:a b\xff?mode=memory&%41#'";

/// In `line`, `@` stands for [`ODD`].
fn command(sandbox: &Sandbox, line: &str) -> Command {
    let (program, arguments) = line.split_once(' ').unwrap();
    let mut command = sandbox.command(program);
    for word in arguments.split(' ') {
        let parts: Vec<_> = word.split('@').map(str::as_bytes).collect();
        command.arg(OsStr::from_bytes(&parts.join(ODD)));
    }
    command
}

#[test]
fn every_option_takes_an_odd_path() {
    let sandbox = Sandbox::new();
    let run = |line: &str| Run::of(&mut command(&sandbox, line), b"").ok();
    run("touch @.toml");
    run("signerctl recovery keygen --out recovery.key");
    run("cp recovery.key.pub @.pub");
    run("signerctl recovery keygen --out first.key");
    run("cp first.key @.first");
    run(
        "signerd --data @ --config @.toml init --origin registry.example --recovery-key @.pub \
         --import-key @.first --key-id pith-v1-2026-05",
    );
    let folder = sandbox.path(OsStr::from_bytes(ODD));
    assert!(folder.join("store.sqlite").is_file());

    let serve = command(&sandbox, "signerd --data @ serve --http 127.0.0.1:0");
    let daemon = sandbox.start_command(serve).unwrap();
    run("signerd --data @ backup @.backup");
    run(&format!(
        "signerctl log audit {} --mirror mirror",
        daemon.url
    ));
    daemon.stop();
    run("mv mirror @.mirror");
    run("signerd --data @.restored restore @.backup --log @.mirror --yes").says("caught up");

    run("signerd --data @ recovery prepare --out @.request");
    run("cp @.request request");
    run("signerctl recovery sign request --key recovery.key --out approval --yes");
    run("mv approval @.approval");
    run("signerd --data @ recovery apply @.approval --yes");
    run("signerd --data @ reseal --key-file @.seal");
    run("mv @.seal @/seal.key");
    run("signerd --data @ check").says("2 statements");
}

#[test]
fn a_path_too_long_for_a_socket_or_for_sqlite_gets_its_remedy() {
    let sandbox = Sandbox::new();
    let deep = "d".repeat(120);
    sandbox.run(&format!("{INIT} --data {deep}")).ok();
    sandbox
        .run(&format!("signerd serve --http 127.0.0.1:0 --data {deep}"))
        .exits(1)
        .says("signer.sock")
        .says("shorter --data");
    symlink(&deep, sandbox.path("short")).unwrap();
    sandbox.start("signerd serve --data short").stop();

    let deeper = [deep.as_str(); 5].join("/");
    sandbox
        .run(&format!("{INIT} --data {deeper}"))
        .exits(1)
        .says("all that SQLite takes");
}

#[test]
fn a_backup_goes_through_a_pipe_both_ways() {
    let registry = Registry::new("");
    let output = registry.command("signerd backup -").output().unwrap();
    assert!(output.status.success());
    assert_eq!(output.stderr, b"backed up 1 entry\n");
    assert!(!registry.path("-").exists());
    registry
        .run_with_input("signerd restore - --data restored", output.stdout)
        .ok()
        .says("restored 1 entry");
    registry
        .run_with_input("signerd restore - --data other", "not a backup")
        .exits(1)
        .says("stdin is not a whole backup");
}

#[test]
fn a_recovery_request_on_stdout_is_the_request_alone() {
    let registry = Registry::recoverable();
    let prepared = registry.run("signerd recovery prepare --out -").ok();
    assert!(prepared.stderr.contains("This recovery of"));
    assert!(prepared.json().is_object());
    registry.write("request", prepared.stdout);
    registry
        .run("signerctl recovery sign request --key recovery.key --out approval --yes")
        .ok();
    registry.run("signerd recovery apply approval --yes").ok();
}

#[test]
fn an_output_is_written_through_a_symlink_and_never_over_its_target() {
    let registry = Registry::recoverable();
    fs::create_dir(registry.path("elsewhere")).unwrap();
    for (line, name) in [
        ("signerd backup", "backup"),
        ("signerd recovery prepare --out", "request"),
    ] {
        symlink(Path::new("elsewhere").join(name), registry.path(name)).unwrap();
        let line = format!("{line} {name}");
        registry.run(&line).ok();
        assert!(registry.path(name).is_symlink());
        registry.run(&line).exits(1).says("already exists");
    }
    let restore = "signerd restore elsewhere/backup --data restored";
    registry.run(restore).ok();
    serde_json::from_str::<Value>(&registry.read("elsewhere/request")).unwrap();
}

#[test]
fn a_new_seal_key_can_come_from_stdin() {
    let registry = Registry::new("");
    let key = "ab".repeat(32);
    let resealed = registry.run_with_input("signerd reseal --key-file -", &key);
    assert_eq!(resealed.ok().stdout, "resealed 2 keys\n");
    registry.write("signer-data/seal.key", key);
    registry.run("signerd check").ok();
}

#[test]
fn settings_from_stdin_are_not_emptied_by_a_reload() {
    let registry = Registry::new("");
    registry.write("piped.toml", "notes = 'from stdin'");
    let mut serve = registry.command("signerd serve --http 127.0.0.1:0 --config -");
    serve.stdin(fs::File::open(registry.path("piped.toml")).unwrap());
    let daemon = registry.start_command(serve).unwrap();
    assert_eq!(
        daemon.get("/pith-signing-key.json").json()["notes"],
        "from stdin"
    );
    reload(&daemon, "cannot be read again");
}
