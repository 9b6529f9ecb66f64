"""formats.md, Canonical JSON. The canonical forms are written out here, and not computed."""

import json
from hashlib import sha256

from ..documents import record, with_text
from ..story import CREATED, RECORD
from ..suite import UNREADABLE, Suite, Verify


def add(suite: Suite) -> None:
    spellings(suite)
    numbers(suite)
    refusals(suite)


def signed_as(written: str, signed: str) -> Verify:
    """A record with one value, whose receipt is over the other spelling of it."""
    digest = sha256(f'{{"value":{signed}}}'.encode()).digest()
    return Verify(with_text(record({}, signed=digest), "canonical_record.value", written))


def holding(text: str) -> Verify:
    """A sound record with this text in a member that nothing looks at."""
    return Verify(with_text(RECORD, "extra", text))


def spellings(suite: Suite) -> None:
    rule = suite.rule("json-order")
    rule.keeps("White space goes", signed_as('[ 1 ,\t{ "a" :\r null } ]', '[1,{"a":null}]'))
    rule.keeps("A document on many lines", Verify(json.dumps(RECORD, indent=2).encode()))
    rule.keeps("Upper case sorts first", signed_as('{"b":1,"a":2,"B":3}', '{"B":3,"a":2,"b":1}'))
    rule.keeps("Digits sort as text", signed_as('{"2":1,"10":2}', '{"10":2,"2":1}'))
    rule.keeps("By code point", signed_as('{"𝐀":1,"Ａ":2}', '{"Ａ":2,"𝐀":1}'))
    rule.keeps("Before escaping", signed_as(r'{"A":1,"\n":2}', r'{"\n":2,"A":1}'))
    rule.keeps("A shorter name first", signed_as('{"a b":1,"a":2}', '{"a":2,"a b":1}'))
    rule.keeps(
        "A member named __proto__", signed_as('{"a":1,"__proto__":2}', '{"__proto__":2,"a":1}')
    )
    rule.breaks("Signed in the order of writing", signed_as('{"b":1,"a":2}', '{"b":1,"a":2}'))
    rule.breaks("Signed in the order of UTF-16", signed_as('{"𝐀":1,"Ａ":2}', '{"𝐀":1,"Ａ":2}'))
    rule.breaks("Signed with white space", signed_as("[1, 2]", "[1, 2]"))

    rule = suite.rule("json-string")
    rule.keeps("Needless escapes go", signed_as(r'"\u00e9 \/ \ud835\udc00"', '"é / 𝐀"'))
    long_forms = r'"\u0008\u0009\u000A\u000c\u000d\u0022\u005c"'
    rule.keeps("Short escapes", signed_as(long_forms, r'"\b\t\n\f\r\"\\"'))
    rule.keeps("Other controls in lower case", signed_as(r'"\u0000\u001F"', r'"\u0000\u001f"'))
    rule.keeps("Delete and line separators stay", signed_as(r'"\u007f\u2028"', '"\x7f\u2028"'))
    rule.keeps("A combining accent stays", signed_as('"e\u0301"', '"e\u0301"'))
    rule.breaks("Signed in ASCII", signed_as(r'"\u00e9"', r'"\u00e9"'))
    rule.breaks("Signed with upper-case hex", signed_as(r'"\u001F"', r'"\u001F"'))
    rule.breaks("Signed in a normal form", signed_as('"e\u0301"', '"é"'))


