//! Key documents, bare entries, statements and key files.
#![no_main]

use pith_signer_core::{
    history::SignedStatement, json::Canonical, key_document, key_entry::Publication,
    published_keys::PublishedKeys,
};
use pith_signer_secrets::{key_import, private_key};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if let Ok(seed) = key_import::private_key(file) {
        assert_eq!(
            key_import::private_key(private_key::pem(&seed).as_bytes()),
            Ok(seed)
        );
    } else if let Ok(key) = key_import::public_key(file) {
        assert_eq!(
            key_import::public_key(key.pem().unwrap().as_bytes()),
            Ok(key)
        );
    }
    let Ok(text) = str::from_utf8(file) else {
        return;
    };
    if let Ok(statement) = SignedStatement::parse(text) {
        assert_eq!(Canonical::parse(text), Ok(Canonical::of(&statement)));
    }
    let trust = PublishedKeys::read(text).ok();
    let history = key_document::read(text).ok();
    assert_eq!(
        trust
            .as_ref()
            .and_then(PublishedKeys::history)
            .map(|h| h.pin()),
        history.as_ref().map(|h| h.pin())
    );
    if let Some(history) = history {
        let again =
            key_document::read(&key_document::write(&history, &Publication::default())).unwrap();
        assert_eq!(again.statements(), history.statements());
    }
});
