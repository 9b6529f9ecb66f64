"""verdict.md: the order of checks, and the keys in use."""

from ..documents import content, record
from ..editing import edit
from ..encoding import canonical, day
from ..keys import FIRST, NEW_LOG, STRANGER
from ..registry import CHECKPOINT, KEY_DOCUMENT, without
from ..story import (
    CREATED,
    FORGED_RECORD,
    FORKED,
    HIJACKED,
    LOGGED,
    NEXT_RECORD,
    RECLAIMED,
    RECORD,
    RECOVERED,
    REVOKED,
    RIVAL_RECORD,
    ROTATED,
    SCHEDULED,
    SCHEDULED_OTHERWISE,
    SECOND_KEYS_RECORD,
    STRANGERS_RECORD,
    UNRELATED,
)
from ..suite import NOT_VALID, PROVED, UNDECIDED, UNREADABLE, Suite, Verify, valid

PROOF = LOGGED.proof(1)
MIRROR = LOGGED.mirror()
KEYLESS_MIRROR = without(MIRROR, KEY_DOCUMENT)
BAD_KEYS = edit(CREATED.key_document(), {"keys": []})


def add(suite: Suite) -> None:
    order(suite)
    opening(suite)
    histories(suite)
    signers(suite)


def order(suite: Suite) -> None:
    wrong_pin = STRANGER.fingerprint
    rule = suite.rule("order-inputs")
    rule.keeps(
        "Every input at once",
        Verify(RECORD, CREATED, CREATED.pin(), [PROOF], MIRROR, canonical(content()), True),
        PROVED,
    )
    rule.breaks("Unreadable keys before a forgery", Verify(FORGED_RECORD, b"{"), UNREADABLE)
    rule.breaks(
        "Keys that are not valid before the pin", Verify(RECORD, BAD_KEYS, wrong_pin), NOT_VALID
    )
    rule.breaks("The pin before a forgery", Verify(FORGED_RECORD, pin=wrong_pin), UNDECIDED)
    rule.breaks(
        "The pin before an unreadable proof", Verify(pin=wrong_pin, proofs=[b"hello"]), UNDECIDED
    )
    rule.breaks(
        "An unreadable proof before a forgery", Verify(FORGED_RECORD, proofs=[b"hello"]), UNREADABLE
    )
    rule.breaks(
        "An unreadable proof before the log",
        Verify(proofs=[b"hello"], log=KEYLESS_MIRROR),
        UNREADABLE,
    )
    rule.breaks("The log before a forgery", Verify(FORGED_RECORD, log=KEYLESS_MIRROR), UNDECIDED)

    def holding(*documents: object) -> Verify:
        return Verify(edit(RECORD, {"extra": documents}))

    rule = suite.rule("order-rank")
    rule.keeps("Every signature is good", holding(NEXT_RECORD, RECORD), valid(None, None, None))
    rule.breaks("One is undecided", holding(NEXT_RECORD, STRANGERS_RECORD), UNDECIDED)
    rule.breaks("Undecided and then not valid", holding(STRANGERS_RECORD, FORGED_RECORD))
    rule.breaks("Not valid and then undecided", holding(FORGED_RECORD, STRANGERS_RECORD))
    rule.breaks("A forgery beside another registry's log", Verify(FORGED_RECORD, log=UNRELATED))
    rule.breaks(
        "An unreadable document beside another registry's log",
        Verify(b"[1,]", log=UNRELATED),
        UNREADABLE,
    )
    rule.breaks(
        "An unreadable document beside a fork", Verify(b"[1,]", proofs=[PROOF, FORKED.proof(1)])
    )


