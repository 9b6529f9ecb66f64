//! What a good signature does not make valid.

use pith_signer_core::{digest::Digest, document::Purpose};
use pith_signer_fixtures::{Registry, at, id, key};
use pith_signer_verify::{Outcome, Policy};
use serde_json::{Value, json};

use crate::checking::verifier;

fn outcome(document: &Value) -> Outcome {
    let verifier = verifier(&Registry::new(), &[], Policy::default());
    verifier.verify(&document.to_string()).outcome()
}

#[test]
fn an_unsigned_copy_may_leave_things_out_but_not_contradict() {
    let record = json!({
        "source": {"kind": "arxiv", "id": "2701.00001", "version": 1},
        "metadata": {"license": "CC0", "submitted_at": "2026-12-31T09:00:00Z", "cross_cats_sorted": ["a", "b"]},
    });
    let signed = Registry::new().sign(Purpose::Receipt, &record).unwrap();
    for (member, agreeing, contradicting) in [
        (
            "source",
            json!({"id": "2701.00001", "url": "x"}),
            json!({"id": "2701.99999"}),
        ),
        ("source", Value::Null, json!("arxiv:2701.99999")),
        ("source_version", json!(1), json!(2)),
        (
            "paper",
            json!({"license": null, "title": "T"}),
            json!({"license": "MIT"}),
        ),
        (
            "paper",
            json!({"cross_cats": ["b", "a"]}),
            json!({"cross_cats": ["a"]}),
        ),
        (
            "paper",
            json!({"submitted_at": "2026-12-31T10:00:00+01:00"}),
            json!({"submitted_at": "2020-12-31T09:00:00Z"}),
        ),
        (
            "graph_snapshot",
            json!({"source": {"version": 1}}),
            json!({"source": {"version": 3}}),
        ),
    ] {
        let mut document = signed.clone();
        document[member] = agreeing;
        assert_eq!(outcome(&document), Outcome::Valid, "{document}");
        document[member] = contradicting;
        assert_eq!(outcome(&document), Outcome::NotValid, "{document}");
    }
}

#[test]
fn an_integrity_event_with_another_payload_is_undecided_wherever_it_is() {
    let digest = Digest::of("{}");
    let mut event = json!({
        "event_type": "pith.integrity.v1", "payload": {}, "payload_sha256": digest,
        "signature_b64": key(1).sign(&digest.0), "signing_key_id": id(1), "created_at": at(1),
    });
    assert_eq!(outcome(&event), Outcome::Valid);
    event["payload"] = json!({"clean": false});
    assert_eq!(outcome(&event), Outcome::Undecided);
    let mut record = Registry::new().signed_record();
    record["events"] = json!([event]);
    assert_eq!(outcome(&record), Outcome::Undecided);
}

#[test]
fn a_claimed_time_is_rfc_3339_and_no_other_form_of_iso_8601() {
    let mut record = Registry::new().signed_record();
    for (time, expected) in [
        ("2027-01-02t03:04:05.123456789z", Outcome::Valid),
        ("2027-01-02 03:04:05-23:59", Outcome::Valid),
        ("2027-06-30T23:59:60Z", Outcome::Valid),
        ("2027-01-02T03:04Z", Outcome::NotValid),
        ("20270102T030405Z", Outcome::NotValid),
        ("2027-01-02T03:04:05,5Z", Outcome::NotValid),
        ("2027-01-02T03:04:05+0100", Outcome::NotValid),
        ("2027-01-05T03:04:05+24:00", Outcome::NotValid),
        ("2027-01-02T03:04:05Z[UTC]", Outcome::NotValid),
    ] {
        record["receipt"]["signed_at"] = json!(time);
        assert_eq!(outcome(&record), expected, "{time}");
    }
}
