//! Canonical JSON: its spelling, its refusals and its limits.

use pith_signer_core::json::{Builder, Canonical, MAX_DEPTH, MAX_DIGITS, Ordered, Problem};

fn canonical(text: &str) -> String {
    Canonical::parse(text).unwrap().into_string()
}

fn refusal(text: &str) -> (usize, usize, Problem) {
    let error = Canonical::parse(text).unwrap_err();
    (error.line, error.column, error.problem)
}

#[test]
fn members_sort_by_code_point_before_escaping() {
    assert_eq!(
        canonical(
            r#"{"😀":0,"\uff5e":0,"a!":0,"a":{"z":0,"y":[{"2":0,"10":0}]},"A":0,"\\":0,"\t":0}"#
        ),
        r#"{"\t":0,"A":0,"\\":0,"a":{"y":[{"10":0,"2":0}],"z":0},"a!":0,"～":0,"😀":0}"#
    );
}

#[test]
fn only_quotes_backslashes_and_controls_are_escaped() {
    assert_eq!(
        canonical(r#""\/\u0022\u005C\u000A\u000B\u007f\u00E9\uD834\uDD1E""#),
        "\"/\\\"\\\\\\n\\u000b\u{7f}é𝄞\""
    );
}

#[test]
fn a_special_character_is_seen_at_every_offset_in_a_word() {
    for offset in 0..20 {
        let before = "x".repeat(offset);
        assert_eq!(
            canonical(&format!(r#""{before}\u0041 é!#]""#)),
            format!(r#""{before}A é!#]""#)
        );
        assert_eq!(
            refusal(&format!("\"{before}\u{1f}        \"")),
            (1, offset + 2, Problem::Control)
        );
    }
}

#[test]
fn numbers_are_spelt_as_python_spells_them() {
    for (given, spelt) in [
        ("-0", "0"),
        ("-0.000", "-0.0"),
        ("0.00000", "0.0"),
        ("100.00", "100.0"),
        ("1E2", "100.0"),
        ("1e15", "1000000000000000.0"),
        ("1e16", "1e+16"),
        ("0.0001", "0.0001"),
        ("0.00001", "1e-05"),
        ("-0.000012", "-1.2e-05"),
        ("1.5e-7", "1.5e-07"),
        ("1e-400", "0.0"),
        ("4.9e-324", "5e-324"),
        ("0.10000000000000001", "0.1"),
        ("1125899906842624.25", "1125899906842624.2"),
        (
            "340282366920938463463374607431768211457",
            "340282366920938463463374607431768211457",
        ),
    ] {
        assert_eq!(canonical(given), spelt, "{given}");
    }
}

#[test]
fn a_byte_order_mark_and_white_space_change_nothing() {
    assert_eq!(
        canonical("\u{feff}\r\n{ \"a\" :\t[ 1 , { } ] }\r\n"),
        r#"{"a":[1,{}]}"#
    );
}

#[test]
fn a_refusal_gives_its_line_and_its_column_in_characters() {
    for (text, line, column, problem) in [
        ("", 1, 1, Problem::Truncated),
        ("{\"a\":\n [1\n\n", 2, 4, Problem::Truncated),
        ("\"abc", 1, 5, Problem::Truncated),
        ("[\"é😀\", x]", 1, 8, Problem::Expected("a JSON value")),
        ("\u{feff}[1 2]", 1, 4, Problem::Expected("`,` or `]`")),
        (
            "{'a':1}",
            1,
            2,
            Problem::Expected("a member name in double quotes"),
        ),
        (
            "[01]",
            1,
            2,
            Problem::Expected("a number with no leading zero"),
        ),
        ("[1.]", 1, 4, Problem::Expected("a digit")),
        ("[1,\r\n]", 2, 1, Problem::TrailingComma),
        ("{}\n{}", 2, 1, Problem::TrailingText),
        (
            "{\"a\":1,\n\"b\":2,\n \"\\u0061\":3}",
            3,
            2,
            Problem::Duplicate("\"a\"".into()),
        ),
        (r#""a\x""#, 1, 3, Problem::Escape),
        (r#""\u+123""#, 1, 2, Problem::Escape),
        (r#""\udc00""#, 1, 2, Problem::Surrogate),
        (r#""\ud800\u0041""#, 1, 2, Problem::Surrogate),
        ("[NaN]", 1, 2, Problem::NotFinite),
        ("[-Infinity]", 1, 3, Problem::NotFinite),
        ("[1.8e308]", 1, 2, Problem::Overflow),
    ] {
        assert_eq!(refusal(text), (line, column, problem), "{text}");
    }
}

#[test]
fn nesting_and_digits_are_accepted_up_to_their_limits() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert_eq!(canonical(&nested(MAX_DEPTH)), nested(MAX_DEPTH));
    assert_eq!(
        refusal(&nested(MAX_DEPTH + 1)),
        (1, MAX_DEPTH + 1, Problem::Depth(MAX_DEPTH))
    );
    assert_eq!(
        refusal(&"{\"\":".repeat(1 << 20)).2,
        Problem::Depth(MAX_DEPTH)
    );
    assert_eq!(canonical(&"7".repeat(MAX_DIGITS)), "7".repeat(MAX_DIGITS));
    assert_eq!(refusal(&"7".repeat(MAX_DIGITS + 1)).2, Problem::Digits);
    assert_eq!(
        refusal(&format!("0.{}", "7".repeat(MAX_DIGITS))).2,
        Problem::Digits
    );
}

#[test]
fn the_view_is_not_misled_by_punctuation_in_strings() {
    let text = Canonical::parse(r#"{"a":"}\",:\\","b":["]",{"c":null}],"d":null}"#).unwrap();
    let object = text.root().object().unwrap();
    assert_eq!(object.text("a").unwrap(), "}\",:\\");
    assert_eq!(object.get("b").unwrap().items().unwrap().count(), 2);
    assert!(object.has("d") && object.given("d").is_none() && !object.has("c"));
    let rest = Canonical::parse(r#"{"d":null}"#).unwrap();
    assert_eq!(object.digest_without(&["a", "b"]), rest.root().digest());
}

#[test]
fn a_rebuilt_object_keeps_the_order_it_was_written_in() {
    let ordered = Ordered::parse(r#"{"z": 1.50, "a": 2}"#).unwrap();
    let builder = Builder::from_object(&ordered.root().object().unwrap());
    assert_eq!(
        builder.set_text("m", "\"").set("a", "3").finish(),
        r#"{"z":1.5,"a":3,"m":"\""}"#
    );
}
