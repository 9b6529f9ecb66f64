//! Adopting an imported key's earlier signatures, and listing the log.

use std::{io::Write, process::Stdio};

use pith_signer_harness::eventually;
use serde_json::json;

use crate::{
    forgery::{backdated_record, integrity_event},
    registry::{KEY_ID, Registry, json_lines, text},
};

#[test]
fn signatures_in_every_kind_of_document_are_adopted_and_survive_a_revocation() {
    let earlier = Registry::imported();
    let stranger = Registry::trial();
    let registry = Registry::imported();
    let [_, event, _] = earlier.sign_family(1);
    let [_, _, bundle] = earlier.sign_family(2);
    let receipt = backdated_record(3)["receipt"].take();
    let integrity = integrity_event(&json!({ "n": 1 }));
    registry.write(
        "old.jsonl",
        json_lines([receipt, backdated_record(4), event, integrity]),
    );
    registry.write("bundle.json", format!("{bundle:#}"));
    registry.write("foreign.json", stranger.sign_family(5)[0].to_string());
    registry.write("left-out.json", backdated_record(6).to_string());

    registry
        .ctl("log adopt old.jsonl")
        .exits(2)
        .says("add --yes");
    let adopt = || {
        registry
            .ctl("log adopt old.jsonl bundle.json foreign.json --yes")
            .ok()
    };
    adopt().says("adopted 8 signatures; 0 already logged, 1 by other keys");
    adopt().says("adopted 0 signatures; 8 already logged");
    assert!(
        registry.entries("")[1..]
            .iter()
            .map(|entry| &entry["kind"])
            .eq([&json!("adopted"); 8])
    );

    assert_eq!(registry.revoke(KEY_ID)["never_adopted"], false);
    registry
        .ctl("verify old.jsonl bundle.json --keys SITE --log SITE")
        .ok();
    registry
        .ctl("verify left-out.json --keys SITE --log SITE")
        .exits(1);
    registry
        .ctl("log adopt left-out.json --yes")
        .exits(1)
        .says("only while an imported key is active");
    registry.ctl("log audit SITE").ok();
}

#[test]
fn a_bad_signature_is_not_adopted_and_the_rest_are() {
    let registry = Registry::imported();
    let mut bad = backdated_record(2);
    bad["receipt"]["signature_b64"] = backdated_record(1)["receipt"]["signature_b64"].take();
    registry.write(
        "old.jsonl",
        json_lines([backdated_record(1), bad, backdated_record(3)]),
    );
    let run = registry
        .ctl("log adopt old.jsonl --yes")
        .exits(1)
        .says("old.jsonl:2: ");
    run.says("adopted 2 signatures").says("1 document refused");
    assert_eq!(registry.log_size(), 3);
}

#[test]
fn adoption_is_stopped_and_repeated_without_duplicates() {
    let registry = Registry::imported();
    let records = json_lines((0..600).map(backdated_record));
    let mut command = registry.command("signerctl log adopt - --yes");
    let mut first = command
        .stdin(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    first
        .stdin
        .as_mut()
        .unwrap()
        .write_all(&records.as_bytes()[..records.len() / 2])
        .unwrap();
    eventually("some are adopted", || registry.log_size() > 1);
    first.kill().unwrap();
    first.wait().unwrap();

    let second = registry
        .run_with_input("signerctl log adopt - --yes --json", records)
        .ok()
        .json();
    let adopted = second["adopted"].as_u64().unwrap();
    let skipped = second["already_logged"].as_u64().unwrap();
    assert!(
        adopted > 0 && skipped > 0 && adopted + skipped == 600,
        "{second}"
    );
    assert_eq!(registry.log_size(), 601);
}

#[test]
fn the_log_is_listed_by_key_time_and_caller() {
    let registry = Registry::imported();
    registry.sign_records(0..2, "first.jsonl");
    let next = registry.rotate_now();
    let at = registry.sign_records([2], "second.json")[0]["receipt"]["signed_at"].take();
    let indexes = |options: &str| -> Vec<_> {
        registry
            .entries(options)
            .iter()
            .map(|entry| entry["index"].as_u64().unwrap())
            .collect()
    };
    assert_eq!(indexes(&format!("--key {KEY_ID}")), [0, 1, 2, 3]);
    assert_eq!(
        indexes(&format!("--key {}", text(&next["next_key_id"]))),
        [4, 5]
    );
    assert_eq!(indexes(&format!("--since {}", text(&at))), [5]);
    assert_eq!(indexes(&format!("--until {}", text(&at))), [0, 1, 2, 3, 4]);
    assert_eq!(
        indexes(&format!("--caller local --since {}", text(&at))),
        [5]
    );
    assert_eq!(indexes("--caller nobody"), [0; 0]);
    registry
        .ctl("log list --key pith-v9-2026-05")
        .exits(1)
        .says("there is no key");
}
