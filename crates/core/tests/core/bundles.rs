//! Bundles: what must agree before one is signed, and what is added to it.

use pith_signer_core::{digest::Digest, document::Purpose};

use crate::{
    documents::integrity_event,
    key_documents::bare,
    signing::{assert_refused, digest, each_leaf_changed, verify, with},
};
use pith_signer_fixtures::{Registry, id, key, record};
use serde_json::{Value, json};

/// Its event is by key 1, and its state has no hash yet.
fn draft() -> Value {
    let registry = Registry::new();
    let event = registry.signed_event("record_created", registry.signed_record());
    let copy = json!({"event_id": event["event_id"], "signer": event["signer"], "payload": event["payload"]});
    json!({
        "bundle_type": "pith_open_graph_bundle",
        "canonical_record": record(),
        "canonical_sha256": digest(&record()),
        "events": [event],
        "public_keys": [],
        "state": {
            "event_count": 1,
            "applied_event_ids": [event["event_id"]],
            "current": {"canonical_record": record(), "record_created": copy},
        },
    })
}

fn hashed(mut bundle: Value) -> Value {
    bundle["state"]["state_sha256"] = digest(&bundle["state"]).into();
    bundle
}

fn with_event(event: Value) -> Value {
    let mut bundle = draft();
    bundle["events"].as_array_mut().unwrap().push(event);
    bundle["state"]["event_count"] = json!(2);
    hashed(bundle)
}

#[test]
fn a_bundle_gains_the_keys_it_needs_and_its_signature_and_nothing_else() {
    let mut registry = Registry::rotated();
    registry.rotate(2, 3, 200);
    let given = with(hashed(draft()), "public_keys", json!([bare(9)]));
    let mut signed = registry.sign(Purpose::Bundle, &given).unwrap();
    let places: Vec<_> = verify(&registry.trust(), &signed)
        .unwrap()
        .claims
        .into_iter()
        .map(|c| c.place)
        .collect();
    assert_eq!(
        places,
        [
            "bundle_signature",
            "events[0].signature",
            "events[0].payload.receipt"
        ]
    );
    assert_eq!(registry.sign(Purpose::Bundle, &signed).unwrap(), signed);

    let listed = signed["public_keys"]
        .as_array()
        .unwrap()
        .iter()
        .map(|entry| entry["key_id"].clone());
    assert_eq!(Value::from_iter(listed), json!([id(9), id(1), id(3)]));
    signed.as_object_mut().unwrap().remove("bundle_signature");
    assert_eq!(with(signed, "public_keys", json!([bare(9)])), given);
}

#[test]
fn a_change_to_any_value_in_a_signed_bundle_is_rejected() {
    let registry = Registry::rotated();
    for (pointer, changed) in
        each_leaf_changed(&registry.sign(Purpose::Bundle, &hashed(draft())).unwrap())
    {
        assert!(verify(&registry.trust(), &changed).is_err(), "{pointer}");
    }
}

#[test]
fn an_inconsistent_bundle_is_refused_with_the_place_at_fault() {
    let other = json!(Digest::of(""));
    let impostor = with(bare(1), "public_key_b64", json!(key(9).public()));
    for (pointer, value, reason) in [
        ("/canonical_sha256", other.clone(), "canonical_sha256 is"),
        (
            "/canonical_record",
            json!([]),
            "canonical_record is missing",
        ),
        ("/events", json!({}), "events is missing"),
        (
            "/events/0",
            json!(1),
            "in events[0]: it is not a JSON object",
        ),
        ("/events/0", record(), "in events[0]: it has no event_type"),
        (
            "/events/0/event_id",
            other.clone(),
            "in events[0]: event_id",
        ),
        (
            "/events/0/signer/signer_type",
            json!("author"),
            "in events[0]: content_sha256",
        ),
        (
            "/events/0/signature",
            Value::Null,
            "in events[0]: it has no signature",
        ),
        (
            "/events/0/signature/key_id",
            json!(id(2)),
            "in events[0]: in signer: key_id",
        ),
        ("/state/event_count", json!(2), "event_count should be 1"),
        (
            "/state/applied_event_ids/0",
            other,
            "not the id of an event",
        ),
        (
            "/state/current/canonical_record",
            json!({}),
            "not the bundle's record",
        ),
        (
            "/state/current/record_created/payload",
            json!({}),
            "payload in current.record_created differs",
        ),
        (
            "/public_keys",
            json!({}),
            "public_keys is missing, or is not an array",
        ),
        (
            "/public_keys",
            json!([impostor]),
            "the public_keys entry of demo-v1",
        ),
    ] {
        let mut bundle = draft();
        *bundle.pointer_mut(pointer).unwrap() = value;
        assert_refused(
            Registry::rotated().sign(Purpose::Bundle, &hashed(bundle)),
            reason,
        );
    }
    assert_refused(
        Registry::new().sign(Purpose::Bundle, &draft()),
        "in state: state_sha256",
    );
}

#[test]
fn an_event_that_creates_another_record_does_not_belong() {
    let registry = Registry::new();
    let other = registry
        .sign(Purpose::Receipt, &json!({"other": true}))
        .unwrap();
    let bundle = with_event(registry.signed_event("record_created", other));
    assert_refused(
        registry.sign(Purpose::Bundle, &bundle),
        "in events[1]: canonical_sha256",
    );
}

#[test]
fn an_integrity_event_cannot_take_another_events_id() {
    let impostor = with(
        integrity_event(json!({})),
        "event_id",
        draft()["events"][0]["event_id"].take(),
    );
    assert_refused(
        Registry::new().sign(Purpose::Bundle, &with_event(impostor)),
        "event_id of a different event",
    );
}

#[test]
fn another_signers_event_is_left_alone_unless_it_names_our_key() {
    let registry = Registry::new();
    let event =
        json!({"event_type": "note", "signer": {"signer_type": "author", "signer_id": "someone"}});
    let signed = registry
        .sign(Purpose::Bundle, &with_event(event.clone()))
        .unwrap();
    assert_eq!(
        verify(&registry.trust(), &signed).unwrap().unchecked,
        ["events[1].signature, by someone"]
    );
    let ours = with(event, "signature", json!({"key_id": id(1)}));
    assert_refused(
        registry.sign(Purpose::Bundle, &with_event(ours)),
        "in events[1]",
    );
}

#[test]
fn a_bundles_own_keys_earn_it_no_trust() {
    let signed = Registry::rotated()
        .sign(Purpose::Bundle, &hashed(draft()))
        .unwrap();
    assert_refused(
        verify(&Registry::new().trust(), &signed),
        "unknown key demo-v2",
    );
}
