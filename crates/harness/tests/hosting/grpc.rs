//! Signing through nginx's `grpc_pass`, with its limits left as they come.

use pith_signer_client::{Client, Options};
use pith_signer_harness::{Daemon, Nginx, Sandbox, free_port};
use serde_json::json;

/// A trial behind nginx, and the options to sign through it.
fn behind_nginx(directives: &str) -> (Sandbox, Daemon, Nginx, String) {
    let sandbox = Sandbox::new();
    let caller = sandbox
        .run("signerctl token new builder --allow record")
        .ok();
    sandbox.write(
        "signerd.toml",
        format!("[grpc]\nlisten = \"127.0.0.1:0\"\n{}", caller.stdout),
    );
    let daemon = sandbox.start("signerd dev --config signerd.toml");
    let address = format!("127.0.0.1:{}", free_port());
    let upstream = daemon.grpc.as_ref().unwrap();
    let server = format!(
        "server {{ listen {address} http2; {directives} location / {{ grpc_pass grpc://{upstream}; }} }}"
    );
    let nginx = Nginx::start(&server, "");
    let options = format!("--server http://{address} --token-file builder.token");
    (sandbox, daemon, nginx, options)
}

fn records(sizes: impl IntoIterator<Item = usize>) -> String {
    let line = |size| format!("{}\n", json!({ "text": "x".repeat(size) }));
    sizes.into_iter().map(line).collect()
}

#[test]
#[ignore = "needs nginx"]
fn a_large_file_is_signed_in_requests_that_the_proxy_takes() {
    for directives in ["", "client_max_body_size 100k;"] {
        let (sandbox, _daemon, _nginx, options) = behind_nginx(directives);
        sandbox.write("records.jsonl", records(3000..4000));
        let signed = sandbox
            .run(&format!("signerctl sign records.jsonl {options}"))
            .ok();
        let lengths = signed
            .json_lines()
            .into_iter()
            .map(|record| record["canonical_record"]["text"].as_str().unwrap().len());
        assert!(lengths.eq(3000..4000));
    }
}

#[test]
#[ignore = "needs nginx"]
fn a_document_that_the_proxy_refuses_fails_alone_with_the_remedy() {
    let (sandbox, _daemon, _nginx, options) = behind_nginx("");
    sandbox.write("records.jsonl", records([1, 3_000_000, 2]));
    let run = sandbox
        .run(&format!("signerctl sign records.jsonl {options}"))
        .exits(1);
    let run = run
        .says("records.jsonl:2: a proxy")
        .says("client_max_body_size");
    assert_eq!(run.json_lines().len(), 2);
}

#[test]
#[ignore = "needs nginx"]
fn a_proxy_whose_daemon_is_down_is_an_outage_in_plain_words() {
    let (sandbox, daemon, _nginx, options) = behind_nginx("");
    daemon.stop();
    sandbox
        .run(&format!("signerctl key list {options}"))
        .exits(4)
        .says("HTTP 502");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_key_document_past_the_usual_limits_is_read_over_grpc_and_http() {
    let sandbox = Sandbox::new();
    // The notes stand in every key's entry, which makes a large document of a short history.
    sandbox.write(
        "signerd.toml",
        format!("notes = \"{}\"\n", "n".repeat(12 << 20)),
    );
    let daemon = sandbox.start("signerd dev --config signerd.toml");
    sandbox.run("signerctl key rotate --now --yes").ok();
    let client = Client::new(Options::new(&daemon.socket)).unwrap();
    assert!(client.key_document().await.unwrap().len() > 36 << 20);
    sandbox
        .run(&format!(
            "signerctl key fetch {} --out keys.json",
            daemon.url
        ))
        .ok();
}
