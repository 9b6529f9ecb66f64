//! `signerctl reissue`: what it signs again, what it refuses, and what an interruption costs.

mod corpus;

use std::process::{Child, Stdio};

use pith_signer_harness::{Sandbox, documents, eventually};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use self::corpus::{REISSUE, bundle, foreign_event, note, with_state};
use crate::{
    forgery::{backdated_record, integrity_event},
    registry::{KEY_ID, Registry, held_key, json_lines, text},
};

/// A trial with a caller that has these permissions and this rate, and the command that reissues as it.
fn with_caller(allow: &str, rate: u32) -> (Registry, String) {
    let sandbox = Sandbox::new();
    let line = format!("signerctl token new builder --allow {allow}");
    let caller = sandbox.run(&line).ok().stdout;
    let settings = format!("[grpc]\nlisten = \"127.0.0.1:0\"\n{caller}rate = {rate}\n");
    sandbox.write("signerd.toml", settings);
    let registry = Registry::start(sandbox, "signerd dev --config signerd.toml");
    let server = registry.daemon.grpc.as_ref().unwrap();
    let command = format!("{REISSUE} --server http://{server} --token-file builder.token");
    let command = command.replace("SITE", &registry.daemon.url);
    (registry, command)
}

/// Starts a run, and waits until its rate holds it back, after its first batch.
fn start_and_stall(registry: &Registry, command: &str) -> Child {
    let mut command = registry.command(&format!("signerctl {command}"));
    let child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
    let is_stalled = || registry.daemon.log().contains("RATE_LIMITED");
    eventually("the run is held back", is_stalled);
    child.unwrap()
}

#[test]
fn a_mixed_corpus_comes_under_the_new_key_and_a_second_run_changes_nothing() {
    let registry = Registry::trial();
    let corpus = registry.write_corpus(600);
    let revoked = registry.active_key();
    registry.revoke_active_key();
    let key = registry.active_key();
    let size = registry.log_size();

    let summary = registry.ctl(&format!("{REISSUE} --json")).ok().json();
    let expected =
        json!({ "key_id": key, "reissued": 2400, "new_event_ids": 1200, "refused_documents": 0 });
    assert_eq!(summary, expected);
    registry.results().assert_complete(&corpus, &key);
    let written = registry.read("out/documents.jsonl");
    assert!(!written.contains(&revoked));
    assert_eq!(registry.log_size(), size + 2400);

    registry.ctl(REISSUE).ok();
    assert!(registry.read("out/documents.jsonl") == written);
    assert_eq!(registry.log_size(), size + 2400);
}

#[test]
fn what_is_under_the_active_key_is_signed_again_only_if_it_refers_to_an_id_that_changes() {
    let registry = Registry::trial();
    let [_, old_event, _] = registry.sign_family(1);
    registry.rotate_now();
    let follower = registry.sign(&note(&old_event));
    let [record, event, bundle] = registry.sign_family(2);
    let size = registry.log_size();

    let corpus = [&record, &event, &bundle, &follower, &old_event];
    registry.reissue(&corpus).ok();
    let results = registry.results();
    assert_eq!(results.documents[..3], [record, event, bundle]);
    let new_id = &results.documents[4]["event_id"];
    assert_eq!(&results.documents[3]["prev_event"], new_id);
    assert_eq!(results.ids.len(), 2);
    assert_eq!(registry.log_size(), size + 3);
}

#[test]
fn an_event_gets_one_id_however_its_copies_are_spelt_and_wherever_they_are() {
    let registry = Registry::trial();
    let [mut record, event, _] = registry.sign_family(1);
    let mut sorted = event.clone();
    sorted.sort_all_objects();
    record["events"] = json!([sorted]);
    let follower = registry.sign(&note(&event));
    let stray = registry.sign(&note(&foreign_event(&Value::Null)));
    registry.revoke_active_key();

    registry.write("first.json", format!("{:#}", json!([follower, stray])));
    let site = &registry.daemon.url;
    let line = format!("signerctl reissue first.json - --log {site} --out out");
    let run = registry.run_with_input(&line, json_lines([&record, &event]));
    run.ok().says("references to 1 event were kept");
    let results = registry.results();
    let new_id = &results.ids[text(&event["event_id"])];
    assert_eq!(results.documents[0]["prev_event"], *new_id);
    assert_eq!(results.documents[1]["prev_event"], stray["prev_event"]);
    assert_eq!(results.documents[2]["events"][0], results.documents[3]);
    assert_eq!(results.documents[3]["event_id"], *new_id);
}

