"""verdict.md, Heads in hand. Each side of each fork has the record, so only the fork can refuse it."""

from dataclasses import replace

from ..editing import edit, flip
from ..encoding import day
from ..keys import FIRST, NEW_LOG, STRANGER, THIRD
from ..registry import without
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
    THIRD_KEYS_RECORD,
    UNRELATED,
)
from ..suite import PROVED, PROVED_WITH_WARNING, UNDECIDED, Suite, Verify, valid

PROOF = LOGGED.proof(1)
# It differs from LOGGED at size 2, where it has the record under a later time.
EARLY_FORK = CREATED.logging(RECORD, time=day(12))


def add(suite: Suite) -> None:
    among_heads(suite)
    against_the_history(suite)
    against_proofs(suite)
    tiles(suite)


def among_heads(suite: Suite) -> None:
    rule = suite.rule("fork-heads", PROVED)
    rule.keeps(
        "Three proofs from one log",
        Verify(keys=ROTATED, proofs=[PROOF, ROTATED.proof(1), LOGGED.proof(1, 2)]),
    )
    rule.keeps(
        "A fork that the heads in hand do not show", Verify(proofs=[PROOF, FORKED.fill(1).proof(1)])
    )
    rule.keeps(
        "The other side is by a replaced key",
        Verify(keys=RECOVERED, proofs=[RECOVERED.proof(1), FORKED.proof(1)]),
        PROVED_WITH_WARNING,
    )
    strangers = FORKED.proof(2, under=FORKED.checkpoint(key=STRANGER))
    rule.keeps(
        "The other side is a stranger's",
        Verify(keys=SCHEDULED, proofs=[PROOF, strangers]),
        PROVED_WITH_WARNING,
    )
    false = replace(ROTATED.proof(2), entry=FORKED.entries[2])
    rule.keeps(
        "A path that leads nowhere shows no earlier head",
        Verify(proofs=[PROOF, false]),
        PROVED_WITH_WARNING,
    )
    rule.breaks("Two checkpoints of one size", Verify(proofs=[PROOF, FORKED.proof(1)]))
    rule.breaks("A checkpoint and a statement", Verify(keys=SCHEDULED, proofs=[FORKED.proof(1)]))
    rule.breaks(
        "A checkpoint and a cut-off",
        Verify(
            SECOND_KEYS_RECORD,
            ROTATED.revoke(ROTATED.cutoff(FIRST, 2), day(40)),
            proofs=[EARLY_FORK.proof(1)],
        ),
    )
    rule.breaks(
        "The other side's proof is for another document", Verify(proofs=[PROOF, FORKED.proof(2)])
    )
    rule.breaks(
        "The other side's path leads nowhere",
        Verify(proofs=[PROOF, replace(FORKED.proof(2), path=[])]),
    )
    rule.breaks(
        "An earlier head at the entry, and a statement",
        Verify(RIVAL_RECORD, SCHEDULED, proofs=[FORKED.fill(4).proof(2)]),
    )
    rule.breaks(
        "An earlier head past the entry, and a statement",
        Verify(keys=ROTATED, proofs=[LOGGED.fill(4).proof(1)]),
    )
    rule.breaks(
        "An earlier head before the entry, and a statement",
        Verify(RIVAL_RECORD, ROTATED, proofs=[LOGGED.fill(3).logging(RIVAL_RECORD).proof(6)]),
    )
    rule.breaks(
        "Earlier heads of two proofs", Verify(proofs=[ROTATED.proof(1), FORKED.fill(4).proof(1)])
    )
    named = LOGGED.proof(2, under=LOGGED.unsigned(3))
    rule.breaks(
        "An earlier head under an unsigned head that is named",
        Verify(keys=SCHEDULED, proofs=[named, EARLY_FORK.proof(1)]),
    )
    contradictory = ROTATED.revoke(FORKED.cutoff(FIRST, 3), day(40))
    rule.breaks(
        "A cut-off and a statement, with no proof", Verify(SECOND_KEYS_RECORD, contradictory)
    )
    replaced = contradictory.revoke(ROTATED.cutoff(FIRST, 2), day(41))
    rule.breaks(
        "A cut-off that was replaced, and a statement", Verify(SECOND_KEYS_RECORD, replaced)
    )
    not_empty = edit(ROTATED.cutoff(FIRST, 0), {"log.root": "0" * 64})
    rule.breaks(
        "A cut-off of size 0 with a root",
        Verify(SECOND_KEYS_RECORD, ROTATED.revoke(not_empty, day(40))),
    )


