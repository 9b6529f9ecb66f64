//! The page at `/`, as a browser shows it.

use pith_signer_harness::eventually;
use serde_json::json;

use crate::{
    browser::{Browser, PHONE},
    registry::{MARKUP, Registry},
};

#[test]
fn the_policy_allows_nothing_but_the_pages_own_style_and_script() {
    let reply = Registry::new().daemon.get("/");
    assert_eq!(reply.header("content-type"), "text/html; charset=utf-8");
    let policy = reply.header("content-security-policy");
    assert!(
        policy.starts_with("default-src 'none'; style-src 'sha256-"),
        "{policy}"
    );
    assert!(
        !policy.contains("unsafe") && policy.contains("script-src 'sha256-"),
        "{policy}"
    );
}

#[test]
#[ignore = "needs chromium"]
fn it_is_styled_in_light_and_dark_with_no_violation_and_no_other_request() {
    let registry = Registry::with_a_past();
    let mut browser = Browser::at(&registry.daemon.url);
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
        browser
            .reported("Log.entryAdded", "/entry/source")
            .contains(&"security")
    });
}

#[test]
#[ignore = "needs chromium"]
fn it_shows_every_key_and_the_log_and_keeps_markup_as_text() {
    let registry = Registry::with_a_past();
    let mut browser = Browser::at(&registry.daemon.url);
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
    let statuses = browser.each("#timeline .badge", "it.textContent");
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
        browser.each("#timeline .window", drawn),
        json!(vec![true; 5])
    );
    assert_eq!(
        browser.text("#log pre"),
        registry.daemon.get("/log/checkpoint").text()
    );
    assert_eq!(browser.text("q"), MARKUP);
    browser.assert_nothing_ran();
    assert_eq!(browser.text("#own-pin"), registry.pin());
    assert_eq!(
        browser.text(".cutoff").matches(" UTC").count(),
        2,
        "the revocation's and the cut-off's"
    );
    assert!(
        browser
            .text(".cancelled .detail")
            .contains("called off at 20")
    );

    let commands = browser
        .text("#audit pre")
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
fn a_young_registrys_timeline_has_dates_and_its_values_can_be_copied() {
    let registry = Registry::new();
    registry.change_keys("rotate --in 30d");
    let mut browser = Browser::at(&registry.daemon.url);
    assert_eq!(browser.text(".ends").matches(" UTC").count(), 2);

    let permissions = ["clipboardReadWrite", "clipboardSanitizedWrite"];
    browser.call(
        "Browser.grantPermissions",
        json!({ "permissions": permissions }),
    );
    browser.call(
        "Emulation.setFocusEmulationEnabled",
        json!({ "enabled": true }),
    );
    browser.evaluate("document.querySelector('#own-pin + button').click()");
    eventually("it is copied", || {
        browser.text("#own-pin + button") == "Copied"
    });
    assert_eq!(
        browser.evaluate("navigator.clipboard.readText()"),
        registry.pin()
    );

    browser.load(|browser| drop(browser.evaluate("document.querySelector('#audit a').click()")));
    assert!(browser.text("body").starts_with("# For auditors"));
}

#[test]
#[ignore = "needs chromium"]
fn with_many_keys_a_phone_has_the_check_on_its_first_screen_and_nothing_overflows() {
    let registry = Registry::with_a_past();
    registry.revoke_active(&"W".repeat(500));
    for _ in 0..24 {
        registry.change_keys("rotate --now");
    }
    let mut browser = Browser::new();
    browser.set_width(PHONE);
    browser.open(&registry.daemon.url);
    assert_eq!(browser.each(".badge", "1").as_array().unwrap().len(), 31);
    let screens_down = browser.each(
        "#check, #look-up",
        "Math.floor(it.getBoundingClientRect().bottom / 640)",
    );
    assert_eq!(screens_down, json!([0, 1]));

    browser.each("details", "it.open = true");
    assert_eq!(
        browser.evaluate("document.documentElement.clientWidth"),
        PHONE
    );
    assert!(!browser.overflows_sideways());
    browser.evaluate("document.body.style.overflowWrap = 'normal'");
    assert!(
        browser.overflows_sideways(),
        "the check cannot see an overflow"
    );
}

#[test]
#[ignore = "needs chromium"]
fn without_scripts_it_shows_the_keys_and_says_what_is_missing() {
    let registry = Registry::new();
    let mut browser = Browser::new();
    browser.call(
        "Emulation.setScriptExecutionDisabled",
        json!({ "value": true }),
    );
    browser.open(&registry.daemon.url);
    let shown = browser.evaluate("document.body.innerText");
    let shown = shown.as_str().unwrap();
    assert!(
        shown.contains(&registry.published("/fingerprint_sha256_hex"))
            && shown.contains("needs JavaScript")
    );
    assert!(shown.contains("Look up") && !shown.contains("Pick a file"));
}
