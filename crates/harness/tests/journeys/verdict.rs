//! `verify` with a log: a failed fetch, a stolen key or a fork never ends in "valid".

use std::fs;

use pith_signer_core::key_document;
use pith_signer_harness::documents;
use serde_json::Value;

use crate::{
    forgery::{Thief, backdated_record, signed_outside},
    registry::{KEY_ID, Registry, held_key, json_lines},
    static_server::StaticServer,
};

#[test]
fn a_key_document_that_cannot_be_had_never_leaves_the_older_keys_to_decide() {
    let registry = Registry::imported();
    registry.save_keys("older.json");
    registry.write("forged.json", backdated_record(1).to_string());
    registry.revoke(KEY_ID);
    registry.ctl("log audit SITE --mirror mirror").ok();
    let server = StaticServer::of(registry.path("mirror"));
    let verify =
        |log: &str| registry.ctl(&format!("verify forged.json --keys older.json --log {log}"));
    verify(&server.url)
        .exits(1)
        .says("not logged before the cut-off");

    registry.write("mirror/pith-signing-key.json.down", "");
    verify(&server.url).exits(4).says("HTTP 503");
    fs::remove_file(registry.path("mirror/pith-signing-key.json.down")).unwrap();
    let current = registry.read("mirror/pith-signing-key.json");
    for served in [
        "<html>",
        "{}",
        &current.replace("leaked", "other"),
        &registry.read("older.json"),
    ] {
        registry.write("mirror/pith-signing-key.json", served);
        verify(&server.url).exits(3);
        verify("mirror").exits(3);
    }
    fs::remove_file(registry.path("mirror/pith-signing-key.json")).unwrap();
    verify(&server.url).exits(4);
    verify("mirror").exits(3);
}

#[test]
fn what_a_stolen_key_signs_outside_the_daemon_is_undecided_or_counted() {
    let registry = Registry::trial();
    let history = key_document::read(&registry.key_document().to_string()).unwrap();
    let stolen = Thief::unseal(&registry, history.active().public);
    let forge = |time: &str| {
        let forged = (0..3).map(|number| {
            signed_outside(
                &documents::record(number),
                &stolen,
                history.active().id.as_str(),
                time,
            )
        });
        registry.write("forged.jsonl", json_lines(forged));
    };
    registry.sign_records([10], "honest.json");
    registry.ctl("log audit SITE --mirror mirror").ok();
    let verify =
        |options: &str| registry.ctl(&format!("verify forged.jsonl --keys mirror {options}"));

    forge(&history.last().time.to_string());
    for log in ["--log SITE", "--log mirror"] {
        verify(log)
            .exits(3)
            .says("that key has leaked")
            .says("0 of 3 documents are valid; 3 are not logged");
    }
    // The forger picks a time that the mirror does not reach.
    forge("2999-01-01T00:00:00Z");
    verify("--log SITE").exits(3);
    verify("--log mirror")
        .ok()
        .says("3 are not logged")
        .says("add --require-logged");
    verify("--log mirror --require-logged")
        .exits(3)
        .says("logging is required");
    verify("--require-logged")
        .exits(3)
        .says("add --log or --proof");
    registry
        .ctl("verify honest.json --keys mirror --log mirror --require-logged")
        .ok();
}

#[test]
fn one_side_of_a_fork_does_not_verify_beside_the_other() {
    let registry = Registry::trial();
    registry.sign_records([0], "shared.json");
    let (registry, twin) = registry.split();
    registry.sign_records(1..3, "ours.jsonl");
    registry.write(
        "ours.proofs",
        registry.ctl("log proof ours.jsonl").ok().stdout,
    );
    registry.save_keys("keys.json");
    let verify = |log: &str| {
        registry.ctl(&format!(
            "verify ours.jsonl --keys keys.json --proof ours.proofs --log {log}"
        ))
    };
    // Shorter than ours, as long, and longer.
    for numbers in [100..101, 101..102, 102..400] {
        twin.sign_records(numbers, "theirs.jsonl");
        registry
            .ctl(&format!("log audit {} --mirror theirs", twin.daemon.url))
            .ok();
        verify("theirs").exits(1).says("the log has forked");
        verify(&twin.daemon.url).exits(1).says("the log has forked");
        verify("SITE").ok();
    }

    registry.rotate_now();
    twin.rotate_now();
    registry
        .ctl(&format!(
            "verify shared.json --keys SITE --log {}",
            twin.daemon.url
        ))
        .exits(1)
        .says("the key history has forked");
}

