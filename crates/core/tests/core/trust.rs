//! Pins, and which key answers for a signature at which time.

use pith_signer_core::{
    attribution::AttributionError,
    digest::Digest,
    document::Claim,
    history::Action,
    pin::{Pin, PinError},
    published_keys::PublishedKeys,
    time::Time,
};

use crate::{key_documents::bare, signing::verdict};
use pith_signer_fixtures::{Registry, at, claim, create, fingerprint, id, just_before, schedule};
use serde_json::json;

#[test]
fn one_pin_covers_the_keys_before_and_after_it() {
    let mut registry = Registry::rotated();
    registry.rotate(2, 3, 200);
    let first_statement = Pin::Statement(Registry::new().history.pin());
    for pin in [
        Pin::Key(fingerprint(1)),
        Pin::Key(fingerprint(3)),
        first_statement,
    ] {
        let trust = registry.trust().pinned(pin).unwrap();
        for (n, seconds) in [(1, 50), (2, 150), (3, 250)] {
            assert_eq!(verdict(&trust, &claim(n, "a", at(seconds))), Ok(()));
        }
    }
    for pin in [Pin::Key(fingerprint(9)), Pin::Statement(Digest::of(""))] {
        assert_eq!(pin.check(&registry.history), Err(PinError::Absent(pin)));
    }
}

#[test]
fn a_pinned_key_that_was_only_ever_scheduled_vouches_for_nothing() {
    let mut registry = Registry::new();
    let pin = Pin::Key(fingerprint(2));
    registry.state(schedule(2, 100), 10, &[1, 2]).unwrap();
    assert_eq!(
        pin.check(&registry.history),
        Err(PinError::NeverActive(fingerprint(2)))
    );
    registry
        .state(Action::Cancel { key_id: id(2) }, 20, &[1])
        .unwrap();
    registry.rotate(1, 9, 100);
    assert_eq!(
        pin.check(&registry.history),
        Err(PinError::NeverActive(fingerprint(2)))
    );
    assert_eq!(
        verdict(&registry.trust(), &claim(2, "a", at(100))),
        Err(AttributionError::Cancelled(id(2)))
    );
}

#[test]
fn a_pin_on_a_list_of_entries_keeps_only_the_pinned_one() {
    let entries = || PublishedKeys::read(&json!([bare(1), bare(2)]).to_string()).unwrap();
    let trust = entries().pinned(Pin::Key(fingerprint(1))).unwrap();
    assert_eq!(verdict(&trust, &claim(1, "a", at(0))), Ok(()));
    assert!(matches!(
        verdict(&trust, &claim(2, "a", at(0))),
        Err(AttributionError::UnknownKey { .. })
    ));
    assert!(entries().pinned(Pin::Statement(Digest::of(""))).is_err());
}

#[test]
fn an_unknown_key_is_told_from_a_bad_signature() {
    let trust = Registry::new().trust();
    let unknown = verdict(&trust, &claim(9, "a", at(1))).unwrap_err();
    let bad = verdict(
        &trust,
        &Claim {
            digest: Digest::of("b"),
            ..claim(1, "a", at(1))
        },
    )
    .unwrap_err();
    assert!(matches!(unknown, AttributionError::UnknownKey { .. }));
    assert_eq!(bad, AttributionError::BadSignature(id(1)));
}

#[test]
fn a_key_id_and_a_fingerprint_must_be_of_one_key() {
    let trust = Registry::rotated().trust();
    for (name, print) in [(1, 2), (2, 1), (1, 9), (9, 1)] {
        let key_id = Some(id(name).to_string());
        let fingerprint = Some(fingerprint(print));
        let claim = Claim {
            key_id,
            fingerprint,
            ..claim(1, "a", at(1))
        };
        assert_eq!(verdict(&trust, &claim), Err(AttributionError::Mislabelled));
    }
}

#[test]
fn windows_hold_to_the_microsecond_in_a_cached_document_too() {
    let mut cached = Registry::new();
    cached.state(schedule(2, 100), 10, &[1, 2]).unwrap();
    for trust in [cached.trust(), Registry::rotated().trust()] {
        for (n, inside, outside) in [
            (1, at(0), just_before(at(0))),
            (1, just_before(at(100)), at(100)),
            (2, at(100), just_before(at(100))),
        ] {
            assert_eq!(verdict(&trust, &claim(n, "a", inside)), Ok(()));
            let error = AttributionError::OutsideWindow {
                key: id(n),
                time: outside,
            };
            assert_eq!(verdict(&trust, &claim(n, "a", outside)), Err(error));
        }
    }
}

#[test]
fn an_imported_key_has_no_start() {
    let trust = Registry::from(create(true, None)).trust();
    assert_eq!(verdict(&trust, &claim(1, "a", Time::EPOCH)), Ok(()));
}
