//! examples/auditor.py, on what a real daemon publishes.

use pith_signer_core::key_document;
use pith_signer_harness::Run;
use serde_json::{Value, json};

use crate::registry::{Registry, python};

fn audit(registry: &Registry, document: &Value, pin: &str, receipts: &str) -> Run {
    registry.sandbox.write("keys.json", document.to_string());
    python(
        &registry.sandbox,
        "examples/auditor.py",
        &format!("keys.json {pin} {receipts}"),
    )
}

fn fingerprint(registry: &Registry, entry: &str) -> String {
    registry.published(&format!("{entry}/fingerprint_sha256_hex"))
}

#[test]
#[ignore = "needs python3 with cryptography"]
fn one_pin_covers_every_key_across_all_six_actions() {
    let registry = Registry::with_a_past();
    let document = registry.document();
    let history = key_document::read(&document.to_string()).unwrap();
    let keys = history
        .keys()
        .iter()
        .map(|key| format!("{} {} {}\n", key.id, key.fingerprint(), key.status));
    let keys: String = keys.collect();
    let statuses: Vec<_> = keys.split_whitespace().skip(2).step_by(3).collect();
    assert_eq!(
        statuses,
        [
            "retired",
            "cancelled",
            "revoked",
            "retired",
            "active",
            "next"
        ]
    );

    let first = fingerprint(&registry, "/keys/0");
    let revoked = fingerprint(&registry, "/untrusted_keys/1");
    let active = fingerprint(&registry, "");
    for pin in [first, revoked, active, history.pin().to_string()] {
        let run = audit(
            &registry,
            &document,
            &pin,
            "first.json recovered.json active.json",
        )
        .ok()
        .says(&keys);
        assert_eq!(run.stdout.matches("valid, by").count(), 3);
    }
    let cancelled = fingerprint(&registry, "/untrusted_keys/0");
    let next = fingerprint(&registry, "/keys/3");
    for pin in [cancelled, next, "0".repeat(32), "0".repeat(64)] {
        audit(&registry, &document, &pin, "")
            .exits(1)
            .says("the pin is not in it");
    }
}

#[test]
#[ignore = "needs python3 with cryptography"]
fn a_tampered_key_document_is_rejected_by_both_verifiers() {
    fn list<'a>(document: &'a mut Value, pointer: &str) -> &'a mut Vec<Value> {
        document
            .pointer_mut(pointer)
            .unwrap()
            .as_array_mut()
            .unwrap()
    }
    const RECOVERY: &str = "/history/8/signatures";
    type Edit = fn(&mut Value);
    let edits: [(&str, Edit); 13] = [
        ("bad signature", |d| {
            d["history"][7]["statement"]["cutoff"]["reason"] = json!("routine")
        }),
        ("the members must be", |d| {
            d["history"][1]["statement"]["note"] = json!(1)
        }),
        ("out of sequence", |d| list(d, "/history").swap(1, 2)),
        ("out of sequence", |d| drop(list(d, "/history").remove(7))),
        ("a signature is missing", |d| {
            drop(list(d, "/history/1/signatures").pop())
        }),
        ("too few recovery keys", |d| drop(list(d, RECOVERY).pop())),
        ("stray or repeated", |d| {
            list(d, RECOVERY)[2] = list(d, RECOVERY)[1].clone()
        }),
        ("rotates_at disagrees", |d| drop(list(d, "/history").pop())),
        ("public_key_b64 disagrees", |d| {
            d["public_key_b64"] = d["keys"][0]["public_key_b64"].clone()
        }),
        (": keys disagrees", |d| {
            d["keys"][0]["rotates_at"] = Value::Null
        }),
        (": keys disagrees", |d| {
            let revoked = d["untrusted_keys"][1].clone();
            list(d, "/keys").push(revoked);
        }),
        ("untrusted_keys disagrees", |d| {
            list(d, "/untrusted_keys").clear()
        }),
        ("log disagrees", |d| {
            d["log"]["verifier_key"] = json!("other")
        }),
    ];
    let registry = Registry::with_a_past();
    let pin = fingerprint(&registry, "/keys/0");
    for (reason, edit) in edits {
        let mut document = registry.document();
        edit(&mut document);
        audit(&registry, &document, &pin, "").exits(1).says(reason);
        assert!(
            key_document::read(&document.to_string()).is_err(),
            "{reason}"
        );
    }

    let mut moved = registry.document();
    moved["url"] = json!("a");
    moved["log"]["url"] = json!("b");
    moved["later"] = json!("c");
    audit(&registry, &moved, &pin, "").ok();
    key_document::read(&moved.to_string()).unwrap();
}

#[test]
#[ignore = "needs python3 with cryptography"]
fn a_receipt_fails_closed() {
    let registry = Registry::with_a_past();
    let document = registry.document();
    let pin = fingerprint(&registry, "");
    let check = |record: &Value| {
        registry.sandbox.write("case.json", record.to_string());
        audit(&registry, &document, &pin, "case.json")
    };
    check(&registry.saved("revoked.json"))
        .exits(1)
        .says("is revoked");

    let record = registry.saved("first.json");
    let other = registry.saved("active.json");
    check(&record["receipt"]).ok().says("valid, by");
    for (pointer, value, reason) in [
        (
            "/canonical_record/source/version",
            &json!(2),
            "for another record",
        ),
        (
            "/receipt/signature_b64",
            &other["receipt"]["signature_b64"],
            "bad signature",
        ),
        (
            "/receipt/key_id",
            &other["receipt"]["key_id"],
            "mislabelled",
        ),
        (
            "/receipt/key_id",
            &json!("other-v1-2026-01"),
            "the key is unknown",
        ),
        (
            "/receipt/signed_at",
            &json!("2001-01-01T00:00:00.000000Z"),
            "before the key's window",
        ),
        (
            "/receipt/signed_at",
            &document["keys"][0]["rotates_at"],
            "after the key's window",
        ),
    ] {
        let mut changed = record.clone();
        *changed.pointer_mut(pointer).unwrap() = value.clone();
        check(&changed).exits(1).says(reason);
    }
}