#[test]
fn in_bulk_a_daemon_and_a_mirror_give_each_signature_its_own_entry() {
    let registry = Registry::imported();
    let mut signed = registry.sign_records(0..600, "signed.jsonl");
    signed.reverse();
    registry.write("signed.jsonl", json_lines(&signed));
    registry.save_keys("before.json");
    let check = || {
        registry.ctl("log audit SITE --mirror mirror").ok();
        for log in ["SITE", "mirror"] {
            let run = registry.ctl(&format!(
                "--json verify signed.jsonl --keys before.json --log {log} --require-logged"
            ));
            let times: Vec<Value> = run
                .ok()
                .json_lines()
                .iter()
                .map(|report| report["signatures"][0]["logged_at"].clone())
                .collect();
            assert!(
                times
                    .iter()
                    .eq(signed.iter().map(|record| &record["receipt"]["signed_at"]))
            );
            registry.write(
                "proofs",
                registry
                    .ctl(&format!("log proof signed.jsonl --log {log}"))
                    .ok()
                    .stdout,
            );
            registry
                .ctl("verify signed.jsonl --keys SITE --proof proofs --require-logged")
                .ok();
        }
    };
    check();
    registry.revoke(KEY_ID);
    check();
}

#[test]
fn a_cut_off_inside_a_bundle_of_entries_voids_exactly_what_follows_it() {
    let registry = Registry::imported();
    let mut all = registry.sign_records(0..100, "kept.jsonl");
    all.extend(registry.sign_records(100..200, "lost.jsonl"));
    registry.write("all.jsonl", json_lines(&all));
    registry.save_keys("before.json");
    let since = all[100]["receipt"]["signed_at"].as_str().unwrap();
    registry
        .ctl(&format!(
            "key revoke {KEY_ID} --reason leaked --since {since} --yes"
        ))
        .ok();
    registry
        .ctl("verify all.jsonl --keys before.json --log SITE")
        .exits(1)
        .says("100 of 200 documents are valid");
}

#[test]
fn a_saved_proof_does_not_stand_in_for_the_log() {
    let (registry, thief) = Registry::imported().split();
    thief.sign_records([1], "forged.json");
    registry.write("forged.json", thief.read("forged.json"));
    registry.write(
        "forged.proof",
        thief.ctl("log proof forged.json").ok().stdout,
    );
    registry
        .ctl("verify forged.json --keys SITE --proof forged.proof --log SITE")
        .exits(3)
        .says("the log does not have its entry");

    let signed = registry.sign_records([2], "voided.json");
    registry.write(
        "voided.proof",
        registry.ctl("log proof voided.json").ok().stdout,
    );
    registry.save_keys("older.json");
    let since = signed[0]["receipt"]["signed_at"].as_str().unwrap();
    registry
        .ctl(&format!(
            "key revoke {KEY_ID} --reason leaked --since {since} --yes"
        ))
        .ok();
    registry.ctl("log audit SITE --mirror mirror").ok();
    registry.write("mirror/pith-signing-key.json", registry.read("older.json"));
    registry
        .ctl("verify voided.json --keys older.json --proof voided.proof --log mirror")
        .exits(3)
        .says("withholds one");
}

#[test]
fn a_proof_from_the_log_that_shows_nothing_is_not_taken_for_an_answer() {
    let registry = Registry::trial();
    let digest = registry.sign_records([1], "signed.json")[0]["canonical_sha256"].take();
    registry.ctl("log audit SITE --mirror mirror").ok();
    let proof = registry.ctl("log proof signed.json").ok().stdout;
    let (unsigned, _) = proof.split_once('—').unwrap();
    let server = StaticServer::of(registry.path("mirror"));
    let verify = format!("verify signed.json --keys mirror --log {}", server.url);
    let path = format!("mirror/queried/log/proof/{}", digest.as_str().unwrap());
    registry.write(&path, &proof);
    registry.ctl(&verify).ok().says("logged at");
    registry.write(&path, format!("{unsigned}— unsigned AAAAAAA=\n"));
    registry.ctl(&verify).exits(3).says("not under its log key");
}

#[test]
fn a_site_cannot_take_back_a_checkpoint_when_it_is_asked_past_caches() {
    let (registry, twin) = Registry::trial().split();
    twin.sign_records([1], "signed.json");
    registry.sign_records([2], "signed.json");
    registry.rotate_now();
    registry
        .ctl(&format!("log audit {} --mirror site", twin.daemon.url))
        .ok();
    registry.ctl("log audit SITE --mirror site/queried").ok();
    let server = StaticServer::of(registry.path("site"));
    for command in ["log audit", "verify signed.json --keys SITE --log"] {
        registry
            .ctl(&format!("{command} {}", server.url))
            .exits(1)
            .says("two of its signed checkpoints");
    }
}

#[test]
fn a_key_document_from_before_a_rollover_was_called_off_accuses_nobody() {
    let registry = Registry::imported();
    registry.ctl("key rotate --at 2999-01-01 --yes").ok();
    registry.ctl("log audit SITE --mirror mirror").ok();
    registry.ctl("key cancel --yes").ok();
    let later = signed_outside(
        &documents::record(1),
        &held_key(),
        KEY_ID,
        "2999-01-02T00:00:00Z",
    );
    registry.write("later.json", later.to_string());
    registry.ctl("verify later.json --keys SITE").ok();
    registry
        .ctl("verify later.json --keys mirror --log mirror")
        .exits(3)
        .says("if that rollover was called off");
}
