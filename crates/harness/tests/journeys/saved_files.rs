//! Each kind of file gives the same result however an editor or a shell has saved it.

use pith_signer_core::digest::Digest;
use pith_signer_harness::{Sandbox, documents::record};
use pith_signer_secrets::private_key::{self, Seed};

use crate::{
    recovery::{lose_seal_key, recoverable},
    registry::{KEY_ID, Registry, SEED, held_key, json_lines, with_seed},
};

fn savings(text: &str) -> Vec<(&'static str, Vec<u8>)> {
    let windows = text.replace('\n', "\r\n");
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect();
    vec![
        ("a byte-order mark", format!("\u{feff}{text}").into()),
        ("CRLF", windows.clone().into()),
        (
            "UTF-16 from PowerShell",
            utf16(&format!("\u{feff}{windows}"), u16::to_le_bytes),
        ),
        (
            "big-endian UTF-16",
            utf16(&format!("\u{feff}{text}"), u16::to_be_bytes),
        ),
        ("UTF-16 with no mark", utf16(text, u16::to_le_bytes)),
        (
            "blank lines around it",
            format!("\n \n{text}\n\t\n\n").into(),
        ),
        ("spaces at line ends", text.replace('\n', " \n").into()),
        ("no final newline", text.trim_end().into()),
    ]
}

/// Requires that a script, which reads `file`, prints the same however the file is saved.
#[track_caller]
fn assert_same(sandbox: &Sandbox, file: &str, script: &str) {
    let original = sandbox.read(file);
    let expected = sandbox.shell(script).ok().stdout;
    assert!(!expected.is_empty(), "{script} prints nothing");
    for (saving, bytes) in savings(&original) {
        sandbox.write(file, bytes);
        let run = sandbox.shell(script);
        assert_eq!(
            (run.code, &run.stdout),
            (0, &expected),
            "{file} with {saving}: {}",
            run.stderr
        );
    }
    sandbox.write(file, original);
}

#[test]
fn json_and_json_lines() {
    let registry = Registry::trial();
    let mut document = record(1);
    // In UTF-16 these hold the byte of a line feed, on either side of a zero.
    document["title"] = "Ċ\u{a00}Ā\u{a0a}Ā\u{a00} 😀".into();
    registry.write("one.json", format!("{document:#}\n"));
    registry.write("many.jsonl", json_lines([document, record(2), record(3)]));
    for file in ["one.json", "many.jsonl"] {
        assert_same(&registry, file, &format!("signerctl canon {file}"));
        assert_same(
            &registry,
            file,
            &format!("signerctl sign - < {file} | signerctl digest -"),
        );
    }
}

#[test]
fn json_lines_joined_from_files_with_marks_and_blank_lines() {
    let sandbox = Sandbox::new();
    let lines = [record(1), record(2), record(3)];
    let expected = sandbox
        .run_with_input("signerctl digest -", json_lines(&lines))
        .ok()
        .stdout;
    let joined: String = lines
        .iter()
        .map(|line| format!("\u{feff}{line}\r\n\r\n"))
        .collect();
    assert_eq!(
        sandbox
            .run_with_input("signerctl digest -", joined)
            .ok()
            .stdout,
        expected
    );
}

#[test]
fn text_in_another_encoding_is_named_by_its_line() {
    let latin1 = b"{\"a\": 1}\n{\"a\": \"caf\xe9\"}\n{\"a\": 3}\n";
    let run = Sandbox::new()
        .run_with_input("signerctl canon -", latin1)
        .exits(2);
    assert_eq!(
        run.says("line 2 is not UTF-8").stdout,
        "{\"a\":1}\n{\"a\":3}\n"
    );
}

#[test]
fn what_is_not_json_is_refused_with_its_cause() {
    for (text, cause) in [
        ("```json\n{\n  \"a\": 1\n}\n```\n", "Markdown fence"),
        ("// A note\n{\n  \"a\": 1\n}\n", "no comments"),
        (
            "{\"a\": 1}\n# A note\n",
            "line 2, column 1: expected a JSON value; JSON has no comments",
        ),
        ("{\"a\": 1}\r{\"a\": 2}\r", "CR alone"),
    ] {
        Sandbox::new()
            .run_with_input("signerctl digest -", text)
            .exits(2)
            .says(cause);
    }
}

#[test]
fn the_digest_of_a_list_comes_with_a_warning() {
    let run = Sandbox::new()
        .run_with_input("signerctl digest -", "[{}, {}]")
        .ok()
        .says("the whole list");
    assert_eq!(run.stdout.trim(), Digest::of("[{},{}]").to_string());
}

#[test]
fn key_documents_signed_documents_and_proofs() {
    let registry = Registry::imported();
    registry.sign_records(0..2, "signed.jsonl");
    registry.revoke(KEY_ID);
    registry.save_keys("keys.json");
    registry.write("proofs", registry.ctl("log proof signed.jsonl").ok().stdout);
    for file in ["keys.json", "signed.jsonl", "proofs"] {
        assert_same(
            &registry,
            file,
            "signerctl verify signed.jsonl --keys keys.json --proof proofs",
        );
    }
    assert_same(
        &registry,
        "keys.json",
        &format!(
            "signerctl key fetch {} --out keys.json",
            registry.daemon.url
        ),
    );
}

#[test]
fn private_and_public_keys() {
    let sandbox = with_seed();
    sandbox.write("seed.hex", sandbox.read("seed.hex") + "\n");
    sandbox.write("key.pem", &*private_key::pem(&Seed::new(SEED)));
    sandbox.run("signerctl recovery keygen --out recovery").ok();
    for (file, key) in [
        ("seed.hex", "seed.hex"),
        ("key.pem", "key.pem"),
        ("recovery.pub", "key.pem"),
    ] {
        let import = format!("--import-key {key} --key-id {KEY_ID} --recovery-key recovery.pub");
        let fingerprint = held_key().public().fingerprint();
        let init = format!(
            "signerd init --origin a.example {import} | grep {fingerprint}; rm -r signer-data"
        );
        assert_same(&sandbox, file, &init);
    }
}

#[test]
fn tokens() {
    let (registry, options) = Registry::with_builder("");
    assert_same(
        &registry,
        "builder.token",
        &format!("echo {{}} | signerctl sign - {options} | grep -o '\"builder\"'"),
    );
}

#[test]
fn recovery_requests_keys_and_approvals() {
    let sandbox = lose_seal_key(recoverable());
    sandbox
        .run("signerd recovery prepare --out request.json --new-seal-key")
        .ok();
    sandbox
        .run("signerctl recovery sign request.json --key b.key --out b --yes")
        .ok();
    for file in ["request.json", "a.key"] {
        assert_same(
            &sandbox,
            file,
            "rm -f a; signerctl recovery sign request.json --key a.key --out a --yes; cat a",
        );
    }
    assert_same(
        &sandbox,
        "a",
        "cp -a signer-data copy; signerd recovery apply a b --data copy --yes; rm -r copy",
    );
}
