"""retraction-format.md, Two lists in hand. For those rules, `keeps` is that the condition is met.

An evidence file offers most lists, since a mirror whose list is not the logged one is undecided.
"""

from ..documents import (
    bare_signature,
    bundle,
    content,
    creation,
    event,
    integrity_event,
    receipt,
    record,
)
from ..encoding import Json, day, digest
from ..keys import FOURTH, SECOND, STRANGER, THIRD
from ..registry import Registry
from ..retractions import EMPTY_LIST, group, retraction_list
from ..story import (
    CREATED,
    HIJACKED,
    LOGGED,
    NEXT_RECORD,
    NEXT_RECORDS_GROUP,
    RECLAIMED,
    RECORD,
    RECORDS_GROUP,
    RECOVERED,
    RETRACTED,
    RETRACTED_RECOVERED,
    RETRACTED_REVOKED,
    RETRACTED_ROTATED,
    RETRACTED_TWICE,
    REVOKED,
    ROTATED,
    SCHEDULED,
)
from ..suite import (
    NO_KEYS,
    NOT_SOUND,
    NOT_VALID,
    PROVED,
    PROVED_WITH_WARNING,
    SOUND,
    UNDECIDED,
    Audit,
    Suite,
    Verify,
    valid,
)
from .evidence_files import evidence

DIGEST = digest(content())
# What a thief of the active key might sign, so that no honest list is ever newer.
FORGED_LIST = retraction_list(2**53 - 1, 3, RECORDS_GROUP)
NEXT_PROVED_WITH_WARNING = valid(day(11), warning=True)


def add(suite: Suite) -> None:
    older_history(suite)
    released(suite)
    newer(suite)
    kept(suite)
    retracted(suite)


def offer(saved: Registry, offered: Registry, document: Json = RECORD) -> Verify:
    """With the proof at size 3, which serves whether or not FIRST is cut off there."""
    index = [RECORD, NEXT_RECORD].index(document) + 1
    return Verify(evidence(document, offered, [LOGGED.proof(index)]), saved)


def older_history(suite: Suite) -> None:
    went_on = RETRACTED_RECOVERED.schedule(FOURTH, day(40), day(50))
    hijacked = evidence(keys=HIJACKED.with_list(FORGED_LIST), proofs=[RECLAIMED.proof(1)])
    stripped_file = evidence(keys=RETRACTED_ROTATED.stripped())
    rule = suite.rule("retractions-older-history", NOT_VALID)
    rule.keeps("The saved pair stays", offer(RETRACTED_ROTATED, LOGGED))
    rule.keeps(
        "A retired key's longer list adds nothing",
        offer(RETRACTED_ROTATED, RETRACTED_TWICE, NEXT_RECORD),
        NEXT_PROVED_WITH_WARNING,
    )
    rule.keeps(
        "A signed empty list is a saved list",
        offer(ROTATED.with_list(EMPTY_LIST), RETRACTED),
        PROVED_WITH_WARNING,
    )
    rule.keeps("No saved list", Verify(keys=RETRACTED_ROTATED.stripped(), log=RETRACTED))
    rule.keeps(
        "No saved list, and a later recovery",
        offer(RETRACTED_RECOVERED.stripped(), RETRACTED),
        PROVED_WITH_WARNING,
    )
    rule.keeps(
        "No saved list, and a branch that was given up",
        Verify(hijacked, RECLAIMED),
        PROVED_WITH_WARNING,
    )
    rule.keeps(
        "No saved list, and a recovery in both", offer(went_on.stripped(), RETRACTED_RECOVERED)
    )
    rule.keeps(
        "No saved list, and the signer is revoked",
        offer(RETRACTED_REVOKED.stripped(), RETRACTED),
        PROVED_WITH_WARNING,
    )
    rule.keeps(
        "No saved list, and another key is revoked",
        offer(RETRACTED_REVOKED.stripped(), RETRACTED_ROTATED),
    )
    rule.keeps(
        "The saved keys have a list, and the file has none",
        Verify(stripped_file, RETRACTED_ROTATED.with_list(EMPTY_LIST), log=RETRACTED),
        PROVED_WITH_WARNING,
    )
    rule.breaks("The same history is not older", offer(RETRACTED, RETRACTED_TWICE, NEXT_RECORD))


def released(suite: Suite) -> None:
    cleared = RETRACTED_RECOVERED.retract()
    replaced = RETRACTED_RECOVERED.retract(NEXT_RECORDS_GROUP)
    rule = suite.rule("retractions-released", PROVED)
    rule.keeps("A recovery drops a pair", Verify(keys=RETRACTED, log=cleared))
    rule.keeps("A recovery brings a pair", Verify(NEXT_RECORD, RETRACTED, log=replaced), NOT_VALID)
    rule.keeps(
        "A recovery gives up a thief's branch",
        Verify(keys=HIJACKED.with_list(FORGED_LIST), log=RECLAIMED.with_list(EMPTY_LIST)),
    )
    rule.keeps(
        "A forged list ends with its key's revocation",
        Verify(keys=LOGGED.with_list(FORGED_LIST), log=REVOKED.with_list(EMPTY_LIST)),
    )
    rule.breaks("A recovery with no list", offer(RETRACTED, RETRACTED_RECOVERED.stripped()))
    rule.breaks("A revocation with no list", offer(RETRACTED, RETRACTED_REVOKED.stripped()))
    rule.breaks(
        "An audit finds a revocation with no list",
        Audit(REVOKED.stripped(), LOGGED.with_list(FORGED_LIST)),
        UNDECIDED,
    )
    rule.breaks("A recovery that was saved already", offer(RETRACTED_RECOVERED, cleared))
    rule.breaks("The signer is only retired", offer(RETRACTED, RETRACTED_ROTATED.retract()))
    rule.breaks(
        "The pair's key is revoked, and not the signer",
        offer(RETRACTED_ROTATED, RETRACTED_REVOKED.retract()),
    )


