//! Each kind of bad request has its stable reason, and leaves no log entry.

use pith_signer_client::{Error, Purpose, Refusal, SignRequest};
use pith_signer_harness::documents;
use pith_signer_proto::{sign_request::Content, signer_service_client::SignerServiceClient};
use serde_json::json;
use tonic::{Code, transport::Endpoint};
use tonic_types::StatusExt;

use crate::registry::{Registry, text};

fn record(json: impl ToString) -> SignRequest {
    SignRequest::document(Purpose::Receipt, json.to_string())
}

fn digest_of_length(length: usize) -> SignRequest {
    SignRequest {
        content: Some(Content::Sha256(vec![b'a'; length])),
        ..SignRequest::digest([0; 32])
    }
}

fn nested(depth: usize) -> String {
    format!("{}1{}", "{\"a\":".repeat(depth), "}".repeat(depth))
}

#[track_caller]
fn refusal<T>(answer: Result<T, Error>) -> Refusal {
    match answer.err() {
        Some(Error::Refused(refusal)) => refusal,
        other => panic!("it was not refused: {other:?}"),
    }
}

/// Requests, each with its reason and a part of its message.
fn bad_requests(registry: &Registry) -> Vec<(SignRequest, &'static str, &'static str)> {
    let [signed, event, _] = registry.sign_family(1);
    let bundle_with = |pointer: &str, value| {
        let mut bundle = documents::bundle(&signed, std::slice::from_ref(&event));
        *bundle.pointer_mut(pointer).unwrap() = value;
        SignRequest::document(Purpose::Bundle, bundle.to_string())
    };
    let digest_for = |purpose: Purpose| SignRequest {
        purpose: purpose.into(),
        ..digest_of_length(32)
    };
    let wrong_signature = signed["receipt"]["signature_b64"].clone();
    vec![
        (digest_of_length(31), "INVALID_DIGEST", "31"),
        (digest_of_length(64), "INVALID_DIGEST", "hex"),
        (
            digest_for(Purpose::Unspecified),
            "INVALID_REQUEST",
            "set purpose",
        ),
        (
            digest_for(Purpose::Event),
            "INVALID_REQUEST",
            "expected_key_id",
        ),
        (
            SignRequest {
                content: None,
                ..record("")
            },
            "INVALID_REQUEST",
            "sha256 or document_json",
        ),
        (
            record("{\n  \"a\": 1\n  \"b\": 2\n}"),
            "INVALID_JSON",
            "line 3, column 3",
        ),
        (
            record("{\"a\":1,\n\"a\":2}"),
            "INVALID_JSON",
            "appears twice",
        ),
        (record(r#"{"a":"\ud800"}"#), "INVALID_JSON", "surrogate"),
        (record(r#"{"a":NaN}"#), "INVALID_JSON", "line 1, column 6"),
        (
            record(r#"{"a":1e999}"#),
            "INVALID_JSON",
            "too large for a double",
        ),
        (record(""), "INVALID_JSON", "ends too soon"),
        (record(&event), "WRONG_PURPOSE", "an event"),
        (
            SignRequest::document(Purpose::Bundle, signed.to_string()),
            "WRONG_PURPOSE",
            "a record",
        ),
        (
            bundle_with("/canonical_record/source/version", json!(2)),
            "INCONSISTENT_DOCUMENT",
            "canonical_sha256",
        ),
        (
            bundle_with("/state/event_count", json!(2)),
            "INCONSISTENT_DOCUMENT",
            "state",
        ),
        (
            bundle_with("/events/0/target", json!("other")),
            "INCONSISTENT_DOCUMENT",
            "events",
        ),
        (
            bundle_with("/events/0/signature/signature_b64", wrong_signature),
            "BAD_SIGNATURE",
            "bad signature",
        ),
        (record(nested(129)), "TOO_LARGE", "deep"),
        (record(nested(128)), "TOO_LARGE", "wrapped in one more"),
        (
            record(format!("{{\"a\":{}}}", "9".repeat(4301))),
            "TOO_LARGE",
            "4300 digits",
        ),
    ]
}

#[tokio::test]
async fn each_bad_request_has_its_reason_and_leaves_no_entry() {
    let registry = Registry::trial();
    let client = registry.daemon.client();
    let cases = bad_requests(&registry);
    let size = registry.log_size();
    for (request, reason, words) in cases {
        let refusal = refusal(client.sign(request).await);
        assert_eq!(
            (&*refusal.reason, refusal.code.into()),
            (reason, Code::InvalidArgument),
            "{refusal:?}"
        );
        assert!(
            refusal.message.contains(words) && !refusal.retryable,
            "no {words:?} in {refusal:?}"
        );
    }
    assert_eq!(registry.log_size(), size);
}

#[tokio::test]
async fn a_bad_item_of_a_batch_fails_alone() {
    let registry = Registry::trial();
    let cases = bad_requests(&registry);
    let size = registry.log_size();
    let batch = cases
        .iter()
        .zip(0..)
        .flat_map(|(case, number)| [case.0.clone(), SignRequest::digest([number; 32])]);
    let mut answers = registry
        .daemon
        .client()
        .sign_batch(batch.collect())
        .await
        .unwrap()
        .into_iter();
    for ((_, reason, _), number) in cases.iter().zip(0..) {
        assert_eq!(refusal(answers.next().unwrap()).reason, *reason);
        let signed = answers.next().unwrap().unwrap();
        assert_eq!(
            (signed.sha256, signed.log_index),
            (vec![number; 32], size + u64::from(number))
        );
    }
    assert_eq!(registry.log_size(), size + cases.len() as u64);
}

#[tokio::test]
async fn requests_are_signed_up_to_the_limits_and_refused_past_them() {
    let registry = Registry::trial();
    let client = registry.daemon.client();
    let batch = |items| vec![digest_of_length(32); items];
    let of_length = |bytes| format!("{{\"a\":\"{}\"}}", "x".repeat(bytes));
    assert_eq!(
        refusal(client.sign_batch(batch(10_001)).await).reason,
        "TOO_LARGE"
    );
    assert_eq!(
        refusal(client.sign(record(of_length(16 << 20))).await).reason,
        "TOO_LARGE"
    );
    registry
        .run_with_input("signerctl sign -", of_length(16 << 20))
        .exits(1)
        .says("16 MiB");
    assert_eq!(registry.log_size(), 1);

    assert_eq!(
        client
            .sign_batch(batch(10_000))
            .await
            .unwrap()
            .iter()
            .flatten()
            .count(),
        10_000
    );
    let deepest = format!("{{\"canonical_record\":{}}}", nested(127));
    for largest in [
        of_length((16 << 20) - 64),
        deepest,
        format!("{{\"a\":{}}}", "9".repeat(4300)),
    ] {
        registry.write(
            "signed.json",
            client.sign(record(largest)).await.unwrap().document_json,
        );
        registry.ctl("verify signed.json --keys SITE").ok();
    }
}

#[tokio::test]
async fn a_wrong_key_is_refused_with_the_active_one_in_the_details() {
    let registry = Registry::trial();
    let rollover = registry.rotate_now();
    let size = registry.log_size();
    let old = text(&rollover["key_id"]);
    let new = text(&rollover["next_key_id"]);
    let request = SignRequest {
        expected_key_id: old.into(),
        ..digest_of_length(32)
    };

    let channel = Endpoint::from_shared(registry.daemon.socket.clone())
        .unwrap()
        .connect_lazy();
    let status = SignerServiceClient::new(channel)
        .sign(request.clone())
        .await
        .unwrap_err();
    let details = status.get_details_error_info().unwrap();
    assert_eq!(
        (status.code(), &*details.reason),
        (Code::FailedPrecondition, "WRONG_KEY")
    );
    assert_eq!(details.metadata["active_key_id"], new);
    assert_eq!(
        details.metadata["active_fingerprint"],
        rollover["next_fingerprint"]
    );
    assert_eq!(
        refusal(registry.daemon.client().sign(request).await).active_key_id,
        new
    );
    registry
        .run_with_input(&format!("signerctl sign - --expect-key {old}"), "{}")
        .exits(1)
        .says("[WRONG_KEY]");

    for key_id in [old, "other-v1-2026-01"] {
        let event = json!({ "event_type": "note", "signer": { "key_id": key_id } });
        let request = SignRequest::document(Purpose::Event, event.to_string());
        assert_eq!(
            refusal(registry.daemon.client().sign(request).await).reason,
            "WRONG_KEY"
        );
    }
    assert_eq!(registry.log_size(), size);
}
