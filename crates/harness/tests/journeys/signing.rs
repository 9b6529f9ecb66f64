//! Signing each kind of document, and what `verify` then says.

use pith_signer_client::{ReceiptOptions, SignRequest};
use pith_signer_core::digest::Digest;
use pith_signer_harness::{Sandbox, documents, free_port};
use serde_json::{Value, json};

use crate::registry::{Registry, text};

#[test]
fn a_record_its_event_and_its_bundle_are_logged_and_verify() {
    let registry = Registry::live();
    let [record, event, bundle] = registry.sign_family(1);
    let digests = [
        &record["canonical_sha256"],
        &event["content_sha256"],
        &bundle["bundle_signature"]["bundle_sha256"],
    ];
    let entries = registry.entries("");
    assert_eq!(entries.len(), 4);
    let kinds = [
        (&record, "receipt", 1),
        (&event, "event", 2),
        (&bundle, "bundle", 3),
    ];
    for (((document, kind, signatures), digest), entry) in
        kinds.into_iter().zip(digests).zip(&entries[1..])
    {
        assert_eq!((text(&entry["kind"]), &entry["sha256"]), (kind, digest));
        registry.write("signed.json", format!("{document:#}"));
        assert_eq!(
            registry.ctl("digest signed.json").ok().stdout.trim(),
            digest
        );
        let report = registry
            .ctl("verify signed.json --keys SITE --log SITE --json")
            .ok()
            .json();
        assert_eq!(
            report["signatures"].as_array().unwrap().len(),
            signatures,
            "{report}"
        );
        assert!(
            report["signatures"]
                .as_array()
                .unwrap()
                .iter()
                .all(|signature| signature["logged"] == true)
        );
    }
    assert_eq!(
        bundle["public_keys"][0]["key_id"],
        registry.status()["active_key_id"]
    );
}

#[test]
fn verify_names_what_no_signature_covers() {
    let registry = Registry::trial();
    let signed =
        registry.sign(&json!({ "title": "Unsigned", "canonical_record": documents::record(1) }));
    assert_eq!(signed["title"], "Unsigned");
    registry.write("signed.json", signed.to_string());
    registry
        .ctl("verify signed.json --keys SITE")
        .ok()
        .says("not signed title");
}

#[test]
fn a_digest_is_taken_in_either_case_and_after_its_prefix() {
    let registry = Registry::trial();
    let digest = Digest::of("anything").to_string();
    for typed in [
        digest.clone(),
        digest.to_uppercase(),
        format!("sha256:{digest}"),
    ] {
        let receipt = registry.ctl(&format!("sign --digest {typed}")).ok();
        assert_eq!(receipt.json()["canonical_sha256"], digest);
        registry.write("receipt.json", receipt.stdout);
        registry
            .ctl("verify receipt.json --keys SITE")
            .ok()
            .says("but not what the digest is of");
    }
    registry
        .ctl(&format!("sign --digest {}", &digest[2..]))
        .exits(2);
}

#[test]
fn a_raw_receipt_is_for_the_exact_bytes() {
    let registry = Registry::trial();
    let page = b"\xef\xbb\xbfA page\r\n\xff";
    registry.write("page.txt", page);
    let receipt = registry.ctl("sign --raw page.txt").ok();
    assert_eq!(
        receipt.json()["canonical_sha256"],
        Digest::of(page).to_string()
    );
    registry.write("receipt.json", receipt.stdout);
    registry
        .ctl("verify receipt.json --keys SITE --raw page.txt")
        .ok()
        .says("the raw file's digest");
    registry.write("page.txt", b"\xef\xbb\xbfA page\n\xff");
    registry
        .ctl("verify receipt.json --keys SITE --raw page.txt")
        .exits(1)
        .says("line ending");
}

#[test]
fn a_reissue_keeps_first_computed_at() {
    let registry = Registry::trial();
    let first = registry.sign(&documents::record(1));
    let next = registry.rotate_now();
    let old = &first["receipt"];
    let new = &registry.sign(&first)["receipt"];
    assert_eq!(new["first_computed_at"], old["first_computed_at"]);
    assert_eq!(
        (&new["key_id"], &new["last_reissued_at"]),
        (&next["next_key_id"], &new["signed_at"])
    );
    assert!(text(&new["signed_at"]) > text(&old["signed_at"]));
}

#[tokio::test]
async fn a_builder_sets_its_members_of_the_receipt() {
    let registry = Registry::trial();
    let receipt = Some(ReceiptOptions {
        builder_version: "builder 2".into(),
        first_computed_at: "2026-01-15T10:30:00+01:00".into(),
        ..ReceiptOptions::default()
    });
    let signed = registry
        .daemon
        .client()
        .sign(SignRequest {
            receipt,
            ..SignRequest::digest([1; 32])
        })
        .await;
    let block: Value = serde_json::from_str(&signed.unwrap().block_json).unwrap();
    assert_eq!(block["builder_version"], "builder 2");
    assert_eq!(block["first_computed_at"], "2026-01-15T09:30:00.000000Z");
}

#[test]
fn each_outcome_has_its_exit_status() {
    let registry = Registry::trial();
    let other = Registry::trial();
    let mut record = registry.sign(&documents::record(1));
    registry.write("good.json", record.to_string());
    record["receipt"]["signature_b64"] =
        registry.sign(&documents::record(2))["receipt"]["signature_b64"].take();
    registry.write("bad.json", record.to_string());
    registry.write("broken.json", "{");
    registry.write(
        "foreign.json",
        other.sign(&documents::record(1)).to_string(),
    );

    registry.ctl("verify good.json --keys SITE").exits(0);
    registry
        .ctl("verify bad.json --keys SITE")
        .exits(1)
        .says("bad signature");
    registry.ctl("verify broken.json --keys SITE").exits(2);
    registry
        .ctl("verify absent.json --keys SITE")
        .exits(2)
        .says("cannot read absent.json");
    registry.ctl("verify good.json").exits(2).says("--keys");
    registry
        .ctl("verify foreign.json --keys SITE")
        .exits(3)
        .says("unknown key");
    registry
        .ctl(&format!(
            "verify good.json --keys http://127.0.0.1:{}",
            free_port()
        ))
        .exits(4);
    registry
        .ctl("verify foreign.json bad.json broken.json good.json --keys SITE")
        .exits(1);
    Sandbox::new()
        .run_with_input("signerctl sign -", "{}")
        .exits(4)
        .says("check that signerd is running");
}
