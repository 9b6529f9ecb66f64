"""formats.md, Pith documents: their kinds, signature blocks, and records."""

from ..documents import bundle, content, event, pith_number, record
from ..editing import REMOVE, Edits, edit
from ..encoding import Json, base32, digest
from ..keys import FIRST
from ..story import NEXT_RECORD, RECORD
from ..suite import Suite, Verify

DIGEST = digest(content())
OTHER_DIGEST = NEXT_RECORD["canonical_sha256"]
PAPER = {
    "source": {"kind": "arxiv", "id": "2701.00001", "version": 1, "withdrawn": None},
    "metadata": {
        "license": "CC-BY-4.0",
        "primary_cat": "math.CO",
        "cross_cats_sorted": ["cs.DM", "cs.DS"],
        "submitted_at": "2027-01-04T12:00:00Z",
    },
}


def add(suite: Suite) -> None:
    kinds(suite)
    blocks(suite)
    digests(suite)
    numbers(suite)
    copies(suite)


def edited(edits: Edits, document: Json = RECORD) -> Verify:
    return Verify(edit(document, edits))


def kinds(suite: Suite) -> None:
    rule = suite.rule("kind-object")
    rule.keeps("A record", Verify())
    rule.keeps("A detached receipt", Verify(RECORD["receipt"]))
    rule.keeps("A record with a signature_b64 of its own", edited({"signature_b64": "unused"}))
    rule.breaks("A string", Verify("record"))
    rule.breaks("Null", Verify(b"null"))

    rule = suite.rule("kind-one")
    rule.keeps("An event", Verify(event()))
    rule.keeps("A bundle", Verify(bundle()))
    rule.keeps("A bundle whose type is null", Verify(bundle({"bundle_type": None})))
    rule.breaks("An event with a bundle_type", Verify(event({"bundle_type": None})))
    rule.breaks("A bundle with an event_type", Verify(bundle({"event_type": "note_added"})))


def blocks(suite: Suite) -> None:
    rule = suite.rule("block-present")
    rule.keeps("With members that are not looked at", edited({"receipt.first_computed_at": "soon"}))
    rule.breaks("An empty object", Verify(b"{}"))
    rule.breaks("A record with no receipt", edited({"receipt": REMOVE}))
    rule.breaks("A receipt in a list", edited({"receipt": [RECORD["receipt"]]}))
    rule.breaks("An event whose signature is null", edited({"signature": None}, event()))
    rule.breaks("A bundle with no signature", edited({"bundle_signature": REMOVE}, bundle()))

    rule = suite.rule("block-labels")
    rule.keeps("All as they should be", Verify())
    rule.breaks("Another status", edited({"receipt.signature_status": "unsigned"}))
    rule.breaks("Another algorithm", edited({"receipt.algorithm": "Ed25519"}))
    rule.breaks("No algorithm", edited({"receipt.algorithm": REMOVE}))
    rule.breaks("Another kind", edited({"receipt.kind": "receipt"}))
    rule.breaks("A detached receipt with no kind", edited({"kind": REMOVE}, RECORD["receipt"]))
    rule.breaks(
        "A receipt labelled as a bundle's",
        edited({"receipt.signed_message": "bundle_sha256_bytes"}),
    )
    as_receipt = "canonical_sha256_bytes"
    rule.breaks(
        "An event labelled as a receipt", edited({"signature.signed_message": as_receipt}, event())
    )
    rule.breaks(
        "A bundle labelled as a receipt",
        edited({"bundle_signature.signed_message": as_receipt}, bundle()),
    )

    rule = suite.rule("block-digest")
    rule.keeps("A bundle's own", Verify(bundle()))
    rule.breaks("A receipt states another", edited({"receipt.canonical_sha256": OTHER_DIGEST}))
    rule.breaks("A receipt states none", edited({"receipt.canonical_sha256": REMOVE}))
    rule.breaks(
        "A bundle states another",
        edited({"bundle_signature.bundle_sha256": OTHER_DIGEST}, bundle()),
    )
    rule.breaks("A bundle was changed after signing", edited({"note": "added"}, bundle()))

    rule = suite.rule("block-members")
    rule.keeps("All four are there", Verify())
    for name in ("key_id", "public_key_fingerprint", "signature_b64", "signed_at"):
        rule.breaks(f"No {name}", edited({f"receipt.{name}": REMOVE}))
    rule.breaks("A key_id that is a list", edited({"receipt.key_id": [FIRST.id]}))
    rule.breaks("A signed_at that is null", edited({"receipt.signed_at": None}))


