//! Output is safe on a terminal and in a pipe.

use pith_signer_core::text::is_unsafe;
use pith_signer_harness::{Run, documents::record};
use serde_json::json;

use crate::registry::{KEY_ID, Registry};

const HOSTILE: &str = "\u{1b}[2J\u{9b}1m\u{7}\r\u{202e}\nforged line";

#[track_caller]
fn assert_harmless(run: Run) {
    let Run { stdout, stderr, .. } = &run.says("forged line");
    for line in stdout.split('\n').chain(stderr.split('\n')) {
        assert!(
            !line.contains(is_unsafe) && !line.starts_with("forged line"),
            "{line:?} in {stdout}{stderr}"
        );
    }
}

#[test]
fn text_from_a_document_puts_no_control_character_or_line_of_its_own_in_the_output() {
    let registry = Registry::trial();
    let feed = |command: &str, document: String| {
        registry.write("hostile.json", document);
        registry.ctl(command)
    };
    let signed = feed(
        "sign hostile.json",
        json!({ HOSTILE: 1, "canonical_record": record(1) }).to_string(),
    )
    .ok();
    let mut document = signed.json();
    assert_eq!(document[HOSTILE], 1);
    assert_harmless(signed);
    for format in ["", "--json"] {
        assert_harmless(
            feed(
                &format!("verify hostile.json --keys SITE {format}"),
                document.to_string(),
            )
            .ok(),
        );
    }
    document["receipt"]["key_id"] = HOSTILE.into();
    document["receipt"]["public_key_fingerprint"] = "0".repeat(32).into();
    assert_harmless(feed(
        "verify hostile.json --keys SITE",
        document.to_string(),
    ));
    assert_harmless(
        feed(
            "digest hostile.json",
            format!("{{{0}:1,{0}:2}}", json!(HOSTILE)),
        )
        .exits(2),
    );
    let event = json!({ "event_type": "note", "signer": { "key_id": HOSTILE } });
    assert_harmless(feed("sign hostile.json", event.to_string()).exits(1));

    let mut keys = registry.key_document();
    keys["history"][0]["statement"]["action"] = HOSTILE.into();
    assert_harmless(feed("key list --keys hostile.json", keys.to_string()).exits(1));
    assert_harmless(
        feed(
            "recovery sign hostile.json --key none --out none",
            keys["history"][0].to_string(),
        )
        .exits(2),
    );
    assert!(!registry.daemon.log().replace('\n', "").contains(is_unsafe));
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let registry = Registry::imported();
    registry.sign_records(0..3, "signed.jsonl");
    registry.save_keys("keys.json");
    for arguments in [
        "sign signed.jsonl",
        "canon signed.jsonl",
        "digest signed.jsonl",
        "verify signed.jsonl --keys keys.json",
        "status",
        "key list",
        &format!("key export {KEY_ID}"),
        "log list",
        "log proof signed.jsonl",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        // Until a child that another test has just forked runs its program, it holds the reader too.
        drop(reader);
        pith_signer_harness::eventually("the pipe is closed", || {
            std::io::Write::write(&mut &writer, b"x").is_err()
        });
        let output = registry
            .command(&format!("signerctl {arguments}"))
            .stdout(writer)
            .output()
            .unwrap();
        assert_eq!(
            (output.status.code(), &output.stderr[..]),
            (Some(141), &b""[..]),
            "{arguments}"
        );
    }
}
