//! Statements that are well signed but break a documented rule. The core and examples/auditor.py must
//! agree on each. They continue the history in the docs' vectors.

use pith_signer_core::{
    digest::Digest,
    history::{History, SignedStatement},
    json::Canonical,
    key_document,
    key_entry::Publication,
};
use pith_signer_harness::Sandbox;
use serde_json::{Value, json};

use crate::{
    registry::python,
    vectors::{history, key},
};

const BEFORE: &str = "2027-01-31T23:59:59.999999Z";
const ROTATES_AT: &str = "2027-02-01T00:00:00.000000Z";
const AFTER: &str = "2027-03-01T00:00:00.000000Z";
const FIRST: &str = "demo-v1-2027-01";
const SECOND: &str = "demo-v2-2027-02";

/// A statement's own members, and the keys that sign it.
type Step = (Value, &'static [u8]);

fn head(size: u64) -> Value {
    json!({ "size": size, "root": Digest::of("only the log could show a root to be wrong") })
}

fn new_key(seed: u8) -> Value {
    json!({ "key_id": format!("demo-{seed}"), "public_key_b64": key(seed).public() })
}

fn cutoff(key_id: &str, size: u64) -> Value {
    json!({ "key_id": key_id, "log": head(size), "reason": "leaked" })
}

fn with((mut members, signers): Step, name: &str, value: impl Into<Value>) -> Step {
    members[name] = value.into();
    (members, signers)
}

/// Returns the core's verdict on the steps, with a key document that holds them.
fn extend(steps: &[Step]) -> (bool, Value) {
    let mut statements = json!(history().statements());
    for (members, signers) in steps {
        let list = statements.as_array_mut().unwrap();
        let signed_bytes = |value: &Value| {
            format!(
                "pith-signer/statement/v1\n{}",
                Canonical::of(value).as_str()
            )
        };
        let mut statement = json!({
            "version": 1,
            "origin": "registry.example",
            "sequence": list.len(),
            "previous": Digest::of(signed_bytes(&list[list.len() - 1]["statement"])),
            "time": ROTATES_AT,
            "log": head(10 * list.len() as u64),
        });
        statement
            .as_object_mut()
            .unwrap()
            .extend(members.as_object().unwrap().clone());
        let bytes = signed_bytes(&statement);
        let signatures = signers.iter().map(|&seed| key(seed)).map(
            |key| json!({ "fingerprint": key.public().fingerprint(), "signature_b64": key.sign(bytes.as_bytes()) }),
        );
        list.push(json!({ "statement": statement, "signatures": signatures.collect::<Value>() }));
    }
    let parsed = statements
        .as_array()
        .unwrap()
        .iter()
        .map(|signed| SignedStatement::parse(&signed.to_string()));
    let verified = parsed
        .collect::<Result<Vec<_>, _>>()
        .ok()
        .and_then(|all| History::verify(all).ok());
    let valid = verified.is_some();
    let text = key_document::write(&verified.unwrap_or_else(history), &Publication::default());
    let mut document: Value = serde_json::from_str(&text).unwrap();
    document["history"] = statements;
    (valid, document)
}

/// Each case with the auditor's reason for refusing it, or with none if it is valid.
fn cases() -> Vec<(&'static str, Vec<Step>)> {
    let activate = || -> Step { (json!({ "action": "activate", "key_id": SECOND }), &[2]) };
    let cancel = || -> Step { (json!({ "action": "cancel", "key_id": SECOND }), &[1]) };
    let revoke = |id, size| -> Step {
        (
            json!({ "action": "revoke", "cutoff": cutoff(id, size) }),
            &[2],
        )
    };
    let schedule = |seed, signers| -> Step {
        (
            json!({ "action": "schedule", "key": new_key(seed), "rotates_at": AFTER }),
            signers,
        )
    };
    let recover = |cutoffs: &[Value]| -> Step {
        let kept = json!({ "action": "recover", "key": new_key(5), "log_key_b64": null, "recovery": null, "time": AFTER });
        with((kept, &[5, 4]), "cutoffs", cutoffs)
    };
    let holders = |threshold: u8, seeds: &[u8]| {
        let keys: Vec<_> = seeds.iter().map(|&seed| key(seed).public()).collect();
        with(
            recover(&[]),
            "recovery",
            json!({ "threshold": threshold, "keys_b64": keys }),
        )
    };
    let small_order = "AQAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA=";
    vec![
        ("", vec![with(cancel(), "time", AFTER)]),
        ("", vec![activate(), revoke(FIRST, 30), revoke(FIRST, 2)]),
        (
            "",
            vec![
                activate(),
                revoke(FIRST, 2),
                recover(&[cutoff(FIRST, 9), cutoff(SECOND, 25)]),
            ],
        ),
        ("", vec![holders(2, &[4, 6])]),
        ("unknown version", vec![with(activate(), "version", 1.0)]),
        (
            "the chain is broken",
            vec![with(activate(), "previous", "0".repeat(64))],
        ),
        (
            "another origin",
            vec![with(activate(), "origin", "other.example")],
        ),
        (
            "bad time",
            vec![with(activate(), "time", "2027-02-01T00:00:00Z")],
        ),
        ("it goes back", vec![with(activate(), "log", head(2))]),
        (
            "it goes back",
            vec![with(cancel(), "time", "2026-01-01T00:00:00.000000Z")],
        ),
        ("before rotates_at", vec![with(activate(), "time", BEFORE)]),
        ("not the next key", vec![cancel(), activate()]),
        ("stray or repeated", vec![(activate().0, &[1, 2])]),
        ("a rollover is pending", vec![schedule(5, &[1, 5])]),
        (
            "rotates_at is not later",
            vec![cancel(), with(schedule(5, &[1, 5]), "time", AFTER)],
        ),
        ("a key is reused", vec![cancel(), schedule(2, &[1, 2])]),
        ("a key is reused", vec![cancel(), schedule(3, &[1, 3])]),
        ("a key is reused", vec![cancel(), schedule(4, &[1, 4])]),
        ("a key is reused", vec![holders(1, &[1])]),
        ("only a retired key", vec![activate(), revoke(SECOND, 2)]),
        ("only a retired key", vec![recover(&[cutoff(SECOND, 2)])]),
        ("outside the log", vec![activate(), revoke(FIRST, 31)]),
        (
            "not tighter",
            vec![activate(), revoke(FIRST, 2), revoke(FIRST, 2)],
        ),
        (
            "window had ended",
            vec![
                activate(),
                schedule(5, &[2, 5]),
                with(revoke(FIRST, 2), "time", AFTER),
            ],
        ),
        (
            "recover is not later",
            vec![activate(), with(recover(&[]), "time", ROTATES_AT)],
        ),
        (
            "two cut-offs",
            vec![recover(&[cutoff(FIRST, 1), cutoff(FIRST, 2)])],
        ),
        ("bad threshold", vec![holders(0, &[6])]),
        ("stray or repeated", vec![(holders(1, &[6]).0, &[5, 6])]),
        (
            "small order",
            vec![with(recover(&[]), "log_key_b64", small_order)],
        ),
    ]
}

#[test]
#[ignore = "needs python3 with cryptography"]
fn the_core_and_the_python_auditor_apply_the_same_rules() {
    let sandbox = Sandbox::new();
    let pin = key(1).public().fingerprint();
    for (reason, steps) in cases() {
        let (valid, document) = extend(&steps);
        assert_eq!(valid, reason.is_empty(), "{reason}: {steps:?}");
        sandbox.write("keys.json", document.to_string());
        python(&sandbox, "examples/auditor.py", &format!("keys.json {pin}"))
            .exits((!valid).into())
            .says(reason);
    }
}
