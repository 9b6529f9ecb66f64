"""log-format.md, Comparing. The runner gives each pair of views in both orders."""

from dataclasses import replace

from ..editing import flip, swap
from ..keys import FIRST, STRANGER
from ..log import Proof
from ..registry import CHECKPOINT, KEY_DOCUMENT, without
from ..story import (
    CREATED,
    FORKED,
    HIJACKED,
    LOGGED,
    LONG,
    RECLAIMED,
    RECOVERED,
    REVOKED,
    ROTATED,
    SCHEDULED,
    SCHEDULED_OTHERWISE,
    UNRELATED,
)
from ..suite import CONSISTENT, FORK, UNDECIDED, UNREADABLE, Compare, Suite


def add(suite: Suite) -> None:
    views(suite)
    forks(suite)
    hashes(suite)


def one_file(*proofs: Proof) -> bytes:
    return "".join(proof.text() for proof in proofs).encode()


def views(suite: Suite) -> None:
    mirror = LOGGED.mirror()
    rule = suite.rule("compare-readable", CONSISTENT, UNREADABLE)
    rule.keeps("A mirror and its checkpoint", Compare(mirror, LOGGED.checkpoint()))
    rule.keeps("A proof after empty lines", Compare(mirror, b"\n\n" + one_file(LOGGED.proof(1))))
    rule.breaks("A file that is neither", Compare(mirror, b"hello\n"))
    rule.breaks("A proof that is cut short", Compare(mirror, one_file(LOGGED.proof(1))[:250]))
    rule.breaks("A folder with no key document", Compare(mirror, without(mirror, KEY_DOCUMENT)))
    rule.breaks(
        "A mirror with a malformed checkpoint",
        Compare(mirror, mirror | {CHECKPOINT: b"hello\n"}),
        UNDECIDED,
    )

    elsewhere = CREATED.amend({"origin": "other.example"})
    rule = suite.rule("compare-registry", CONSISTENT, UNDECIDED)
    rule.keeps("Two mirrors and saved keys", Compare(LOGGED, ROTATED, SCHEDULED))
    rule.breaks("Checkpoints of two origins", Compare(CREATED.checkpoint(), elsewhere.checkpoint()))
    rule.breaks("Mirrors from two creates", Compare(LOGGED, UNRELATED))
    rule.breaks("Saved keys from another create", Compare(LOGGED, FORKED, UNRELATED))

    strangers = FORKED.checkpoint(key=STRANGER)
    rule = suite.rule("compare-vouched", CONSISTENT, UNDECIDED)
    rule.keeps(
        "By a replaced key", Compare(RECOVERED.checkpoint(3), LOGGED.checkpoint(), RECOVERED)
    )
    rule.keeps(
        "By a replaced key, at a head that is not named", Compare(RECOVERED, ROTATED.checkpoint(5))
    )
    rule.keeps(
        "By a key that only the saved keys have",
        Compare(ROTATED, RECOVERED.checkpoint(5), RECOVERED),
    )
    rule.keeps("Unsigned at a cut-off", Compare(REVOKED, REVOKED.proof(1, 2, REVOKED.unsigned(2))))
    rule.keeps("With no history, anyone's", Compare(LOGGED.checkpoint(), strangers), FORK)
    rule.keeps(
        "Bare entries are no history", Compare(LOGGED.checkpoint(), strangers, FIRST.entry()), FORK
    )
    rule.breaks("A stranger's fork beside a mirror", Compare(LOGGED, strangers))
    rule.breaks(
        "A stranger's fork under saved keys", Compare(LOGGED.checkpoint(), strangers, CREATED)
    )
    rule.breaks("A forged checkpoint", Compare(LOGGED, FORKED.forged()))
    rule.breaks(
        "Unsigned at a head that is not named",
        Compare(ROTATED, REVOKED.proof(1, 2, REVOKED.unsigned(2))),
    )