def newer(suite: Suite) -> None:
    both = group(DIGEST, digest(content("Next")), reason="Put in other words")
    renumbered = LOGGED.with_list(retraction_list(2, 5, RECORDS_GROUP))
    moved = RETRACTED_ROTATED.retract(group(DIGEST, key=SECOND))
    set_aside = RETRACTED.mirror(checkpoint=RETRACTED.checkpoint(key=STRANGER))
    rule = suite.rule("retractions-newer", NOT_VALID)
    rule.keeps("A mirror brings the first list", Verify(log=RETRACTED))
    rule.keeps("A log that is set aside still brings its list", Verify(log=set_aside))
    rule.keeps("An evidence file brings the first list", offer(CREATED, RETRACTED))
    rule.keeps("A mirror brings the second", Verify(NEXT_RECORD, RETRACTED, log=RETRACTED_TWICE))
    rule.keeps("The pair is in another group", Audit(RETRACTED.retract(both), RETRACTED), SOUND)
    rule.keeps("The same number and more pairs", Audit(LOGGED.retract(both), RETRACTED), SOUND)
    rule.breaks("Every pair and a lower number", Audit(RETRACTED, renumbered), UNDECIDED)
    rule.breaks("The digest is under another key", Audit(moved, RETRACTED), NOT_SOUND)


def kept(suite: Suite) -> None:
    swapped = RETRACTED.retract(NEXT_RECORDS_GROUP)
    newer_file = evidence(keys=RETRACTED_ROTATED.stripped())
    rule = suite.rule("retractions-kept", NOT_VALID)
    rule.keeps("A mirror from before the list", Verify(keys=RETRACTED, log=LOGGED))
    rule.keeps("A newer history with no list", offer(RETRACTED, RETRACTED_ROTATED.stripped()))
    rule.keeps("An earlier list", offer(RETRACTED_TWICE, RETRACTED, NEXT_RECORD))
    rule.keeps("The pair that only the saved list has", offer(RETRACTED, swapped))
    rule.keeps("The pair that only the offered list has", offer(RETRACTED, swapped, NEXT_RECORD))
    rule.keeps(
        "A pair that neither has",
        offer(RETRACTED, RETRACTED_ROTATED.stripped(), NEXT_RECORD),
        NEXT_PROVED_WITH_WARNING,
    )
    rule.keeps(
        "A newer file and an older mirror with no list", Verify(newer_file, RETRACTED, log=LOGGED)
    )
    rule.keeps("Only the file has a list", Verify(evidence(keys=RETRACTED), log=LOGGED))
    rule.keeps(
        "Only the file has a list, and the mirror has a recovery",
        Verify(evidence(keys=RETRACTED), log=RECOVERED),
    )
    rule.breaks("The same list", Audit(RETRACTED, RETRACTED), SOUND)


def retracted(suite: Suite) -> None:
    def against(document: Json, signed: str) -> Verify:
        """Its pair is the last of the last group."""
        last = group(digest("another"), bytes.fromhex(signed))
        return Verify(document, LOGGED.retract(NEXT_RECORDS_GROUP, last))

    noted = event({"payload.note": "Bogus"})
    integrity = integrity_event({"checked": True})
    whole = bundle({"events": [noted]})
    bogus = digest("bogus")
    loose = bare_signature(bogus) | {"canonical_sha256": f"sha256:{bogus.hex().upper()}"}
    late = record(content(), at=day(31))
    pending = Verify(late, SCHEDULED.with_list(FORGED_LIST), proofs=[LOGGED.proof(2)])
    rule = suite.rule("key-retracted")
    rule.keeps("Another digest by that key", Verify(NEXT_RECORD, RETRACTED))
    rule.keeps(
        "That digest by another key", Verify(record(content(), SECOND, day(35)), RETRACTED_ROTATED)
    )
    rule.keeps(
        "A bare signature on it by another key",
        Verify(bare_signature(DIGEST, SECOND), RETRACTED_ROTATED),
    )
    rule.keeps("A key that is not known", Verify(record(content(), THIRD), RETRACTED), UNDECIDED)
    rule.keeps("A pending rollover decides first", pending, UNDECIDED)
    rule.breaks("A record", Verify(keys=RETRACTED))
    rule.breaks("With a proof", Verify(keys=RETRACTED, proofs=[RETRACTED.proof(1)]))
    rule.breaks("By a retired key", Verify(keys=RETRACTED_ROTATED))
    rule.breaks(
        "Before its key's cut-off", Verify(keys=RETRACTED_REVOKED, proofs=[LOGGED.proof(1)])
    )
    rule.breaks("Under a pin alone", Verify(evidence(keys=RETRACTED), NO_KEYS, CREATED.pin()))
    rule.breaks("As a detached receipt", Verify(receipt(DIGEST, at=day(12)), RETRACTED))
    rule.breaks("A bare signature with a loose digest", against(loose, bogus.hex()))
    rule.breaks("An integrity event", against(integrity, integrity["payload_sha256"]))
    rule.breaks("A bundle", against(whole, whole["bundle_signature"]["bundle_sha256"]))
    rule.breaks("An event in a bundle", against(whole, noted["content_sha256"]))
    rule.breaks("A record in an event", Verify(event(creation(RECORD)), RETRACTED))
