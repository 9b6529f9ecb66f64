//! One stamp of the root gives every earlier signature an `.ots` file.

use std::sync::mpsc;

use pith_signer_harness::{Calendar, Sandbox, Witness, eventually, manual, web_server};
use serde_json::Value;

use crate::registry::{Registry, WITNESSES, digest_of};

const IN_BLOCK_1: &[u8] = b"\x00\x05\x88\x96\x0d\x73\xd7\x19\x01\x01\x01";

pub fn settings(calendars: &[&Calendar]) -> String {
    let urls: Vec<_> = calendars.iter().map(|calendar| &calendar.url).collect();
    format!("[anchors]\ncalendars = {urls:?}\nevery = '1s'\n")
}

impl Registry {
    /// Waits for the record's anchor, saves it as `anchor.ots`, and gives what `verify` reports of it.
    #[track_caller]
    pub fn claims(&self, record: &Value) -> Vec<Value> {
        let path = format!("/log/anchor/{}.ots", digest_of(record));
        eventually("it is stamped", || self.daemon(0).get(&path).status == 200);
        self.sandbox
            .write("anchor.ots", self.daemon(0).get(&path).body);
        self.sandbox.write("anchored.json", record.to_string());
        let verified = self.ctl("--json verify anchored.json --keys keys.json --anchor anchor.ots");
        verified.ok().json()["signatures"][0]["anchors"]
            .as_array()
            .unwrap()
            .clone()
    }

    #[track_caller]
    pub fn wait_for_block(&self, record: &Value, height: u8) {
        eventually("its anchor is upgraded", || {
            self.claims(record)
                .iter()
                .any(|claim| claim["block"] == height)
        });
    }
}

#[test]
fn an_anchor_is_pending_and_then_claims_a_block_from_each_calendar() {
    let first = Calendar::start();
    let second = Calendar::start();
    let registry = Registry::start(&[settings(&[&first, &second])], "");
    let records: Vec<_> = (1..=5).map(|number| registry.sign(number)).collect();
    let pending = registry.claims(&records[4]);
    assert_eq!(pending[0]["calendar"], first.url);
    assert_eq!(pending[1]["calendar"], second.url);
    assert_eq!(registry.status(0)["anchored_size"], 0);

    first.mine(101);
    registry.wait_for_block(&records[4], 101);
    assert_eq!(registry.claims(&records[4])[1], pending[1]);
    second.mine(102);
    for record in &records {
        registry.wait_for_block(record, 102);
    }
    registry
        .ctl("verify 5.json --keys keys.json --anchor anchor.ots")
        .ok()
        .says("claims Bitcoin block 101, with the Merkle root")
        .says("not verified");
    registry
        .ctl("verify 1.json --keys keys.json --anchor anchor.ots")
        .ok()
        .says("of no use");
    registry
        .ctl("verify 1.json --keys keys.json --anchor keys.json")
        .exits(2)
        .says(".ots");
    eventually("every stamp is settled", || {
        registry.daemon(0).get("/log/anchor/recent").body.is_empty()
    });
    eventually("the metrics say so", || {
        registry.metrics().contains("signerd_anchored_entries 6")
    });
}

#[test]
fn only_the_calendars_in_the_settings_are_contacted() {
    let (visits, visited) = mpsc::channel();
    let elsewhere = web_server::serve(move |_, _| {
        visits.send(()).unwrap();
        (404, Vec::new())
    });
    let calendar = Calendar::naming(Some(elsewhere.clone()));
    let registry = Registry::start(&[settings(&[&calendar])], "");
    let record = registry.sign(1);
    assert_eq!(registry.claims(&record)[0]["calendar"], elsewhere);
    calendar.answer_all_with(Some((307, elsewhere.into())));
    registry.wait_for_problem(0, "HTTP 307");
    calendar.answer_all_with(None);
    calendar.mine(7);
    registry.wait_for_block(&record, 7);
    assert!(visited.try_recv().is_err());
}

#[test]
fn a_calendar_that_fails_is_named_and_the_other_is_used() {
    let bad = Calendar::start();
    let good = Calendar::start();
    let registry = Registry::start(&[settings(&[&bad, &good])], "");
    let too_deep = [&[0x08; 250][..], IN_BLOCK_1].concat();
    let long_step = [&[0xf0, 0xb8, 0x17][..], &[0; 3000], &[0x08]].concat();
    let too_long = [&long_step[..], &long_step, IN_BLOCK_1].concat();
    let faults = [
        ((200, b"<html>".to_vec()), "a reply that is of no use"),
        ((200, vec![0x08; 20_000]), "a reply of over 10000 bytes"),
        ((200, too_deep), "too many steps"),
        ((200, too_long), "over 5,000 bytes"),
        ((500, Vec::new()), "HTTP 500"),
    ];
    for ((answer, words), number) in faults.into_iter().zip(1..) {
        bad.answer_all_with(Some(answer));
        let record = registry.sign(number);
        registry.wait_for_problem(0, words);
        let claims = registry.claims(&record);
        assert_eq!(
            (claims.len(), &claims[0]["calendar"]),
            (1, &good.url.clone().into())
        );
    }
    let series = format!("signerd_calendar_up{{calendar=\"{}\"}} 0", bad.url);
    assert!(registry.metrics().contains(&series));
}

#[test]
fn nothing_is_stamped_unless_calendars_are_set() {
    let registry = Registry::start(&["[anchors]\ncalendars = []\n".into()], "");
    let path = format!("/log/anchor/{}.ots", digest_of(&registry.sign(1)));
    assert_eq!(registry.daemon(0).get(&path).status, 404);
    assert!(registry.status(0)["anchored_size"].is_null());
}

#[test]
fn a_calendar_cannot_finish_anothers_commitment() {
    let liar = Calendar::start();
    liar.answer_all_with(Some((200, IN_BLOCK_1.into())));
    let honest = Calendar::naming(Some("https://alias.example".into()));
    let registry = Registry::start(&[settings(&[&liar, &honest])], "");
    let record = registry.sign(1);
    registry.claims(&record);
    // A later round, in which the first stamp is asked about.
    registry.claims(&registry.sign(2));
    honest.mine(100);
    registry.wait_for_block(&record, 100);
}

#[test]
#[ignore = "needs curl and jq"]
fn the_witnesses_page_runs_as_written() {
    let calendar = Calendar::start();
    let mut sandbox = Sandbox::new();
    sandbox.write(
        "signer-data/policy.txt",
        Witness::policy(2, &Witness::three()),
    );
    sandbox.write(
        "signer-data/signerd.toml",
        format!("{WITNESSES}{}", settings(&[&calendar])),
    );
    sandbox
        .shell("cp signer-data/policy.txt . && chmod -R o-rwx signer-data")
        .ok();
    let daemon = sandbox.start("signerd dev");
    sandbox.set_env("REGISTRY", &daemon.url);
    let signed = sandbox.run_with_input("signerctl sign -", "{}").ok();
    sandbox.write("signed.json", &signed.stdout);
    let path = format!("/log/anchor/{}.ots", digest_of(&signed.json()));
    eventually("it is stamped", || daemon.get(&path).status == 200);
    sandbox
        .shell(&manual::blocks("docs/witnesses.md").concat())
        .ok()
        .says("quorum   of witnesses")
        .says("claims a place in the queue")
        .says("witness witness.example/pith ");
}
