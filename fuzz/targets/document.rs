//! Inspection and preparation: whatever we agree to sign must then inspect clean, with the same digest.
#![no_main]

use std::sync::LazyLock;

use pith_signer_core::{
    document::{Block, Purpose, ReceiptOptions, Signer, inspect},
    history::History,
    json::{Builder, Canonical},
    key_document,
    key_entry::Publication,
    public_key::Signature,
};

static HISTORY: LazyLock<History> =
    LazyLock::new(|| key_document::read(include_str!("../seeds/keys/document.json")).unwrap());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(canonical) = Canonical::parse(text) else {
        return;
    };
    let _ = inspect(canonical.root(), &is_ours);
    let Some(object) = canonical.root().object() else {
        return;
    };
    let Ok(purpose) = Purpose::of(&object) else {
        return;
    };
    sign(purpose, text);
    // No mutation finds a hash, so the state's is mended to reach the checks behind it.
    if let Some(state) = object.object("state") {
        let state = Builder::from_object(&state)
            .set_text("state_sha256", state.digest_without(&["state_sha256"]));
        sign(
            purpose,
            &Builder::from_object(&object)
                .set("state", state.finish())
                .finish(),
        );
    }
});

fn is_ours(name: &str) -> bool {
    HISTORY.keys().named(name).is_some()
}

fn sign(purpose: Purpose, text: &str) {
    let publication = Publication::default();
    let origin = HISTORY.origin().as_str();
    let keys = HISTORY.keys();
    let active = HISTORY.active();
    let Ok(unsigned) = Signer {
        origin,
        keys,
        active,
        publication: &publication,
    }
    .prepare(purpose, text) else {
        return;
    };
    let block = Block {
        purpose,
        digest: unsigned.digest,
        signature: Signature([7; 64]),
        key_id: &unsigned.key.id,
        fingerprint: unsigned.key.fingerprint(),
        signed_at: "2027-01-15T00:00:00.000000Z",
        receipt: &ReceiptOptions::default(),
    };
    let signed = Canonical::parse(&unsigned.incomplete.fill(&block.to_json())).unwrap();
    let inspection = inspect(signed.root(), &is_ours).unwrap();
    assert_eq!(inspection.digest, unsigned.digest);
    assert!(
        inspection.claims.len() <= unsigned.claims.len() + 1,
        "a signature inside went unchecked"
    );
    assert_eq!(Purpose::of(&signed.root().object().unwrap()), Ok(purpose));
}
