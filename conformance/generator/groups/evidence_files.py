"""witness-format.md, Evidence files. Most cases give a statement pin, and no saved keys."""

import json
from collections.abc import Sequence
from dataclasses import replace

from ..anchors import Anchor, to_root
from ..editing import REMOVE, Edits, edit, swap
from ..encoding import Json, base64, day
from ..keys import FIRST, STRANGER
from ..log import Checkpoint, Proof
from ..registry import ORIGIN, Registry
from ..story import (
    CREATED,
    FORGED_RECORD,
    HIJACKED,
    LOGGED,
    NEXT_RECORD,
    RECLAIMED,
    RECORD,
    RECOVERED,
    REVOKED,
    ROTATED,
    SCHEDULED,
    SCHEDULED_OTHERWISE,
    SECOND_KEYS_RECORD,
    UNRELATED,
)
from ..suite import (
    NO_KEYS,
    NOT_VALID,
    PROVED,
    PROVED_WITH_WARNING,
    UNDECIDED,
    UNREADABLE,
    Suite,
    Verify,
    anchored,
    valid,
    witnessed,
)
from ..witnesses import NORTH, NORTH_ALONE, cosigned_proof

PROOF = cosigned_proof(LOGGED, 1, {NORTH: day(12)})
TO_ROOT = to_root(LOGGED, 1)
ANCHOR = TO_ROOT.fork(TO_ROOT.branch().pending(), TO_ROOT.branch().hash().in_block(101))
ANCHORED = anchored(PROVED_WITH_WARNING, ANCHOR)


def evidence(
    document: Json = RECORD,
    keys: Registry = CREATED,
    proofs: Sequence[Proof] = (PROOF,),
    anchors: Sequence[Anchor] = (),
) -> Json:
    return {
        "pith_signer_evidence": 1,
        "document": json.dumps(document),
        "key_document": json.dumps(keys.key_document()),
        "proofs": [proof.text() for proof in proofs],
        "anchors": [{"ots_b64": base64(one.encode()), "claims": one.claims} for one in anchors],
    }


WHOLE = evidence(anchors=[ANCHOR])


def add(suite: Suite) -> None:
    form(suite)
    key_documents(suite)
    trust(suite)
    histories(suite)
    claims(suite)
    checkpoints(suite)
    relations(suite)
    warnings(suite)


def pinned(file: Json) -> Verify:
    return Verify(file, NO_KEYS, CREATED.pin())


def altered(edits: Edits) -> Verify:
    return pinned(edit(WHOLE, edits))


def form(suite: Suite) -> None:
    retitled = edit(RECORD, {"canonical_record.title": "Altered"})
    unproved = pinned(evidence(proofs=[]))
    rule = suite.rule("evidence-form", ANCHORED, UNREADABLE)
    rule.keeps(
        "Every part, under a policy",
        replace(pinned(WHOLE), policy=NORTH_ALONE),
        witnessed(ANCHORED, day(12)),
    )
    rule.keeps("Its document is altered", altered({"document": json.dumps(retitled)}), NOT_VALID)
    rule.keeps(
        "Its proof is altered", pinned(evidence(proofs=[replace(PROOF, index=0)])), NOT_VALID
    )
    rule.keeps("No proof, and logging is required", unproved, UNDECIDED)
    rule.keeps(
        "A proof and an anchor beside it", replace(unproved, proofs=[PROOF], anchors=[ANCHOR])
    )
    rule.breaks("A member is missing", altered({"anchors": REMOVE}))
    rule.breaks("Another member", altered({"verdict": "valid"}))
    rule.breaks("Another member in an anchor", altered({"anchors.0.verified": True}))
    rule.breaks("Version 2", altered({"pith_signer_evidence": 2}))
    rule.breaks("A proof cannot be read", altered({"proofs.0": "hello"}))
    rule.breaks("An anchor cannot be read", altered({"anchors.0.ots_b64": base64(b"hello")}))
    rule.breaks("The claims are not a list", altered({"anchors.0.claims": ANCHOR.claims[0]}))


def key_documents(suite: Suite) -> None:
    bad_keys = edit(CREATED.key_document(), {"keys": []})
    with_bad_keys = edit(WHOLE, {"key_document": json.dumps(bad_keys)})
    indented = json.dumps(CREATED.key_document(), indent=2)
    rule = suite.rule("evidence-keys", ANCHORED)
    rule.keeps("Indented", altered({"key_document": indented}))
    rule.breaks("Not JSON", altered({"key_document": "{"}), UNREADABLE)
    rule.breaks("Not valid, though good keys are saved", Verify(with_bad_keys))


