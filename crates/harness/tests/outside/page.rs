//! The page at `/`, as a browser shows it.

use pith_signer_harness::eventually;
use serde_json::{Value, json};

use crate::{
    browser::Browser,
    registry::{MARKUP, Registry},
};

const FITS: &str = "document.documentElement.scrollWidth <= document.documentElement.clientWidth";

fn visit(registry: &Registry) -> Browser {
    let mut browser = Browser::new();
    browser.open(&registry.daemon.url);
    browser
}

fn each(browser: &mut Browser, selector: &str, expression: &str) -> Value {
    browser.evaluate(&format!(
        "[...document.querySelectorAll({selector:?})].map(it => {expression})"
    ))
}

fn look_up(browser: &mut Browser, typed: &str) -> String {
    browser.evaluate("digest.focus(); digest.select()");
    browser.call("Input.insertText", json!({ "text": typed }));
    browser.load(|browser| drop(browser.evaluate("document.querySelector('button').click()")));
    browser.text("#result")
}

#[test]
fn the_policy_allows_nothing_but_the_pages_own_style() {
    let reply = Registry::new().daemon.get("/");
    assert_eq!(reply.header("content-type"), "text/html; charset=utf-8");
    let policy = reply.header("content-security-policy");
    assert!(
        policy.starts_with("default-src 'none'; style-src 'sha256-"),
        "{policy}"
    );
    assert!(
        !policy.contains("unsafe") && !policy.contains("script"),
        "{policy}"
    );
}

#[test]
#[ignore = "needs chromium"]
fn it_is_styled_in_light_and_dark_with_no_violation_and_no_other_request() {
    let registry = Registry::with_a_past();
    let mut browser = visit(&registry);
    let mut background = |scheme: &str| {
        let features = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        browser.call("Emulation.setEmulatedMedia", features);
        browser.evaluate("getComputedStyle(document.body).backgroundColor")
    };
    assert_eq!(
        [background("light"), background("dark")],
        ["rgb(246, 245, 241)", "rgb(19, 22, 26)"]
    );
    assert_eq!(browser.reported("Log.entryAdded", "/entry/text"), [""; 0]);
    let requests = browser.reported("Network.requestWillBeSent", "/request/url");
    assert_eq!(requests, [format!("{}/", registry.daemon.url)]);

    // The policy is in force, and a violation would have been seen.
    browser.evaluate(
        "document.head.append(Object.assign(document.createElement('style'), { textContent: 'a{}' }))",
    );
    eventually("the violation is reported", || {
        browser.evaluate("0");
        browser.reported("Log.entryAdded", "/entry/source") == ["security"]
    });
}

#[test]
#[ignore = "needs chromium"]
fn it_shows_every_key_and_the_log_and_keeps_markup_as_text() {
    let registry = Registry::with_a_past();
    let mut browser = visit(&registry);
    let card = browser.text("#active-key");
    for member in [
        "/key_id",
        "/fingerprint_sha256_hex",
        "/fingerprint_sha256_b32_first128bits",
        "/keys/3/key_id",
    ] {
        assert!(
            card.contains(&registry.published(member)),
            "{member} is not in {card}"
        );
    }
    let statuses = each(&mut browser, "#timeline .badge", "it.textContent");
    assert_eq!(
        statuses,
        json!([
            "next",
            "active",
            "retired",
            "revoked",
            "cancelled",
            "retired"
        ])
    );
    let drawn = "it.getBBox().width > 0 && it.getBoundingClientRect().right <= it.ownerSVGElement.getBoundingClientRect().right + 1";
    assert_eq!(
        each(&mut browser, "#timeline .window", drawn),
        json!(vec![true; 5])
    );
    assert_eq!(
        browser.text("#log pre"),
        registry.daemon.get("/log/checkpoint").text()
    );
    assert_eq!(browser.text("q"), MARKUP);
    assert_eq!(each(&mut browser, "script, img", "it.outerHTML"), json!([]));

    let commands = browser
        .text("#check pre")
        .replace("https://registry.example", &registry.daemon.url);
    registry.sandbox.shell(&commands).ok();
    assert_eq!(registry.saved("keys.json"), registry.document());
    assert_eq!(
        registry.sandbox.read("mirror/log/checkpoint"),
        browser.text("#log pre")
    );
}

#[test]
#[ignore = "needs chromium"]
fn the_lookup_finds_a_digest_and_links_to_its_proof() {
    let registry = Registry::new();
    registry.sign(1, "record.json");
    let digest = registry.saved("record.json")["canonical_sha256"]
        .as_str()
        .unwrap()
        .to_owned();
    let mut browser = visit(&registry);
    assert!(look_up(&mut browser, &"0".repeat(64)).starts_with("Not in the log"));
    let markup = format!("\">{MARKUP}");
    assert!(look_up(&mut browser, &markup).starts_with("That is not a digest"));
    assert_eq!(browser.evaluate("digest.value"), markup);

    let found = look_up(&mut browser, &format!(" sha256:{} ", digest.to_uppercase()));
    assert!(
        found.starts_with(&format!(
            "Entry 1: receipt, by {}",
            registry.published("/key_id")
        )),
        "{found}"
    );
    browser.load(|browser| drop(browser.evaluate("document.querySelector('#result a').click()")));
    assert_eq!(
        browser.text("body"),
        registry.daemon.get(&format!("/log/proof/{digest}")).text()
    );
}

#[test]
#[ignore = "needs chromium"]
fn nothing_overflows_sideways_on_a_phone() {
    let registry = Registry::with_a_past();
    registry.revoke_active(&"W".repeat(500));
    let mut browser = Browser::new();
    let phone = json!({ "width": 320, "height": 640, "deviceScaleFactor": 2, "mobile": true });
    browser.call("Emulation.setDeviceMetricsOverride", phone);
    browser.open(&registry.daemon.url);
    look_up(
        &mut browser,
        registry.saved("first.json")["canonical_sha256"]
            .as_str()
            .unwrap(),
    );
    assert_eq!(
        browser.evaluate("document.documentElement.clientWidth"),
        320
    );
    assert_eq!(browser.evaluate(FITS), true);
    browser.evaluate("document.body.style.overflowWrap = 'normal'");
    assert_eq!(
        browser.evaluate(FITS),
        false,
        "the check cannot see an overflow"
    );
}
