//! Signed documents whose events refer to each other, and the checks that every reissue must pass.

use std::collections::HashMap;

use pith_signer_harness::{Run, documents};
use serde_json::{Value, json};

use crate::registry::{Registry, json_lines, text};

pub const REISSUE: &str = "reissue corpus.jsonl --log SITE --out out";

/// What a run wrote.
pub struct Results {
    pub documents: Vec<Value>,
    pub ids: HashMap<String, String>,
    pub refused: Vec<Value>,
}

/// An unsigned event that follows another.
pub fn note(after: &Value) -> Value {
    json!({
        "event_type": "graph_snapshot",
        "target": "graph",
        "payload": { "count": 1 },
        "created_at": "2026-01-16T09:30:00Z",
        "supersedes": [after["event_id"]],
        "prev_event": after["event_id"],
    })
}

/// An event by an author, whose signature nobody here can check.
pub fn foreign_event(previous: &Value) -> Value {
    let mut event = json!({
        "event_type": "author_attestation",
        "signer": { "signer_type": "author", "signer_id": "someone" },
        "prev_event": previous,
    });
    event["event_id"] = json!(format!("sha256:{}", documents::digest(&event)));
    event["signature"] = json!({ "signature_b64": "theirs" });
    event
}

/// An unsigned bundle whose state copies its first event and its second, as the registry's do.
pub fn bundle(record: &Value, events: &[Value]) -> Value {
    let copy = |event: &Value| -> Value {
        let members = ["event_id", "target", "created_at", "signer", "payload"];
        let members = members.map(|name| (name, event[name].clone()));
        members.into_iter().collect()
    };
    with_state(documents::bundle(record, events), |state| {
        state["equivocations"] = json!([]);
        state["current"]["record_created"] = copy(&events[0]);
        state["current"]["graph_snapshots"] = events.get(1).map(copy).into_iter().collect();
    })
}

pub fn with_state(mut bundle: Value, change: impl FnOnce(&mut Value)) -> Value {
    let state = &mut bundle["state"];
    change(state);
    state.as_object_mut().unwrap().remove("state_sha256");
    state["state_sha256"] = json!(documents::digest(state));
    bundle
}

impl Registry {
    #[track_caller]
    pub fn sign_all(&self, documents: impl IntoIterator<Item = Value>) -> Vec<Value> {
        let line = "signerctl sign - --builder-version builder-7";
        let signed = self.run_with_input(line, json_lines(documents));
        signed.ok().json_lines()
    }

    /// Writes four documents a record, which take four signatures. They are in the hardest order:
    /// each event comes before the one that it follows, and in a bundle before it comes alone.
    pub fn write_corpus(&self, record_count: u64) -> Vec<Value> {
        let records = self.sign_all((0..record_count).map(documents::record));
        let created = self.sign_all(records.iter().map(documents::event));
        let notes = self.sign_all(created.iter().map(note));
        let bundles = (0..records.len())
            .map(|at| bundle(&records[at], &[created[at].clone(), notes[at].clone()]));
        let bundles = self.sign_all(bundles);
        let corpus = [notes, bundles, created, records].concat();
        self.write("corpus.jsonl", json_lines(&corpus));
        corpus
    }

    pub fn active_key(&self) -> String {
        text(&self.key_document()["key_id"]).into()
    }

    pub fn revoke_active_key(&self) {
        self.revoke(&self.active_key());
    }

    pub fn reissue(&self, corpus: &[&Value]) -> Run {
        self.write("corpus.jsonl", json_lines(corpus));
        self.ctl(REISSUE)
    }

    /// Requires that all that was written verifies with no proof, and is logged.
    #[track_caller]
    pub fn results(&self) -> Results {
        let lines = |name: &str| -> Vec<Value> {
            let content = self.read(&format!("out/{name}.jsonl"));
            let lines = content.lines();
            lines.map(|line| line.parse().unwrap()).collect()
        };
        let documents = lines("documents");
        if !documents.is_empty() {
            self.ctl("verify out/documents.jsonl --keys SITE").ok();
            self.ctl("verify out/documents.jsonl --keys SITE --log SITE --require-logged")
                .ok();
        }
        let pair = |line: &Value| (text(&line["old"]).into(), text(&line["new"]).into());
        Results {
            documents,
            ids: lines("ids").iter().map(pair).collect(),
            refused: lines("refused"),
        }
    }
}

impl Results {
    /// Holds them against what [`Registry::write_corpus`] wrote.
    #[track_caller]
    pub fn assert_complete(&self, corpus: &[Value], key: &str) {
        assert_eq!(self.refused, [] as [Value; 0]);
        assert_eq!(self.documents.len(), corpus.len());
        assert_eq!(self.ids.len(), corpus.len() / 2);
        let count = corpus.len() / 4;
        for at in 0..count {
            let places = [0, 1, 2, 3].map(|quarter| quarter * count + at);
            let [old_note, _, old_created, old_record] = places.map(|place| &corpus[place]);
            let [note, bundle, created, record] = places.map(|place| &self.documents[place]);
            assert_eq!(note["event_id"], self.ids[text(&old_note["event_id"])]);
            assert_eq!(
                created["event_id"],
                self.ids[text(&old_created["event_id"])]
            );
            assert_eq!(note["prev_event"], created["event_id"]);
            assert_eq!(note["supersedes"], json!([created["event_id"]]));
            assert_eq!(bundle["events"], json!([created, note]));
            let current = &bundle["state"]["current"];
            assert_eq!(current["record_created"]["payload"], created["payload"]);
            assert_eq!(current["graph_snapshots"][0]["signer"], note["signer"]);
            assert_eq!(record["canonical_record"], old_record["canonical_record"]);
            for receipt in [&record["receipt"], &created["payload"]["receipt"]] {
                let first = &old_record["receipt"]["first_computed_at"];
                assert_eq!(receipt["key_id"], key);
                assert_eq!(receipt["builder_version"], "builder-7");
                assert_eq!(&receipt["first_computed_at"], first);
                assert_ne!(&receipt["last_reissued_at"], first);
            }
            assert_eq!(note["signature"]["key_id"], key);
            assert_eq!(created["signature"]["key_id"], key);
            assert_eq!(bundle["bundle_signature"]["key_id"], key);
        }
    }

    /// Requires exactly these lines, each with these words in its reason.
    #[track_caller]
    pub fn assert_refused(&self, expected: &[(u64, &str)]) {
        assert_eq!(self.refused.len(), expected.len(), "{:#?}", self.refused);
        for (refusal, (line, words)) in self.refused.iter().zip(expected) {
            assert_eq!(refusal["file"], "corpus.jsonl");
            assert_eq!(refusal["line"], *line, "{refusal}");
            assert!(text(&refusal["reason"]).contains(words), "{refusal}");
        }
    }
}