def trust(suite: Suite) -> None:
    rule = suite.rule("evidence-trust", ANCHORED, UNDECIDED)
    rule.keeps("A pin of an earlier statement", pinned(evidence(keys=ROTATED, anchors=[ANCHOR])))
    rule.keeps("A saved key document and a fingerprint", Verify(WHOLE, pin=FIRST.fingerprint))
    rule.breaks("A fingerprint", Verify(WHOLE, NO_KEYS, FIRST.fingerprint))
    rule.breaks("A bare entry", Verify(WHOLE, FIRST.entry()))
    rule.breaks("A pin of a statement that it withholds", Verify(WHOLE, NO_KEYS, REVOKED.pin()))


def histories(suite: Suite) -> None:
    rotated = evidence(SECOND_KEYS_RECORD, ROTATED, [ROTATED.proof(5)])
    past_the_cutoff = evidence(NEXT_RECORD, CREATED, [LOGGED.proof(2)])
    reclaimed = evidence(keys=RECLAIMED, proofs=[RECLAIMED.proof(1)])
    rule = suite.rule("evidence-history", NOT_VALID, UNDECIDED)
    rule.keeps("The file brings the key", Verify(rotated), valid(day(35), warning=True))
    rule.keeps("An older file does not undo a revocation", Verify(past_the_cutoff, REVOKED))
    rule.breaks("A fork", Verify(evidence(keys=SCHEDULED_OTHERWISE), SCHEDULED), NOT_VALID)
    rule.breaks("Unrelated", Verify(evidence(keys=UNRELATED)))
    rule.breaks("A pin that its recovery gave up", Verify(reclaimed, HIJACKED, HIJACKED.pin()))


def claims(suite: Suite) -> None:
    def claiming(*stated: Json) -> Verify:
        return altered({"anchors.0.claims": stated})

    pending, in_block = ANCHOR.claims
    rule = suite.rule("evidence-claims", ANCHORED)
    rule.keeps("Members in another order", claiming(pending, dict(reversed(in_block.items()))))
    rule.breaks("Another height", claiming(pending, in_block | {"block": 100}))
    rule.breaks("Claims in another order", claiming(in_block, pending))
    rule.breaks("One is missing", claiming(pending))


def checkpoints(suite: Suite) -> None:
    def at_cutoff(checkpoint: Checkpoint) -> Verify:
        """Outside an evidence file, only this checkpoint's size and root would count."""
        return pinned(evidence(keys=REVOKED, proofs=[REVOKED.proof(1, 2, checkpoint)]))

    unsigned = REVOKED.unsigned(2)
    elsewhere = replace(unsigned, body=swap(unsigned.body, ORIGIN, "other.example"))
    rule = suite.rule("evidence-checkpoints", PROVED_WITH_WARNING)
    rule.keeps("Unsigned", at_cutoff(unsigned))
    rule.keeps(
        "By a replaced key", pinned(evidence(keys=RECOVERED, proofs=[PROOF, RECOVERED.proof(1)]))
    )
    rule.breaks("Forged", at_cutoff(CREATED.logging(RECORD).forged()))
    rule.breaks("By a stranger", at_cutoff(REVOKED.checkpoint(2, STRANGER)))
    rule.breaks("Unsigned, with another origin", at_cutoff(elsewhere))


def relations(suite: Suite) -> None:
    other_proof = LOGGED.proof(2)
    other_anchor = to_root(LOGGED, 2).in_block(101)
    rule = suite.rule("evidence-related", ANCHORED, UNDECIDED)
    rule.keeps(
        "Those for another document are beside it",
        replace(pinned(WHOLE), proofs=[other_proof], anchors=[other_anchor]),
    )
    rule.breaks("A proof for another document", pinned(evidence(proofs=[PROOF, other_proof])))
    rule.breaks("An anchor for another document", pinned(evidence(anchors=[other_anchor])))
    rule.breaks(
        "The document is forged too",
        pinned(evidence(FORGED_RECORD, proofs=[other_proof])),
        NOT_VALID,
    )


def warnings(suite: Suite) -> None:
    # Here `keeps` is that the document is an evidence file.
    rule = suite.rule("evidence-warning", ANCHORED, anchored(PROVED, ANCHOR))
    rule.keeps("With a pin", pinned(WHOLE))
    rule.breaks("Its parts as separate files", Verify(proofs=[PROOF], anchors=[ANCHOR]))
