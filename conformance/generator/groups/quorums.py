"""witness-format.md: whether a checkpoint meets the quorum, and its witnessed time."""

from ..encoding import day
from ..story import LOGGED
from ..suite import PROVED, UNDECIDED, Suite, Verify, witnessed
from ..witnesses import (
    EAST,
    NO_QUORUM,
    NORTH,
    SOUTH,
    WEST,
    Times,
    cosigned,
    cosigned_proof,
    policy,
)


def of_three(threshold: str) -> bytes:
    """WEST is in the policy, and in no group."""
    group = f"group three {threshold} north south east"
    return policy(NORTH, SOUTH, EAST, WEST, group, "quorum three")


def of_pairs(outer: str, inner: str) -> bytes:
    groups = [
        f"group poles {inner} north south",
        f"group sides {inner} east west",
        f"group pairs {outer} poles sides",
    ]
    return policy(NORTH, SOUTH, EAST, WEST, *groups, "quorum pairs")


def add(suite: Suite) -> None:
    meeting(suite)
    timing(suite)


def under(text: bytes, times: Times) -> Verify:
    return Verify(proofs=[cosigned_proof(LOGGED, 1, times)], policy=text)


def meeting(suite: Suite) -> None:
    def by(text: bytes, *labels: str) -> Verify:
        everyone = (NORTH, SOUTH, EAST, WEST)
        return under(text, {one: day(12) for one in everyone if one.label in labels})

    once = cosigned(LOGGED.checkpoint(), {NORTH: day(12)})
    twice = LOGGED.proof(1, under=cosigned(once, {NORTH: day(13)}))
    halves = [cosigned_proof(LOGGED, 1, {one: day(12)}) for one in (NORTH, SOUTH)]
    rule = suite.rule("quorum-met", witnessed(PROVED, day(12)), UNDECIDED)
    rule.keeps("One of each pair", by(of_pairs("all", "any"), "south", "west"))
    rule.keeps("None, with no cosignature", by(NO_QUORUM), witnessed(PROVED, None))
    rule.breaks("A member and a witness outside the group", by(of_three("2"), "north", "west"))
    rule.breaks("All but one", by(of_three("all"), "north", "south"))
    rule.breaks("Both of one pair, and none of the other", by(of_pairs("2", "1"), "east", "west"))
    rule.breaks("The same witness twice", Verify(proofs=[twice], policy=of_three("2")))
    rule.breaks("Two proofs with one witness each", Verify(proofs=halves, policy=of_three("2")))


def timing(suite: Suite) -> None:
    three = {NORTH: day(13), SOUTH: day(14), EAST: day(12)}
    # The second earliest of all four is day 13.
    four = {NORTH: day(13), SOUTH: day(12), EAST: day(15), WEST: day(14)}
    half_a_pair = {NORTH: day(12), EAST: day(14), WEST: day(13)}
    # Here `breaks` is that a cosignature's time plays no part.
    rule = suite.rule("quorum-time", witnessed(PROVED, day(14)), witnessed(PROVED, day(14)))
    rule.keeps("Any is the earliest", under(of_three("any"), three), witnessed(PROVED, day(12)))
    rule.keeps("Two is the second", under(of_three("2"), three), witnessed(PROVED, day(13)))
    rule.keeps("All is the latest", under(of_three("all"), three))
    rule.keeps("The later of each pair's earlier time", under(of_pairs("all", "any"), four))
    rule.breaks("A pair that has not cosigned", under(of_pairs("any", "all"), half_a_pair))
    rule.breaks("None has no time", under(NO_QUORUM, three), witnessed(PROVED, None))
