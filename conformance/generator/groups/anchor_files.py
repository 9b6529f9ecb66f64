"""witness-format.md, Anchors. Most cases give no proof, so nothing tells whether it is logged."""

from dataclasses import replace
from typing import Any

from .. import log, odd_signatures
from ..anchors import (
    BITCOIN,
    CALENDAR,
    DIGEST_OFFSET,
    MAGIC,
    SIGNATURE_OFFSET,
    UNKNOWN,
    Anchor,
    leb128,
    starting_at,
    to_leaf,
    to_root,
)
from ..documents import bundle, event
from ..editing import flip
from ..encoding import day
from ..keys import FIRST, STRANGER
from ..story import CREATED, LOGGED
from ..suite import PROVED, UNDECIDED, UNREADABLE, VALID, Rule, Suite, Verify, anchored, valid

ENTRY = LOGGED.entries[1]
AT_DIGEST = starting_at(ENTRY.digest)
TO_ROOT = to_root(LOGGED, 1)
AT_ROOT = TO_ROOT.branch()
ANCHOR = TO_ROOT.in_block(101)
LARGEST_FILE = 128 * 1024
LARGEST_PAYLOAD = 8192


def add(suite: Suite) -> None:
    headers(suite)
    steps(suite)
    sizes(suite)
    attestations(suite)
    entries(suite)
    signatures(suite)


def given(*anchors: Anchor | bytes) -> Verify:
    return Verify(anchors=anchors)


def keeps(rule: Rule, description: str, *anchors: Anchor) -> None:
    """The record is valid, and the claims of these anchors are reported."""
    rule.keeps(description, given(*anchors), anchored(VALID, *anchors))


def beside_a_block(*branches: Anchor) -> Anchor:
    return TO_ROOT.fork(*branches, AT_ROOT.in_block(101))


def with_entry(**changes: Any) -> Anchor:
    return to_leaf(replace(ENTRY, **changes)).in_block(101)


def headers(suite: Suite) -> None:
    encoded = ANCHOR.encode()
    rule = suite.rule("anchor-header", broken=UNREADABLE)
    keeps(rule, "One path to a block", ANCHOR)
    rule.breaks("The last of the 31 bytes is changed", given(flip(encoded, len(MAGIC) - 1)))
    rule.breaks("Another version", given(flip(encoded, len(MAGIC))))
    rule.breaks("A byte follows", given(encoded + b"\x00"))


def steps(suite: Suite) -> None:
    def through_message(length: int) -> Anchor:
        return TO_ROOT.append(bytes(length - len(TO_ROOT.message))).hash().in_block(101)

    stamped = AT_ROOT.append(b"nonce").hash()
    in_a_block = stamped.branch().prepend(b"transaction").hash().hash().in_block(102)
    upgraded = stamped.fork(stamped.branch().pending(), in_a_block)
    ripemd = TO_ROOT.step(b"\x03", bytes(20))
    rule = suite.rule("anchor-steps", broken=UNREADABLE)
    keeps(rule, "A fork inside a fork", beside_a_block(upgraded))
    keeps(rule, "A message of 4096 bytes", through_message(4096))
    rule.breaks("A message of 4097 bytes", given(through_message(4097)))
    rule.breaks("A RIPEMD-160 step", given(ripemd.hash().in_block(101)))
    rule.breaks("Nothing is appended", given(TO_ROOT.append(b"").in_block(101)))


def sizes(suite: Suite) -> None:
    def with_steps(count: int) -> Anchor:
        path = TO_ROOT
        while len(path.steps) < count:
            path = path.hash()
        return path.in_block(101)

    def with_attestations(count: int) -> Anchor:
        return TO_ROOT.fork(*(AT_ROOT.in_block(101 + number) for number in range(count)))

    def with_length(length: int) -> Anchor:
        full = [AT_ROOT.attested(UNKNOWN, bytes(LARGEST_PAYLOAD))] * 15
        too_long = beside_a_block(*full, full[0])
        excess = len(too_long.encode()) - length
        return beside_a_block(*full, AT_ROOT.attested(UNKNOWN, bytes(LARGEST_PAYLOAD - excess)))

    rule = suite.rule("anchor-size", broken=UNREADABLE)
    keeps(rule, "255 steps", with_steps(255))
    keeps(rule, "32 attestations", with_attestations(32))
    keeps(rule, "128 KiB", with_length(LARGEST_FILE))
    rule.breaks("256 steps", given(with_steps(256)))
    rule.breaks("33 attestations", given(with_attestations(33)))
    rule.breaks("A byte over 128 KiB", given(with_length(LARGEST_FILE + 1)))


