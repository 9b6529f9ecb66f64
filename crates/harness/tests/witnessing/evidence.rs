//! One file with which a document is checked when the registry is gone.

use pith_signer_core::digest::Digest;
use pith_signer_harness::{Calendar, Run, Witness, documents};
use rand::{RngExt, SeedableRng, rngs::StdRng};
use serde_json::Value;

use crate::{
    anchors,
    registry::{Registry, WITNESSES},
};

/// A stopped registry whose sandbox has `evidence.json`, for a bundle whose every signature is by a
/// revoked key. With it comes the pin from before the revocation.
fn revoked_bundle() -> (Registry, String) {
    let calendar = Calendar::start();
    let tables = format!("{WITNESSES}{}", anchors::settings(&[&calendar]));
    let mut registry = Registry::start(&[tables], &Witness::policy(3, &Witness::three()));
    let pin = registry.status(0)["pin"].as_str().unwrap().into();
    let record = registry.sign(1);
    let events = [registry.sign_on(0, &documents::event(&record), "event.json")];
    registry.sign_on(0, &documents::bundle(&record, &events), "bundle.json");
    let last = registry.sign(2);
    registry.wait_until_witnessed();
    registry.claims(&last);
    calendar.mine(100);
    registry.wait_for_block(&last, 100);
    registry.sign(3);
    let key = record["receipt"]["key_id"].as_str().unwrap();
    registry
        .ctl(&format!("key revoke {key} --reason leaked --yes"))
        .ok();
    registry
        .ctl("evidence bundle.json --log SITE --out evidence.json")
        .ok()
        .says("3 signatures, 3 cosigned, 3 anchored in Bitcoin");
    registry.stop(0);
    (registry, pin)
}

fn verify(registry: &Registry, file: &str, pin: &str) -> Run {
    registry.ctl(&format!(
        "--json verify {file} --trust {pin} --policy policy.txt"
    ))
}

#[test]
fn it_verifies_from_a_statement_pin_or_saved_keys_and_from_nothing_less() {
    let (registry, pin) = revoked_bundle();
    let verdict = verify(&registry, "evidence.json", &pin)
        .ok()
        .says("withheld or forked")
        .json();
    assert_eq!(verdict["kind"], "bundle");
    assert_eq!(verdict["warnings"].as_array().unwrap().len(), 1);
    for signature in verdict["signatures"].as_array().unwrap() {
        assert_eq!(signature["key_status"], "revoked");
        assert!(signature["witnessed_at"].is_string());
        assert_eq!(signature["anchors"][0]["block"], 100);
    }
    registry.verify("evidence.json", "").ok();
    let file: Value = serde_json::from_str(&registry.sandbox.read("evidence.json")).unwrap();
    assert_eq!(
        file["document"],
        registry.sandbox.read("bundle.json").trim_end()
    );

    let fingerprint = verdict["signatures"][0]["fingerprint"].as_str().unwrap();
    verify(&registry, "evidence.json", fingerprint)
        .exits(3)
        .says("statement's hash");
    verify(&registry, "evidence.json", &Digest::of("other").to_string()).exits(3);
    registry.ctl("verify evidence.json").exits(2).says("--keys");
    verify(&registry, "bundle.json", &pin)
        .exits(2)
        .says("needs --keys");
}

/// The members of a key document that follow from its history, or are a part of it.
fn key_facts(file: &Value) -> Option<[Value; 2]> {
    let mut document: Value = serde_json::from_str(file["key_document"].as_str()?).ok()?;
    Some([
        document["history"].take(),
        document["public_key_b64"].take(),
    ])
}

#[test]
fn a_change_to_any_part_is_caught() {
    let (registry, pin) = revoked_bundle();
    let original: Value = serde_json::from_str(&registry.sandbox.read("evidence.json")).unwrap();
    let mut parts = vec!["/document".to_owned(), "/key_document".into()];
    parts.extend((0..6).map(|number| format!("/proofs/{number}")));
    for number in 0..3 {
        parts.push(format!("/anchors/{number}/ots_b64"));
        parts.push(format!("/anchors/{number}/claims/0/merkle_root"));
    }
    let mut random = StdRng::seed_from_u64(14);
    let mut altered = Vec::new();
    for part in &parts {
        for _ in 0..60 {
            let mut file = original.clone();
            let value = file.pointer_mut(part).unwrap();
            let mut text: Vec<_> = value.as_str().unwrap().chars().collect();
            let position = random.random_range(0..text.len());
            text[position] = if text[position] == '1' { '2' } else { '1' };
            *value = String::from_iter(text).into();
            altered.push((part, file));
        }
    }
    for number in 0..6 {
        let mut file = original.clone();
        file["proofs"].as_array_mut().unwrap().remove(number);
        altered.push((&parts[2], file));
    }
    let lines: String = altered
        .iter()
        .map(|(_, file)| format!("{file}\n"))
        .collect();
    registry.sandbox.write("altered.jsonl", lines);

    let verdicts = verify(&registry, "altered.jsonl", &pin)
        .exits(1)
        .json_lines();
    assert_eq!(verdicts.len(), altered.len());
    let genuine = verify(&registry, "evidence.json", &pin).ok().json();
    for ((part, file), verdict) in altered.iter().zip(verdicts) {
        if verdict["verdict"] != "valid" {
            continue;
        }
        // Only what no signature covers can change unseen, and the verdict then says the same.
        assert!(
            part.ends_with("document"),
            "{part}: {}",
            file.pointer(part).unwrap()
        );
        assert_eq!(key_facts(file), key_facts(&original));
        assert_eq!(verdict["sha256"], genuine["sha256"]);
    }
}

#[test]
fn it_is_written_only_for_one_document_that_verifies() {
    let registry = Registry::start(&[String::new()], "");
    let record = registry.sign(1);
    let evidence = |file: &str| registry.ctl(&format!("evidence {file} --log SITE --out out.json"));
    registry
        .sandbox
        .write("two.jsonl", format!("{record}\n{record}\n"));
    evidence("two.jsonl").exits(2).says("several documents");
    registry
        .sandbox
        .write("altered.json", record.to_string().replace("cs.CR", "cs.AI"));
    evidence("altered.json").exits(1);
    assert!(!registry.sandbox.path("out.json").exists());

    evidence("1.json").ok().says("1 signature, 0 cosigned");
    evidence("1.json").exits(1).says("already exists");
    evidence("out.json")
        .exits(2)
        .says("an evidence file already");
    registry.ctl("verify out.json 1.json --keys keys.json").ok();
}
