"""witness-format.md, Cosignatures. The policy's one witness is NORTH."""

from .. import log, odd_signatures
from ..editing import flip, swap
from ..encoding import day, time
from ..log import Checkpoint
from ..registry import ORIGIN
from ..story import LOGGED
from ..suite import PROVED, UNDECIDED, Suite, Verify, witnessed
from ..witnesses import (
    NORTH,
    NORTH_ALONE,
    ONE_SECOND,
    SOUTH,
    cosigned,
    with_forgery,
    with_lines,
)

WITNESSED = witnessed(PROVED, day(12))
SIGNED = LOGGED.checkpoint()
COSIGNED = cosigned(SIGNED, {NORTH: day(12)})
COSIGNATURE = NORTH.cosignature(SIGNED.body, day(12))
# The key hash and the time come first.
SIGNATURE_OFFSET = 12


def add(suite: Suite) -> None:
    lines(suite)
    signatures(suite)
    times(suite)


def under(checkpoint: Checkpoint) -> Verify:
    return Verify(proofs=[LOGGED.proof(1, under=checkpoint)], policy=NORTH_ALONE)


def holding(cosignature: bytes, checkpoint: Checkpoint = SIGNED) -> Verify:
    return under(with_lines(checkpoint, NORTH.line(cosignature)))


def lines(suite: Suite) -> None:
    # Here `keeps` is that the line names a witness.
    rule = suite.rule("cosignature-lines", WITNESSED, UNDECIDED)
    rule.keeps("Its name and its key hash", under(COSIGNED))
    labelled = swap(NORTH.line(COSIGNATURE), NORTH.key.id, NORTH.label)
    rule.breaks("Its key hash under another name", under(with_lines(SIGNED, labelled)))
    as_a_log = log.signature_line(NORTH.key.id, NORTH.key, SIGNED.body)
    rule.breaks("Its key signs as a log does", under(with_lines(SIGNED, as_a_log)))
    rule.breaks(
        "Three bytes of its key hash, beside a good line",
        holding(COSIGNATURE[:3], COSIGNED),
        WITNESSED,
    )
    rule.breaks(
        "A forgery of a witness that the policy lacks",
        under(with_forgery(COSIGNED, SOUTH, day(12))),
        WITNESSED,
    )


def signatures(suite: Suite) -> None:
    extended = LOGGED.signed(SIGNED.body + "an extension\n")
    elsewhere = swap(SIGNED.body, ORIGIN, "other.example")
    start = COSIGNATURE[:SIGNATURE_OFFSET]
    large_s = odd_signatures.with_large_s(COSIGNATURE[SIGNATURE_OFFSET:])
    rule = suite.rule("cosignature-signature", WITNESSED)
    rule.keeps("Over an extension too", under(cosigned(extended, {NORTH: day(12)})))
    rule.breaks("Its time is changed", holding(flip(COSIGNATURE, SIGNATURE_OFFSET - 1)))
    rule.breaks(
        "Copied from another checkpoint", holding(NORTH.cosignature(LOGGED.body(2), day(12)))
    )
    rule.breaks("Copied from another origin", holding(NORTH.cosignature(elsewhere, day(12))))
    rule.breaks("S is not below the order", holding(start + large_s))
    rule.breaks("The key hash alone", holding(NORTH.key_hash()))
    rule.breaks("77 bytes", holding(COSIGNATURE + b"\x00"))
    rule.breaks("A forgery with time 0, after a good line", under(with_forgery(COSIGNED, NORTH, 0)))


def times(suite: Suite) -> None:
    def cosigned_at(*moments: int) -> Verify:
        added = [NORTH.line(NORTH.cosignature(SIGNED.body, moment)) for moment in moments]
        return under(with_lines(SIGNED, *added))

    too_late = time(9999, 1, 1)
    latest = too_late - ONE_SECOND
    rule = suite.rule("cosignature-time", WITNESSED, UNDECIDED)
    rule.keeps("The last second of 9998", cosigned_at(latest), witnessed(PROVED, latest))
    rule.keeps("The earliest of three", cosigned_at(day(13), day(12), day(14)))
    rule.breaks("Time 0", cosigned_at(0))
    rule.breaks("Time 0, beside one that counts", cosigned_at(0, day(12)), WITNESSED)
    rule.breaks("The first second of 9999", cosigned_at(too_late))
    rule.breaks("All 64 bits are set", cosigned_at((2**64 - 1) * ONE_SECOND))