def attestations(suite: Suite) -> None:
    longest_url = f"{CALENDAR}:8443/Az_09-".ljust(1000, "a")
    too_long = AT_ROOT.attested(UNKNOWN, bytes(LARGEST_PAYLOAD + 1))
    rule = suite.rule("anchor-attestations", broken=UNREADABLE)
    keeps(rule, "The greatest height", TO_ROOT.in_block(2**32 - 1))
    keeps(rule, "The longest URL, and a long commitment", TO_ROOT.append(b"x").pending(longest_url))
    keeps(rule, "Another tag is dropped", beside_a_block(AT_ROOT.attested(UNKNOWN, b"\xff")))
    rule.breaks("Only another tag", given(TO_ROOT.attested(UNKNOWN, leb128(101))))
    rule.breaks("Another tag with 8193 bytes", given(beside_a_block(too_long)))
    rule.breaks("A height of 33 bits", given(TO_ROOT.in_block(2**32)))
    rule.breaks("A byte after the height", given(TO_ROOT.attested(BITCOIN, leb128(101) + b"\x00")))
    rule.breaks("A Merkle root of 33 bytes", given(TO_ROOT.append(b"x").in_block(101)))
    rule.breaks("A URL of 1001 letters", given(TO_ROOT.pending(longest_url + "a")))
    rule.breaks("A question mark in the URL", given(TO_ROOT.pending(f"{CALENDAR}/?a")))


def entries(suite: Suite) -> None:
    encoded = ENTRY.encode()
    before_digest = encoded[:DIGEST_OFFSET]
    in_pieces = AT_DIGEST.append(ENTRY.signature).prepend(before_digest).prepend(b"\x00").hash()
    # The file's digest is the signature's first half, which is in the entry too.
    off_centre = starting_at(ENTRY.signature[:32])
    off_centre = off_centre.prepend(b"\x00" + encoded[:SIGNATURE_OFFSET])
    off_centre = off_centre.append(ENTRY.signature[32:]).hash()
    rule = suite.rule("anchor-entry", broken=UNREADABLE)
    keeps(rule, "Two paths build it in two ways", AT_DIGEST.fork(ANCHOR, in_pieces.pending()))
    rule.breaks("A stamp of the digest alone", given(AT_DIGEST.hash().in_block(101)))
    rule.breaks("A second path hashes nothing", given(AT_DIGEST.fork(ANCHOR, AT_DIGEST.pending())))
    rule.breaks(
        "Two paths have two entries", given(AT_DIGEST.fork(ANCHOR, with_entry(time=day(9))))
    )
    rule.breaks("After 01 and not 00", given(to_leaf(ENTRY, b"\x01").in_block(101)))
    rule.breaks("The file's digest is elsewhere in it", given(off_centre.in_block(101)))


def signatures(suite: Suite) -> None:
    inner = event({"target": "title"})
    document = bundle({"events": [inner]})
    both = CREATED.logging(inner).logging(document)
    of_both = [to_root(both, 1).in_block(101), to_root(both, 2).pending()]
    rule = suite.rule("anchor-related", broken=anchored(valid(None, warning=True)))
    rule.keeps(
        "Beside a proof",
        Verify(proofs=[LOGGED.proof(1)], anchors=[ANCHOR]),
        anchored(PROVED, ANCHOR),
    )
    rule.keeps(
        "For a bundle and its event",
        Verify(document, anchors=of_both),
        anchored(valid(None, None), *of_both),
    )
    rule.keeps("Logging is required", Verify(anchors=[ANCHOR], require_logged=True), UNDECIDED)
    rule.breaks("For another digest", given(to_root(LOGGED, 2).in_block(101)))
    rule.breaks("For another key", given(with_entry(key=STRANGER)))

    again = odd_signatures.sign_again(FIRST, ENTRY.digest)
    rule = suite.rule("anchor-signature")
    keeps(rule, "A kind that is not the document's", with_entry(kind=log.EVENT))
    rule.breaks("Another good signature on the digest", given(with_entry(signature=again)))
    rule.breaks("Kind 4, beside a good anchor", given(ANCHOR, with_entry(kind=log.STATEMENT)))
