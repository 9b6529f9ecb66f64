"""formats.md, Values."""

import json
from dataclasses import replace
from hashlib import sha256

from .. import odd_signatures as odd
from ..documents import bare_signature, content, foreign_event, record
from ..editing import edit, swap
from ..encoding import Json, base32, base64, day, digest, time
from ..keys import FIRST, SECOND, STRANGER, Key
from ..registry import Quorum, Registry
from ..story import CREATED, IMPORTED, LOGGED, RECORD, SCHEDULED
from ..suite import UNREADABLE, Suite, Verify, valid

DIGEST = digest(content())
SIGNATURE = FIRST.sign(DIGEST)


def add(suite: Suite) -> None:
    digests(suite)
    encodings(suite)
    points(suite)
    names(suite)
    integers(suite)
    times(suite)
    claimed_times(suite)


def signed_as(text: str, document: Json = RECORD, keys: object = CREATED) -> Verify:
    return Verify(edit(document, {"receipt.signature_b64": text}), keys)


def digests(suite: Suite) -> None:
    rule = suite.rule("value-hash")
    rule.keeps("Lower-case hex", Verify())
    upper = DIGEST.hex().upper()
    rule.breaks("Upper case in a record", Verify(edit(RECORD, {"canonical_sha256": upper})))
    labelled = edit(RECORD["receipt"], {"canonical_sha256": f"sha256:{DIGEST.hex()}"})
    rule.breaks("A label in a detached receipt", Verify(labelled))
    shouted = SCHEDULED.amend({"previous": CREATED.pin().upper()})
    rule.breaks("Upper case in a statement", Verify(keys=shouted))

    def stating(text: str) -> Verify:
        return Verify(edit(bare_signature(DIGEST), {"canonical_sha256": text}))

    rule = suite.rule("value-loose-digest")
    rule.keeps("Upper case", stating(upper))
    rule.keeps("A label", stating(f"sha256:{DIGEST.hex()}"))
    rule.keeps("A label in upper case, and spaces around", stating(f" SHA256:{upper}\n"))
    rule.keeps("Unicode's white space around", stating(f"\u0085{upper}\u2003"))
    rule.breaks("Another label", stating(f"sha512:{DIGEST.hex()}"))
    rule.breaks("A space after the label", stating(f"sha256: {DIGEST.hex()}"))
    rule.breaks("A byte-order mark, which is not white space", stating(f"\ufeff{upper}"))
    rule.breaks("One character short", stating(upper[:-1]))
    rule.breaks("A letter past F", stating(upper[:-1] + "G"))


def encodings(suite: Suite) -> None:
    text = base64(SIGNATURE)
    rule = suite.rule("value-base64")
    rule.keeps("Padded, in the standard alphabet", signed_as(text))
    rule.breaks("No padding", signed_as(text.rstrip("=")))
    rule.breaks("The URL alphabet", signed_as(swap(text, "/", "_")))
    rule.breaks("A line feed inside", signed_as(f"{text[:64]}\n{text[64:]}"))
    rule.breaks("A space at the end", signed_as(f"{text} "))
    rule.breaks(
        "Unused bits that are not zero", signed_as(f"{text[:-3]}{chr(ord(text[-3]) + 1)}==")
    )

    def labelled(fingerprint: str) -> Verify:
        return Verify(edit(RECORD, {"receipt.public_key_fingerprint": fingerprint}))

    rule = suite.rule("value-fingerprint")
    rule.keeps("Sixteen bytes in lower-case hex", labelled(FIRST.fingerprint))
    rule.breaks("Upper case", labelled(FIRST.fingerprint.upper()))
    rule.breaks("Base32", labelled(FIRST.base32_fingerprint))
    rule.breaks("The whole hash", labelled(sha256(FIRST.public).hexdigest()))

    raw = bytes.fromhex(FIRST.fingerprint)
    rule = suite.rule("value-loose-fingerprint")
    rule.keeps("A pin in upper case with colons", Verify(pin=raw.hex(":").upper()))
    rule.keeps("A pin with dashes and spaces", Verify(pin=f" {raw[:8].hex('-')} {raw[8:].hex()}"))
    rule.keeps("A pin in base32", Verify(pin=FIRST.base32_fingerprint))
    rule.keeps("A pin in lower-case base32", Verify(pin=FIRST.base32_fingerprint.lower()))
    rule.keeps("A pin in base32 with other spare bits", Verify(pin=base32(raw + b"\x00")))
    dotted = foreign_event({"signer.public_key_fingerprint": raw.hex(".")})
    rule.breaks(
        "With dots it names no key, so an event stays another signer's",
        Verify(edit(RECORD, {"events": [dotted]})),
        valid(None, unchecked=1),
    )


