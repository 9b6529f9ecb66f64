"""witness-format.md, Under a policy: its logs, and the proofs that are given."""

from dataclasses import replace

from ..documents import bundle, event
from ..encoding import day
from ..keys import NEW_LOG, STRANGER
from ..log import Checkpoint, Proof
from ..registry import Registry
from ..story import CREATED, FORKED, LOGGED, RECORD, RECOVERED, REVOKED, ROTATED, SCHEDULED
from ..suite import (
    NOT_VALID,
    PROVED,
    PROVED_WITH_WARNING,
    UNDECIDED,
    Suite,
    Verify,
    valid,
    witnessed,
)
from ..witnesses import (
    NO_QUORUM,
    NORTH,
    NORTH_ALONE,
    SOUTH,
    cosigned,
    cosigned_proof,
    log_line,
    policy,
    with_forgery,
)

ON_TIME = {NORTH: day(12)}
WITNESSED = witnessed(PROVED, day(12))
COSIGNED = cosigned_proof(LOGGED, 1, ON_TIME)
AT_CUTOFF = REVOKED.proof(1, 2)
AFTER_RECOVERY = RECOVERED.proof(1)


def add(suite: Suite) -> None:
    logs(suite)
    forgeries(suite)
    cosigned_proofs(suite)
    entries(suite)
    two_proofs(suite)


def proved_by(*proofs: Proof, keys: Registry = CREATED) -> Verify:
    return Verify(keys=keys, proofs=proofs, policy=NORTH_ALONE)


def logs(suite: Suite) -> None:
    def naming(*lines: str) -> bytes:
        return policy(*lines, NORTH, "quorum north")

    other = log_line(STRANGER, "other.example")
    by_new_key = cosigned_proof(RECOVERED, 1, {NORTH: day(51)})
    rule = suite.rule("witnessed-logs", WITNESSED, UNDECIDED)
    rule.keeps("The second of two", Verify(proofs=[COSIGNED], policy=naming(other, log_line())))
    rule.keeps(
        "A replaced key",
        Verify(keys=RECOVERED, proofs=[by_new_key], policy=naming(log_line())),
        witnessed(PROVED, day(51)),
    )
    rule.breaks(
        "One has the origin, and another the key",
        Verify(proofs=[COSIGNED], policy=naming(log_line(NEW_LOG), log_line(name="other.example"))),
    )


def forgeries(suite: Suite) -> None:
    checkpoint = with_forgery(LOGGED.checkpoint(), NORTH, day(12))
    forged = LOGGED.proof(1, under=checkpoint)
    spare = replace(COSIGNED, checkpoint=with_forgery(COSIGNED.checkpoint, SOUTH, day(12)))
    either = policy(NORTH, SOUTH, "group either any north south", "quorum either")
    by_new_key = cosigned_proof(RECOVERED, 1, {NORTH: day(51)})
    rule = suite.rule("witnessed-forged")
    rule.keeps(
        "In a proof for another document",
        proved_by(COSIGNED, LOGGED.proof(2, under=checkpoint)),
        witnessed(PROVED_WITH_WARNING, day(12)),
    )
    rule.breaks("Beside a good proof", proved_by(COSIGNED, forged))
    rule.breaks("The quorum is met without it", Verify(proofs=[spare], policy=either))
    rule.breaks("With no quorum", Verify(proofs=[forged], policy=NO_QUORUM))
    rule.breaks("In a proof of no use", proved_by(by_new_key, forged, keys=RECOVERED))


def cosigned_proofs(suite: Suite) -> None:
    def at_cutoff(checkpoint: Checkpoint) -> Verify:
        """A cut-off shows the entry to be logged, whoever signed the checkpoint."""
        return proved_by(REVOKED.proof(1, 2, cosigned(checkpoint, ON_TIME)), keys=REVOKED)

    rule = suite.rule("witnessed-proof", WITNESSED, UNDECIDED)
    rule.keeps("At a cut-off, and signed by the log key", at_cutoff(REVOKED.checkpoint(2)))
    rule.keeps(
        "By a replaced key, beside one by the key in force",
        proved_by(COSIGNED, AFTER_RECOVERY, keys=RECOVERED),
        WITNESSED,
    )
    rule.breaks("At a cut-off, and signed by a stranger", at_cutoff(LOGGED.checkpoint(2, STRANGER)))
    rule.breaks("At a cut-off, and forged", at_cutoff(CREATED.logging(RECORD).forged()))
    rule.breaks(
        "Its path leads nowhere", proved_by(LOGGED.proof(1), replace(COSIGNED, path=[])), NOT_VALID
    )


def entries(suite: Suite) -> None:
    inner = event({"target": "title"})
    document = bundle({"events": [inner]})
    both = CREATED.logging(inner).logging(document, time=day(11))
    of_event = cosigned_proof(both, 1, ON_TIME, size=2)
    of_bundle = cosigned_proof(both, 2, {NORTH: day(13)})
    smaller_and_later = cosigned_proof(LOGGED, 1, {NORTH: day(13)}, size=2)
    twice = CREATED.logging(RECORD).logging(RECORD, time=day(11))
    rule = suite.rule("witnessed-entry", WITNESSED, UNDECIDED)
    rule.keeps("The earlier time of two", proved_by(COSIGNED, smaller_and_later))
    rule.keeps(
        "Only the later of two entries is cosigned",
        proved_by(twice.proof(1, 2), cosigned_proof(twice, 2, ON_TIME)),
    )
    rule.keeps(
        "A bundle and its event",
        Verify(document, proofs=[of_event, of_bundle], policy=NORTH_ALONE),
        witnessed(valid(day(10), day(11)), day(12), day(13)),
    )
    rule.keeps(
        "On the losing side of a fork",
        proved_by(cosigned_proof(FORKED, 1, ON_TIME), keys=SCHEDULED),
        NOT_VALID,
    )
    rule.breaks("No proof, with no quorum", Verify(policy=NO_QUORUM))
    rule.breaks(
        "Only another entry's proof is cosigned",
        proved_by(LOGGED.proof(1), cosigned_proof(LOGGED, 2, ON_TIME)),
    )
    rule.breaks(
        "The bundle, and not its event",
        Verify(document, proofs=[both.proof(1, 2), of_bundle], policy=NORTH_ALONE),
    )


def two_proofs(suite: Suite) -> None:
    """One proof shows that the signature is logged, and another is cosigned."""
    logged_again = cosigned_proof(ROTATED.logging(RECORD), 6, {NORTH: day(36)})
    # Both are by the replaced log key, from logs that the recovery did not carry on.
    same_entry = cosigned_proof(FORKED, 1, ON_TIME)
    other_entry = cosigned_proof(CREATED.logging(RECORD, time=day(11)), 1, ON_TIME)
    rule = suite.rule("witnessed-entry", WITNESSED, UNDECIDED)
    rule.keeps("A revoked key with two proofs", proved_by(AT_CUTOFF, COSIGNED, keys=REVOKED))
    rule.keeps(
        "A log that was given up has the same entry",
        proved_by(AFTER_RECOVERY, same_entry, keys=RECOVERED),
    )
    rule.breaks("A revoked key with the cosigned proof alone", proved_by(COSIGNED, keys=REVOKED))
    rule.breaks(
        "A revoked key, cosigned at another index", proved_by(AT_CUTOFF, logged_again, keys=REVOKED)
    )
    rule.breaks("A replaced log key's proof alone", proved_by(COSIGNED, keys=RECOVERED))
    rule.breaks(
        "A log that was given up has another entry there",
        proved_by(AFTER_RECOVERY, other_entry, keys=RECOVERED),
    )
