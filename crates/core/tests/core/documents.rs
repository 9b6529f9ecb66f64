//! Records and events: completing them, telling them apart, and what no signature covers.

use pith_signer_core::{
    digest::Digest,
    document::{Kind, Purpose, UnsignedError, inspect},
    json::{Canonical, MAX_DEPTH},
};
use pith_signer_fixtures::{Registry, at, fingerprint, id, key, record};

use crate::signing::{assert_refused, digest, verify, with};
use serde_json::{Value, json};

pub fn integrity_event(payload: Value) -> Value {
    let digest: Digest = digest(&payload).parse().unwrap();
    json!({
        "event_id": "1", "event_type": "pith.integrity.v1", "payload_sha256": digest, "payload": payload,
        "signature_b64": key(1).sign(&digest.0), "signing_key_id": id(1), "created_at": at(1),
    })
}

#[test]
fn a_bare_record_is_wrapped_and_a_reissue_keeps_its_first_time() {
    let first = Registry::new().signed_record();
    assert_eq!(
        (&first["canonical_record"], &first["canonical_sha256"]),
        (&record(), &json!(digest(&record())))
    );
    let registry = Registry::rotated();
    let again = registry
        .sign(Purpose::Receipt, &with(first, "title", json!("A title")))
        .unwrap();
    let times =
        ["first_computed_at", "last_reissued_at"].map(|name| again["receipt"][name].clone());
    assert_eq!(times, [json!(at(0)), json!(at(100))]);
    assert_eq!(
        verify(&registry.trust(), &again).unwrap().uncovered[0],
        "title"
    );
}

#[test]
fn a_pith_number_and_its_short_forms_follow_from_the_record() {
    let registry = Registry::new();
    let sign = |name, value| {
        registry.sign(
            Purpose::Receipt,
            &with(registry.signed_record(), name, value),
        )
    };
    let base32 = digest(&record()).parse::<Digest>().unwrap().base32_prefix();
    let alias = |value| json!([{"alias_kind": "pith_short_12", "alias_value": value}]);
    for (name, right, wrong) in [
        (
            "pith_number",
            json!(format!("pith:2026:{base32}")),
            json!(format!("pith:2027:{base32}")),
        ),
        (
            "short_pith_number",
            json!(format!("pith:{}", &base32[..8])),
            json!("pith:AAAAAAAA"),
        ),
        ("aliases", alias(&base32[..12]), alias(&base32[..8])),
        (
            "canonical_sha256",
            json!(digest(&record())),
            json!(Digest::of("")),
        ),
    ] {
        verify(&registry.trust(), &sign(name, right).unwrap()).unwrap();
        assert_refused(sign(name, wrong), "should be");
    }
}