def points(suite: Suite) -> None:
    def as_recovery_key(point: bytes) -> Verify:
        return Verify(keys=Registry().create(recovery=Quorum(1, [Key("odd", 0, point)])))

    mixed = replace(FIRST, stated=odd.plus_order_two(FIRST.public))
    mixed_record = record(content(), mixed)

    def by_mixed_key(parity: int) -> Verify:
        return signed_as(base64(odd.sign_again(mixed, DIGEST, parity)), mixed_record, mixed.entry())

    rule = suite.rule("value-public-key")
    rule.keeps("The point whose y is 3", as_recovery_key(odd.encoded(3)))
    rule.keeps("A point of mixed order", by_mixed_key(parity=0))
    rule.breaks("That y plus the field's order", as_recovery_key(odd.encoded(odd.FIELD + 3)))
    rule.breaks("No point has a y of 2", as_recovery_key(odd.encoded(2)))
    rule.breaks("The identity", as_recovery_key(odd.IDENTITY))
    rule.breaks("A point of order 2", as_recovery_key(odd.encoded(odd.FIELD - 1)))
    rule.breaks("A point of order 4", as_recovery_key(odd.encoded(0)))
    rule.breaks("One byte short", as_recovery_key(SECOND.public[:31]))
    weak = Key("weak", 0, odd.IDENTITY)
    rule.breaks(
        "The identity in a bare entry", Verify(keys=[FIRST.entry(), weak.entry()]), UNREADABLE
    )

    def with_point(point: bytes, nonce: int) -> Verify:
        return signed_as(base64(odd.sign_with(FIRST, DIGEST, point, nonce)))

    rule = suite.rule("value-signature")
    rule.keeps(
        "A nonce that is not the deterministic one",
        signed_as(base64(odd.sign_again(FIRST, DIGEST))),
    )
    rule.breaks("S plus the group's order", signed_as(base64(odd.with_large_s(SIGNATURE))))
    rule.breaks("R is the identity", with_point(odd.IDENTITY, 0))
    rule.breaks("R is not canonical", with_point(odd.NON_CANONICAL_IDENTITY, 0))
    mixed_point = odd.plus_order_two(STRANGER.public)
    rule.breaks(
        "A mixed R verifies only with the cofactor", with_point(mixed_point, odd.scalar(STRANGER))
    )
    rule.breaks("A mixed key verifies only with the cofactor", by_mixed_key(parity=1))
    rule.breaks("One byte too long", signed_as(base64(SIGNATURE + b"\x00")))


def names(suite: Suite) -> None:
    def scheduling(key_id: str) -> Verify:
        return Verify(keys=LOGGED.schedule(replace(SECOND, id=key_id), day(20), day(30)))

    rule = suite.rule("value-key-id")
    rule.keeps("One character", scheduling("k"))
    rule.keeps("64 characters, of every sort", scheduling("aZ0-_.:".ljust(64, "k")))
    rule.breaks("Empty", scheduling(""))
    rule.breaks("65 characters", scheduling("k" * 65))
    rule.breaks("A slash", scheduling("demo/v2"))
    rule.breaks("A letter outside ASCII", scheduling("démo"))
    rule.breaks("A final line feed", scheduling("demo-v2\n"))

    def named(origin: str) -> Verify:
        return Verify(keys=CREATED.amend({"origin": origin}))

    rule = suite.rule("value-origin")
    rule.keeps("One character", named("r"))
    rule.keeps("200 characters, of every sort", named("aZ0-_.:8/~".ljust(200, "r")))
    rule.breaks("Empty", named(""))
    rule.breaks("201 characters", named("r" * 201))
    rule.breaks("A scheme", named("https://registry.example"))
    rule.breaks("A final slash", named("registry.example/"))
    rule.breaks("A plus sign", named("registry+example"))


def integers(suite: Suite) -> None:
    def sized(size: object) -> Verify:
        return Verify(keys=SCHEDULED.amend({"log.size": size}))

    rule = suite.rule("value-integer")
    rule.keeps("The largest", sized(2**64 - 1))
    huge = (
        SCHEDULED.amend({"log.size": 2**53}).cancel(SECOND, day(25)).amend({"log.size": 2**53 + 1})
    )
    rule.keeps("Two sizes that are one double", Verify(keys=huge))
    minus_zero = swap(json.dumps(CREATED.key_document()), '"sequence": 0', '"sequence": -0')
    rule.keeps("Minus zero, whose canonical form is 0", Verify(keys=minus_zero.encode()))
    rule.breaks("One more than the largest", sized(2**64))
    rule.breaks("A fraction of zero", sized(3.0))
    rule.breaks("A string", sized("3"))
    rule.breaks("True for 1", Verify(keys=SCHEDULED.amend({"sequence": True})))


