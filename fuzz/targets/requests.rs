//! What the daemon reads by hand from its callers, its visitors and its settings.
#![no_main]

#[path = "../../crates/signer/src/store/postgres/connection_string.rs"]
mod connection_string;
#[path = "../../crates/signer/src/access/exponents.rs"]
mod exponents;
#[allow(dead_code)]
#[path = "../../crates/page/src/sought.rs"]
mod sought;

/// The one variant that splitting a connection string needs.
mod error {
    #[derive(Debug, PartialEq)]
    pub enum ServerError {
        Syntax(&'static str),
    }
}

use pith_signer_core::{digest::Digest, json::Canonical};
use sought::Sought;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let growth = exponents::growth(bytes);
    let Ok(text) = str::from_utf8(bytes) else {
        return;
    };
    // A caller is charged for a document before it is parsed, so it must not swell far past the charge.
    if let Ok(canonical) = Canonical::parse(text) {
        assert!(canonical.as_str().len() <= 2 * text.len() + growth);
    }
    match Sought::read(text) {
        Some(Sought::Digest(digest)) => {
            assert_eq!(
                Sought::read(&digest.to_string()),
                Some(Sought::Digest(digest))
            );
        }
        Some(Sought::Number(number)) => {
            let other = Digest::of(bytes);
            assert!(!number.names(other) || number.prefix() == other.prefix());
        }
        None => {}
    }
    check_connection_string(text);
});

/// Any value survives being quoted as libpq has it.
fn check_connection_string(text: &str) {
    let _ = connection_string::split(text);
    let quoted = text.replace('\\', r"\\").replace('\'', r"\'");
    let pairs = connection_string::split(&format!("options='{quoted}'"));
    assert_eq!(pairs, Ok(vec![("options".into(), text.into())]));
}