#[test]
fn each_shape_is_signed_only_for_its_own_purpose() {
    let registry = Registry::new();
    let shapes = [
        (Purpose::Receipt, record()),
        (Purpose::Event, with(record(), "event_type", Value::Null)),
        (Purpose::Bundle, with(record(), "bundle_type", Value::Null)),
    ];
    for (purpose, _) in &shapes {
        for (shape, document) in shapes.iter().filter(|(shape, _)| shape != purpose) {
            let refusal = registry.sign(*purpose, document);
            assert!(
                matches!(refusal, Err(UnsignedError::Purpose { found, .. }) if found == *shape)
            );
        }
        assert_refused(
            registry.sign(*purpose, &json!({"event_type": "a", "bundle_type": "b"})),
            "both",
        );
        assert_refused(registry.sign(*purpose, &json!([])), "not a JSON object");
    }
    assert_refused(
        registry.prepare(Purpose::Receipt, r#"{"event\u005ftype":"a"}"#),
        "is an event",
    );
}

#[test]
fn an_event_is_never_a_record_even_with_a_good_signature() {
    let registry = Registry::new();
    let mut event = registry.signed_event("note", json!({}));
    let members = event.as_object_mut().unwrap();
    let [block, digest, _] =
        ["signature", "content_sha256", "event_id"].map(|name| members.remove(name).unwrap());
    let mut receipt = with(
        registry.signed_record()["receipt"].take(),
        "canonical_sha256",
        digest.clone(),
    );
    receipt["signature_b64"] = block["signature_b64"].clone();
    let forged = json!({"canonical_record": event, "canonical_sha256": digest, "receipt": receipt});
    assert_refused(verify(&registry.trust(), &forged), "never a record");
    assert_refused(registry.sign(Purpose::Receipt, &forged), "never a record");
}

#[test]
fn the_payload_of_record_created_is_a_signed_record_and_nothing_else() {
    let registry = Registry::new();
    let sign = |payload| {
        registry.sign(
            Purpose::Event,
            &json!({"event_type": "record_created", "payload": payload}),
        )
    };
    assert_eq!(
        verify(&registry.trust(), &sign(registry.signed_record()).unwrap())
            .unwrap()
            .claims
            .len(),
        2
    );
    assert_refused(sign(json!({"canonical_record": record()})), "no receipt");
    let disguised = with(
        registry.signed_record(),
        "event_type",
        json!("pith.integrity.v1"),
    );
    assert_refused(
        sign(with(disguised, "payload_sha256", json!(digest(&record())))),
        "not a record",
    );
}

#[test]
fn an_event_gets_the_active_key_unless_it_names_one_of_ours() {
    let registry = Registry::rotated();
    let sign = |signer| {
        registry.sign(
            Purpose::Event,
            &json!({"event_type": "note", "payload": {}, "signer": signer}),
        )
    };
    assert_eq!(sign(Value::Null).unwrap()["signer"]["key_id"], json!(id(2)));
    let original = Registry::new().signed_event("note", json!({}));
    assert_eq!(
        sign(json!({"public_key_fingerprint": fingerprint(1)})).unwrap()["event_id"],
        original["event_id"]
    );
    for signer in [
        json!({"key_id": id(9)}),
        json!({"key_id": id(1), "public_key_fingerprint": fingerprint(2)}),
    ] {
        assert!(matches!(sign(signer), Err(UnsignedError::ForeignKey(_))));
    }
    assert_refused(sign(json!({"signer_type": "author"})), "pith_registry");
}

#[test]
fn another_signers_event_is_not_made_genuine_by_a_receipt_inside_it() {
    let event = json!({
        "event_type": "record_created", "payload": Registry::new().signed_record(),
        "signer": {"signer_type": "author"}, "signature": {},
    });
    let inspection = inspect(
        Canonical::parse(&event.to_string()).unwrap().root(),
        &|_| false,
    )
    .unwrap();
    assert_eq!(
        (inspection.claims.len(), inspection.unchecked.len()),
        (1, 1)
    );
    assert!(inspection.own_claim().is_none());
    assert_eq!(
        inspection.uncovered,
        ["event_type", "payload", "signature", "signer"]
    );
}

#[test]
fn members_added_where_no_signature_reaches_are_named() {
    let registry = Registry::new();
    let record = registry.signed_record();
    let event = registry.signed_event("note", json!({}));
    for (mut document, pointer, named) in [
        (record["receipt"].clone(), "", "added"),
        (record, "/receipt", "receipt.added"),
        (event, "/signature", "signature.added"),
    ] {
        assert_eq!(
            verify(&registry.trust(), &document)
                .unwrap()
                .uncovered
                .len(),
            1
        );
        document.pointer_mut(pointer).unwrap()["added"] = json!(true);
        assert_eq!(
            verify(&registry.trust(), &document).unwrap().uncovered[0],
            named
        );
    }
}

#[test]
fn a_flood_of_uncovered_members_is_counted_and_not_listed() {
    let registry = Registry::new();
    let document = (0..1000).fold(registry.signed_record(), |record, n| {
        with(record, &n.to_string(), json!(0))
    });
    assert_eq!(
        verify(&registry.trust(), &document).unwrap().uncovered[100],
        "900 more members"
    );
}

#[test]
fn an_integrity_events_payload_is_covered_only_if_it_has_the_signed_digest() {
    let registry = Registry::new();
    let event = integrity_event(json!({"clean": true}));
    let inspection = verify(&registry.trust(), &event).unwrap();
    assert_eq!(inspection.kind, Kind::IntegrityEvent);
    assert_eq!(
        inspection.uncovered,
        ["created_at", "event_id", "event_type"]
    );
    let changed = verify(
        &registry.trust(),
        &with(event.clone(), "payload", json!({})),
    )
    .unwrap();
    assert_eq!(
        changed.uncovered,
        ["created_at", "event_id", "event_type", "payload"]
    );
    assert_refused(registry.sign(Purpose::Event, &event), "its own envelope");
}

#[test]
fn a_forged_receipt_is_found_wherever_it_is_quoted() {
    let registry = Registry::new();
    let forged = with(
        registry.signed_record()["receipt"].take(),
        "canonical_sha256",
        json!(Digest::of("")),
    );
    for document in [
        registry.signed_event("note", json!({"quoted": [[forged]]})),
        with(registry.signed_record(), "quoted", forged.clone()),
        integrity_event(json!({"quoted": forged})),
    ] {
        assert_refused(verify(&registry.trust(), &document), "bad signature");
    }
}

#[test]
fn a_bare_record_leaves_room_for_its_wrapper() {
    let nested = |depth| "{\"a\":".repeat(depth) + "0" + &"}".repeat(depth);
    let registry = Registry::new();
    let unsigned = registry
        .prepare(Purpose::Receipt, &nested(MAX_DEPTH - 1))
        .unwrap();
    assert!(Canonical::parse(&unsigned.incomplete.fill("{}")).is_ok());
    assert_refused(
        registry.prepare(Purpose::Receipt, &nested(MAX_DEPTH)),
        "nested more than 127 deep, and is wrapped in one more of the 128 levels",
    );
}

#[test]
fn the_search_for_signatures_is_bounded_by_size_times_depth() {
    let event = |size| {
        let open = "[".repeat(120);
        let filler = "x".repeat(size);
        let close = "]".repeat(120);
        format!(r#"{{"event_type":"note","payload":{open}{{"signature_b64":"{filler}"}}{close}}}"#)
    };
    assert!(
        Registry::new()
            .prepare(Purpose::Event, &event(1000))
            .is_ok()
    );
    assert_refused(
        Registry::new().prepare(Purpose::Event, &event(2 << 20)),
        "too deep for its size",
    );
}
