"""retraction-format.md, In the log."""

from dataclasses import replace

from .. import log
from ..encoding import day, digest
from ..retractions import EMPTY_LIST, MARKER, group, list_hash, retraction_list
from ..story import (
    CREATED,
    LOGGED,
    NEXT_RECORD,
    NEXT_RECORDS_GROUP,
    RECORDS_GROUP,
    RETRACTED,
    RETRACTED_RECOVERED,
    RETRACTED_REVOKED,
    RETRACTED_ROTATED,
    RETRACTED_TWICE,
)
from ..suite import NOT_SOUND, PROVED, SOUND, UNDECIDED, Audit, Suite, Verify, valid

# That of RETRACTED.
LIST = retraction_list(1, 3, RECORDS_GROUP)
UNLOGGED = LOGGED.with_list(LIST)
# A caller of an earlier release has had the marker signed.
MARKED = LOGGED.receipts(MARKER)
MARKED_AS_AN_EVENT = MARKED.with_last_entry(kind=log.EVENT)
MARKER_RETRACTED = MARKED.retract(group(MARKER))


def add(suite: Suite) -> None:
    reach(suite)
    logged(suite)
    withheld(suite)
    saved(suite)
    stale(suite)


def reach(suite: Suite) -> None:
    rule = suite.rule("audit-list-reach", SOUND, UNDECIDED)
    rule.keeps("The log ends with the list's hash", Audit(RETRACTED))
    rule.keeps("List 0 and a log of one entry", Audit(CREATED.with_list(EMPTY_LIST)))
    rule.breaks("The log ends with the marker", Audit(UNLOGGED.receipts(MARKER)))
    rule.breaks("The log ends before the marker", Audit(UNLOGGED))


def logged(suite: Suite) -> None:
    reworded = retraction_list(1, 3, RECORDS_GROUP | {"reason": "A drill"})
    marked = UNLOGGED.receipts(MARKER)
    rule = suite.rule("audit-list-logged", SOUND, NOT_SOUND)
    rule.keeps("The second list", Audit(RETRACTED_TWICE))
    rule.keeps("Logged by a key that is now revoked", Audit(RETRACTED_REVOKED))
    rule.keeps("Across two tiles", Audit(LOGGED.fill(252).retract(RECORDS_GROUP)))
    rule.breaks("Another list's hash", Audit(RETRACTED.with_list(reworded)))
    rule.breaks(
        "The earlier mirror has the entries", Audit(RETRACTED.with_list(reworded), mirror=RETRACTED)
    )
    rule.breaks("No marker", Audit(UNLOGGED.receipts(digest("other"), list_hash(LIST))))
    rule.breaks("An entry between the two", Audit(marked.fill(1).receipts(list_hash(LIST))))
    rule.breaks(
        "The marker is an event",
        Audit(MARKED_AS_AN_EVENT.with_list(LIST).receipts(list_hash(LIST))),
    )
    rule.breaks("The hash is a bundle", Audit(RETRACTED.with_last_entry(kind=log.BUNDLE)))


def withheld(suite: Suite) -> None:
    rule = suite.rule("audit-list-withheld", SOUND, UNDECIDED)
    rule.keeps("A caller's marker is retracted", Audit(MARKER_RETRACTED))
    rule.keeps("The list's hash is signed again", Audit(RETRACTED.receipts(list_hash(LIST))))
    rule.breaks("No list", Audit(RETRACTED.stripped()))
    rule.breaks("The list before", Audit(RETRACTED_TWICE.with_list(LIST)))
    rule.breaks("Past the earlier mirror", Audit(RETRACTED_TWICE.with_list(LIST), mirror=RETRACTED))
    rule.breaks("In the earlier mirror", Audit(RETRACTED.stripped(), mirror=RETRACTED.stripped()))
    rule.breaks("A marker alone, as an event", Audit(MARKED_AS_AN_EVENT))


def saved(suite: Suite) -> None:
    swapped = RETRACTED.retract(NEXT_RECORDS_GROUP)
    cleared = RETRACTED_RECOVERED.retract()
    rule = suite.rule("audit-list-saved", SOUND, NOT_SOUND)
    rule.keeps("The list has grown", Audit(RETRACTED_TWICE, RETRACTED, mirror=RETRACTED))
    rule.keeps("A recovery drops a pair", Audit(cleared, RETRACTED, mirror=RETRACTED))
    rule.keeps("The saved signer is revoked", Audit(RETRACTED_REVOKED.retract(), RETRACTED))
    rule.breaks("A saved pair is dropped", Audit(swapped, RETRACTED))
    rule.breaks("A mirror's pair is dropped", Audit(swapped, CREATED, mirror=RETRACTED))
    rule.breaks("Dropped after a rollover", Audit(RETRACTED_ROTATED.retract(), mirror=RETRACTED))
    rule.breaks(
        "Other pairs under one number", Audit(LOGGED.retract(NEXT_RECORDS_GROUP), RETRACTED)
    )
    rule.breaks("A site from before the saved list", Audit(LOGGED, RETRACTED), UNDECIDED)
    rule.breaks(
        "The mirror's list is gone", Audit(RETRACTED.stripped(), mirror=RETRACTED), UNDECIDED
    )


def stale(suite: Suite) -> None:
    stripped = Verify(log=RETRACTED.stripped())
    emptied = RETRACTED.with_list(retraction_list(1, 3))
    ahead = RETRACTED.with_list(retraction_list(2, 5))
    rule = suite.rule("ask-list-stale", PROVED, UNDECIDED)
    rule.keeps("The mirror has its list", Verify(NEXT_RECORD, log=RETRACTED), valid(day(11)))
    rule.keeps("A caller's marker before the list", Verify(log=MARKER_RETRACTED))
    rule.keeps(
        "A revoked key's proof, so no entry is read",
        Verify(proofs=[LOGGED.proof(1)], log=RETRACTED_REVOKED.stripped()),
    )
    rule.breaks("No list", stripped)
    rule.breaks("A list that is not the logged one", Verify(log=emptied))
    rule.breaks("A list past the log's end", Verify(log=ahead))
    rule.breaks("No list, and a proof", replace(stripped, proofs=[RETRACTED.proof(1)]))
    rule.breaks("The list before", Verify(NEXT_RECORD, log=RETRACTED_TWICE.with_list(LIST)))
    rule.breaks(
        "Only the saved keys have it", replace(stripped, document=NEXT_RECORD, keys=RETRACTED)
    )
    rule.breaks("A marker alone, as an event", Verify(log=MARKED_AS_AN_EVENT))