def against_the_history(suite: Suite) -> None:
    rule = suite.rule("fork-history", PROVED)
    rule.keeps("The log had every head", Verify(keys=ROTATED, log=ROTATED))
    rule.keeps("The log reaches none of them", Verify(keys=ROTATED, log=CREATED.logging(RECORD)))
    rule.breaks("At the log's own size", Verify(keys=SCHEDULED, log=FORKED))
    rule.breaks("Below the log's size", Verify(keys=SCHEDULED, log=FORKED.fill(2)))
    rule.breaks("At the larger of two heads", Verify(keys=ROTATED, log=LOGGED.fill(2)))
    rule.breaks("At the one head that the log reaches", Verify(keys=ROTATED, log=FORKED))
    rule.breaks("In a long log", Verify(keys=FORKED.schedule(THIRD, day(20), day(30)), log=LONG))
    false_cutoff = ROTATED.revoke(UNRELATED.cutoff(FIRST, 2), day(40))
    rule.breaks(
        "At a cut-off below the largest head",
        Verify(SECOND_KEYS_RECORD, false_cutoff, log=false_cutoff),
    )
    rule.breaks(
        "At the cut-off of the signature's key", Verify(RECORD, false_cutoff, log=false_cutoff)
    )
    # If the log were asked, the record would be absent, and so undecided.
    rule.breaks(
        "A log from before a recovery is set aside",
        Verify(NEXT_RECORD, RECOVERED, log=FORKED),
        valid(None, warning=True),
    )


def against_proofs(suite: Suite) -> None:
    # This recovery gave up everything after `create`.
    restarted = CREATED.recover(THIRD, day(25), log_key=NEW_LOG).logging(THIRD_KEYS_RECORD, THIRD)
    rule = suite.rule("fork-proofs", PROVED)
    rule.keeps("A proof from earlier in the log", Verify(proofs=[PROOF], log=LONG))
    rule.keeps(
        "The proof is by a replaced key",
        Verify(keys=RECOVERED, proofs=[EARLY_FORK.proof(1)], log=RECOVERED),
        PROVED_WITH_WARNING,
    )
    rule.keeps(
        "The log is by a replaced key",
        Verify(THIRD_KEYS_RECORD, restarted, proofs=[restarted.proof(2)], log=LOGGED),
        valid(day(55), warning=True),
    )
    rule.breaks("At the log's own size", Verify(proofs=[FORKED.proof(1)], log=LOGGED))
    rule.breaks("The log is larger", Verify(proofs=[FORKED.proof(1)], log=LONG))
    rule.breaks(
        "The proof is larger, and shows an earlier head",
        Verify(proofs=[FORKED.fill(4).proof(1)], log=LOGGED.fill(2)),
    )
    rule.breaks("The proof is for another document", Verify(proofs=[FORKED.proof(2)], log=LOGGED))

    ahead = LOGGED.fill(3)
    rule = suite.rule("fork-ahead", PROVED, PROVED_WITH_WARNING)
    rule.keeps("The same size", Verify(proofs=[PROOF], log=LOGGED))
    rule.keeps(
        "Larger, and it shows the log's head", Verify(proofs=[ahead.proof(1)], log=LOGGED.fill(1))
    )
    rule.breaks("Larger, and it skips the log's head", Verify(proofs=[ahead.proof(1)], log=LOGGED))
    rule.breaks("Larger, and forked unseen", Verify(proofs=[ahead.proof(1)], log=FORKED))


def tiles(suite: Suite) -> None:
    """A revoked key's proof leaves nothing to ask the log, so only the heads need tiles."""
    mirror = REVOKED.mirror()
    tile = "log/tile/0/000.p/7"
    proof = REVOKED.proof(1, 2)
    rule = suite.rule("log-tiles", PROVED, UNDECIDED)
    rule.keeps(
        "None is needed",
        Verify(
            keys=REVOKED, proofs=[proof], log=without(CREATED.logging(RECORD).mirror(), "log/tile")
        ),
    )
    rule.breaks(
        "Missing, for a statement's head", Verify(proofs=[proof], log=without(mirror, "log/tile"))
    )
    hashless = without(LOGGED.fill(1).mirror(), "log/tile/0")
    rule.breaks("Missing, for a proof's head", Verify(RIVAL_RECORD, proofs=[PROOF], log=hashless))
    damaged = without(mirror, "log/tile/entries") | {tile: flip(mirror[tile])}
    rule.breaks("Damaged, which is no fork", Verify(proofs=[proof], log=damaged))
