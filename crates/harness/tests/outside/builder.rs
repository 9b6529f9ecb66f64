//! examples/builder.py, over each way of reaching the daemon.

use std::{
    fs::File,
    io::{BufRead, BufReader},
    os::unix::fs::symlink,
    process::Stdio,
};

use pith_signer_harness::{Authority, Daemon, Run, Sandbox, manual, repository};

use crate::registry::{Registry, python};

const BUILDER: &str = "examples/builder.py";
pub const BUILT: [&str; 4] = [
    "out/record.json",
    "out/event-created.json",
    "out/event-snapshot.json",
    "out/bundle.json",
];

pub fn build(sandbox: &Sandbox, options: &str) -> Run {
    python(sandbox, BUILDER, &format!("out {options}"))
}

fn verify(sandbox: &Sandbox, daemon: &Daemon) {
    sandbox
        .run(&format!(
            "signerctl verify {} --keys {1} --log {1}",
            BUILT.join(" "),
            daemon.url
        ))
        .ok();
}

/// A daemon on TCP, whose one caller has `builder.token`.
fn listen(sandbox: &Sandbox, grpc_settings: &str, caller_settings: &str) -> Daemon {
    let caller = sandbox
        .run("signerctl token new builder --allow record,event,bundle")
        .ok()
        .stdout;
    sandbox.write(
        "tcp.toml",
        format!("[grpc]\nlisten = '127.0.0.1:0'\n{grpc_settings}\n{caller}{caller_settings}"),
    );
    sandbox.start("signerd dev --config tcp.toml")
}

#[test]
#[ignore = "needs python3 with grpcio and grpcio-tools"]
fn it_builds_over_the_socket() {
    let registry = Registry::new();
    build(&registry.sandbox, "").ok();
    verify(&registry.sandbox, &registry.daemon);
    let bundle = registry.saved("out/bundle.json");
    assert_eq!(
        bundle["events"][0]["payload"],
        registry.saved("out/record.json")
    );
    assert_eq!(
        bundle["events"][1],
        registry.saved("out/event-snapshot.json")
    );
}

#[test]
#[ignore = "needs python3 with grpcio and grpcio-tools"]
fn it_builds_over_tls_with_a_token() {
    let sandbox = Sandbox::new();
    Authority::new(&sandbox, "ca").issue(&sandbox, "server", "127.0.0.1");
    let daemon = listen(
        &sandbox,
        "cert_file = 'server.pem'\nkey_file = 'server.key'",
        "",
    );
    let server = daemon.grpc.as_ref().unwrap();
    build(
        &sandbox,
        &format!("--server https://{server} --ca-file ca.pem --token-file builder.token"),
    )
    .ok();
    verify(&sandbox, &daemon);
}

#[test]
#[ignore = "needs python3 with grpcio and grpcio-tools"]
fn it_outlasts_a_rate_limit_and_does_not_retry_a_refusal() {
    let sandbox = Sandbox::new();
    let daemon = listen(&sandbox, "", "rate = 1");
    let server = format!("--server http://{}", daemon.grpc.as_ref().unwrap());
    let refused = build(&sandbox, &server).exits(1).says("UNAUTHENTICATED");
    assert!(!refused.stderr.contains("retrying"), "{refused:?}");
    build(&sandbox, &format!("{server} --token-file builder.token")).ok();
    verify(&sandbox, &daemon);
}

#[test]
#[ignore = "needs python3 with grpcio and grpcio-tools"]
fn it_waits_for_a_daemon_that_is_down() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command("python3 -B");
    command
        .arg(repository().join(BUILDER))
        .arg("out")
        .stdout(File::create(sandbox.path("stdout")).unwrap());
    let mut builder = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut notes = BufReader::new(builder.stderr.take().unwrap())
        .lines()
        .map(Result::unwrap);
    let retried = notes.any(|line| line == "retrying after UNAVAILABLE");
    let daemon = sandbox.start("signerd dev");
    let rest: Vec<_> = notes.collect();
    assert!(builder.wait().unwrap().success() && retried, "{rest:?}");
    verify(&sandbox, &daemon);
}

#[test]
#[ignore = "needs grpcurl, and python3 with cryptography, grpcio and grpcio-tools"]
fn the_commands_in_the_examples_readme_work() {
    let registry = Registry::new();
    symlink(
        repository().join("examples"),
        registry.sandbox.path("examples"),
    )
    .unwrap();
    // The first block installs the packages.
    let script = manual::blocks("examples/README.md")[1..]
        .concat()
        .replace("http://127.0.0.1:8470", &registry.daemon.url)
        .replace(
            "FINGERPRINT",
            &registry.published("/fingerprint_sha256_hex"),
        );
    registry
        .sandbox
        .shell(&script)
        .ok()
        .says("record.json: valid, by")
        .says("documentJson");
}
