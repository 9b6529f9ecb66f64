"""formats.md, Bundles. Each is signed as it stands, so only its cross-checks can refuse it."""

from ..documents import (
    bundle,
    content,
    creation,
    event,
    foreign_event,
    integrity_event,
    pith_number,
)
from ..editing import REMOVE, Edits, edit
from ..encoding import Json, base32, digest
from ..keys import STRANGER
from ..story import NEXT_RECORD, RECORD
from ..suite import UNDECIDED, Suite, Verify, valid

NOTE = event()
NUMBER = pith_number(content())
OTHER_NUMBER = pith_number(content("Next"))
COPIED = ("target", "created_at", "signer", "payload")
WITH_ONE_EVENT = valid(None, None)


def add(suite: Suite) -> None:
    events(suite)
    state(suite)
    current(suite)


def having(*items: object, number: str | None = None) -> Verify:
    return Verify(bundle({"events": list(items), "pith_number": number}))


def stating(edits: Edits) -> Verify:
    """A bundle with one event, and this in its state."""
    return Verify(bundle({"events": [NOTE]}, edits))


def events(suite: Suite) -> None:
    rule = suite.rule("bundle-events")
    rule.keeps("None", having())
    rule.keeps(
        "One of each sort",
        having(NOTE, integrity_event({}), foreign_event()),
        valid(None, None, None, unchecked=1),
    )
    blockless = edit(foreign_event(), {"signature": REMOVE})
    rule.keeps("Another signer's with no block", having(blockless), valid(None, unchecked=1))
    rule.breaks("No list", Verify(bundle({"events": REMOVE})))
    rule.breaks("An object for the list", Verify(bundle({"events": {}})))
    rule.breaks("A string among them", having("note"))
    rule.breaks("A record among them", having(RECORD))
    rule.breaks("The registry's event with no block", having(edit(NOTE, {"signature": REMOVE})))
    other_signature = event({"target": "title"})["signature"]
    rule.breaks(
        "An event with another's signature", having(edit(NOTE, {"signature": other_signature}))
    )
    vouched = bundle({"events": [event(key=STRANGER)], "public_keys": [STRANGER.entry()]})
    rule.breaks("An event by a key that only public_keys has", Verify(vouched), UNDECIDED)

    rule = suite.rule("bundle-created")
    rule.keeps("The bundle's record", having(event(creation(RECORD))), valid(None, None, None))
    rule.breaks("Another record", having(event(creation(NEXT_RECORD))))

    def about(subject: str | None) -> Json:
        return event({"subject_pith_number": subject})

    rule = suite.rule("bundle-subject", kept=WITH_ONE_EVENT)
    rule.keeps("The same number", having(about(NUMBER), number=NUMBER))
    rule.keeps("The event gives none", having(about(None), number=NUMBER))
    rule.keeps("The bundle gives none", having(about(OTHER_NUMBER)))
    rule.breaks("Another number", having(about(OTHER_NUMBER), number=NUMBER))

    finding = edit(integrity_event({}), {"event_id": "finding-1"})
    rule = suite.rule("bundle-event-ids", kept=valid(None, None, None))
    rule.keeps("One event twice", having(NOTE, NOTE))
    rule.keeps("They differ in another member", having(finding, edit(finding, {"note": "again"})))
    rule.keeps("Two events with no id", having(integrity_event(1), integrity_event(2)))
    rule.breaks(
        "An integrity event takes an event's id",
        having(NOTE, edit(finding, {"event_id": NOTE["event_id"]})),
    )
    rule.breaks(
        "A target that is null in one and missing from the other",
        having(finding, edit(finding, {"target": None})),
    )


