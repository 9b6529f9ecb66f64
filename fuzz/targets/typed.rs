//! Text files, and the values that people type.
#![no_main]

use std::{fmt::Display, str::FromStr};

use pith_signer_core::{
    digest::Digest,
    key_id::KeyId,
    origin::Origin,
    pin::Pin,
    public_key::{Fingerprint, PublicKey, Signature},
    text,
    time::{self, Time},
};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let Ok(text) = text::decode(file) else { return };
    assert!(!text::excerpt(&text).contains(text::is_unsafe));
    round_trip::<Time>(&text);
    round_trip::<Digest>(&text);
    round_trip::<Fingerprint>(&text);
    round_trip::<PublicKey>(&text);
    round_trip::<Signature>(&text);
    round_trip::<Pin>(&text);
    round_trip::<KeyId>(&text);
    round_trip::<Origin>(&text);
    if let Ok(time) = Time::typed(&text) {
        assert_eq!(Time::typed(&time.to_string()).ok(), Some(time));
    }
    if let Ok(duration) = time::parse_duration(&text) {
        assert!(
            time::parse_duration(&time::describe(duration))
                .ok()
                .is_none_or(|short| short <= duration)
        );
        assert!(Time::EPOCH.plus(duration).since(Time::EPOCH) <= duration);
    }
    if let Ok(id) = text.parse::<KeyId>() {
        let next = KeyId::following(&[&id], Time::EPOCH);
        assert_ne!(next, id);
        assert_eq!(next.as_str().parse().ok(), Some(next));
    }
});

fn round_trip<T: FromStr + Display>(text: &str) {
    if let Ok(written) = text.parse::<T>().map(|value| value.to_string()) {
        assert_eq!(
            written.parse::<T>().ok().map(|value| value.to_string()),
            Some(written)
        );
    }
}