#[test]
fn a_forgery_is_listed_and_is_not_signed() {
    let registry = Registry::imported();
    let [honest, mut altered, _] = registry.sign_family(1);
    altered["target"] = json!("other");
    let mut carrier = honest.clone();
    carrier["related"] = json!([backdated_record(2)]);
    let misuse = registry.sign(&documents::record(3));
    let since = text(&misuse["receipt"]["signed_at"]);
    let unlogged = backdated_record(4);

    // The thief's signature is refused even before anyone knows of the theft.
    registry.reissue(&[&unlogged]).exits(3);
    registry.results().assert_refused(&[(1, "is not logged")]);
    registry.run("rm -r out").ok();

    let revoke = format!("key revoke {KEY_ID} --reason leaked --since {since} --yes");
    registry.ctl(&revoke).ok();
    let size = registry.log_size();
    let unsigned = documents::record(5);
    let corpus = [&unlogged, &misuse, &altered, &carrier, &unsigned, &honest];
    let run = registry.reissue(&corpus).exits(1);
    run.says("corpus.jsonl:2: it does not verify")
        .says("reissued 1 of 6 documents");
    let results = registry.results();
    results.assert_refused(&[
        (1, "revoked"),
        (2, "revoked"),
        (3, "content_sha256"),
        (4, "related[0]"),
        (5, "not signed"),
    ]);
    let digest = &results.documents[0]["canonical_sha256"];
    assert_eq!(digest, &honest["canonical_sha256"]);
    assert_eq!(registry.log_size(), size + 1);
}

#[test]
fn what_no_signature_covered_does_not_become_signed() {
    let registry = Registry::imported();
    let [mut record, mut event, bundle] = registry.sign_family(1);
    record["paper"] = json!({ "title": "planted" });
    record["receipt"]["builder_version"] = json!("planted");
    event["signature"]["remark"] = json!("planted");
    let integrity = integrity_event(&json!({ "finding": 1 }));
    registry.write("integrity.json", integrity.to_string());
    registry.ctl("log adopt integrity.json --yes").ok();
    let receipt = record["receipt"].clone();
    let bare = json!({
        "canonical_sha256": receipt["canonical_sha256"],
        "signature_b64": receipt["signature_b64"],
    });
    // A record may have any member, and this one must not be taken for the record itself.
    let nested = json!({ "canonical_record": { "canonical_record": { "inner": 1 } } });
    let nested = registry.sign(&nested);
    registry.revoke_active_key();
    let size = registry.log_size();

    let corpus = [
        &record, &event, &bundle, &nested, &integrity, &receipt, &bare,
    ];
    registry.reissue(&corpus).exits(1);
    let results = registry.results();
    results.assert_refused(&[
        (5, "this integrity event is not"),
        (6, "this receipt is not"),
        (7, "this signature is not"),
    ]);
    let written = &results.documents;
    assert_eq!(written[0]["paper"], record["paper"]);
    assert_eq!(written[0]["canonical_sha256"], record["canonical_sha256"]);
    assert!(!json_lines(&written[1..]).contains("planted"));
    assert_eq!(written[3]["canonical_sha256"], nested["canonical_sha256"]);
    assert_eq!(registry.log_size(), size + 4);
}

#[test]
fn another_signers_event_keeps_its_bytes_or_its_bundle_is_left_alone() {
    let registry = Registry::trial();
    let [record, event, _] = registry.sign_family(1);
    let apart = foreign_event(&Value::Null);
    let following = foreign_event(&event["event_id"]);
    let quoting = foreign_event(&record);
    let bundles = [&apart, &following, &quoting]
        .map(|foreign| registry.sign(&bundle(&record, &[event.clone(), foreign.clone()])));
    registry.revoke_active_key();

    let corpus = [&bundles[0], &bundles[1], &bundles[2], &apart];
    registry.reissue(&corpus).exits(1);
    let results = registry.results();
    results.assert_refused(&[
        (2, "another signer's event in events names the event"),
        (3, "events[1].prev_event.receipt is by the revoked key"),
        (4, "does not verify"),
    ]);
    let reissued = &results.documents[0];
    assert_eq!(reissued["events"][1].to_string(), apart.to_string());
    let applied = json!([results.ids[text(&event["event_id"])], apart["event_id"]]);
    assert_eq!(reissued["state"]["applied_event_ids"], applied);
}