def forks(suite: Suite) -> None:
    longer_fork = FORKED.fill(4)
    rule = suite.rule("compare-roots", CONSISTENT, FORK)
    rule.keeps("One checkpoint twice", Compare(LOGGED.checkpoint(), LOGGED.checkpoint()))
    rule.keeps("A checkpoint from before the fork", Compare(FORKED, LOGGED.checkpoint(2)))
    rule.breaks(
        "Two checkpoints of one size", Compare(LOGGED.checkpoint(), FORKED.checkpoint(), CREATED)
    )
    rule.breaks("Two mirrors of different sizes", Compare(LOGGED, longer_fork))
    rule.breaks("A checkpoint and a long mirror", Compare(FORKED.checkpoint(), LONG))
    rule.breaks(
        "A checkpoint and an earlier head in a proof",
        Compare(LOGGED.checkpoint(), longer_fork.proof(2)),
    )
    rule.breaks("Earlier heads in two proofs", Compare(ROTATED.proof(1), longer_fork.proof(1)))
    rule.breaks(
        "A mirror and an earlier head in a larger proof",
        Compare(LOGGED.fill(2), longer_fork.proof(1)),
    )
    rule.breaks(
        "The smaller proof in a file", Compare(ROTATED, one_file(ROTATED.proof(1), FORKED.proof(1)))
    )
    rule.breaks(
        "Two proofs in one file", Compare(CREATED, one_file(LOGGED.proof(1), FORKED.proof(1)))
    )
    not_empty = replace(LOGGED.checkpoint(), body=swap(LOGGED.body(), "\n3\n", "\n0\n"))
    rule.breaks("An empty log with a root", Compare(not_empty, LOGGED.checkpoint()))
    rule.breaks("Across a recovery", Compare(HIJACKED, RECLAIMED))

    rule = suite.rule("compare-histories", CONSISTENT, FORK)
    rule.keeps("One extends the other", Compare(LOGGED, REVOKED))
    rule.keeps("A recovery replaces the other", Compare(LOGGED.mirror(keys=HIJACKED), RECLAIMED))
    rule.breaks(
        "Two rollovers over one log", Compare(LOGGED.mirror(keys=SCHEDULED), SCHEDULED_OTHERWISE)
    )


def hashes(suite: Suite) -> None:
    mirror = ROTATED.mirror()
    tile = "log/tile/0/000.p/6"
    checkpoint = LOGGED.checkpoint()
    proof = ROTATED.proof(2)
    rule = suite.rule("compare-hashes", CONSISTENT, UNDECIDED)
    rule.keeps(
        "The larger has hash tiles", Compare(checkpoint, without(mirror, "log/tile/entries"))
    )
    rule.keeps("The larger is a proof that shows the head", Compare(checkpoint, proof))
    rule.keeps("The smaller is empty", Compare(CREATED.checkpoint(0), checkpoint))
    rule.keeps(
        "Through a second proof",
        Compare(checkpoint, one_file(ROTATED.proof(1), ROTATED.proof(2, 4))),
    )
    rule.breaks(
        "One of a file's checkpoints is not shown",
        Compare(ROTATED.checkpoint(), one_file(ROTATED.proof(1), LOGGED.proof(1))),
    )
    rule.breaks("Two checkpoints of different sizes", Compare(checkpoint, ROTATED.checkpoint()))
    rule.breaks("Only the smaller has tiles", Compare(LOGGED, ROTATED.checkpoint()))
    rule.breaks("The larger is a proof that skips the head", Compare(checkpoint, ROTATED.proof(1)))
    rule.breaks(
        "The larger is a false proof", Compare(checkpoint, replace(proof, entry=FORKED.entries[2]))
    )
    rule.breaks("The larger has no tiles", Compare(checkpoint, without(mirror, "log/tile")))
    rule.breaks(
        "The larger has a damaged tile", Compare(checkpoint, mirror | {tile: flip(mirror[tile])})
    )
