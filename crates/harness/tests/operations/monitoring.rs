//! Logs, metrics and health.

use serde_json::Value;

use crate::{
    calls::{OK, try_signing},
    registry::{METRICS, PLAIN, Registry, plain_client, token_caller, token_of},
};

fn registry() -> Registry {
    let callers = token_caller("builder", "record") + &token_caller("operator", "admin");
    Registry::new(&["log_format = \"json\"\n", METRICS, PLAIN, &callers].concat())
}

#[test]
fn refusals_and_operators_actions_are_logged_as_json_with_the_caller() {
    let registry = registry();
    let daemon = registry.serve();
    for name in ["builder", "operator"] {
        registry.write(name, token_of(name));
    }
    let rotate = format!(
        "signerctl key rotate --in 2h --yes --server http://{} --token-file",
        daemon.grpc.as_ref().unwrap()
    );
    registry
        .run(&format!("{rotate} builder"))
        .exits(1)
        .says("PERMISSION_DENIED");
    registry.run(&format!("{rotate} operator")).ok();
    assert_eq!(
        try_signing(&plain_client(&daemon, "stranger")),
        "UNAUTHENTICATED"
    );

    let log = daemon.stop();
    let lines: Vec<Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    let line_with = |name, value| {
        lines
            .iter()
            .find(|line| line[name] == value)
            .unwrap_or_else(|| panic!("{log}"))
    };
    assert_eq!(
        line_with("reason", "PERMISSION_DENIED")["caller"],
        "builder"
    );
    assert_eq!(line_with("action", "schedule")["caller"], "operator");
    assert!(
        line_with("reason", "UNAUTHENTICATED")["span"]["peer"]
            .as_str()
            .unwrap()
            .starts_with("127.0.0.1:")
    );
    assert!(!log.contains(&token_of("")), "{log}");
}

#[test]
fn a_flood_of_refusals_is_counted_and_hides_no_other_callers() {
    let registry = registry();
    let daemon = registry.serve();
    let stranger = plain_client(&daemon, "stranger");
    let mut sent = 0.0;
    pith_signer_harness::eventually("the log is spared", || {
        sent += (0..60)
            .filter(|_| try_signing(&stranger) == "UNAUTHENTICATED")
            .count() as f64;
        daemon.log().contains("only counted")
    });
    assert_eq!(
        daemon.metric(r#"signerd_refusals_total{caller="",reason="UNAUTHENTICATED"}"#),
        Some(sent)
    );
    assert!((daemon.log().matches("UNAUTHENTICATED").count() as f64) < sent);
    assert_eq!(
        try_signing(&plain_client(&daemon, "operator")),
        "PERMISSION_DENIED"
    );
    assert!(daemon.log().contains("PERMISSION_DENIED"));
}

#[test]
fn metrics_and_health_have_a_listener_of_their_own() {
    let registry = registry();
    let daemon = registry.serve();
    assert_eq!(daemon.metric("signerd_next_rollover_seconds"), None);
    assert_eq!(try_signing(&plain_client(&daemon, "builder")), OK);
    registry.run("signerctl key rotate --in 2h --yes").ok();

    for (series, value) in [
        (r#"signerd_signatures_total{caller="builder"}"#, 1.0),
        ("signerd_sign_duration_seconds_count", 1.0),
        ("signerd_ready", 1.0),
        ("signerd_warnings", 0.0),
        ("signerd_log_entries", 3.0),
        ("signerd_history_statements", 2.0),
    ] {
        assert_eq!(daemon.metric(series), Some(value), "{series}");
    }
    assert!((3600.0..7202.0).contains(&daemon.metric("signerd_next_rollover_seconds").unwrap()));
    for path in ["/metrics", "/healthz", "/readyz"] {
        assert_eq!(
            (daemon.probe(path).status, daemon.get(path).status),
            (200, 404),
            "{path}"
        );
    }

    let manual =
        std::fs::read_to_string(pith_signer_harness::repository().join("docs/settings.md"))
            .unwrap();
    for line in daemon
        .probe("/metrics")
        .text()
        .lines()
        .filter_map(|line| line.strip_prefix("# TYPE "))
    {
        assert!(
            manual.contains(line.split(' ').next().unwrap()),
            "docs/settings.md lacks {line}"
        );
    }
}