def digests(suite: Suite) -> None:
    rule = suite.rule("record-content")
    rule.keeps("An empty record", Verify(record({})))
    rule.keeps("A type further down", Verify(record({"inner": {"event_type": "note_added"}})))
    rule.breaks("A list", Verify(record([content()])))
    rule.breaks("An event as a record", Verify(record({"event_type": "note_added"})))
    rule.breaks("A bundle as a record", Verify(record({"bundle_type": None})))
    rule.breaks("Both types", Verify(record({"event_type": "note_added", "bundle_type": "bundle"})))

    rule = suite.rule("record-digest")
    rule.keeps("An unsigned member is added", edited({"title": "Anything"}))
    rule.breaks("The record is changed", edited({"canonical_record.title": "Goodbye"}))
    rule.breaks("Another digest", edited({"canonical_sha256": OTHER_DIGEST}))
    rule.breaks("No digest", edited({"canonical_sha256": REMOVE}))
    rule.breaks("A bundle has another digest", Verify(bundle({"canonical_sha256": OTHER_DIGEST})))
    rule.breaks("A bundle has no digest", Verify(bundle({"canonical_sha256": REMOVE})))


def numbers(suite: Suite) -> None:
    def submitted(text: str, year: str) -> Verify:
        signed = {"metadata": {"submitted_at": text}}
        return edited({"pith_number": f"pith:{year}:{base32(digest(signed))}"}, record(signed))

    number = pith_number(content())
    rule = suite.rule("record-number")
    rule.keeps("The record's own", edited({"pith_number": number}))
    rule.keeps("Null", edited({"pith_number": None}))
    rule.keeps(
        "The year as it is written, and not in UTC", submitted("2026-12-31T23:00:00-05:00", "2026")
    )
    rule.keeps("Four digits that start no time", submitted("1999 or so", "1999"))
    rule.breaks("Another year", edited({"pith_number": number.replace("2027", "2026")}))
    rule.breaks("Another record's", edited({"pith_number": pith_number(content("Next"))}))
    rule.breaks("Lower case", edited({"pith_number": number.lower()}))
    rule.breaks("A year that is not digits", submitted("soon", "soon"))
    rule.breaks("A record with no year", edited({"pith_number": pith_number({})}, record({})))
    rule.breaks("In a bundle", Verify(bundle({"pith_number": pith_number(content("Next"))})))

    rule = suite.rule("record-short")
    for length in (8, 12, 16):
        rule.keeps(
            f"{length} characters", edited({"short_pith_number": f"pith:{base32(DIGEST, length)}"})
        )
    for length in (10, 26):
        rule.breaks(
            f"{length} characters", edited({"short_pith_number": f"pith:{base32(DIGEST, length)}"})
        )
    rule.breaks("Other characters", edited({"short_pith_number": "pith:AAAAAAAA"}))
    rule.breaks("No prefix", edited({"short_pith_number": base32(DIGEST, 8)}))

    def alias(kind: str, value: str | None, member: str = "aliases") -> Verify:
        return edited({member: ["text", {"alias_kind": kind, "alias_value": value}]})

    rule = suite.rule("record-alias")
    rule.keeps("12 characters", alias("pith_short_12", base32(DIGEST, 12)))
    rule.keeps("No value", alias("pith_short_12", None))
    rule.keeps("Another kind", alias("doi", "10.1000/1"))
    rule.keeps("A length of 27 is another kind", alias("pith_short_27", "anything"))
    rule.breaks("Another length", alias("pith_short_12", base32(DIGEST, 8)))
    rule.breaks("26 other characters", alias("pith_short_26", "A" * 26))
    rule.breaks("A length with a sign and a zero", alias("pith_short_+08", "AAAAAAAA"))
    rule.breaks("In source_aliases", alias("pith_short_8", "AAAAAAAA", "source_aliases"))


