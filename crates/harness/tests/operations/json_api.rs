//! Signing over JSON, with the callers, permissions and limits of gRPC.

use std::{
    io::{Read, Write},
    net::TcpStream,
};

use pith_signer_core::digest::Digest;
use pith_signer_harness::{Daemon, Reply, documents, eventually};
use serde_json::{Value, json};
use ureq::http::Request;

use crate::{
    calls::{OK, try_signing},
    registry::{
        METRICS, PLAIN, Registry, SETTINGS, STORE, plain_client, reload, token_caller, token_of,
    },
};

const JSON: &str = "application/json";
const LINES: &str = "application/x-ndjson";
const CALLERS: [&str; 6] = ["record", "event", "bundle", "digest", "read", "admin"];

struct Api {
    registry: Registry,
    daemon: Daemon,
}

impl Api {
    /// It has a caller for each permission, and `extra` ends the last of them.
    fn start(extra: &str) -> Self {
        let callers = CALLERS.map(|name| token_caller(name, name)).concat();
        let registry = Registry::new(&[METRICS, PLAIN, &callers, extra].concat());
        let daemon = registry.serve();
        Self { registry, daemon }
    }

    fn request(&self, caller: &str, path: &str) -> ureq::http::request::Builder {
        let address = self.daemon.grpc.as_ref().unwrap();
        let request = Request::post(format!("http://{address}{path}"));
        request.header("authorization", format!("Bearer {}", token_of(caller)))
    }

    fn post(
        &self,
        caller: &str,
        path: &str,
        content_type: &str,
        body: impl Into<Vec<u8>>,
    ) -> Reply {
        let request = self
            .request(caller, path)
            .header("content-type", content_type);
        Reply::send(request.body(body.into()).unwrap()).unwrap()
    }

    fn signed(&self, document: &Value) -> Value {
        let reply = self.post("digest", "/v1/sign", JSON, document.to_string());
        assert_eq!(
            (reply.status, reply.header("content-type")),
            (200, JSON),
            "{}",
            reply.text()
        );
        reply.json()
    }

    #[track_caller]
    fn assert_verifies(&self, text: &str) {
        let site = &self.daemon.url;
        let line = format!("signerctl verify - --keys {site} --log {site} --require-logged");
        self.registry.run_with_input(&line, text).ok();
    }

    /// An unsigned record, event and bundle.
    fn three_documents(&self) -> [Value; 3] {
        let record = self.signed(&documents::record(1));
        let event = self.signed(&documents::event(&record));
        [
            documents::record(1),
            documents::event(&record),
            documents::bundle(&record, &[event]),
        ]
    }
}

#[track_caller]
fn assert_problem(reply: &Reply, status: u16, reason: &str) {
    assert_eq!(
        reply.header("content-type"),
        "application/problem+json",
        "{}",
        reply.text()
    );
    let problem = reply.json();
    assert_eq!(
        (reply.status, problem["reason"].as_str().unwrap()),
        (status, reason),
        "{problem}"
    );
    assert_eq!(problem["status"], status);
    let is_retryable = [429, 503].contains(&status);
    assert_eq!(problem["retryable"], is_retryable);
    assert_eq!(
        reply.header("retry-after").parse::<u32>().is_ok(),
        is_retryable
    );
}

#[test]
fn each_shape_needs_its_own_permission_alone_or_in_a_batch_however_it_is_spelt() {
    let api = Api::start("");
    let documents = api.three_documents().map(|document| document.to_string());
    for caller in CALLERS {
        for (kind, text) in CALLERS.into_iter().zip(&documents) {
            let is_permitted = caller == kind || caller == "digest";
            for text in [text.clone(), text.replace("_type\"", "\\u005ftype\"")] {
                let alone = api.post(caller, "/v1/sign", JSON, text.clone());
                let in_batch = api.post(caller, "/v1/sign", LINES, text);
                if is_permitted {
                    api.assert_verifies(&[alone.text(), in_batch.text()].concat());
                } else {
                    assert_problem(&alone, 403, "PERMISSION_DENIED");
                    assert_eq!(in_batch.json()["reason"], "PERMISSION_DENIED");
                }
            }
        }
        let digest = json!({ "sha256": Digest::of("a file") }).to_string();
        let reply = api.post(caller, "/v1/sign/digest", JSON, digest);
        assert_eq!(reply.status, if caller == "digest" { 200 } else { 403 });
    }
    let stranger = api.post("stranger", "/v1/sign", JSON, "{}");
    assert_problem(&stranger, 401, "UNAUTHENTICATED");
    assert_eq!(stranger.header("www-authenticate"), "Bearer");
    let series = r#"signerd_refusals_total{caller="read",reason="PERMISSION_DENIED"}"#;
    assert_eq!(api.daemon.metric(series), Some(13.0));
}

