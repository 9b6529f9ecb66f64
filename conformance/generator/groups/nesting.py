"""formats.md, Documents inside documents."""

from ..documents import (
    bare_signature,
    bundle,
    content,
    creation,
    event,
    integrity_event,
    record,
)
from ..editing import REMOVE, edit
from ..encoding import digest
from ..keys import STRANGER
from ..story import FORGED_RECORD, NEXT_RECORD, RECORD, STRANGERS_RECORD
from ..suite import NOT_VALID, UNDECIDED, VALID, Suite, Verify, valid

TWO_SIGNATURES = valid(None, None)


def add(suite: Suite) -> None:
    places(suite)
    shapes(suite)
    limit(suite)


def holding(value: object) -> Verify:
    return Verify(edit(RECORD, {"extra": value}))


def places(suite: Suite) -> None:
    rule = suite.rule("search-where")
    rule.keeps(
        "A record's events",
        Verify(edit(RECORD, {"events": [event(), integrity_event({})]})),
        valid(None, None, None),
    )
    rule.keeps(
        "Deep in arrays and objects", holding([[{"a": {"b": [NEXT_RECORD]}}]]), TWO_SIGNATURES
    )
    rule.keeps(
        "A record in a record in a record",
        holding(edit(NEXT_RECORD, {"extra": RECORD})),
        valid(None, None, None),
    )
    rule.keeps("Not in canonical_record", Verify(record({"cites": FORGED_RECORD})))
    rule.keeps("Not in a receipt", Verify(edit(RECORD, {"receipt.earlier": FORGED_RECORD})))
    rule.keeps(
        "Not in an event's block", Verify(edit(event(), {"signature.earlier": FORGED_RECORD}))
    )
    rule.keeps("Not in a bundle's state", Verify(bundle(state={"earlier": FORGED_RECORD})))
    rule.keeps(
        "Not in a bundle's block",
        Verify(edit(bundle(), {"bundle_signature.earlier": FORGED_RECORD})),
    )
    citing = {"cites": FORGED_RECORD}
    members = {"canonical_record": citing, "canonical_sha256": digest(citing).hex()}
    rule.keeps("Not in a bundle's canonical_record", Verify(bundle(members)))
    created = event(creation(RECORD))
    rule.keeps(
        "Not in the block of record_created",
        Verify(edit(created, {"signature.earlier": FORGED_RECORD})),
        TWO_SIGNATURES,
    )
    rule.breaks(
        "A changed event in a record",
        Verify(edit(RECORD, {"events": [edit(event(), {"target": "title"})]})),
    )
    rule.breaks("A forgery deep in a record", holding([[{"a": {"b": [FORGED_RECORD]}}]]))
    rule.breaks("An unknown key in a record", holding(STRANGERS_RECORD), UNDECIDED)
    rule.breaks("A forgery in an event's payload", Verify(event({"payload": FORGED_RECORD})))
    rule.breaks(
        "A forgery beside the payload of record_created",
        Verify(event({**creation(RECORD), "earlier": FORGED_RECORD})),
    )
    rule.breaks("A forgery in a bundle", Verify(bundle({"related": [FORGED_RECORD]})))
    rule.breaks(
        "A forgery in a detached receipt",
        Verify(edit(RECORD["receipt"], {"earlier": FORGED_RECORD})),
    )
    rule.breaks("A forgery in an integrity event's payload", Verify(integrity_event(FORGED_RECORD)))

    # Here `keeps` is that the value is passed over.
    unsigned = {"event_type": "note_added", "signature": {"signature_status": "unsigned"}}
    rule = suite.rule("search-marker")
    rule.keeps("An event whose block has no signature", holding(unsigned))
    rule.keeps("The same beside a signed one", holding([unsigned, event()]), TWO_SIGNATURES)
    rule.keeps("The name as a value", holding(edit(unsigned, {"lacks": "signature_b64"})))
    rule.breaks(
        "The name anywhere in that event", holding(edit(unsigned, {"payload.signature_b64": None}))
    )


def shapes(suite: Suite) -> None:
    # Here `keeps` is that the object looks signed. The others would fail if they were checked.
    rule = suite.rule("search-signed", kept=TWO_SIGNATURES, broken=VALID)
    rule.keeps("A record", holding(NEXT_RECORD))
    changed = edit(NEXT_RECORD, {"canonical_record.title": "Changed"})
    rule.keeps("A changed record with a good receipt", holding(changed), NOT_VALID)
    rule.keeps("An event", holding(event()))
    rule.keeps("A bundle", holding(bundle()))
    rule.keeps("An integrity event", holding(integrity_event({})))
    rule.keeps("A detached receipt", holding(NEXT_RECORD["receipt"]))
    marker = {"note": {"signature_b64": ""}}
    rule.breaks("A record with no receipt", holding({"canonical_record": content(), **marker}))
    rule.breaks(
        "A receipt with no record beside it is found by itself",
        holding({"receipt": NEXT_RECORD["receipt"]}),
        TWO_SIGNATURES,
    )
    rule.breaks("An event with no signature", holding({"event_type": "note_added", **marker}))
    rule.breaks("A bundle with no signature", holding({"bundle_type": "bundle", **marker}))
    rule.breaks(
        "An integrity event with no signature",
        holding({"event_type": "pith.integrity.v1", **marker}),
    )
    rule.breaks("A receipt with no kind", holding(edit(FORGED_RECORD["receipt"], {"kind": REMOVE})))
    rule.breaks("A bare signature", holding(bare_signature(bytes(32), STRANGER)))
    both = edit(event(), {"bundle_type": "bundle", "inner": NEXT_RECORD})
    rule.breaks("Both types, and the record inside is found", holding(both), TWO_SIGNATURES)


def limit(suite: Suite) -> None:
    def nested(padding: int) -> Verify:
        value: object = [NEXT_RECORD, "x" * padding]
        for _ in range(119):
            value = [value]
        return holding(value)

    rule = suite.rule("search-limit")
    rule.keeps("120 levels around a kilobyte", nested(0), TWO_SIGNATURES)
    rule.breaks("120 levels around more than a megabyte", nested(2**27 // 120))
