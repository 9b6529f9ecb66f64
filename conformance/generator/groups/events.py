"""formats.md: events, and signatures with no block."""

from ..documents import (
    bare_signature,
    content,
    creation,
    event,
    foreign_event,
    integrity_event,
    pith_number,
)
from ..editing import REMOVE, Edits, edit
from ..encoding import Json, day, digest
from ..keys import FIRST, SECOND, STRANGER
from ..story import FORGED_RECORD, NEXT_RECORD, RECORD
from ..suite import NOT_VALID, UNDECIDED, Suite, Verify, valid

UNCHECKED = valid(None, unchecked=1)


def add(suite: Suite) -> None:
    signers(suite)
    ids(suite)
    creations(suite)
    without_blocks(suite)


def inside(document: Json) -> Verify:
    """Among a record's events."""
    return Verify(edit(RECORD, {"events": [document]}))


def signers(suite: Suite) -> None:
    rule = suite.rule("event-shape")
    rule.keeps("Any string is a type", Verify(event({"event_type": ""})))
    rule.breaks("A type that is null", Verify(event({"event_type": None})))
    rule.breaks("No signer", Verify(event({"signer": REMOVE})))
    rule.breaks("A signer that is a string", Verify(event({"signer": "registry.example"})))
    rule.breaks("Another signer's type is a number", inside(foreign_event({"event_type": 1})))

    def naming(path: str, name: str) -> Verify:
        return inside(
            edit(foreign_event(), {path: name, "content_sha256": REMOVE, "event_id": REMOVE})
        )

    # Here `keeps` is that the event is another signer's.
    rule = suite.rule("event-foreign", kept=UNCHECKED)
    rule.keeps("An author's event in a record", inside(foreign_event()))
    rule.keeps(
        "Its block is not looked at",
        inside(edit(foreign_event(), {"signature": {"signature_b64": 1}})),
    )
    rule.keeps("It names a key that is not in use", naming("signer.key_id", SECOND.id))
    rule.breaks("The registry's type with an unknown key", inside(event(key=STRANGER)), UNDECIDED)
    rule.breaks(
        "No type with an unknown key",
        inside(event({"signer.signer_type": REMOVE}, STRANGER)),
        UNDECIDED,
    )
    rule.breaks(
        "A type that is no string", inside(event({"signer.signer_type": 1}, STRANGER)), UNDECIDED
    )
    rule.breaks(
        "An author's type, signed by our key",
        inside(event({"signer.signer_type": "author"})),
        valid(None, None),
    )
    rule.breaks("Its signer has our key's id", naming("signer.key_id", FIRST.id))
    rule.breaks(
        "Its signer has our fingerprint", naming("signer.public_key_fingerprint", FIRST.fingerprint)
    )
    rule.breaks("Its block has our key's id", naming("signature.key_id", FIRST.id))
    rule.breaks(
        "Its block has our fingerprint in base32 as an id",
        naming("signature.key_id", FIRST.base32_fingerprint),
    )

    rule = suite.rule("event-signer")
    rule.keeps(
        "With no signer_id or signer_type",
        Verify(event({"signer.signer_id": REMOVE, "signer.signer_type": REMOVE})),
    )
    rule.breaks("Another key_id", Verify(event({"signer.key_id": SECOND.id})))
    rule.breaks(
        "Another fingerprint", Verify(event({"signer.public_key_fingerprint": SECOND.fingerprint}))
    )
    rule.breaks("No key_id", Verify(event({"signer.key_id": REMOVE})))


def ids(suite: Suite) -> None:
    other = event({"target": "title"})
    rule = suite.rule("event-ids")
    rule.keeps("Both are the digest", Verify(event()))
    nameless = edit(foreign_event(), {"content_sha256": None, "event_id": REMOVE})
    rule.keeps("Another signer's gives neither", inside(nameless), UNCHECKED)
    rule.breaks("The payload is changed", Verify(edit(event(), {"payload.note": "Changed"})))
    rule.breaks(
        "An id with no label", Verify(edit(event(), {"event_id": event()["content_sha256"]}))
    )
    for name in ("content_sha256", "event_id"):
        rule.breaks(f"Another {name}", Verify(edit(event(), {name: other[name]})))
        rule.breaks(f"No {name}", Verify(edit(event(), {name: REMOVE})))
        rule.breaks(
            f"Another signer's has a wrong {name}",
            inside(edit(foreign_event(), {name: other[name]})),
        )