#[test]
fn an_integrity_event_stays_in_its_bundle_unless_its_key_is_revoked() {
    let registry = Registry::imported();
    let [record, event, _] = registry.sign_family(1);
    let mut integrity = integrity_event(&json!({ "finding": 1 }));
    integrity["event_id"] = json!("finding-1");
    registry.write("integrity.json", integrity.to_string());
    registry.ctl("log adopt integrity.json --yes").ok();
    let bundle = registry.sign(&documents::bundle(&record, &[event, integrity.clone()]));

    registry.rotate_now();
    registry.reissue(&[&bundle]).ok();
    assert_eq!(registry.results().documents[0]["events"][1], integrity);
    registry.run("rm -r out").ok();

    registry.revoke(KEY_ID);
    registry.reissue(&[&bundle]).exits(1);
    let expected = [(1, "events[1] is by the revoked key")];
    registry.results().assert_refused(&expected);
}

#[test]
fn a_bundle_with_unknown_rules_is_left_alone_with_all_that_depends_on_it() {
    let registry = Registry::trial();
    let [record, event, _] = registry.sign_family(1);
    let plain = bundle(&record, std::slice::from_ref(&event));
    let changes: [fn(&mut Value); 5] = [
        |state| state["merkle_root"] = json!("00"),
        |state| state["current"]["votes"] = json!([]),
        |state| state["current"]["record_created"]["rank"] = json!(1),
        |state| state["equivocations"] = json!([{}]),
        |state| state["merge_version"] = json!("v2"),
    ];
    let mut corpus = changes
        .map(|change| with_state(plain.clone(), change))
        .to_vec();
    let mut anchored = plain.clone();
    anchored["timestamp_proofs"] = json!([{ "of": plain["state"]["state_sha256"] }]);
    corpus.push(anchored);
    let mut corpus = registry.sign_all(corpus);
    corpus.push(registry.sign(&note(&event)));
    corpus.push(registry.sign(&note(&corpus[6])));
    let link = format!(
        "https://registry.example/{}",
        text(&event["content_sha256"])
    );
    corpus.push(registry.sign(&json!({ "event_type": "remark", "payload": { "see": link } })));
    registry.revoke_active_key();
    let size = registry.log_size();

    let corpus: Vec<_> = corpus.iter().collect();
    registry.reissue(&corpus).exits(1);
    let results = registry.results();
    results.assert_refused(&[
        (1, "state.merkle_root"),
        (2, "state.current.votes"),
        (3, "state.current.record_created"),
        (4, "state.equivocations"),
        (5, "state.merge_version"),
        (6, "timestamp_proofs names the digest of the bundle's state"),
        (7, "only in documents that are refused"),
        (8, "only in documents that are refused"),
        (9, "payload names the event"),
    ]);
    assert!(results.ids.is_empty());
    assert_eq!(registry.log_size(), size);
}

#[test]
fn an_event_that_the_daemon_does_not_sign_takes_only_its_followers_with_it() {
    let registry = Registry::imported();
    let [record, template, _] = registry.sign_family(1);
    let mut event = json!({ "event_type": "remark", "signer": template["signer"] });
    event["signer"]["signer_type"] = json!("author");
    let digest = documents::digest(&event);
    event["content_sha256"] = json!(digest);
    event["event_id"] = json!(format!("sha256:{digest}"));
    event["signature"] = template["signature"].clone();
    event["signature"]["signature_b64"] = json!(held_key().sign(&digest.0).to_string());
    registry.write("event.json", event.to_string());
    registry.ctl("log adopt event.json --yes").ok();
    let follower = registry.sign(&note(&event));
    registry.revoke_active_key();

    registry.reissue(&[&follower, &event, &record]).exits(1);
    let results = registry.results();
    results.assert_refused(&[
        (1, "only in documents that are refused"),
        (2, "INCONSISTENT_DOCUMENT"),
    ]);
    assert_eq!(results.documents.len(), 1);
    assert!(results.ids.is_empty());
}

#[test]
fn a_killed_run_resumes_with_nothing_lost_or_signed_twice() {
    let (registry, slowly) = with_caller("record,event,bundle", 1);
    let corpus = registry.write_corpus(200);
    registry.revoke_active_key();
    let size = registry.log_size();

    let mut child = start_and_stall(&registry, &slowly);
    let second = registry.ctl(REISSUE);
    child.kill().unwrap();
    child.wait().unwrap();
    second.exits(1).says("another reissue is using this folder");
    assert_eq!(registry.log_size(), size + 200);
    assert!(!registry.path("out/documents.jsonl").exists());

    // As a kill while the results were being written leaves it.
    registry.write("out/documents.jsonl.partial", "{\"half\":");
    registry.ctl(REISSUE).ok();
    let key = registry.active_key();
    registry.results().assert_complete(&corpus, &key);
    assert_eq!(registry.log_size(), size + 800);
}

