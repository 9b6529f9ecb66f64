"""verdict.md, Its proofs. The runner gives several proofs in both orders."""

from dataclasses import replace

from .. import log, odd_signatures
from ..documents import bundle, content, event, record
from ..editing import flip
from ..encoding import day, digest
from ..keys import FIRST, NEW_LOG, SECOND, STRANGER, THIRD
from ..log import Checkpoint, Proof
from ..registry import Registry
from ..story import (
    CREATED,
    FORKED,
    LOGGED,
    LONG,
    NEXT_RECORD,
    RECORD,
    RECOVERED,
    REVOKED,
    RIVAL_RECORD,
    ROTATED,
    SCHEDULED,
    SECOND_KEYS_RECORD,
)
from ..suite import PROVED, PROVED_WITH_WARNING, UNDECIDED, Suite, Verify, valid

OF_NO_USE = valid(None, warning=True)
PROOF = LOGGED.proof(1)
AT_CUTOFF = REVOKED.proof(1, 2)


def add(suite: Suite) -> None:
    entries(suite)
    paths(suite)
    signers(suite)
    cutoffs(suite)
    windows(suite)


def proved_by(*proofs: Proof, keys: Registry = CREATED) -> Verify:
    return Verify(keys=keys, proofs=proofs)


def entries(suite: Suite) -> None:
    three = CREATED.logging(event()).logging(bundle({"events": [event()]}), time=day(12))
    rule = suite.rule("proof-related", PROVED, OF_NO_USE)
    rule.keeps("For the record", proved_by(PROOF))
    rule.keeps(
        "For a bundle and its event",
        Verify(bundle({"events": [event()]}), proofs=[three.proof(1), three.proof(2)]),
        valid(day(10), day(12)),
    )
    twice = CREATED.logging(RECORD).logging(RECORD, time=day(12))
    rule.keeps(
        "Two entries, and the earlier time counts", proved_by(twice.proof(1), twice.proof(2))
    )
    rule.breaks("For another digest", proved_by(LOGGED.proof(2)))
    rule.breaks("For another key", proved_by(CREATED.logging(RECORD, STRANGER).proof(1)))
    rule.breaks(
        "For another digest, beside a good one",
        proved_by(PROOF, LOGGED.proof(2)),
        PROVED_WITH_WARNING,
    )
    rule.breaks("For another digest, and false", proved_by(replace(LOGGED.proof(2), path=[])))

    again = odd_signatures.sign_again(FIRST, digest(content()))
    rule = suite.rule("proof-entry", PROVED)
    rule.keeps(
        "A kind that is not the document's",
        proved_by(CREATED.logging(RECORD, kind=log.EVENT).proof(1)),
    )
    rule.breaks(
        "Another good signature on the digest",
        proved_by(CREATED.logging(RECORD, signature=again).proof(1)),
    )
    rule.breaks("Kind 4", proved_by(CREATED.logging(RECORD, kind=log.STATEMENT).proof(1)))


def paths(suite: Suite) -> None:
    first, second = PROOF.path
    false = replace(PROOF, path=[flip(first), second])
    alone = Registry(history=CREATED.history).logging(RECORD)
    late = CREATED.fill(5).logging(RECORD)
    rule = suite.rule("proof-path", PROVED)
    rule.keeps("The last of seven", proved_by(late.proof(6)))
    rule.keeps("The second of 300", proved_by(LONG.proof(1)))
    rule.keeps("An empty path in a log of one", proved_by(alone.proof(0)))
    rule.breaks("A hash is changed", proved_by(false))
    rule.breaks("A hash is changed, beside a good proof", proved_by(PROOF, false))
    rule.breaks("The hashes are swapped", proved_by(replace(PROOF, path=[second, first])))
    rule.breaks("A hash is left over", proved_by(replace(PROOF, path=[first, second, second])))
    rule.breaks("A hash is missing", proved_by(replace(PROOF, path=[first])))
    rule.breaks("Another index", proved_by(replace(PROOF, index=0)))
    rule.breaks("An index at the size", proved_by(replace(late.proof(6), index=7)))
    rule.breaks(
        "The entry's time is changed",
        proved_by(replace(PROOF, entry=replace(PROOF.entry, time=day(9)))),
    )
    rule.breaks("Under a replaced key", proved_by(false, keys=RECOVERED))
    rule.breaks("Under a cut-off", proved_by(replace(AT_CUTOFF, path=[flip(first)]), keys=REVOKED))


