//! Rolling the key over: under load, when idle, on a period, and as operators type it.

use std::{thread, time::Duration};

use pith_signer_core::time::Time;
use pith_signer_harness::{Run, Sandbox, documents, eventually};
use serde_json::Value;

use crate::{
    load::Load,
    registry::{Registry, text},
};

fn time(value: &Value) -> Time {
    text(value).parse().unwrap()
}

/// Asks only for the key document, which commits nothing.
fn wait_for_takeover(registry: &Registry, rollover: &Value) {
    eventually("the next key is active", || {
        registry.key_document()["key_id"] == rollover["next_key_id"]
    });
}

#[tokio::test(flavor = "multi_thread")]
async fn sixty_four_callers_notice_none_of_twenty_rollovers() {
    let registry = Registry::trial();
    let load = Load::start(registry.daemon.client(), 64, Duration::from_millis(500));
    for round in 0..20 {
        load.wait_for_more(64);
        let when = if round % 4 == 0 { "--in 1s" } else { "--now" };
        wait_for_takeover(
            &registry,
            &registry
                .ctl(&format!("key rotate {when} --yes --json"))
                .ok()
                .json(),
        );
    }
    load.wait_for_more(64);
    let outcome = load.stop().await;
    assert!(outcome.errors.is_empty(), "{:?}", outcome.errors);
    outcome.assert_logged(&registry);
    registry.write("signed.jsonl", outcome.documents());
    registry
        .ctl("verify signed.jsonl --keys SITE")
        .ok()
        .says(&format!("{0} of {0}", outcome.received.len()));

    let keys = registry.ctl("key list --json").ok().json_lines();
    let mut entries = registry.entries("");
    entries.retain(|entry| entry["kind"] != "statement");
    assert!(entries.is_sorted_by_key(|entry| time(&entry["time"])));
    let runs: Vec<_> = entries
        .chunk_by(|a, b| a["key_id"] == b["key_id"])
        .collect();
    assert_eq!((runs.len(), keys.len()), (21, 21));
    for (run, key) in runs.iter().zip(&keys) {
        assert_eq!(run[0]["key_id"], key["key_id"]);
        assert!(time(&run[0]["time"]) >= time(&key["activates_at"]));
        assert!(
            key["rotates_at"].is_null()
                || time(&run[run.len() - 1]["time"]) < time(&key["rotates_at"])
        );
    }
}

#[test]
fn a_bundle_rebuilt_after_a_rollover_keeps_its_event_ids() {
    let registry = Registry::trial();
    let [record, event, bundle] = registry.sign_family(1);
    let rollover = registry.rotate_now();
    let size = registry.log_size();
    let mut unsigned = documents::event(&record);
    unsigned["signer"] = event["signer"].clone();
    let again = registry.sign(&unsigned);
    assert_eq!((&again, registry.log_size()), (&event, size));

    let rebuilt = registry.sign(&documents::bundle(&record, &[again]));
    assert_eq!(rebuilt["state"], bundle["state"]);
    assert_eq!(
        rebuilt["bundle_signature"]["key_id"],
        rollover["next_key_id"]
    );
    assert_eq!(rebuilt["public_keys"].as_array().unwrap().len(), 2);
    registry.write("bundle.json", rebuilt.to_string());
    registry.ctl("verify bundle.json --keys SITE").ok();
}

#[test]
fn an_idle_daemon_switches_and_the_earlier_document_verifies_the_new_key() {
    let registry = Registry::trial();
    // The rollover is set again if a busy machine let it pass before the document was saved.
    let (rollover, cached) = (2..20)
        .map(|lead| {
            registry
                .ctl(&format!("key rotate --in {lead}s --yes --json"))
                .ok()
                .json()
        })
        .map(|rollover| (rollover, registry.key_document()))
        .find(|(rollover, cached)| cached["key_id"] == rollover["key_id"])
        .unwrap();
    assert_eq!(cached["rotates_at"], rollover["rotates_at"]);
    wait_for_takeover(&registry, &rollover);
    let signed = registry.sign_records([1], "signed.json");
    assert_eq!(signed[0]["receipt"]["key_id"], rollover["next_key_id"]);
    registry.write("cached.json", cached.to_string());
    registry.ctl("verify signed.json --keys cached.json").ok();
}

#[test]
fn five_rotations_at_once_make_one() {
    for (when, statuses) in [
        ("--in 1h", ["active", "next"]),
        ("--now --expect-sequence 1", ["retired", "active"]),
    ] {
        let registry = Registry::trial();
        let mut codes = thread::scope(|scope| {
            let rotate = || registry.ctl(&format!("key rotate {when} --yes")).code;
            [(); 5]
                .map(|()| scope.spawn(rotate))
                .map(|call| call.join().unwrap())
        });
        codes.sort_unstable();
        assert_eq!(codes, [0, 1, 1, 1, 1]);
        assert_eq!(registry.key_statuses(), statuses);
    }
}

