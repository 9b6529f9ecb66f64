//! Certificates and tokens that come to an end, and their renewal.

use std::{
    fs,
    os::unix::fs::symlink,
    time::{Duration, SystemTime},
};

use pith_signer_core::{digest::Digest, time::Time};
use pith_signer_harness::{Authority, Daemon, eventually};

use crate::{
    calls::{OK, connect, sign, small_record, try_signing},
    registry::{
        METRICS, PLAIN, Registry, SETTINGS, TLS, plain_client, reload, token_caller, token_of,
    },
};

const DAY: Duration = Duration::from_secs(86_400);
const CERTIFICATE: &str = "grpc.cert_file";
const TOKEN: &str = "token:builder";

fn needs_renewal(daemon: &Daemon, credential: &str) -> bool {
    let series = format!("signerd_credential_renewal_needed{{credential=\"{credential}\"}}");
    daemon.metric(&series) == Some(1.0)
}

/// The authority is that of the daemon's certificate.
fn with_tls() -> (Registry, Authority) {
    let registry =
        Registry::new(&[METRICS, PLAIN, TLS, &token_caller("builder", "record")].concat());
    Authority::new(&registry, "clients");
    let servers = Authority::new(&registry, "servers");
    (registry, servers)
}

fn call_over_tls(registry: &Registry, daemon: &Daemon) -> String {
    try_signing(&connect(
        registry
            .tls_options(daemon, None)
            .with_token(token_of("builder")),
    ))
}

/// Each is named for [`token_of`], and may have an end.
fn builder_with(tokens: &[(&str, Option<SystemTime>)]) -> String {
    let item = |(name, end): &(&str, Option<SystemTime>)| {
        let expires = end.map(|end| format!(", expires = '{}'", Time::of(end)));
        format!(
            "{{ sha256 = '{}'{} }}",
            Digest::of(token_of(name)),
            expires.unwrap_or_default()
        )
    };
    let tokens = tokens.iter().map(item).collect::<Vec<_>>().join(", ");
    format!(
        "{METRICS}{PLAIN}[[callers]]\nname = 'builder'\nallow = ['record']\ntokens = [{tokens}]\n"
    )
}

#[test]
fn a_certificate_warns_ahead_stops_readiness_at_its_end_and_is_renewed_with_no_signal() {
    let (registry, servers) = with_tls();
    let issue = |end| servers.issue_ending(&registry, "server", "127.0.0.1", end);
    issue(SystemTime::now() + 3 * DAY);
    registry.run("signerd check").ok().says("expires in");
    let daemon = registry.serve();
    assert!(needs_renewal(&daemon, CERTIFICATE));
    let left = daemon.metric("signerd_credential_expiry_seconds{credential=\"grpc.cert_file\"}");
    assert!((2 * DAY..=3 * DAY).contains(&Duration::from_secs_f64(left.unwrap())));
    registry.run("signerctl status").ok().says("expires in");
    assert_eq!(call_over_tls(&registry, &daemon), OK);

    issue(SystemTime::now() + Duration::from_secs(3));
    eventually("it is not ready", || {
        daemon
            .probe("/readyz")
            .text()
            .contains("CERTIFICATE_EXPIRED")
    });
    registry.run("signerd check").exits(1).says("expired at");
    registry.sign(0..1).ok();

    issue(SystemTime::now() + 90 * DAY);
    eventually("it is ready", || daemon.probe("/readyz").status == 200);
    assert!(!needs_renewal(&daemon, CERTIFICATE));
    assert_eq!(call_over_tls(&registry, &daemon), OK);
}

