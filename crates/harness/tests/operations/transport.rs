//! How a caller reaches the daemon, and how much it may ask.

use std::{fs, os::unix::fs::PermissionsExt};

use pith_signer_client::Options;
use pith_signer_harness::{Run, eventually};

use crate::{
    calls::{OK, RUNTIME, UNREACHABLE, connect, small_record, try_signing},
    registry::{PLAIN, Registry, SETTINGS, TLS, cert_caller, plain_client, token_caller, token_of},
};

#[test]
fn by_default_grpc_is_only_on_a_socket_that_is_its_owners_alone() {
    let registry = Registry::new("");
    let daemon = registry.serve();
    assert_eq!(daemon.grpc, None);
    assert_eq!(
        fs::metadata(registry.path("signer-data/signer.sock"))
            .unwrap()
            .permissions()
            .mode()
            & 0o077,
        0
    );
}

#[test]
fn plain_tcp_on_loopback_still_needs_a_token() {
    let registry = Registry::new(&(PLAIN.to_owned() + &token_caller("builder", "record")));
    let daemon = registry.serve();
    let anonymous = connect(Options::new(&format!(
        "http://{}",
        daemon.grpc.as_ref().unwrap()
    )));
    assert_eq!(try_signing(&anonymous), "UNAUTHENTICATED");
    assert_eq!(try_signing(&plain_client(&daemon, "builder")), OK);
}

#[test]
fn plain_tcp_beyond_loopback_must_be_asked_for() {
    let registry = Registry::new("");
    let everywhere = "[grpc]\nlisten = \"0.0.0.0:0\"\n";
    registry.write(SETTINGS, everywhere);
    registry
        .run("signerd check")
        .exits(2)
        .says("not on loopback");
    registry.write(SETTINGS, everywhere.to_owned() + "allow_plaintext = true\n");
    registry.run("signerd check").ok();
}

#[test]
fn signerctl_takes_its_credentials_from_options_or_the_environment() {
    let callers =
        token_caller("by-token", "record") + &cert_caller("by-name", "Builder.Example", "record");
    let registry = Registry::new(&[PLAIN, TLS, &callers].concat());
    registry
        .certificates()
        .issue(&registry, "builder", "builder.example");
    registry.write("good.token", token_of("by-token") + "\r\n");
    let daemon = registry.serve();
    let server = format!("https://{}", daemon.grpc.as_ref().unwrap());
    let sign = |options: &str, variables: &[(&str, &str)]| {
        Run::of(
            registry
                .command(&format!("signerctl sign - {options}"))
                .envs(variables.iter().copied()),
            b"{}",
        )
    };
    let caller = |run: Run| run.ok().json()["receipt"]["builder_version"].clone();

    let reach = format!("--server {server} --ca-file servers.pem");
    assert_eq!(
        caller(sign(&format!("{reach} --token-file good.token"), &[])),
        "by-token"
    );
    assert_eq!(
        caller(sign(
            &format!("{reach} --cert-file builder.pem --key-file builder.key"),
            &[]
        )),
        "by-name"
    );
    let token = token_of("by-token");
    for (variables, expected) in [
        (vec![("SIGNER_TOKEN", &*token)], "by-token"),
        (vec![("SIGNER_TOKEN_FILE", "good.token")], "by-token"),
        (
            vec![
                ("SIGNER_CERT_FILE", "builder.pem"),
                ("SIGNER_KEY_FILE", "builder.key"),
            ],
            "by-name",
        ),
    ] {
        let reach = vec![
            ("SIGNER_SERVER", &*server),
            ("SIGNER_CA_FILE", "servers.pem"),
        ];
        assert_eq!(caller(sign("", &[reach, variables].concat())), expected);
    }
    let outranked = [
        ("SIGNER_TOKEN", "wrong"),
        ("SIGNER_SERVER", "unix:absent.sock"),
    ];
    assert_eq!(
        caller(sign(
            &format!("{reach} --token-file good.token"),
            &outranked
        )),
        "by-token"
    );

    sign(&reach, &[]).exits(1).says("UNAUTHENTICATED");
    sign(&format!("{reach} --cert-file builder.pem"), &[])
        .exits(2)
        .says("key file");
    sign(
        &format!("--server {server} --ca-file clients.pem --token-file good.token"),
        &[],
    )
    .exits(4)
    .says("certificate");
    assert_eq!(
        try_signing(&plain_client(&daemon, "by-token")),
        UNREACHABLE,
        "a TLS listener takes no plaintext"
    );
}

#[test]
fn a_rate_holds_back_its_own_caller_alone() {
    let callers = [
        token_caller("slow", "record"),
        "rate = 1\n".into(),
        token_caller("brief", "record"),
        "rate = 50\n".into(),
    ];
    let registry = Registry::new(&(PLAIN.to_owned() + &callers.concat()));
    let daemon = registry.serve();
    let [slow, brief] = ["slow", "brief"].map(|name| plain_client(&daemon, name));

    // A batch may overdraw, and this debt takes longer to pay off than any test runs.
    RUNTIME
        .block_on(slow.sign_batch(vec![small_record(); 1000]))
        .unwrap();
    assert_eq!(try_signing(&slow), "RATE_LIMITED");
    assert_eq!(
        try_signing(&plain_client(&daemon, "slow")),
        "RATE_LIMITED",
        "on a new connection too"
    );
    crate::registry::reload(&daemon, "reloaded");
    assert_eq!(try_signing(&slow), "RATE_LIMITED", "and after a reload");

    RUNTIME
        .block_on(brief.sign_batch(vec![small_record(); 60]))
        .unwrap();
    eventually("a small debt is paid off", || try_signing(&brief) == OK);
}
