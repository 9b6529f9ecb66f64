//! What the public registry has signed verifies with us, and we write what it writes.

use pith_signer_core::{
    document::{Block, Kind, Purpose, ReceiptOptions, pith_number},
    json::Canonical,
    key_entry::{KeyEntry, Publication},
    published_keys::PublishedKeys,
};

use crate::signing::{each_leaf_changed, verify};

use super::{json, json_lines, read, text};

const RECORD: &str = "pith/record-BEWL46TU.json";
const BUNDLE: &str = "pith/bundle-2XMDTSMN.json";

fn trust() -> PublishedKeys {
    PublishedKeys::read(&read("pith/key-entry.json")).unwrap()
}

#[test]
#[ignore = "needs the shared folder"]
fn the_real_record_verifies_until_a_signed_value_changes() {
    let trust = trust();
    let record = json(RECORD);
    let inspection = verify(&trust, &record).unwrap();
    assert_eq!(
        inspection.pith_number.as_deref(),
        record["pith_number"].as_str()
    );
    let unsigned = [
        "builder_version",
        "receipt_version",
        "first_computed_at",
        "last_reissued_at",
    ];
    for (pointer, changed) in each_leaf_changed(&record) {
        let member = pointer.split('/').nth(1).unwrap();
        let free = inspection.uncovered.iter().any(|name| name == member)
            || pointer
                .strip_prefix("/receipt/")
                .is_some_and(|name| unsigned.contains(&name));
        assert!(!(free && member.starts_with("canonical")), "{pointer}");
        assert!(free || verify(&trust, &changed).is_err(), "{pointer}");
    }
}

#[test]
#[ignore = "needs the shared folder"]
fn the_real_bundle_and_its_events_verify_until_any_value_changes() {
    let trust = trust();
    let bundle = json(BUNDLE);
    for (document, signatures) in [
        (&bundle, 4),
        (&bundle["events"][0], 2),
        (&bundle["events"][1], 1),
    ] {
        assert_eq!(verify(&trust, document).unwrap().claims.len(), signatures);
        for (pointer, changed) in each_leaf_changed(document) {
            assert!(verify(&trust, &changed).is_err(), "{pointer}");
        }
    }
}

#[test]
#[ignore = "needs the shared folder"]
fn every_real_record_has_its_digest_and_pith_number() {
    for line in json_lines("pith/records.jsonl") {
        let record = Canonical::parse(&line["canonical_record"].to_string()).unwrap();
        let digest = record.root().digest();
        assert_eq!(digest.to_string(), text(&line["canonical_sha256"]));
        assert_eq!(
            pith_number(&record.root().object().unwrap(), digest).unwrap(),
            text(&line["pith_number"])
        );
    }
}

#[test]
#[ignore = "needs the shared folder"]
fn every_real_signature_verifies() {
    for line in json_lines("pith/signatures.jsonl") {
        assert_eq!(verify(&trust(), &line).unwrap().kind, Kind::Signature);
    }
}

#[test]
#[ignore = "needs the shared folder"]
fn our_key_entry_and_blocks_are_the_registrys_member_for_member() {
    let trust = trust();
    let entry = json("pith/key-entry.json");
    let bundle = json(BUNDLE);
    let key = trust.keys().iter().next().unwrap();
    let publication = Publication {
        site: "https://pith.science".into(),
        notes: text(&entry["notes"]).into(),
    };
    assert_eq!(KeyEntry::of(key, &publication).to_json(), entry.to_string());

    for (purpose, document, name) in [
        (Purpose::Receipt, &json(RECORD), "receipt"),
        (Purpose::Event, &bundle["events"][1], "signature"),
        (Purpose::Bundle, &bundle, "bundle_signature"),
    ] {
        let claim = verify(&trust, document).unwrap().claims.remove(0);
        let real = &document[name];
        let time = |name: &str| real[name].as_str().map(|time| time.parse().unwrap());
        let block = Block {
            purpose,
            digest: claim.digest,
            signature: claim.signature,
            key_id: &key.id,
            fingerprint: key.fingerprint(),
            signed_at: &claim.time.unwrap().to_string(),
            receipt: &ReceiptOptions {
                builder_version: real["builder_version"].as_str().unwrap_or_default().into(),
                first_computed_at: time("first_computed_at"),
                last_reissued_at: time("last_reissued_at"),
            },
        };
        assert_eq!(block.to_json(), real.to_string());
    }
}
