//! Checking a document on the page: from a daemon, behind a prefix, on a mirror and in a saved copy.

use std::{fs, os::unix::fs::PermissionsExt};

use pith_signer_harness::{Nginx, Sandbox, Witness, documents, eventually};
use serde_json::{Value, json};

use crate::{
    browser::{Browser, DESKTOP, PHONE},
    registry::{MARKUP, Registry},
};

/// The verdict in a word, once there is one.
fn verdict(browser: &mut Browser) -> String {
    eventually("there is a verdict", || {
        browser.each(".verdict", "1") == json!([1])
    });
    browser.text(".verdict h3")
}

/// By keyboard alone.
fn paste(browser: &mut Browser, text: &str) -> String {
    browser.type_into("document", text);
    browser.press("Tab");
    browser.press("Enter");
    verdict(browser)
}

fn give(browser: &mut Browser, field: &str, text: &str) {
    browser.evaluate("trust.open = true");
    browser.type_into(field, text);
}

#[track_caller]
fn assert_reports(browser: &mut Browser, wanted: &[&str]) {
    let report = browser.text("#report");
    for text in wanted {
        assert!(report.contains(text), "no {text:?} in {report}");
    }
}

fn signed(registry: &Registry, document: impl ToString) -> String {
    registry
        .sandbox
        .run_with_input("signerctl sign -", document.to_string())
        .ok()
        .stdout
}

fn altered(text: &str) -> String {
    text.replace("cs.CR", "cs.AI")
}

#[test]
#[ignore = "needs chromium"]
fn it_shows_what_is_signed_and_what_is_not_and_keeps_hostile_text_as_text_at_any_width() {
    let registry = Registry::with_a_past();
    let hostile = format!("{MARKUP}\u{202e}{}", "W".repeat(300));
    let record =
        json!({ "canonical_record": { &hostile: hostile, "weight": 1.0 }, &hostile: hostile });
    let record = signed(&registry, record);
    let mut foreign: Value = serde_json::from_str(&record).unwrap();
    foreign["receipt"]["key_id"] = json!(hostile);
    let mut browser = Browser::new();
    for width in [DESKTOP, PHONE] {
        browser.set_width(width);
        browser.open(&registry.daemon.url);
        assert_eq!(paste(&mut browser, &record), "Valid");
        let key_id = registry.published("/key_id");
        let wanted = [
            "\"weight\": 1.0",
            &key_id,
            "as entry",
            "Not signed",
            "<script>",
            "You gave no pin",
        ];
        assert_reports(&mut browser, &wanted);
        assert!(!browser.text("#report").contains('\u{202e}'));
        assert_eq!(browser.evaluate("document.activeElement.id"), "report");
        assert!(!browser.overflows_sideways());

        assert_ne!(paste(&mut browser, &foreign.to_string()), "Valid");
        assert_eq!(paste(&mut browser, &hostile), "Unreadable");
        for field in ["policy", "pin"] {
            give(&mut browser, field, &hostile);
            assert_eq!(paste(&mut browser, &record), "Unreadable");
            assert!(!browser.overflows_sideways());
        }
        browser.assert_nothing_ran();
        assert_eq!(
            browser
                .reported("Network.requestWillBeSent", "/request/method")
                .iter()
                .find(|method| **method != "GET"),
            None
        );
    }
}

