//! Times, durations, digests and names as people type them.

use std::time::Duration;

use pith_signer_core::{
    digest::{Digest, DigestError},
    key_id::KeyId,
    origin::Origin,
    pin::Pin,
    public_key::Fingerprint,
    text,
    time::{Time, TimeError, describe, parse_duration},
};
use pith_signer_fixtures::{at, fingerprint, key};

#[test]
fn a_typed_time_is_echoed_in_utc() {
    for (typed, utc) in [
        ("2027-01-15", "2027-01-15T00:00:00.000000Z"),
        (" 2027-01-15 utc ", "2027-01-15T00:00:00.000000Z"),
        ("2027-01-15t09:30z", "2027-01-15T09:30:00.000000Z"),
        ("2027-01-15 09:30 UTC", "2027-01-15T09:30:00.000000Z"),
        ("2027-01-15 09:30:05 +0200", "2027-01-15T07:30:05.000000Z"),
        (
            "2027-01-15T23:30:00.25-05:30",
            "2027-01-16T05:00:00.250000Z",
        ),
        (
            "2027-01-15T00:00:00.0000019Z",
            "2027-01-15T00:00:00.000001Z",
        ),
    ] {
        assert_eq!(Time::typed(typed).unwrap().to_string(), utc);
    }
}

#[test]
fn a_time_of_day_with_no_zone_is_ambiguous() {
    for typed in ["2027-01-15 09:30", "2027-01-15T09:30:00"] {
        assert!(matches!(Time::typed(typed), Err(TimeError::NoZone(echo)) if echo == typed));
    }
}

#[test]
fn what_is_no_time_from_1970_on_is_refused() {
    for typed in [
        "",
        "tomorrow",
        "15/01/2027",
        "2027-02-30",
        "1969-12-31",
        "9999-06-01",
        "2027-01-15 25:00Z",
    ] {
        assert!(
            matches!(Time::typed(typed), Err(TimeError::Time(_))),
            "{typed}"
        );
    }
}

#[test]
fn time_saturates_at_its_ends() {
    assert_eq!(
        at(0).plus(Duration::MAX).to_string(),
        "9998-12-31T23:59:59.999999Z"
    );
    assert_eq!(at(0).since(at(1)), Duration::ZERO);
}

#[test]
fn a_duration_is_whole_numbers_with_units() {
    for (typed, seconds) in [
        ("14d", 1_209_600),
        ("36H", 129_600),
        ("1h30m", 5400),
        (" 1 week 2 secs", 604_802),
        ("30M 1 hrs", 5400),
    ] {
        assert_eq!(parse_duration(typed).unwrap().as_secs(), seconds);
    }
    for typed in [
        "",
        "14",
        "d",
        "-1d",
        "1.5h",
        "1h30",
        "1 30m",
        "500ms",
        "1month",
        "1mo",
        "1y",
        "99999999999w",
    ] {
        assert!(parse_duration(typed).is_err(), "{typed}");
    }
}

#[test]
fn a_duration_is_described_in_its_two_largest_units() {
    let described =
        [0, 59, 3600, 5401, 1_137_700].map(|seconds| describe(Duration::from_secs(seconds)));
    assert_eq!(described, ["0s", "59s", "1h", "1h 30m", "13d 4h"]);
}

#[test]
fn a_digest_is_hex_in_either_case_with_or_without_its_label() {
    let digest = Digest::of("a");
    for typed in [
        format!("{digest}\r\n"),
        format!("sha256:{digest}"),
        format!("sha256:{digest}").to_uppercase(),
    ] {
        assert_eq!(typed.parse::<Digest>().unwrap(), digest);
    }
    assert!(matches!(
        "abc".parse::<Digest>(),
        Err(DigestError::TextLength(3))
    ));
    assert!(matches!(
        "g".repeat(64).parse::<Digest>(),
        Err(DigestError::NotHex)
    ));
    assert!(matches!(
        Digest::from_slice(digest.to_string().as_bytes()),
        Err(DigestError::HexBytes)
    ));
}

#[test]
fn a_fingerprint_is_hex_or_base32_in_either_case() {
    let hex = fingerprint(1).to_string();
    let base32 = key(1).public().base32_fingerprint();
    let colons = fingerprint(1).0.map(|byte| format!("{byte:02X}")).join(":");
    for typed in [&hex, &colons, &base32, &base32.to_lowercase()] {
        assert!(
            matches!(typed.parse(), Ok(Pin::Key(found)) if found == fingerprint(1)),
            "{typed}"
        );
    }
    assert!(hex[1..].parse::<Fingerprint>().is_err());
    assert!(matches!(
        Digest::of("a").to_string().parse(),
        Ok(Pin::Statement(_))
    ));
}

#[test]
fn a_key_id_follows_the_highest_generation_so_far() {
    let following = |ids: &[&str]| {
        let ids: Vec<KeyId> = ids.iter().map(|id| id.parse().unwrap()).collect();
        KeyId::following(&ids.iter().collect::<Vec<_>>(), at(0)).to_string()
    };
    assert_eq!(following(&[]), "pith-v1-2027-01");
    assert_eq!(following(&["legacy"]), "pith-v2-2027-01");
    assert_eq!(
        following(&["a-v9-2026-01", "b-v2-2026-05"]),
        "b-v10-2027-01"
    );
}

#[test]
fn names_that_would_need_escapes_are_refused() {
    for name in ["", "a b", "a\"", "a\n", "a+b", "é", &"a".repeat(201)] {
        assert!(
            name.parse::<KeyId>().is_err() && name.parse::<Origin>().is_err(),
            "{name}"
        );
    }
    let origins = ["a.example/log", "https://a.example", "a.example/"];
    assert_eq!(
        origins.map(|origin| origin.parse::<Origin>().is_ok()),
        [true, false, false]
    );
}

#[test]
fn bytes_that_are_not_text_are_located_by_line() {
    assert_eq!(text::decode(b"a\nb\n\xe9").unwrap_err().line, 3);
    assert_eq!(text::decode(b"\xff\xfea\0\n\0b").unwrap_err().line, 2);
}

#[test]
fn an_excerpt_is_short_and_cannot_drive_a_terminal() {
    assert_eq!(text::excerpt("é\u{1b}[2J\u{202e}"), "é\\u001b[2J\\u202e");
    assert_eq!(text::excerpt(&"é".repeat(81)), "é".repeat(80) + "…");
}
