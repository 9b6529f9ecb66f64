//! The samples in `keys.example/`.

use pith_signer_core::digest::Digest;
use pith_signer_harness::{Sandbox, manual, repository};
use pith_signer_secrets::key_import;

use crate::registry::{Registry, text};

fn with_samples() -> Sandbox {
    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(
        repository().join("keys.example"),
        sandbox.path("keys.example"),
    )
    .unwrap();
    sandbox
}

#[test]
fn the_sample_document_has_a_past_and_a_pending_rollover_from_the_throwaway_key() {
    let sandbox = with_samples();
    let seed =
        key_import::private_key(sandbox.read("keys.example/throwaway.pem").as_bytes()).unwrap();
    assert_eq!(*seed, Digest::of("pith-signer throwaway key").0);
    let keys = sandbox
        .run("signerctl key list --json --keys keys.example/pith-signing-key.json")
        .ok()
        .json_lines();
    assert_eq!(
        keys.iter()
            .map(|key| text(&key["status"]))
            .collect::<Vec<_>>(),
        ["retired", "active", "next"]
    );

    let import = format!(
        "signerd dev --import-key keys.example/throwaway.pem --key-id {} --expect-fingerprint {}",
        text(&keys[0]["key_id"]),
        text(&keys[0]["fingerprint"])
    );
    let registry = Registry::start(sandbox, &import);
    let sample: serde_json::Value =
        serde_json::from_str(&registry.read("keys.example/pith-signing-key.json")).unwrap();
    assert!(
        sample
            .as_object()
            .unwrap()
            .keys()
            .eq(registry.key_document().as_object().unwrap().keys())
    );
}

#[test]
fn serve_refuses_the_key_that_the_readme_imports() {
    let sandbox = with_samples();
    sandbox
        .shell(&manual::blocks("keys.example/README.md").concat())
        .ok()
        .says("will refuse it");
    sandbox
        .run("signerd serve --data import-trial --http 127.0.0.1:0")
        .exits(1)
        .says("throwaway");
}