def signers(suite: Suite) -> None:
    unsigned = LOGGED.proof(1, 2, LOGGED.unsigned(2))
    strangers = LOGGED.proof(1, under=LOGGED.checkpoint(key=STRANGER))
    with_witness = Checkpoint(LOGGED.body(), [log.UNSIGNED_LINE, "— witness.example AA==\n"])
    rule = suite.rule("proof-signer", PROVED)
    rule.keeps("The key in force, for a retired key", proved_by(ROTATED.proof(1), keys=ROTATED))
    rule.breaks("A replaced key", proved_by(PROOF, keys=RECOVERED), OF_NO_USE)
    rule.breaks(
        "A replaced key, beside a good proof",
        proved_by(PROOF, RECOVERED.proof(1), keys=RECOVERED),
        PROVED_WITH_WARNING,
    )
    rule.breaks("Unsigned", proved_by(unsigned), OF_NO_USE)
    rule.breaks(
        "Unsigned, at a head that is named",
        proved_by(LOGGED.proof(1, under=LOGGED.unsigned(3)), keys=SCHEDULED),
        OF_NO_USE,
    )
    rule.breaks("Unsigned, with a second line", proved_by(LOGGED.proof(1, under=with_witness)))
    rule.breaks("A stranger", proved_by(strangers))
    rule.breaks("A stranger, beside a good proof", proved_by(strangers, PROOF))
    rule.breaks(
        "A log key that these keys do not have yet",
        proved_by(LOGGED.proof(1, under=LOGGED.checkpoint(key=NEW_LOG))),
    )
    rule.breaks("Forged", proved_by(LOGGED.proof(1, under=LOGGED.forged())))


def cutoffs(suite: Suite) -> None:
    def revoked(*proofs: Proof) -> Verify:
        return proved_by(*proofs, keys=REVOKED)

    # The thief's own log, with a forgery where the record was.
    stolen = CREATED.logging(RIVAL_RECORD)
    rule = suite.rule("proof-cutoff-root", PROVED)
    rule.keeps("Signed by the log key", revoked(AT_CUTOFF))
    rule.keeps("Unsigned", revoked(REVOKED.proof(1, 2, REVOKED.unsigned(2))))
    rule.keeps(
        "With a bad signature", revoked(REVOKED.proof(1, 2, CREATED.logging(RECORD).forged()))
    )
    rule.breaks(
        "Another root, signed by the log key",
        Verify(RIVAL_RECORD, REVOKED, proofs=[stolen.proof(1)]),
    )
    rule.breaks(
        "Another root, unsigned",
        Verify(RIVAL_RECORD, REVOKED, proofs=[stolen.proof(1, 2, stolen.unsigned(2))]),
    )
    other = CREATED.logging(RECORD, time=day(12))
    rule.breaks(
        "Another root, beside a good proof",
        revoked(AT_CUTOFF, other.proof(1, 2, other.unsigned(2))),
    )

    after_run = ROTATED.logging(RIVAL_RECORD)
    after_run = after_run.revoke(after_run.cutoff(FIRST, 7), day(40))
    before_run = SCHEDULED.logging(SECOND_KEYS_RECORD, SECOND).activate(SECOND, day(35))
    before_run = before_run.recover(THIRD, day(50), [before_run.cutoff(SECOND, 6)])
    logged_again = ROTATED.logging(RECORD)
    rule = suite.rule("proof-cutoff-index", PROVED)
    rule.keeps("The last entry before the cut-off", revoked(AT_CUTOFF))
    rule.breaks("The first entry past it", Verify(NEXT_RECORD, REVOKED, proofs=[REVOKED.proof(2)]))
    rule.breaks(
        "Under the cut-off, after the key's run",
        Verify(RIVAL_RECORD, after_run, proofs=[after_run.proof(6, 7)]),
    )
    rule.breaks(
        "Under the cut-off, before the key's run",
        Verify(SECOND_KEYS_RECORD, before_run, proofs=[before_run.proof(4, 6)]),
    )
    rule.breaks(
        "Past it, beside a good proof",
        revoked(AT_CUTOFF, logged_again.proof(6)),
        PROVED_WITH_WARNING,
    )

    loose = ROTATED.revoke(ROTATED.cutoff(FIRST, 3), day(40))
    rule = suite.rule("proof-cutoff-size", PROVED, UNDECIDED)
    rule.keeps("At the cut-off", proved_by(PROOF, keys=loose))
    rule.breaks("Larger", revoked(REVOKED.proof(1)))
    rule.breaks("Smaller", proved_by(AT_CUTOFF, keys=loose))
    rule.breaks(
        "Larger, and a stranger's", revoked(FORKED.proof(1, under=FORKED.checkpoint(key=STRANGER)))
    )
    rule.breaks(
        "Larger, beside a good proof", revoked(REVOKED.proof(1), AT_CUTOFF), PROVED_WITH_WARNING
    )


def windows(suite: Suite) -> None:
    def logged_at(time: int) -> Verify:
        return proved_by(CREATED.logging(RECORD, time=time).proof(1), keys=SCHEDULED)

    rule = suite.rule("proof-window")
    rule.keeps("At its start, before the claimed time", logged_at(day(0)), valid(day(0)))
    rule.keeps("A microsecond before its end", logged_at(day(30) - 1), valid(day(30) - 1))
    rule.breaks("A microsecond before its start", logged_at(day(0) - 1))
    rule.breaks("At its end", logged_at(day(30)))
    backdated = record(content("Late"))
    late = SCHEDULED.logging(backdated, time=day(30)).activate(SECOND, day(30))
    late = late.revoke(late.cutoff(FIRST, 5), day(40))
    rule.breaks("At its end, under a cut-off", Verify(backdated, late, proofs=[late.proof(4, 5)]))
