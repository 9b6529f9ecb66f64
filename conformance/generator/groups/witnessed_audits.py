"""witness-format.md: an audit under a policy."""

from dataclasses import replace

from .. import log
from ..encoding import day, spell
from ..keys import LOG, NEW_LOG, STRANGER
from ..log import Checkpoint
from ..registry import Registry
from ..story import FORKED, LOGGED, RECOVERED
from ..suite import NOT_SOUND, SOUND, UNDECIDED, Audit, Suite
from ..witnesses import NO_QUORUM, NORTH, NORTH_ALONE, cosigned, log_line, policy, with_forgery

WITNESSED_CHECKPOINT = "log/witnessed/checkpoint"
WITNESSED = SOUND | {"witnessed": spell(day(12))}
FOUR = LOGGED.fill(1)
# Its last entry's signature does not verify.
UNSOUND = FOUR.with_last_entry(signature=LOGGED.entries[1].signature)


def add(suite: Suite) -> None:
    logs(suite)
    checkpoints(suite)
    forks(suite)


def seen(checkpoint: Checkpoint) -> Checkpoint:
    return cosigned(checkpoint, {NORTH: day(12)})


def showing(checkpoint: Checkpoint, registry: Registry = LOGGED) -> Audit:
    mirror = registry.mirror() | {WITNESSED_CHECKPOINT: checkpoint.text().encode()}
    return Audit(mirror, policy=NORTH_ALONE)


def ahead_of_the_log(larger: Registry) -> Audit:
    """The log's own checkpoint is LOGGED's, and the tiles of both sizes are there."""
    mirror = LOGGED.mirror() | log.tiles(larger.entries)
    mirror[WITNESSED_CHECKPOINT] = seen(larger.checkpoint()).text().encode()
    return Audit(mirror, policy=NORTH_ALONE)


def logs(suite: Suite) -> None:
    def naming(line: str) -> Audit:
        audit = showing(seen(LOGGED.checkpoint()))
        return replace(audit, policy=policy(line, NORTH, "quorum north"))

    rule = suite.rule("audit-policy-logs", WITNESSED, UNDECIDED)
    rule.keeps("This log", naming(log_line()))
    rule.breaks("Another key", naming(log_line(NEW_LOG)))


def checkpoints(suite: Suite) -> None:
    good = seen(LOGGED.checkpoint())
    rule = suite.rule("audit-witnessed", WITNESSED, UNDECIDED)
    rule.keeps("Larger than the log's", ahead_of_the_log(FOUR))
    rule.keeps("Larger, and its last entry is forged", ahead_of_the_log(UNSOUND), NOT_SOUND)
    rule.keeps(
        "Missing, with no quorum", Audit(LOGGED, policy=NO_QUORUM), SOUND | {"witnessed": None}
    )
    rule.breaks("Missing", Audit(LOGGED, policy=NORTH_ALONE))
    rule.breaks("Smaller than the log's", showing(seen(LOGGED.checkpoint(2))))
    rule.breaks("Not cosigned", showing(LOGGED.checkpoint()))
    rule.breaks("A forged cosignature", showing(with_forgery(good, NORTH, day(13))))
    rule.breaks("By a replaced key", showing(seen(RECOVERED.checkpoint(key=LOG)), RECOVERED))
    rule.breaks("Smaller, and the log is not sound", showing(good, UNSOUND), NOT_SOUND)


def forks(suite: Suite) -> None:
    rule = suite.rule("audit-witnessed-fork", WITNESSED, NOT_SOUND)
    rule.keeps("The log's own head", showing(seen(LOGGED.checkpoint())))
    rule.keeps("A stranger's fork", showing(seen(FORKED.checkpoint(key=STRANGER))), UNDECIDED)
    rule.breaks("At the log's own size", showing(seen(FORKED.checkpoint())))
    rule.breaks("Smaller, and not cosigned", showing(FORKED.checkpoint(), FOUR))
