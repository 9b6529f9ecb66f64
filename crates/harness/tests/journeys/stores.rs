//! Making a store, importing its first key, and who may serve it.

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use data_encoding::HEXLOWER;
use pith_signer_harness::{Sandbox, documents::record, eventually};
use pith_signer_secrets::private_key::{self, Seed};
use serde_json::json;

use crate::registry::{IMPORT, KEY_ID, Registry, SEED, held_key, with_seed};

const INIT: &str = "signerd init --origin registry.example --no-recovery";

#[test]
fn dev_and_serve_refuse_each_others_stores() {
    let Registry { daemon, sandbox } = Registry::trial();
    daemon.stop();
    sandbox
        .run("signerd serve --http 127.0.0.1:0")
        .exits(1)
        .says("signerd dev");
    sandbox.run(&format!("{INIT} --data live")).ok();
    sandbox
        .run("signerd dev --data live --http 127.0.0.1:0")
        .exits(1)
        .says("signerd serve");
}

#[test]
fn serve_makes_no_store() {
    let sandbox = Sandbox::new();
    sandbox
        .run("signerd serve --http 127.0.0.1:0")
        .exits(1)
        .says("signerd init");
    assert!(!sandbox.path("signer-data").exists());
}

#[test]
fn init_replaces_no_store_even_a_missing_one() {
    let sandbox = Sandbox::new();
    sandbox.run(INIT).ok().says("Move it out of that folder");
    sandbox.run(INIT).exits(1).says("never replaced");
    std::fs::remove_file(sandbox.path("signer-data/store.sqlite")).unwrap();
    sandbox.run(INIT).exits(1).says("has had a store");
}

#[test]
fn a_second_daemon_is_refused_and_the_first_signs_on() {
    let registry = Registry::trial();
    registry
        .run("signerd dev --http 127.0.0.1:0")
        .exits(1)
        .says("another signerd is using");
    assert_eq!(registry.sign(&record(1))["canonical_record"], record(1));
}

#[test]
fn what_dev_suggests_works() {
    let registry = Registry::trial();
    eventually("the suggestions are printed", || {
        registry.daemon.log().contains("Ctrl-C")
    });
    let log = registry.daemon.log();
    let steps: Vec<_> = log.lines().filter(|line| line.starts_with("  ")).collect();
    registry
        .shell(&format!("exec < <(yes)\n{}", steps.join("\n")))
        .ok()
        .says("valid")
        .says("the log is sound");
    assert_eq!(registry.key_statuses(), ["retired", "active"]);
}

#[test]
fn a_key_is_imported_from_a_file_or_stdin_in_any_form() {
    let public = held_key().public();
    let [d, x] = [&SEED, public.bytes()].map(|bytes| BASE64_URL_SAFE_NO_PAD.encode(bytes));
    let forms = [
        SEED.to_vec(),
        HEXLOWER.encode(&SEED).to_uppercase().into(),
        BASE64_STANDARD
            .encode([SEED, *public.bytes()].concat())
            .into(),
        private_key::pem(&Seed::new(SEED)).as_bytes().into(),
        json!({ "kty": "OKP", "crv": "Ed25519", "d": d, "x": x })
            .to_string()
            .into(),
    ];
    for (form, source) in forms.iter().flat_map(|form| [(form, "key"), (form, "-")]) {
        let sandbox = Sandbox::new();
        sandbox.write("key", if source == "-" { &[][..] } else { form });
        let line = format!("{INIT} --import-key {source} --key-id {KEY_ID}");
        sandbox
            .run_with_input(&line, form)
            .ok()
            .says(KEY_ID)
            .says(&public.fingerprint().to_string());
    }
}

#[test]
fn a_refused_import_stores_nothing() {
    let sandbox = with_seed();
    let public = held_key().public();
    let expecting = format!("--expect-fingerprint {}", public.fingerprint());
    for (key, option, code, cause) in [
        (public.pem().unwrap(), "", 2, "this is a public key"),
        (
            HEXLOWER.encode(&[SEED, [9; 32]].concat()),
            "",
            2,
            "halves do not match",
        ),
        ("not a key".into(), "", 2, "not a key in a known form"),
        (
            HEXLOWER.encode(public.bytes()),
            &expecting,
            1,
            "or the public half",
        ),
    ] {
        for command in [INIT, "signerd dev --http 127.0.0.1:0"] {
            let line = format!("{command} --import-key - --key-id {KEY_ID} {option}");
            let refused = sandbox.run_with_input(&line, &key).exits(code).says(cause);
            assert!(!refused.stderr.contains(&HEXLOWER.encode(&SEED)));
            assert!(!sandbox.path("signer-data").exists(), "{cause}");
        }
    }
    sandbox.run(&format!("{INIT} {IMPORT} {expecting}")).ok();
}