def times(suite: Suite) -> None:
    def dated(text: str) -> Verify:
        return Verify(keys=SCHEDULED.amend({"time": text}))

    def rotating(at: int) -> Verify:
        return Verify(keys=LOGGED.schedule(SECOND, day(20), at))

    rule = suite.rule("value-time")
    rule.keeps("The first instant of 1970", Verify(keys=Registry().create(at=0)))
    rule.keeps("The last instant of 9998", rotating(time(9999, 1, 1) - 1))
    rule.breaks("The year 9999", rotating(time(9999, 1, 1)))
    rule.breaks(
        "The year 1969", Verify(keys=IMPORTED.amend({"time": "1969-12-31T23:59:59.999999Z"}))
    )
    rule.breaks("No decimals", dated("2027-01-21T00:00:00Z"))
    rule.breaks("An offset", dated("2027-01-21T00:00:00.000000+00:00"))
    rule.breaks("A leap second", dated("2027-01-21T23:59:60.000000Z"))
    rule.breaks("A day that does not exist", dated("2027-01-32T00:00:00.000000Z"))
    respelt = edit(SCHEDULED.key_document(), {"history.1.statement.time": "2027-01-21T00:00:00Z"})
    rule.breaks("The same instant, respelt after signing", Verify(keys=respelt))


def claimed_times(suite: Suite) -> None:
    def claiming(text: str, keys: Registry = IMPORTED) -> Verify:
        """An imported key has no window, so that only the spelling counts."""
        return Verify(edit(RECORD, {"receipt.signed_at": text}), keys)

    rule = suite.rule("value-claimed-time")
    for description, text in {
        "No decimals": "2027-01-11T09:30:00Z",
        "One decimal": "2027-01-11T09:30:00.5Z",
        "Nine decimals": "2027-01-11T09:30:00.123456789Z",
        "A space for the T": "2027-01-11 09:30:00Z",
        "Lower case": "2027-01-11t09:30:00z",
        "The largest offset": "2027-01-11T09:30:00+23:59",
        "An offset of minus zero": "2027-01-11T09:30:00-00:00",
        "A leap day": "2028-02-29T09:30:00Z",
        "1969 on the clock, and 1970 in UTC": "1969-12-31T23:00:00-01:00",
        "9999 on the clock, and 9998 in UTC": "9999-01-01T00:59:59.999999999+01:00",
    }.items():
        rule.keeps(description, claiming(text))
    for description, text in {
        "No zone": "2027-01-11T09:30:00",
        "No seconds": "2027-01-11T09:30Z",
        "A date alone": "2027-01-11",
        "No separators": "20270111T093000Z",
        "Ten decimals": "2027-01-11T09:30:00.1234567890Z",
        "A point with no decimals": "2027-01-11T09:30:00.Z",
        "A comma for the point": "2027-01-11T09:30:00,5Z",
        "An offset with no colon": "2027-01-11T09:30:00+0100",
        "An offset of hours alone": "2027-01-11T09:30:00+01",
        "An offset of 24 hours": "2027-01-11T09:30:00+24:00",
        "An offset of 60 minutes": "2027-01-11T09:30:00+00:60",
        "A zone's name in brackets": "2027-01-11T09:30:00+00:00[UTC]",
        "The hour 24": "2027-01-11T24:00:00Z",
        "The second 61": "2027-01-11T23:59:61Z",
        "No such leap day": "2027-02-29T09:30:00Z",
        "Just before 1970": "1969-12-31T23:59:59.9999999Z",
        "The year 9999": "9999-01-01T00:00:00Z",
        "A final line feed": "2027-01-11T09:30:00Z\n",
    }.items():
        rule.breaks(description, claiming(text))

    # The first key's window is from 1 January, and ends on 31 January.
    rule = suite.rule("value-instant")
    for description, text in {
        "A leap second at the window's end is inside it": "2027-01-30T23:59:60.5Z",
        "A leap second at noon": "2027-01-11T12:00:60Z",
        "Nines at the window's end are not rounded up": "2027-01-30T23:59:59.9999999Z",
        "An offset brings it into the window": "2027-01-31T00:30:00+01:00",
    }.items():
        rule.keeps(description, claiming(text, SCHEDULED))
    for description, text in {
        "A leap second before the window is outside it": "2026-12-31T23:59:60Z",
        "Nines before the window are not rounded up": "2026-12-31T23:59:59.9999999Z",
        "An offset takes it out of the window": "2027-01-30T23:30:00-01:00",
    }.items():
        rule.breaks(description, claiming(text, SCHEDULED))