def state(suite: Suite) -> None:
    rule = suite.rule("state-digest")
    rule.keeps("Of the rest of the state", Verify(bundle(state={"status": "open"})))
    rule.breaks("No state", Verify(bundle({"state": REMOVE})))
    rule.breaks("No digest", Verify(bundle({"state.state_sha256": REMOVE})))
    rule.breaks("The state is changed after hashing", Verify(bundle({"state.status": "open"})))

    rule = suite.rule("state-number", kept=WITH_ONE_EVENT)
    rule.keeps("The record's", stating({"pith_number": NUMBER}))
    rule.breaks("Another record's", stating({"pith_number": OTHER_NUMBER}))

    rule = suite.rule("state-count", kept=WITH_ONE_EVENT)
    rule.keeps("The number of events", stating({"event_count": 1}))
    rule.keeps("Null", stating({"event_count": None}))
    rule.keeps(
        "A repeated event counts twice",
        Verify(bundle({"events": [NOTE, NOTE]}, {"event_count": 2})),
        valid(None, None, None),
    )
    rule.breaks("One more", stating({"event_count": 2}))
    rule.breaks("A double", stating({"event_count": 1.0}))
    rule.breaks("A string", stating({"event_count": "1"}))

    rule = suite.rule("state-applied", kept=WITH_ONE_EVENT)
    rule.keeps("An event's id", stating({"applied_event_ids": [NOTE["event_id"]]}))
    rule.keeps("An event is left out", stating({"applied_event_ids": []}))
    rule.keeps("No array", stating({"applied_event_ids": "all"}))
    rule.breaks("An unknown id", stating({"applied_event_ids": [NOTE["event_id"], "sha256:0"]}))
    rule.breaks("Null for an id", stating({"applied_event_ids": [None]}))


def current(suite: Suite) -> None:
    changed = {"current.canonical_record": content("Corrected")}
    rule = suite.rule("state-record", kept=WITH_ONE_EVENT)
    rule.keeps("The bundle's record", stating({"current.canonical_record": content()}))
    rule.keeps("Another, with a correction", stating({**changed, "current.corrections": [{}]}))
    rule.breaks("Another record", stating(changed))
    rule.breaks(
        "Another, with no object among the corrections",
        stating({**changed, "current.corrections": ["typo"]}),
    )

    def short(value: str) -> Verify:
        return stating({"current.aliases": [{"alias_kind": "pith_short_8", "alias_value": value}]})

    rule = suite.rule("state-short", kept=WITH_ONE_EVENT)
    rule.keeps("The record's alias", short(base32(digest(content()), 8)))
    rule.breaks("Another alias", short("AAAAAAAA"))
    rule.breaks("Another short number", stating({"current.short_pith_number": "pith:AAAAAAAA"}))

    copy = {name: NOTE[name] for name in ("event_id", *COPIED)}
    unknown = {"event_id": "sha256:0"}
    rule = suite.rule("state-copies", kept=WITH_ONE_EVENT)
    rule.keeps(
        "True copies, listed and alone", stating({"current.notes": [copy], "current.latest": copy})
    )
    rule.keeps(
        "Parts left out and added",
        stating({"current.notes": [edit(copy, {"payload": None, "rank": 1})]}),
    )
    rule.keeps(
        "An object with no id", stating({"current.notes": [{"event_id": None, "payload": 1}]})
    )
    rule.keeps("An unknown id further down", stating({"current.notes": {"all": [unknown]}}))
    rule.keeps(
        "An id in the corrected record",
        stating({"current.canonical_record": unknown, "current.corrections": [{}]}),
    )
    rule.breaks("An unknown id in a list", stating({"current.notes": [unknown]}))
    rule.breaks("An unknown id alone", stating({"current.latest": unknown}))
    for name in COPIED:
        rule.breaks(f"Another {name}", stating({"current.notes": [edit(copy, {name: "other"})]}))
    aimless = event({"target": REMOVE})
    aimed = {"current.latest": {"event_id": aimless["event_id"], "target": "title"}}
    rule.breaks("A target that the event lacks", Verify(bundle({"events": [aimless]}, aimed)))