def copies(suite: Suite) -> None:
    def copying(edits: Edits, original: Json = PAPER) -> Verify:
        return edited(edits, record(original))

    rule = suite.rule("copy-source")
    rule.keeps("A whole copy", copying({"source": PAPER["source"]}))
    rule.keeps("Members left out and added", copying({"source": {"id": "2701.00001", "url": "x"}}))
    rule.keeps("Null in the copy", copying({"source.id": None}))
    rule.keeps("Null in the original", copying({"source.withdrawn": True}))
    rule.keeps("No original", copying({"source.id": "2701.99999"}, content()))
    rule.keeps("Equal strings", copying({"source": "arxiv"}, {"source": "arxiv"}))
    rule.breaks("Another id", copying({"source.id": "2701.99999"}))
    rule.breaks("A double for an integer", copying({"source.version": 1.0}))
    rule.breaks("A string for an object", copying({"source": "arxiv"}))
    deep = {"source": {"mirror": {"host": "a", "port": 1}}}
    rule.breaks("A member left out further down", copying({"source.mirror": {"host": "a"}}, deep))
    members = {"canonical_record": PAPER, "canonical_sha256": digest(PAPER).hex()}
    rule.breaks("In a bundle", Verify(bundle({**members, "source.id": "2701.99999"})))

    rule = suite.rule("copy-source-parts")
    rule.keeps(
        "All three",
        copying({"source_kind": "arxiv", "source_id": "2701.00001", "source_version": 1}),
    )
    rule.keeps("An original that is no object", copying({"source_id": "1"}, {"source": "arxiv"}))
    for name in ("source_kind", "source_id", "source_version"):
        rule.breaks(f"Another {name}", copying({name: "2"}))

    rule = suite.rule("copy-paper")
    rule.keeps("Both", copying({"paper.license": "CC-BY-4.0", "paper.primary_cat": "math.CO"}))
    rule.keeps(
        "A title, which is no copy", copying({"paper.title": "B"}, {"metadata": {"title": "A"}})
    )
    rule.breaks("Another license", copying({"paper.license": "CC0-1.0"}))
    rule.breaks("Another primary_cat", copying({"paper.primary_cat": "cs.DM"}))

    undated = {"metadata": {"submitted_at": "spring"}}
    rule = suite.rule("copy-submitted")
    rule.keeps(
        "The same instant elsewhere", copying({"paper.submitted_at": "2027-01-04 13:00:00+01:00"})
    )
    rule.keeps("Equal text that is no time", copying({"paper.submitted_at": "spring"}, undated))
    rule.breaks(
        "A microsecond later", copying({"paper.submitted_at": "2027-01-04T12:00:00.000001Z"})
    )
    rule.breaks("No zone", copying({"paper.submitted_at": "2027-01-04T12:00:00"}))
    rule.breaks("Two texts that are no times", copying({"paper.submitted_at": "autumn"}, undated))

    rule = suite.rule("copy-categories")
    rule.keeps(
        "In another order, with a repeat",
        copying({"paper.cross_cats": ["cs.DS", "cs.DM", "cs.DS"]}),
    )
    rule.breaks("One fewer", copying({"paper.cross_cats": ["cs.DM"]}))
    rule.breaks("One more", copying({"paper.cross_cats": ["cs.DM", "cs.DS", "cs.AI"]}))
    rule.breaks("A string", copying({"paper.cross_cats": "cs.DM cs.DS"}))

    rule = suite.rule("copy-snapshot")
    rule.keeps(
        "True copies",
        copying({"graph_snapshot": {"source": PAPER["source"], "paper": PAPER["metadata"]}}),
    )
    rule.keeps(
        "A snapshot in a snapshot is no copy",
        copying({"graph_snapshot.graph_snapshot.source.id": "2"}),
    )
    rule.breaks("Another source", copying({"graph_snapshot.source.id": "2701.99999"}))
    rule.breaks("Another source_id", copying({"graph_snapshot.source_id": "2701.99999"}))
    rule.breaks("Another license", copying({"graph_snapshot.paper.license": "CC0-1.0"}))