#[test]
fn rotate_every_publishes_each_key_ahead_of_its_turn() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "signerd.toml",
        "rotate_every = \"2s\"\npublish_ahead = \"1s\"\n",
    );
    let registry = Registry::start(sandbox, "signerd dev --config signerd.toml");
    eventually("there are two rollovers", || {
        registry.key_document()["history"][4].is_object()
    });
    let document = registry.key_document();
    for rollover in 0..2 {
        let schedule = &document["history"][1 + 2 * rollover]["statement"];
        let key = &document["keys"][rollover];
        assert!(time(&key["rotates_at"]).since(time(&schedule["time"])) >= Duration::from_secs(1));
        assert!(
            time(&key["rotates_at"]).since(time(&key["activates_at"])) >= Duration::from_secs(2)
        );
    }
    registry.ctl("log audit SITE").ok();
}

#[test]
fn times_are_taken_as_typed_and_echoed_in_utc() {
    let registry = Registry::live();
    let rotate = |at: &str| {
        Run::of(
            registry
                .command("signerctl key rotate --yes --json --at")
                .arg(at),
            b"",
        )
    };
    for (typed, utc) in [
        ("2127-01-15", "2127-01-15T00:00:00.000000Z"),
        ("2127-01-15 09:30 +01:00", "2127-01-15T08:30:00.000000Z"),
        ("2127-01-15T09:30:15-0500", "2127-01-15T14:30:15.000000Z"),
        ("2127-01-15 09:30 utc", "2127-01-15T09:30:00.000000Z"),
    ] {
        assert_eq!(rotate(typed).ok().json()["rotates_at"], utc);
        registry.ctl("key cancel --yes").ok();
    }
    rotate("2127-01-15 09:30").exits(2).says("ambiguous");
    rotate("01/02/2127").exits(2).says("is not a time");
    rotate("2020-01-01").exits(1).says("not in the future");
    registry
        .ctl("key rotate --in 14 --yes")
        .exits(2)
        .says("with a unit");

    let at = time(&registry.ctl("key rotate --in 36h --yes --json").ok().json()["rotates_at"]);
    let scheduled = time(&registry.entries("").last().unwrap()["time"]);
    assert_eq!(at.since(scheduled), Duration::from_secs(36 * 3600));
}

#[test]
fn a_short_lead_names_the_earliest_time_unless_it_is_forced() {
    let registry = Registry::live();
    let refused = registry
        .ctl("key rotate --in 30m --yes")
        .exits(1)
        .says("[LEAD_TOO_SHORT]");
    let earliest = refused
        .stderr
        .split_once("the earliest time allowed is ")
        .unwrap()
        .1;
    let earliest: Time = earliest.split_once(',').unwrap().0.parse().unwrap();
    assert!(earliest.since(time(&registry.entries("")[0]["time"])) >= Duration::from_secs(3600));
    assert_eq!(registry.key_statuses(), ["active"]);
    registry.ctl("key rotate --in 30m --force --yes").ok();
}

#[test]
fn rotate_shows_its_effect_and_acts_only_on_a_yes() {
    let registry = Registry::imported();
    let answer = |answer| registry.run_with_input("signerctl key rotate --at 2127-01-15", answer);
    let shown = answer("n\n")
        .exits(1)
        .says("from  pith-v1-2026-05")
        .says("to    pith-v2-2127-01");
    shown
        .says("at    2127-01-15T00:00:00.000000Z")
        .says("only the top level");
    answer("").exits(2).says("add --yes");
    assert_eq!(registry.log_size(), 1);
    answer("y\n").ok().says("pin ");
    answer("y\n").exits(1).says("signerctl key cancel");
}

#[test]
fn a_cancelled_key_and_its_id_are_never_used() {
    let registry = Registry::trial();
    registry
        .ctl("key cancel --yes")
        .exits(1)
        .says("no rollover is pending");
    let pending = registry.ctl("key rotate --in 1h --yes --json").ok().json();
    assert_eq!(registry.status()["next_key_id"], pending["next_key_id"]);
    assert_eq!(
        registry.ctl("key cancel --yes --json").ok().json()["cancelled_key_id"],
        pending["next_key_id"]
    );
    assert_eq!(registry.key_document()["rotates_at"], Value::Null);
    assert_ne!(registry.rotate_now()["next_key_id"], pending["next_key_id"]);
    assert_eq!(registry.key_statuses(), ["retired", "cancelled", "active"]);
    assert_eq!(
        registry.key_document()["untrusted_keys"][0]["key_id"],
        pending["next_key_id"]
    );
}