def numbers(suite: Suite) -> None:
    rule = suite.rule("json-integer")
    rule.keeps("Every digit", signed_as("-18446744073709551617", "-18446744073709551617"))
    rule.keeps("Minus zero", signed_as("-0", "0"))
    rule.breaks("Signed as the nearest double", signed_as("9007199254740993", "9007199254740992"))
    rule.breaks("Signed with its minus", signed_as("-0", "-0"))

    rule = suite.rule("json-double")
    for description, written, signed in [
        ("A fraction of zero stays", "[1.0,1.000,1E2]", "[1.0,1.0,100.0]"),
        ("Minus zero stays", "[-0.0,-0e0]", "[-0.0,-0.0]"),
        ("The fewest digits", "[0.10,0.1000000000000000055]", "[0.1,0.1]"),
        ("Seventeen digits", "0.30000000000000004", "0.30000000000000004"),
        ("Around ten to the 16", "[1e15,1e16,1.5e300]", "[1000000000000000.0,1e+16,1.5e+300]"),
        (
            "Around one ten-thousandth",
            "[1e-4,0.000015,0.00001,1e-7]",
            "[0.0001,1.5e-05,1e-05,1e-07]",
        ),
        (
            "A tie goes to even",
            "[562949953421312.25,562949953421312.75]",
            "[562949953421312.2,562949953421312.8]",
        ),
        ("The smallest, and below it", "[4.9e-324,1e-400]", "[5e-324,0.0]"),
    ]:
        rule.keeps(description, signed_as(written, signed))
    rule.breaks("Signed without its fraction", signed_as("1.0", "1"))
    rule.breaks("Signed with one digit of exponent", signed_as("1e-7", "1e-7"))
    rule.breaks("Signed as it is written", signed_as("0.10", "0.10"))


def refusals(suite: Suite) -> None:
    text = json.dumps(RECORD).encode()
    mark = "\ufeff".encode()
    rule = suite.rule("json-syntax", broken=UNREADABLE)
    rule.keeps("A byte-order mark", Verify(mark + text))
    rule.keeps(
        "A byte-order mark on the keys",
        Verify(keys=mark + json.dumps(CREATED.key_document()).encode()),
    )
    rule.breaks("An empty file", Verify(b""))
    rule.breaks("Cut short", Verify(text[:-1]))
    rule.breaks("Text after the value", Verify(text + b" x"))
    rule.breaks("Not UTF-8", Verify(text.replace(b"Hello", b"Hell\xf6")))
    rule.breaks("Keys that are not JSON", Verify(keys=b"<html></html>"))
    for description, value in {
        "NaN": "NaN",
        "Minus infinity": "-Infinity",
        "A final comma": "[1,]",
        "A leading zero": "01",
        "A point with no digit after it": "1.",
        "Single quotes": "'a'",
        "A tab in a string": '"\t"',
        "An unknown escape": r'"\x41"',
        "A no-break space between tokens": "[\u00a01]",
    }.items():
        rule.breaks(description, holding(value))

    rule = suite.rule("json-repeat", broken=UNREADABLE)
    rule.keeps("One name in two objects", holding('{"a":{"a":1},"A":2}'))
    rule.breaks("With one value", holding('{"a":1,"a":1}'))
    rule.breaks("Once escaped", holding(r'{"a":1,"b":2,"\u0061":3}'))
    rule.breaks(
        "In the keys", Verify(keys=with_text(CREATED.key_document(), "extra", '{"a":1,"a":2}'))
    )

    rule = suite.rule("json-surrogate", broken=UNREADABLE)
    rule.keeps("A whole pair", holding(r'"\ud83d\ude00"'))
    rule.breaks("The first half", holding(r'"\ud83d"'))
    rule.breaks("The second half", holding(r'"\ude00"'))
    rule.breaks("The halves swapped, in a name", holding(r'{"\ude00\ud83d":1}'))

    rule = suite.rule("json-range", broken=UNREADABLE)
    rule.keeps("The largest double", holding("1.7976931348623157e308"))
    rule.keeps("4300 digits", holding("-" + "9" * 4300))
    rule.breaks("Past the largest double", holding("1.8e308"))
    rule.breaks("4301 digits", holding("9" * 4301))
    rule.breaks("4301 digits with the fraction and exponent", holding("0." + "9" * 4298 + "e10"))

    rule = suite.rule("json-depth", broken=UNREADABLE)
    rule.keeps("128 deep", holding("[" * 127 + "]" * 127))
    rule.breaks("129 arrays and objects deep", holding("[" * 127 + "{}" + "]" * 127))