def opening(suite: Suite) -> None:
    def with_file(path: str, data: bytes) -> Verify:
        return Verify(log=MIRROR | {path: data})

    rule = suite.rule("log-open", PROVED, UNDECIDED)
    rule.keeps("A whole mirror", Verify(log=MIRROR))
    rule.breaks("No key document", Verify(log=KEYLESS_MIRROR))
    rule.breaks(
        "No key document, though a proof is given", Verify(proofs=[PROOF], log=KEYLESS_MIRROR)
    )
    rule.breaks("No checkpoint", Verify(log=without(MIRROR, CHECKPOINT)))
    rule.breaks("A malformed checkpoint", with_file(CHECKPOINT, b"hello\n"))
    rule.breaks("A key document that is not JSON", with_file(KEY_DOCUMENT, b"<html></html>"))
    rule.breaks("A key document that is not valid", with_file(KEY_DOCUMENT, canonical(BAD_KEYS)))
    rule.breaks("A bare entry", with_file(KEY_DOCUMENT, canonical(FIRST.entry())))

    rule = suite.rule("log-needs-history", PROVED, UNDECIDED)
    rule.keeps("A key document and a proof", Verify(proofs=[PROOF]))
    rule.breaks("A bare entry and a proof", Verify(keys=FIRST.entry(), proofs=[PROOF]))
    rule.breaks("A bare entry and a log", Verify(keys=FIRST.entry(), log=MIRROR))


def histories(suite: Suite) -> None:
    elsewhere = CREATED.amend({"origin": "other.example"}).logging(RECORD)
    rule = suite.rule("log-history")
    rule.keeps(
        "The log brings the key", Verify(SECOND_KEYS_RECORD, CREATED, log=ROTATED), valid(day(35))
    )
    rule.keeps("The log brings a revocation", Verify(NEXT_RECORD, CREATED, log=REVOKED), NOT_VALID)
    rule.keeps(
        "The log brings a revocation, and a proof is older",
        Verify(NEXT_RECORD, CREATED, proofs=[LOGGED.proof(2)], log=REVOKED),
        NOT_VALID,
    )
    rule.keeps(
        "An older log does not undo a revocation",
        Verify(NEXT_RECORD, REVOKED, log=ROTATED),
        NOT_VALID,
    )
    rule.breaks("A fork", Verify(keys=SCHEDULED, log=SCHEDULED_OTHERWISE))
    rule.breaks("Another create under the same origin", Verify(log=UNRELATED), UNDECIDED)
    rule.breaks("Another origin", Verify(log=elsewhere), UNDECIDED)

    # The thief ended the first key's window on day 21, and the recovery on day 25.
    between = record(content(), at=day(23))
    rule = suite.rule("log-pin", PROVED, UNDECIDED)
    rule.keeps(
        "A pin from before the theft", Verify(RECORD, HIJACKED, CREATED.pin(), log=RECLAIMED)
    )
    rule.keeps("A pin that an older log lacks", Verify(RECORD, ROTATED, ROTATED.pin(), log=LOGGED))
    rule.breaks(
        "A statement that the recovery gave up",
        Verify(RECORD, HIJACKED, HIJACKED.pin(), log=RECLAIMED),
    )
    rule.breaks(
        "The thief's key, and the new history is in use",
        Verify(between, HIJACKED, STRANGER.fingerprint, log=RECLAIMED),
    )


def signers(suite: Suite) -> None:
    forged = LOGGED.mirror(checkpoint=LOGGED.forged())
    unknown = LOGGED.mirror(checkpoint=LOGGED.checkpoint(key=NEW_LOG))
    rule = suite.rule("log-signer", PROVED)
    rule.keeps("The key that the log's own history brings", Verify(log=RECOVERED))
    rule.keeps(
        "A replaced key shows nothing",
        Verify(keys=RECOVERED, log=ROTATED),
        valid(None, warning=True),
    )
    rule.keeps(
        "A replaced key where logging is required",
        Verify(keys=RECOVERED, log=ROTATED, require_logged=True),
        UNDECIDED,
    )
    rule.breaks("Forged", Verify(log=forged))
    rule.breaks("Forged, though a proof is good", Verify(proofs=[PROOF], log=forged))
    rule.breaks("Forged, and the signature is newer than the log", Verify(RIVAL_RECORD, log=forged))
    rule.breaks("Unknown", Verify(log=unknown), UNDECIDED)
    rule.breaks("Unknown, though a proof is good", Verify(proofs=[PROOF], log=unknown), UNDECIDED)