def creations(suite: Suite) -> None:
    def creating(payload: object, subject: str | None = None) -> Verify:
        return Verify(event({**creation(payload), "subject_pith_number": subject}))

    rule = suite.rule("event-created", kept=valid(None, None))
    rule.keeps("A signed record", creating(RECORD))
    rule.keeps(
        "In another signer's event",
        inside(foreign_event(creation(NEXT_RECORD))),
        valid(None, None, unchecked=1),
    )
    rule.breaks("No payload", Verify(event(creation(REMOVE))))
    rule.breaks("A record with no receipt", creating(edit(RECORD, {"receipt": REMOVE})))
    rule.breaks("A detached receipt", creating(RECORD["receipt"]))
    rule.breaks("A forged record", creating(FORGED_RECORD))
    rule.breaks(
        "A record with a false number", creating(edit(RECORD, {"pith_number": "pith:2027:A"}))
    )
    rule.breaks(
        "A record with a type of its own", creating(edit(RECORD, {"event_type": "note_added"}))
    )
    rule.breaks(
        "A forged record in another signer's event", inside(foreign_event(creation(FORGED_RECORD)))
    )

    other_number = pith_number(content("Next"))
    rule = suite.rule("event-subject")
    rule.keeps("The record's number", creating(RECORD, pith_number(content())), valid(None, None))
    rule.keeps(
        "Any number in another type of event", Verify(event({"subject_pith_number": other_number}))
    )
    rule.breaks("Another record's number", creating(RECORD, other_number))


def without_blocks(suite: Suite) -> None:
    finding = integrity_event({"finding": "Retracted", "score": 1.0})

    def edited(edits: Edits) -> Verify:
        return Verify(edit(finding, edits))

    rule = suite.rule("integrity-members")
    rule.keeps("All four", Verify(finding))
    rule.keeps(
        "A loose digest", edited({"payload_sha256": "sha256:" + finding["payload_sha256"].upper()})
    )
    rule.keeps(
        "A fingerprint is not looked at", edited({"public_key_fingerprint": STRANGER.fingerprint})
    )
    for name in ("payload_sha256", "signature_b64", "signing_key_id", "created_at"):
        rule.breaks(f"No {name}", edited({name: REMOVE}))
    rule.breaks("A created_at with no seconds", edited({"created_at": "2027-01-11T09:30Z"}))
    rule.breaks("A created_at before the key's window", Verify(integrity_event({}, at=day(0) - 1)))

    replaced = edit(finding, {"payload.finding": "Sound"})
    rule = suite.rule("integrity-payload", broken=UNDECIDED)
    rule.keeps("A payload that is a list", Verify(integrity_event([1, 2])))
    rule.keeps("A payload of null", Verify(integrity_event(None)))
    rule.keeps("In a record", inside(finding), valid(None, None))
    rule.breaks("Another payload", Verify(replaced))
    rule.breaks("No payload", edited({"payload": REMOVE}))
    rule.breaks(
        "No payload, under the digest of null",
        Verify(edit(integrity_event(None), {"payload": REMOVE})),
    )
    rule.breaks("Another payload, in a record", inside(replaced))
    rehashed = edit(replaced, {"payload_sha256": digest(replaced["payload"]).hex()})
    rule.breaks("Another payload with its own digest", Verify(rehashed), NOT_VALID)

    bare = bare_signature(digest(content()))
    rule = suite.rule("bare-members")
    rule.keeps("Exactly the two", Verify(bare))
    rule.breaks("A third member makes it a receipt", Verify(edit(bare, {"key_id": FIRST.id})))
    rule.breaks(
        "The digest under another name",
        Verify(edit(bare, {"canonical_sha256": REMOVE, "sha256": bare["canonical_sha256"]})),
    )
    rule.breaks("A signature that is too short", Verify(edit(bare, {"signature_b64": "AAAA"})))