#[test]
#[ignore = "needs chromium"]
fn no_verdict_outlasts_a_change_of_the_text_the_keys_or_the_site() {
    let registry = Registry::new();
    let record = signed(&registry, documents::record(1));
    let mut browser = Browser::at(&registry.daemon.url);
    assert_eq!(paste(&mut browser, &altered(&record)), "Not valid");
    assert_eq!(browser.each("#report pre", "1"), json!([]));
    assert_eq!(paste(&mut browser, &record), "Valid");
    browser.type_into("document", &altered(&record));
    assert_eq!(browser.text("#report"), "");

    give(&mut browser, "pin", &"0".repeat(64));
    assert_eq!(paste(&mut browser, &record), "Undecided");
    give(&mut browser, "pin", &registry.pin());
    registry.revoke_active("leak");
    assert_eq!(paste(&mut browser, &record), "Valid");
    assert_reports(&mut browser, &["still counts"]);

    let digest = documents::digest(&documents::record(1));
    registry
        .sandbox
        .run(&format!(
            "signerctl log retract --digest {digest} --reason mistake --yes"
        ))
        .ok();
    assert_eq!(paste(&mut browser, &record), "Not valid");
    let later = signed(&registry, documents::record(2));
    registry.daemon.stop();
    assert_eq!(paste(&mut browser, &later), "Not checked");
}

#[test]
#[ignore = "needs chromium"]
fn a_stolen_keys_signature_that_is_not_in_the_log_is_not_valid() {
    let registry = Registry::new();
    let thief = Sandbox::new();
    thief
        .run(&format!(
            "cp -r {} .",
            registry.sandbox.path("signer-data").display()
        ))
        .ok();
    let _copy = thief.start("signerd serve");
    let forged = thief.run_with_input("signerctl sign -", "{}").ok().stdout;
    let mut browser = Browser::at(&registry.daemon.url);
    assert_eq!(paste(&mut browser, &forged), "Undecided");
    assert_reports(&mut browser, &["not in its log"]);
}

#[test]
#[ignore = "needs chromium"]
fn a_real_receipt_that_is_dressed_as_another_record_is_not_green() {
    let registry = Registry::new();
    registry.sign(1, "record.json");
    let mut dressed = registry.saved("record.json")["receipt"].take();
    dressed["canonical_record "] = documents::record(2);
    let mut browser = Browser::at(&registry.daemon.url);
    assert!(paste(&mut browser, &dressed.to_string()).contains("no content was checked"));
    assert_eq!(browser.each(".good", "1"), json!([]));
}

#[test]
#[ignore = "needs chromium"]
fn a_bundle_can_be_picked_or_dropped_and_a_policy_gives_its_witnessed_time() {
    let sandbox = Sandbox::new();
    let policy = Witness::policy(2, &Witness::three());
    sandbox.write("policy.txt", &policy);
    sandbox.write(
        "signer-data/signerd.toml",
        "[witnesses]\npolicy_file = '../policy.txt'\nevery = '1s'",
    );
    let registry = Registry::in_sandbox(sandbox);
    let as_json = |text: String| serde_json::from_str::<Value>(&text).unwrap();
    let record = as_json(signed(&registry, documents::record(1)));
    let event = as_json(signed(&registry, documents::event(&record)));
    let bundle = signed(&registry, documents::bundle(&record, &[event]));
    registry
        .sandbox
        .write("<img src=x>.json", format!("\u{feff}{bundle}\r\n"));
    registry.sandbox.write("altered.json", altered(&bundle));
    let audit = format!(
        "signerctl log audit {} --policy policy.txt",
        registry.daemon.url
    );
    registry.sandbox.run(&audit).ok();

    let mut browser = Browser::at(&registry.daemon.url);
    give(&mut browser, "policy", &policy);
    let field = browser.call("Runtime.evaluate", json!({ "expression": "file" }));
    let files = [registry.sandbox.path("<img src=x>.json")];
    browser.call(
        "DOM.setFileInputFiles",
        json!({ "objectId": field["result"]["objectId"], "files": files }),
    );
    assert_eq!(verdict(&mut browser), "Valid");
    assert_reports(
        &mut browser,
        &[
            "<img src=x>.json",
            "bundle for pith:2026:",
            "WitnessedBy 20",
        ],
    );
    browser.evaluate("document.querySelector('#report details').open = true");
    eventually("the inner signatures are shown", || {
        browser.each(".signature", "1") == json!([1, 1, 1])
    });
    browser.assert_nothing_ran();

    let data = json!({ "items": [], "files": [registry.sandbox.path("altered.json")], "dragOperationsMask": 1 });
    for kind in ["dragEnter", "dragOver", "drop"] {
        browser.call(
            "Input.dispatchDragEvent",
            json!({ "type": kind, "x": 50, "y": 50, "data": data }),
        );
    }
    eventually("the dropped file is judged", || {
        browser.text("#report").starts_with("Not validaltered.json")
    });
}

