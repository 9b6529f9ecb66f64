//! The runbooks' own commands. A test plays the parts that a page gives in words.

use std::vec;

use pith_signer_harness::{Run, Sandbox, documents, free_port, manual};

use crate::{
    forgery::{BACKDATED, backdated_record},
    recovery::{lose_seal_key, recoverable},
    registry::{KEY_ID, Registry, held_key, json_lines, text, with_seed},
};

struct Runbook {
    steps: vec::IntoIter<String>,
    variables: String,
}

impl Runbook {
    fn open(name: &str) -> Self {
        let steps = manual::blocks(&format!("docs/runbooks/{name}.md")).into_iter();
        Self {
            steps,
            variables: "DATA=signer-data\n".into(),
        }
    }

    fn set(&mut self, name: &str, value: &str) {
        self.variables += &format!("{name}='{value}'\n");
    }

    /// Runs the next block, and answers yes to whatever it asks.
    #[track_caller]
    fn step(&mut self, sandbox: &Sandbox) -> Run {
        sandbox
            .shell(&format!(
                "exec < <(yes)\n{}{}",
                self.variables,
                self.steps.next().unwrap()
            ))
            .ok()
    }

    #[track_caller]
    fn close(mut self) {
        assert_eq!(self.steps.next(), None, "a block was not run");
    }
}

#[test]
fn a_live_registry_moves_onto_the_daemon() {
    let mut runbook = Runbook::open("migrate");
    let sandbox = with_seed();
    let earlier = Registry::imported();
    let address = format!("127.0.0.1:{}", free_port());
    runbook.set("ORIGIN", "registry.example");
    runbook.set("SITE", &format!("http://{address}"));
    runbook.set("KEY_FILE", "seed.hex");
    runbook.set("KEY_ID", KEY_ID);
    runbook.set(
        "FINGERPRINT",
        &held_key().public().fingerprint().to_string(),
    );
    let entry = earlier
        .key_document()
        .as_object()
        .unwrap()
        .clone()
        .into_iter()
        .take(10)
        .collect();
    sandbox.write("old-key.json", serde_json::Value::Object(entry).to_string());
    sandbox.write(
        "archive/records.jsonl",
        json_lines((0..5).map(backdated_record)),
    );
    sandbox.write(
        "archive/bundles.jsonl",
        json_lines([&earlier.sign_family(5)[2]]),
    );

    runbook.step(&sandbox).says("fingerprint");
    runbook.step(&sandbox).says(KEY_ID);
    let registry = Registry::start(sandbox, &format!("signerd serve --http {address}"));
    runbook.step(&registry).says("adopted 8 signatures");
    runbook
        .step(&registry)
        .says("saved keys.json")
        .says("the log is sound");
    runbook.step(&registry).says("5 of 5 documents are valid");
    runbook.step(&registry).says("takes over at");
    // In place of waiting for the day.
    registry.ctl("key cancel --yes").ok();
    let next = registry.rotate_now();
    runbook.step(&registry).says(&format!(
        "5 of 5 documents are valid, signed by {}",
        text(&next["next_key_id"])
    ));
    runbook.close();
    let kept = format!("\"first_computed_at\":\"{BACKDATED}\"");
    assert_eq!(
        registry
            .read("reissued/documents.jsonl")
            .matches(&kept)
            .count(),
        5
    );
}

#[test]
fn a_leaked_key_is_cut_off() {
    let mut runbook = Runbook::open("leaked-key");
    let registry = recoverable();
    registry.write("corpus.jsonl", json_lines(registry.sign_family(2)));
    let misuse = registry.sign(&documents::record(5));
    registry.write("misuse.json", misuse.to_string());
    registry.write("forged.json", backdated_record(6).to_string());
    runbook.set("SITE", &registry.daemon.url);
    runbook.set("KEY_ID", KEY_ID);
    runbook.set("SINCE", text(&misuse["receipt"]["signed_at"]));

    runbook
        .step(&registry)
        .says("would revoke")
        .says("5 kept, 0 lost");
    runbook.step(&registry).says("has taken over");
    registry
        .ctl("verify forged.json --keys SITE --log SITE")
        .exits(1);
    registry
        .ctl("verify misuse.json --keys SITE --log SITE")
        .ok();
    runbook
        .step(&registry)
        .says(text(&misuse["canonical_sha256"]))
        .says("4 kept, 1 lost");
    registry
        .ctl("verify misuse.json --keys SITE --log SITE")
        .exits(1);
    runbook
        .step(&registry)
        .says("3 of 3 documents are valid")
        .says("the log is sound");
    runbook
        .step(&registry)
        .says("3 of 3 documents are valid, signed by pith-v2-");
    runbook.close();
}

#[test]
fn a_lost_key_is_replaced() {
    let mut runbook = Runbook::open("lost-key");
    let sandbox = lose_seal_key(recoverable());
    sandbox
        .shell("mv a.key recovery-1.key; mv c.key recovery-2.key")
        .ok();
    runbook.step(&sandbox).says("hands all signing to");
    runbook.step(&sandbox).says("The approval is in");
    runbook.step(&sandbox).says("active key   pith-v2-");
    let registry = Registry::start(sandbox, "signerd serve");
    runbook.set("SITE", &registry.daemon.url);
    runbook
        .step(&registry)
        .says("ready")
        .says("taken this registry back")
        .says("the log is sound");
    runbook.close();
    registry.sign_records([2], "after.json");
    registry
        .ctl("verify before.json after.json --keys keys.json")
        .ok();
}