#[test]
fn a_rollover_in_the_middle_leaves_everything_under_the_newest_key() {
    let (registry, slowly) = with_caller("record,event,bundle", 50);
    let corpus = registry.write_corpus(80);
    registry.revoke_active_key();
    let interim = registry.active_key();

    let mut child = start_and_stall(&registry, &slowly);
    kill_process(Pid::from_child(&child), Signal::STOP).unwrap();
    registry.rotate_now();
    kill_process(Pid::from_child(&child), Signal::CONT).unwrap();
    assert!(child.wait().unwrap().success());
    let key = registry.active_key();
    assert_ne!(key, interim);
    registry.results().assert_complete(&corpus, &key);
    assert!(!registry.read("out/documents.jsonl").contains(&interim));
}

#[test]
fn what_is_retracted_in_the_middle_is_left_out() {
    let (registry, slowly) = with_caller("record,event,bundle", 50);
    registry.write_corpus(80);
    let stolen = documents::record(1000);
    let signed = registry.sign(&stolen).to_string();
    registry.write("corpus.jsonl", registry.read("corpus.jsonl") + &signed);
    registry.rotate_now();

    let mut child = start_and_stall(&registry, &slowly);
    kill_process(Pid::from_child(&child), Signal::STOP).unwrap();
    let digest = documents::digest(&stolen).to_string();
    let retract = format!("log retract --digest {digest} --reason stolen --yes");
    registry.ctl(&retract).ok();
    kill_process(Pid::from_child(&child), Signal::CONT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert!(registry.read("out/refused.jsonl").contains("was retracted"));
    assert!(!registry.read("out/documents.jsonl").contains(&digest));
}

#[test]
fn a_digest_that_the_active_key_may_not_sign_stops_only_its_own_document() {
    let registry = Registry::trial();
    let [record, ..] = registry.sign_family(1);
    let [other, ..] = registry.sign_family(2);
    registry.rotate_now();
    let digest = text(&record["canonical_sha256"]);
    let since = registry.ctl(&format!("sign --digest {digest}")).ok().json()["signed_at"].take();
    let retract = format!("--caller local --since {} --reason stolen", text(&since));
    registry.ctl(&format!("log retract {retract} --yes")).ok();
    registry
        .reissue(&[&record, &other])
        .exits(1)
        .says("reissued 1 of 2");
}

#[test]
fn a_cut_off_that_moves_while_a_run_is_stopped_is_heeded() {
    let (registry, slowly) = with_caller("record,event,bundle", 1);
    let corpus = registry.write_corpus(100);
    let revoked = registry.active_key();
    registry.revoke_active_key();
    let mut child = start_and_stall(&registry, &slowly);
    child.kill().unwrap();
    child.wait().unwrap();

    let since = text(&corpus[300]["receipt"]["signed_at"]);
    let revoke = format!("key revoke {revoked} --reason misused --since {since} --yes");
    registry.ctl(&revoke).ok();
    registry.ctl(REISSUE).exits(1).says("reissued 0 of 400");
}

#[test]
fn a_folder_whose_results_were_moved_away_gives_a_larger_corpus_the_same_ids() {
    let registry = Registry::trial();
    let [_, event, bundle] = registry.sign_family(1);
    registry.revoke_active_key();
    registry.reissue(&[&event]).ok();
    let ids = registry.results().ids;

    registry.reissue(&[&bundle, &event]).exits(1);
    registry.shell("mv out/*.jsonl .").ok();
    registry.ctl(REISSUE).ok();
    assert_eq!(registry.results().ids, ids);
}

#[test]
fn a_run_that_cannot_go_on_writes_no_results_and_replaces_none() {
    let (registry, as_builder) = with_caller("record", 1000);
    registry.write_corpus(2);
    registry.revoke_active_key();
    let other = Registry::trial();
    let other_log = REISSUE.replace("SITE", &other.daemon.url);

    registry.ctl(&as_builder).exits(1).says("PERMISSION_DENIED");
    let run = registry.ctl(&other_log).says("the log cannot be used");
    assert_ne!(run.code, 0);
    let missing = format!("{REISSUE} missing.jsonl");
    registry.ctl(&missing).exits(2).says("missing.jsonl");
    assert!(!registry.path("out/documents.jsonl").exists());
    registry.ctl(&format!("{REISSUE}/../corpus.jsonl")).exits(2);

    let corpus = registry.read("corpus.jsonl");
    registry.write("corpus.jsonl", format!("{corpus}{{\"a\":\n"));
    registry.ctl(REISSUE).exits(2).says("reissued 8 of 9");
    registry.results().assert_refused(&[(9, "line 9")]);
    let written = registry.read("out/documents.jsonl");
    registry.rotate_now();
    registry.ctl(REISSUE).exits(1).says("a new folder");
    assert_eq!(registry.read("out/documents.jsonl"), written);
}
