//! The registry's real documents and an independent oracle, which are kept outside the project.

mod cases;

use std::{env, fs, os::unix::fs::symlink};

use pith_signer_harness::{Sandbox, documents};
use serde_json::{Value, json};

use crate::registry::{Registry, json_lines, text};

const RECORD: &str = "shared/pith/record-BEWL46TU.json";
const BUNDLE: &str = "shared/pith/bundle-2XMDTSMN.json";
const KEYS: &str = "--keys shared/pith/key-entry.json";

/// With the folder as `shared`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let folder = env::var_os("PITH_SHARED").expect("set PITH_SHARED to the shared folder");
    symlink(fs::canonicalize(folder).unwrap(), sandbox.path("shared")).unwrap();
    sandbox
}

fn values(sandbox: &Sandbox, file: &str) -> Vec<Value> {
    serde_json::Deserializer::from_str(&sandbox.read(file))
        .into_iter()
        .map(Result::unwrap)
        .collect()
}

/// A copy of the document for each number, flag and text under `pointer`, with that one changed.
fn changes(document: &Value, pointer: &str) -> Vec<Value> {
    let under = |name: String| {
        changes(
            document,
            &format!("{pointer}/{}", name.replace('~', "~0").replace('/', "~1")),
        )
    };
    let other = match document.pointer(pointer).unwrap() {
        Value::Object(members) => return members.keys().cloned().flat_map(under).collect(),
        Value::Array(items) => {
            return (0..items.len())
                .flat_map(|index| under(index.to_string()))
                .collect();
        }
        Value::String(old) => {
            json!(
                if old.starts_with('1') { '2' } else { '1' }.to_string()
                    + old.get(1..).unwrap_or("")
            )
        }
        _ => json!(987_654),
    };
    let mut changed = document.clone();
    *changed.pointer_mut(pointer).unwrap() = other;
    vec![changed]
}

#[test]
#[ignore = "needs the shared folder"]
fn the_real_record_and_bundle_verify_and_no_signed_value_can_change() {
    let sandbox = sandbox();
    sandbox
        .run(&format!("signerctl verify {RECORD} {BUNDLE} {KEYS}"))
        .ok();
    let [record, bundle] = [RECORD, BUNDLE].map(|file| values(&sandbox, file).remove(0));
    let in_record = [
        "/canonical_record",
        "/canonical_sha256",
        "/receipt/canonical_sha256",
        "/receipt/signature_b64",
    ];
    let mut changed: Vec<_> = in_record
        .iter()
        .flat_map(|pointer| changes(&record, pointer))
        .collect();
    let members = bundle
        .as_object()
        .unwrap()
        .keys()
        .filter(|name| *name != "bundle_signature");
    let in_bundle = members.map(String::as_str).chain([
        "bundle_signature/signature_b64",
        "bundle_signature/bundle_sha256",
    ]);
    changed.extend(in_bundle.flat_map(|name| changes(&bundle, &format!("/{name}"))));
    assert!(changed.len() > 100);

    let run = sandbox
        .run_with_input(
            &format!("signerctl verify - {KEYS} --json"),
            json_lines(&changed),
        )
        .exits(1);
    assert_eq!(
        run.json_lines()
            .iter()
            .filter(|report| report["verdict"] == "not valid")
            .count(),
        changed.len()
    );
}

#[test]
#[ignore = "needs the shared folder"]
fn a_bundle_that_brings_its_own_key_is_undecided() {
    let registry = Registry::start(sandbox(), "signerd dev --key-id pith-v1-2026-05");
    let [_, _, bundle] = registry.sign_family(1);
    assert_eq!(bundle["public_keys"][0]["key_id"], "pith-v1-2026-05");
    registry.write("bundle.json", bundle.to_string());
    registry
        .ctl(&format!("verify bundle.json {KEYS}"))
        .exits(3)
        .says("unknown key");
}

#[test]
#[ignore = "needs the shared folder"]
fn every_real_digest_pith_number_and_signature_checks_out() {
    let sandbox = sandbox();
    let records = values(&sandbox, "shared/pith/records.jsonl");
    let bare = json_lines(records.iter().map(|record| &record["canonical_record"]));
    for input in [sandbox.read("shared/pith/records.jsonl"), bare] {
        let found = sandbox
            .run_with_input("signerctl digest - --json", input)
            .ok()
            .json_lines();
        let found = found
            .iter()
            .map(|line| (&line["sha256"], &line["pith_number"]));
        assert!(
            found.eq(records
                .iter()
                .map(|record| (&record["canonical_sha256"], &record["pith_number"])))
        );
    }
    let all = format!(
        "{0} of {0} documents are valid",
        values(&sandbox, "shared/pith/signatures.jsonl").len()
    );
    sandbox
        .run(&format!(
            "signerctl verify shared/pith/signatures.jsonl {KEYS}"
        ))
        .ok()
        .says(&all);
}

#[test]
#[ignore = "needs the shared folder, and python3 with cryptography"]
fn the_oracle_accepts_what_the_daemon_signs_across_a_rollover() {
    let registry = Registry::start(sandbox(), "signerd dev");
    let mut signed = registry
        .ctl("sign shared/pith/records.jsonl")
        .ok()
        .json_lines();
    signed.push(registry.ctl(&format!("sign {RECORD}")).ok().json());
    let mut events = vec![registry.sign(&documents::event(&signed[0]))];
    registry.rotate_now();
    let mut note = documents::event(&signed[0]);
    note["event_type"] = "note_added".into();
    note["payload"] = json!({ "text": "é\u{7f}😀", "weight": 1e16 });
    events.push(registry.sign(&note));
    signed.push(registry.sign(&documents::bundle(&signed[0], &events)));

    let citation = "--raw shared/pith/citation-record-2503.05703.txt";
    signed.push(registry.ctl(&format!("sign {citation}")).ok().json());
    registry.write("receipt.json", signed.last().unwrap().to_string());
    registry
        .ctl(&format!("verify receipt.json --keys SITE {citation}"))
        .ok();

    registry.save_keys("keys.json");
    for document in signed.iter().chain(&events) {
        registry.write("signed.json", document.to_string());
        registry
            .run("python3 -B shared/oracle.py verify signed.json keys.json")
            .ok();
        registry.ctl("verify signed.json --keys keys.json").ok();
    }
}

#[test]
#[ignore = "needs the shared folder"]
fn canon_agrees_with_the_vectors() {
    let sandbox = sandbox();
    for case in values(&sandbox, "shared/vectors/canonical.jsonl") {
        let run = sandbox.run_with_input("signerctl canon -", text(&case["input"]));
        let expected = case["canonical"]
            .as_str()
            .map_or((2, ""), |canonical| (0, canonical));
        assert_eq!((run.code, &*run.stdout), expected, "{}", case["name"]);
    }
}
