//! Looking a digest or a Pith number up on the page.

use pith_signer_core::digest::Digest;
use pith_signer_harness::documents;
use serde_json::json;

use crate::{
    browser::{Browser, PHONE},
    registry::{MARKUP, Registry, digest_at},
};

fn look_up(browser: &mut Browser, typed: &str) -> String {
    browser.type_into("digest", typed);
    browser.load(|browser| browser.press("Enter"));
    browser
        .text("#result")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ")
}

fn digest_of(record: u64) -> Digest {
    documents::digest(&documents::record(record))
}

#[test]
#[ignore = "needs chromium"]
fn it_finds_a_digest_or_a_number_links_to_the_proof_and_says_that_no_file_was_checked() {
    let registry = Registry::new();
    registry.sign(1, "record.json");
    let digest = digest_of(1);
    let mut browser = Browser::new();
    browser.set_width(PHONE);
    browser.open(&registry.daemon.url);
    for absent in ["0".repeat(64), "pith:ZZZZZZZZ".into()] {
        assert!(look_up(&mut browser, &absent).starts_with("Not in the log"));
    }
    let markup = format!("\">{MARKUP}");
    assert!(look_up(&mut browser, &markup).starts_with("That is neither"));
    assert_eq!(browser.evaluate("digest.value"), markup);
    browser.assert_nothing_ran();

    let number = digest.base32_prefix();
    let entry = format!("Entry 1: receipt, by {}", registry.published("/key_id"));
    for typed in [
        format!("pith:2026:{number}"),
        format!("pith:{number:.8}"),
        format!(" \"sha256: {digest}\", "),
    ] {
        let found = look_up(&mut browser, &typed);
        assert!(
            found.starts_with(&entry) && found.contains("No file was checked"),
            "{found}"
        );
        assert!(!browser.overflows_sideways());
    }
    pith_signer_harness::eventually("the answer is in view", || {
        browser.each("#result", "it.getBoundingClientRect().top < innerHeight") == json!([true])
    });
    browser.load(|browser| drop(browser.evaluate("document.querySelector('#result a').click()")));
    assert_eq!(
        browser.text("body"),
        registry.daemon.get(&format!("/log/proof/{digest}")).text()
    );
}

#[test]
#[ignore = "needs chromium"]
fn asking_again_shows_what_a_revocation_did_to_each_keys_signature() {
    let registry = Registry::new();
    registry.sign(1, "early.json");
    registry.sign(2, "late.json");
    let mut browser = Browser::at(&registry.daemon.url);
    let late = digest_of(2).to_string();
    assert!(!look_up(&mut browser, &late).contains("does not count"));

    let since = registry.saved("late.json")["receipt"]["signed_at"].take();
    let key_id = registry.published("/key_id");
    registry.change_keys(&format!(
        "revoke {key_id} --reason leak --since {}",
        since.as_str().unwrap()
    ));
    registry.sign(2, "again.json");
    assert!(
        look_up(&mut browser, &late)
            .contains("logged after the key’s cut-off, so it does not count")
    );
    assert_eq!(
        browser.each("#result .result", "it.className"),
        json!(["result bad", "result found"])
    );
    assert!(look_up(&mut browser, &digest_of(1).to_string()).contains("so it still counts"));
}

#[test]
fn a_number_is_found_in_any_part_of_a_log_that_grows() {
    let registry = Registry::new();
    let is_found = |index: u64| {
        let page = registry.daemon.get(&format!(
            "/?digest=pith:{:.12}",
            digest_at(index).base32_prefix()
        ));
        assert!(!page.text().contains("still being read"));
        page.text().contains(&format!("Entry {index}: receipt"))
    };
    registry.fill(1..600);
    assert_eq!([1, 599, 600].map(is_found), [true, true, false]);
    registry.fill(600..5000);
    assert_eq!([1, 600, 4999].map(is_found), [true; 3]);
}
