//! Made-up documents in the registry's shapes.

use pith_signer_core::{digest::Digest, document::pith_number, json::Canonical};
use serde_json::{Value, json};

pub fn digest(value: &Value) -> Digest {
    Canonical::of(value).root().digest()
}

/// A canonical record, different for each number.
pub fn record(number: u64) -> Value {
    json!({
        "source": { "id": format!("2601.{number:05}"), "kind": "arxiv", "version": 1 },
        "metadata": {
            "license": "http://creativecommons.org/licenses/by/4.0/",
            "primary_cat": "cs.CR",
            "submitted_at": "2026-01-15T09:30:00Z",
            "cross_cats_sorted": ["cs.DL"],
            "title_canon_sha256": Digest::of(format!("title {number}")),
            "abstract_canon_sha256": Digest::of(format!("abstract {number}")),
        },
        "schema_version": "1.0",
    })
}

fn number_of(signed_record: &Value) -> String {
    let canonical = Canonical::of(&signed_record["canonical_record"]);
    pith_number(
        &canonical.root().object().unwrap(),
        canonical.root().digest(),
    )
    .unwrap()
}

/// An unsigned `record_created` event for a signed record.
pub fn event(signed_record: &Value) -> Value {
    json!({
        "event_type": "record_created",
        "subject_pith_number": number_of(signed_record),
        "target": "record",
        "payload": signed_record,
        "created_at": "2026-01-15T09:30:00Z",
        "schema_version": "1.0",
    })
}

/// An unsigned bundle of a signed record and its signed events.
pub fn bundle(signed_record: &Value, signed_events: &[Value]) -> Value {
    let record = &signed_record["canonical_record"];
    let number = number_of(signed_record);
    let mut state = json!({
        "state_type": "pith_open_graph_state",
        "pith_number": number,
        "event_count": signed_events.len(),
        "current": { "canonical_record": record },
        "applied_event_ids": signed_events.iter().map(|event| &event["event_id"]).collect::<Vec<_>>(),
    });
    state["state_sha256"] = json!(digest(&state));
    json!({
        "bundle_type": "pith_open_graph_bundle",
        "bundle_version": "1.0",
        "pith_number": number,
        "canonical_record": record,
        "canonical_sha256": digest(record),
        "events": signed_events,
        "state": state,
    })
}