#[test]
#[ignore = "needs chromium and nginx"]
fn it_works_behind_a_prefix_and_on_a_mirror() {
    let registry = Registry::with_a_past();
    let sandbox = &registry.sandbox;
    let audit = format!(
        "signerctl log audit {} --mirror mirror",
        registry.daemon.url
    );
    sandbox.run(&audit).ok();
    fs::set_permissions(sandbox.path(""), PermissionsExt::from_mode(0o755)).unwrap();
    let nginx = Nginx::start(
        "types { text/html html; }",
        &format!(
            "location /live/ {{ proxy_pass {}/; }} location /mirror/ {{ root {}; }}",
            registry.daemon.url,
            sandbox.path("").display()
        ),
    );
    let mut browser = Browser::new();
    for prefix in ["mirror", "live"] {
        browser.open(&format!("{}/{prefix}/", nginx.url));
        let revoked = sandbox.read("revoked.json");
        assert_eq!(
            paste(&mut browser, &revoked),
            "Valid",
            "{}",
            browser.text("#report")
        );
        assert_eq!(paste(&mut browser, &altered(&revoked)), "Not valid");
        browser.assert_nothing_ran();
        for link in browser.each("a", "it.href").as_array().unwrap() {
            let reply = pith_signer_harness::Reply::fetch(link.as_str().unwrap(), &[]);
            assert_eq!(reply.unwrap().status, 200, "{link}");
        }
    }
    browser.type_into("digest", &"0".repeat(64));
    browser.load(|browser| browser.press("Enter"));
    assert!(browser.text("#result").contains("Not in the log"));

    sandbox.write("mirror/index.html", "Its operator's own");
    sandbox.run(&audit).ok();
    assert_eq!(sandbox.read("mirror/index.html"), "Its operator's own");
}

#[test]
#[ignore = "needs chromium"]
fn a_saved_copy_checks_with_the_registry_gone_and_says_what_it_cannot_know() {
    let registry = Registry::with_a_past();
    let pin = registry.pin();
    let Registry { daemon, sandbox } = registry;
    sandbox
        .run(&format!(
            "signerctl evidence revoked.json --log {} --out evidence.json",
            daemon.url
        ))
        .ok();
    let mut browser = Browser::at(&daemon.url);
    let downloads = json!({ "behavior": "allow", "downloadPath": sandbox.path("") });
    browser.call("Browser.setDownloadBehavior", downloads);
    browser.evaluate("save.click()");
    let saved = sandbox.path("check-registry.example.html");
    eventually("it is saved", || saved.exists());
    daemon.stop();

    let url = format!("file://{}", saved.display());
    browser.open(&url);
    give(&mut browser, "pin", &pin);
    assert_eq!(paste(&mut browser, &sandbox.read("evidence.json")), "Valid");
    assert_reports(&mut browser, &["and it is in the log"]);
    assert_eq!(
        paste(&mut browser, &altered(&sandbox.read("evidence.json"))),
        "Not valid"
    );
    assert_eq!(
        paste(&mut browser, &sandbox.read("revoked.json")),
        "Undecided"
    );
    assert_eq!(paste(&mut browser, &sandbox.read("active.json")), "Valid");
    assert_reports(
        &mut browser,
        &[
            "nothing here shows that it is in the log",
            "later revocation",
        ],
    );
    assert_eq!(
        browser.reported("Network.requestWillBeSent", "/request/url"),
        [url]
    );
    browser.assert_nothing_ran();
}
