"""retraction-format.md, The list. The document is by a good key, and is not retracted."""

from hashlib import sha256

from ..editing import REMOVE, Edits, edit
from ..encoding import base64, canonical, digest
from ..keys import FIRST, LOG, RECOVERY, SECOND, STRANGER, Key
from ..registry import KEY_DOCUMENT, ORIGIN, Registry
from ..retractions import (
    EMPTY_LIST,
    HEADER,
    as_lines,
    group,
    header,
    retraction_list,
    signed_list,
)
from ..story import (
    CANCELLED,
    CREATED,
    RECORD,
    REVOKED,
    ROTATED,
    SCHEDULED,
    SECOND_KEYS_RECORD,
    UNRELATED,
)
from ..suite import NO_KEYS, NOT_SOUND, UNDECIDED, Audit, Suite, Verify
from .evidence_files import evidence

ONE = digest("one")
OTHER = digest("other")
LIST = retraction_list(1, 3, group(ONE))
KEYS = CREATED.with_list(LIST).key_document()


def add(suite: Suite) -> None:
    form(suite)
    groups(suite)
    size(suite)
    pins(suite)
    signatures(suite)


def altered(edits: Edits) -> Verify:
    """The edits are to the key document, after it is signed."""
    return Verify(keys=edit(KEYS, edits))


def listing(edits: Edits, registry: Registry = CREATED) -> Verify:
    """The edits are to the list, before it is signed."""
    return Verify(keys=registry.with_list(edit(LIST, edits)))


def form(suite: Suite) -> None:
    largest = 2**53 - 1
    rule = suite.rule("retractions-form")
    rule.keeps("One pair", Verify(keys=KEYS))
    rule.keeps("The empty list", listing(EMPTY_LIST))
    rule.keeps("A later list with no group", listing({"groups": []}))
    rule.keeps("The largest numbers", listing({"number": largest, "log_index": largest}))
    rule.breaks("Null", altered({"retractions": None}))
    rule.breaks("No signature", altered({"retractions.signature_b64": REMOVE}))
    rule.breaks("Notes beside the list", altered({"retractions.notes": ""}))
    rule.breaks("Another member in the list", listing({"version": 1}))
    rule.breaks("Another member in a group", listing({"groups.0.caller": "builder"}))
    rule.breaks("A number that is too large", listing({"number": largest + 1}))
    rule.breaks("An index that is too large", listing({"log_index": largest + 1}))
    rule.breaks("An index with a fraction", listing({"log_index": 3.0}))
    rule.breaks("Only the number is 0", listing({"number": 0, "groups": []}))
    rule.breaks("Only the index is 0", listing({"log_index": 0, "groups": []}))
    rule.breaks("List 0 has a group", listing({"number": 0, "log_index": 0}))
    rule.breaks("A digest in upper case", listing({"groups.0.digests.0": ONE.hex().upper()}))
    rule.breaks("A time with no decimals", listing({"groups.0.time": "2027-01-16T00:00:00Z"}))


def groups(suite: Suite) -> None:
    def grouped(*listed: object, registry: Registry = CREATED) -> Verify:
        return listing({"groups": listed}, registry)

    descending = sorted([ONE, OTHER], reverse=True)
    rule = suite.rule("retractions-groups")
    rule.keeps("Digests that are not sorted", grouped(group(*descending)))
    rule.keeps("A reason of 500 code points", grouped(group(ONE, reason="\U0001f511" * 500)))
    rule.keeps(
        "One digest under two keys", grouped(group(ONE), group(ONE, key=SECOND), registry=ROTATED)
    )
    rule.keeps("A cancelled key", grouped(group(ONE, key=SECOND), registry=CANCELLED))
    rule.keeps("A revoked key", Verify(SECOND_KEYS_RECORD, REVOKED.with_list(LIST)))
    rule.breaks("No digest", grouped(group()))
    rule.breaks("An empty reason", grouped(group(ONE, reason="")))
    rule.breaks("A reason of 501 code points", grouped(group(ONE, reason="a" * 501)))
    rule.breaks("A stranger's key", grouped(group(ONE, key=STRANGER)))
    rule.breaks("The log key", grouped(group(ONE, key=LOG)))
    rule.breaks("A pair twice in a group", grouped(group(ONE, OTHER, ONE)))
    rule.breaks("A pair in two groups", grouped(group(ONE), group(ONE, reason="Again")))


def size(suite: Suite) -> None:
    def with_pairs(count: int) -> Verify:
        # Counters, so that the files compress well.
        digests = [number.to_bytes(32, "big") for number in range(count)]
        return listing({"groups": [group(*digests[:10_000]), group(*digests[10_000:])]})

    rule = suite.rule("retractions-size")
    rule.keeps("20000 pairs in two groups", with_pairs(20_000))
    rule.breaks("20001 pairs in two groups", with_pairs(20_001))


def pins(suite: Suite) -> None:
    def naming(pin: str) -> Verify:
        signed = signed_list(ORIGIN, pin, LIST, FIRST)
        return Verify(keys=SCHEDULED.key_document() | {"retractions": signed})

    misnamed = edit(SCHEDULED.with_list(LIST).key_document(), {"retractions.pin": CREATED.pin()})
    rule = suite.rule("retractions-pin")
    rule.keeps("The second of two statements", naming(SCHEDULED.pin()))
    rule.breaks("The first of two statements", naming(CREATED.pin()))
    rule.breaks("Another history's statement", naming(UNRELATED.pin()))
    rule.breaks("Only the header has the right pin", Verify(keys=misnamed))


def signatures(suite: Suite) -> None:
    def signed_by(key: Key, registry: Registry) -> Verify:
        signed = signed_list(ORIGIN, registry.pin(), LIST, key)
        return Verify(keys=registry.key_document() | {"retractions": signed})

    def signed_over(message: bytes) -> Verify:
        return altered({"retractions.signature_b64": base64(FIRST.sign(message))})

    lines = header(ORIGIN, CREATED.pin(), LIST)
    unprefixed = sha256(canonical(LIST)).hexdigest()
    emptied = edit(KEYS, {"retractions.list.groups": []})
    mirror = CREATED.logging(RECORD).mirror() | {KEY_DOCUMENT: canonical(emptied)}
    file = evidence() | {"key_document": canonical(emptied).decode()}
    rule = suite.rule("retractions-signature")
    rule.keeps("By the key that a rollover brought", signed_by(SECOND, ROTATED))
    rule.breaks("By the retired key", signed_by(FIRST, ROTATED))
    rule.breaks("By the next key", signed_by(SECOND, SCHEDULED))
    rule.breaks("By the log key", signed_by(LOG, CREATED))
    rule.breaks("By a recovery key", signed_by(RECOVERY, CREATED))
    rule.breaks("Over the header's hash", signed_over(sha256(as_lines(lines)).digest()))
    rule.breaks("With no final line feed", signed_over(as_lines(lines)[:-1]))
    rule.breaks("For another origin", signed_over(as_lines([HEADER, "other.example", *lines[2:]])))
    rule.breaks("The list's hash has no prefix", signed_over(as_lines([*lines[:4], unprefixed])))
    rule.breaks("A reason is altered", altered({"retractions.list.groups.0.reason": "A drill"}))
    rule.breaks("A group is taken out", Verify(keys=emptied))
    rule.breaks("In an evidence file", Verify(file, NO_KEYS, CREATED.pin()))
    rule.breaks("In a verifier's mirror", Verify(log=mirror), UNDECIDED)
    rule.breaks("In an audit", Audit(mirror), NOT_SOUND)