#[test]
fn a_document_with_no_shape_is_told_its_real_fault_whoever_sends_it() {
    let api = Api::start("");
    for caller in &CALLERS[..3] {
        let broken = api.post(caller, "/v1/sign", JSON, "{\n\"event_type\": ");
        assert_problem(&broken, 400, "INVALID_JSON");
        assert!(broken.text().contains("line 2"), "{}", broken.text());
        let twice = api.post(
            caller,
            "/v1/sign",
            JSON,
            r#"{"event_type":1,"event_type":2}"#,
        );
        assert_problem(&twice, 400, "INVALID_JSON");
        assert_eq!(api.post(caller, "/v1/sign", JSON, "[1]").status, 422);
    }
    assert_eq!(api.registry.status()["log_size"], 1);
}

#[test]
fn lines_are_answered_in_order_and_a_bad_one_fails_alone_with_its_number() {
    let api = Api::start("");
    let [_, event, _] = api.three_documents();
    let event = event.to_string();
    let body = [
        b"\xef\xbb\xbf{\"n\":1.0}\r\n\r\n{\"n\":\"open\r\n{\"n\":\"\xff\"}\n",
        event.as_bytes(),
    ]
    .concat();
    let reply = api.post("digest", "/v1/sign?builder_version=one%20two", LINES, body);
    assert_eq!(reply.header("content-type"), LINES);
    let lines: Vec<_> = reply.text().lines().collect();
    let [record, open, not_text, event] = lines[..] else {
        panic!("{lines:?}");
    };
    assert!(record.contains(r#"{"n":1.0}"#) && record.contains("one two"));
    api.assert_verifies(&[record, event].join("\n"));
    for (line, number) in [(open, 3), (not_text, 4)] {
        let problem: Value = serde_json::from_str(line).unwrap();
        assert_eq!(
            (&problem["reason"], &problem["line"]),
            (&json!("INVALID_JSON"), &json!(number))
        );
    }
    assert_eq!(api.post("digest", "/v1/sign", LINES, "\n").text(), "");
}

#[test]
fn a_file_as_windows_saves_it_is_the_same_document() {
    let api = Api::start("");
    let text = "\u{feff}{\r\n  \"title\": \"Gödel\"\r\n}\r\n";
    let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let clean = api.signed(&json!({ "title": "Gödel" }));
    for body in [text.into(), utf16] {
        let reply = api.post(
            "record",
            "/v1/sign",
            "Application/JSON; charset=utf-8",
            body,
        );
        assert_eq!(reply.json()["canonical_sha256"], clean["canonical_sha256"]);
    }
}

#[test]
fn a_digest_gets_its_block_and_a_stale_key_id_gets_the_active_one() {
    let api = Api::start("");
    let sha256 = Digest::of("a file");
    let post = |query: &str, body: Value| {
        api.post(
            "digest",
            &format!("/v1/sign/digest{query}"),
            JSON,
            body.to_string(),
        )
    };
    api.assert_verifies(post("", json!({ "sha256": sha256 })).text());
    let stale = post("?expected_key_id=old", json!({ "sha256": sha256 }));
    assert_problem(&stale, 409, "WRONG_KEY");
    let key_id = stale.json()["active_key_id"].take();
    let block = post(
        "",
        json!({ "sha256": sha256, "purpose": "bundle", "expected_key_id": key_id }),
    );
    assert_eq!(block.json()["signed_message"], "bundle_sha256_bytes");

    assert_problem(&post("", json!({ "sha256": "abc" })), 400, "INVALID_DIGEST");
    for (query, body) in [
        ("", json!({ "sha256": sha256, "purpose": "event" })),
        ("", json!({ "sha256": sha256, "purpose": "record" })),
        ("", json!({ "sha256": sha256, "expected_key": "old" })),
        ("", json!([sha256])),
        ("?expected_key=old", json!({ "sha256": sha256 })),
        (
            "?expected_key_id=old",
            json!({ "sha256": sha256, "expected_key_id": key_id }),
        ),
        ("?first_computed_at=yesterday", json!({ "sha256": sha256 })),
    ] {
        assert_problem(&post(query, body), 400, "INVALID_REQUEST");
    }
}

#[test]
fn a_wrong_type_path_or_method_is_named_and_the_public_listener_signs_nothing() {
    let api = Api::start("");
    for (path, content_type, status) in [
        ("/v1/sign", "application/x-www-form-urlencoded", 415),
        ("/v1/sign", "application/grpc", 415),
        ("/v1/sign/digest", LINES, 415),
        ("/pith.signer.v1.SignerService/Sign", JSON, 415),
        ("/pith-signing-key.json", JSON, 404),
    ] {
        assert_problem(
            &api.post("digest", path, content_type, "{}"),
            status,
            "INVALID_REQUEST",
        );
    }
    let get = Reply::send(
        api.request("digest", "/v1/sign")
            .method("GET")
            .body(())
            .unwrap(),
    )
    .unwrap();
    assert_problem(&get, 405, "INVALID_REQUEST");
    assert_eq!(get.header("allow"), "POST");

    let public = api
        .request("digest", "")
        .uri(format!("{}/v1/sign", api.daemon.url));
    let public = Reply::send(public.header("content-type", JSON).body("{}").unwrap());
    assert_eq!(public.unwrap().status, 404);
}

#[test]
fn the_limits_are_those_of_grpc() {
    let api = Api::start("");
    let too_long = format!("{{\"text\":\"{}\"}}", "a".repeat(16 << 20));
    let exponents = format!("{{\"n\":[{}1]}}", "1e15,".repeat(2_500_000));
    for (content_type, body) in [
        (JSON, too_long.clone()),
        (LINES, "{}\n".repeat(10_001)),
        (JSON, exponents.clone()),
        (LINES, format!("\"open\n{exponents}")),
    ] {
        assert_problem(
            &api.post("record", "/v1/sign", content_type, body),
            413,
            "TOO_LARGE",
        );
    }
    let in_chunks = |text: &str| {
        let request = api
            .request("record", "/v1/sign")
            .header("content-type", JSON);
        let mut bytes = text.as_bytes();
        Reply::send(
            request
                .body(ureq::SendBody::from_reader(&mut bytes))
                .unwrap(),
        )
        .unwrap()
    };
    assert_problem(&in_chunks(&too_long), 413, "TOO_LARGE");
    assert_eq!(
        in_chunks(&format!("{{\"text\":\"{}\"}}", "a".repeat(300_000))).status,
        200
    );
}

#[test]
fn both_apis_spend_one_rate() {
    let api = Api::start(&(token_caller("slow", "record") + "rate = 1\n"));
    assert_eq!(
        api.post("slow", "/v1/sign", LINES, "{}\n".repeat(500))
            .status,
        200
    );
    assert_eq!(
        try_signing(&plain_client(&api.daemon, "slow")),
        "RATE_LIMITED"
    );
    let reply = api.post("slow", "/v1/sign", JSON, "{}");
    assert_problem(&reply, 429, "RATE_LIMITED");
    assert!((400..=501).contains(&reply.header("retry-after").parse().unwrap()));
    assert_eq!(try_signing(&plain_client(&api.daemon, "record")), OK);
}

#[test]
fn a_daemon_that_cannot_sign_says_to_try_again() {
    let api = Api::start("");
    std::fs::remove_file(api.registry.path(STORE)).unwrap();
    eventually("it is not ready", || {
        api.daemon.probe("/readyz").status == 503
    });
    let reply = api.post("record", "/v1/sign", LINES, "{}");
    assert_problem(&reply, 503, reply.json()["reason"].as_str().unwrap());
}

#[test]
fn a_request_that_was_begun_before_its_token_was_removed_is_not_signed() {
    let api = Api::start("");
    let mut stream = TcpStream::connect(api.daemon.grpc.as_ref().unwrap()).unwrap();
    let head = format!(
        "Authorization: Bearer {}\r\nContent-Type: {JSON}",
        token_of("record")
    );
    write!(stream, "POST /v1/sign HTTP/1.1\r\nHost: signer\r\n{head}\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n").unwrap();
    stream
        .read_exact(&mut [0; "HTTP/1.1 100 Continue\r\n\r\n".len()])
        .unwrap();
    api.registry.write(
        SETTINGS,
        [METRICS, PLAIN, &token_caller("other", "record")].concat(),
    );
    reload(&api.daemon, "reloaded");
    let _ = stream.write_all(b"{}");
    let mut answer = String::new();
    let _ = stream.read_to_string(&mut answer);
    assert!(!answer.contains("200 OK"), "{answer}");
    assert_eq!(api.registry.status()["log_size"], 1);
}

#[test]
#[ignore = "needs curl"]
fn curl_signs_over_both_versions_of_http_with_a_certificate_and_on_the_socket() {
    let registry = Registry::with_a_certified_builder();
    let daemon = registry.serve();
    let tls = format!(
        "--cacert servers.pem --cert builder.pem --key builder.key https://{}",
        daemon.grpc.as_ref().unwrap()
    );
    let socket = "--unix-socket signer-data/signer.sock http://localhost";
    for (way, version) in [
        (format!("--http1.1 {tls}"), "1.1"),
        (format!("--http2 {tls}"), "2"),
        (socket.into(), "1.1"),
        (format!("--http2-prior-knowledge {socket}"), "2"),
    ] {
        let curl = "curl --noproxy * --fail -sS --json {} --write-out %{stderr}%{http_version}";
        let signed = registry.run(&format!("{curl} {way}/v1/sign")).ok();
        assert_eq!(signed.stderr, version);
        registry.verify(&signed, &daemon).ok();
    }
}

#[test]
#[ignore = "needs curl"]
fn the_curl_command_that_dev_prints_signs() {
    let registry = Registry::unborn("");
    let daemon = registry.start("signerd dev --data it's");
    eventually("it suggests steps", || daemon.log().contains("Ctrl-C"));
    let log = daemon.log();
    let curl = log.lines().find(|line| line.contains("curl ")).unwrap();
    registry.verify(&registry.shell(curl).ok(), &daemon).ok();
}