#[test]
fn files_that_kubernetes_swaps_are_picked_up_and_half_a_renewal_changes_nothing() {
    let (registry, servers) = with_tls();
    let mount = |folder: &str| {
        symlink(folder, registry.path("..next")).unwrap();
        fs::rename(registry.path("..next"), registry.path("..data")).unwrap();
    };
    servers.issue_ending(
        &registry,
        "first/server",
        "127.0.0.1",
        SystemTime::now() + DAY,
    );
    mount("first");
    for file in ["server.pem", "server.key"] {
        symlink(format!("..data/{file}"), registry.path(file)).unwrap();
    }
    let daemon = registry.serve();

    servers.issue(&registry, "second/server", "127.0.0.1");
    fs::copy(
        registry.path("second/server.pem"),
        registry.path("first/server.pem"),
    )
    .unwrap();
    eventually("it says so", || {
        registry.status()["problems"]
            .to_string()
            .contains("not a pair")
    });
    assert_eq!(call_over_tls(&registry, &daemon), OK);

    mount("second");
    eventually("it is renewed", || !needs_renewal(&daemon, CERTIFICATE));
    eventually("the problem is gone", || {
        registry.status()["problems"] == serde_json::json!([])
    });
    assert_eq!(call_over_tls(&registry, &daemon), OK);
}

#[test]
fn a_callers_tokens_overlap_and_one_that_expires_ends_on_open_connections_too() {
    let end = SystemTime::now() + Duration::from_secs(4);
    let tomorrow = SystemTime::now() + DAY;
    let tokens = [("brief", Some(end)), ("old", Some(tomorrow)), ("new", None)];
    let registry = Registry::new(&builder_with(&tokens));
    let daemon = registry.serve();
    let [brief, old, new] = tokens.map(|(name, _)| plain_client(&daemon, name));
    eventually("the brief token has ended", || try_signing(&brief) != OK);
    let refusal = sign(&plain_client(&daemon, "brief"), small_record()).unwrap_err();
    assert!(refusal.to_string().contains("expired at"), "{refusal}");

    assert_eq!(try_signing(&new), OK);
    assert!(!needs_renewal(&daemon, TOKEN), "nobody uses the old token");
    assert_eq!(try_signing(&old), OK);
    assert!(needs_renewal(&daemon, TOKEN));

    registry.write(SETTINGS, builder_with(&[("new", None)]));
    reload(&daemon, "reloaded");
    assert_ne!(try_signing(&old), OK);
    assert_eq!(try_signing(&new), OK);
    assert!(!needs_renewal(&daemon, TOKEN));
    let entries = registry.run("signerctl log list --json").json_lines();
    assert!(
        entries[1..]
            .iter()
            .all(|entry| entry["caller"] == "builder")
    );
}

#[test]
fn a_new_token_can_have_an_end_of_which_check_warns() {
    let registry = Registry::new("");
    let entry = registry
        .run("signerctl token new dashboard --allow read --expires 2d")
        .ok();
    registry.write(SETTINGS, PLAIN.to_owned() + &entry.stdout);
    registry
        .run("signerd check")
        .ok()
        .says("`dashboard` expires in");
    let daemon = registry.serve();
    let server = format!(
        "--server http://{} --token-file dashboard.token",
        daemon.grpc.as_ref().unwrap()
    );
    for (command, status) in [
        ("status", 0),
        ("log list", 0),
        ("key list", 0),
        ("key rotate --now --yes", 1),
    ] {
        registry
            .run(&format!("signerctl {command} {server}"))
            .exits(status);
    }
    registry
        .run("signerctl token new late --allow read --expires 2020-01-01")
        .exits(2);
}

#[test]
fn a_bad_list_of_tokens_is_refused_without_repeating_it() {
    let secret = token_of("builder");
    let hash = Digest::of(&secret);
    for (tokens, cause) in [
        (format!("['{secret}']"), "each of tokens is"),
        (format!("[{{ sha256 = '{secret}' }}]"), "64 hex characters"),
        (
            format!("[{{ sha256 = '{hash}', expires = '{secret}' }}]"),
            "expires is a date",
        ),
        (
            format!("[{{ sha256 = '{hash}' }}, {{ sha256 = '{hash}' }}]"),
            "the same token twice",
        ),
        (format!("'{secret}'"), "tokens"),
        ("[]".into(), "either token_sha256 or cert_name"),
    ] {
        let registry = Registry::unborn(&format!(
            "[[callers]]\nname = 'builder'\nallow = ['record']\ntokens = {tokens}"
        ));
        let run = registry.run("signerd check").exits(2).says(cause);
        assert!(!run.stderr.contains(&secret), "{}", run.stderr);
    }
}
