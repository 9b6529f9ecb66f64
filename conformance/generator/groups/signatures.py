"""verdict.md: the document as a whole, and each signature's key."""

from dataclasses import replace
from hashlib import sha256

from ..documents import (
    bare_signature,
    content,
    creation,
    event,
    foreign_event,
    integrity_event,
    receipt,
    record,
)
from ..editing import edit
from ..encoding import base64, canonical, day, digest
from ..keys import FIRST, LOG, SECOND, STRANGER, THIRD, Key
from ..story import (
    CANCELLED,
    FORGED_RECORD,
    RECORD,
    ROTATED,
    SCHEDULED,
    SECOND_KEYS_RECORD,
    STRANGERS_RECORD,
)
from ..suite import NOT_VALID, UNDECIDED, Suite, Verify, valid

DIGEST = digest(content())


def add(suite: Suite) -> None:
    whole_document(suite)
    labels(suite)
    makers(suite)
    windows(suite)


def whole_document(suite: Suite) -> None:
    rule = suite.rule("document-own", broken=UNDECIDED)
    rule.keeps(
        "The registry's event around another signer's",
        Verify(event({"payload": foreign_event()})),
        valid(None, unchecked=1),
    )
    rule.breaks("Another signer's event", Verify(foreign_event()))
    rule.breaks("With a good record inside", Verify(foreign_event(creation(RECORD))))
    rule.breaks(
        "With a forged record inside", Verify(foreign_event(creation(FORGED_RECORD))), NOT_VALID
    )

    raw = b"Hello\n"
    detached = receipt(sha256(raw).digest())
    rule = suite.rule("document-raw")
    rule.keeps("A detached receipt", Verify(detached, raw=raw))
    rule.keeps("A bare signature", Verify(bare_signature(sha256(raw).digest()), raw=raw))
    rule.keeps("A record and its canonical bytes", Verify(raw=canonical(content())))
    rule.breaks("Another line ending", Verify(detached, raw=b"Hello\r\n"))
    rule.breaks("A record and another file", Verify(raw=raw))


def labels(suite: Suite) -> None:
    def labelled(key_id: str, fingerprint_of: Key, maker: Key = FIRST) -> Verify:
        edits = {
            "receipt.key_id": key_id,
            "receipt.public_key_fingerprint": fingerprint_of.fingerprint,
        }
        return Verify(edit(record(content(), maker), edits), ROTATED)

    rule = suite.rule("key-labels")
    rule.keeps("Both are of one key", labelled(FIRST.id, FIRST))
    rule.breaks("The fingerprint is another of our keys'", labelled(FIRST.id, SECOND))
    rule.breaks("The id is another of our keys'", labelled(SECOND.id, FIRST))
    rule.breaks("An unknown id with our fingerprint", labelled("no such key", FIRST))
    rule.breaks(
        "An unknown id with our fingerprint, made by a stranger",
        labelled(STRANGER.id, FIRST, STRANGER),
    )
    rule.breaks("An unknown fingerprint on our key's signature", labelled(FIRST.id, STRANGER))

    rule = suite.rule("key-known", broken=UNDECIDED)
    rule.keeps("A retired key", Verify(keys=ROTATED))
    rule.breaks("A stranger", Verify(STRANGERS_RECORD))
    rule.breaks("A key that is newer than the key document", Verify(SECOND_KEYS_RECORD))
    rule.breaks("Another registry's key with our id", labelled(FIRST.id, STRANGER, STRANGER))
    rule.breaks("Our key's signature under a stranger's labels", labelled(STRANGER.id, STRANGER))
    rule.breaks("The log key", Verify(record(content(), LOG)))
    rule.breaks("An integrity event with an unknown id", Verify(integrity_event({}, STRANGER)))
    rule.breaks(
        "An integrity event with our fingerprint as its id",
        Verify(integrity_event({}, replace(FIRST, id=FIRST.fingerprint))),
    )


def makers(suite: Suite) -> None:
    rule = suite.rule("key-bare", broken=UNDECIDED)
    rule.keeps("By the active key of two", Verify(bare_signature(DIGEST, SECOND), ROTATED))
    rule.keeps(
        "By one of two bare entries",
        Verify(bare_signature(DIGEST), [FIRST.entry(), SECOND.entry()]),
    )
    rule.breaks("By a stranger", Verify(bare_signature(DIGEST, STRANGER)))
    rule.breaks(
        "Over another digest", Verify(edit(bare_signature(DIGEST), {"canonical_sha256": "0" * 64}))
    )

    def signed(signature: bytes) -> Verify:
        return Verify(edit(RECORD, {"receipt.signature_b64": base64(signature)}), ROTATED)

    rule = suite.rule("key-signature")
    rule.keeps("Over the digest's raw bytes", signed(FIRST.sign(DIGEST)))
    rule.breaks("Over another digest", Verify(FORGED_RECORD))
    rule.breaks("Over the digest in hex", signed(FIRST.sign(DIGEST.hex().encode())))
    rule.breaks("Over the canonical bytes", signed(FIRST.sign(canonical(content()))))
    rule.breaks("By another of our keys", signed(SECOND.sign(DIGEST)))
    rule.breaks(
        "An integrity event by a stranger with our id",
        Verify(integrity_event({}, replace(STRANGER, id=FIRST.id))),
    )

    rule = suite.rule("key-cancelled")
    rule.keeps("The key before it was cancelled", Verify(SECOND_KEYS_RECORD, SCHEDULED))
    rule.breaks("A receipt", Verify(SECOND_KEYS_RECORD, CANCELLED))
    rule.breaks("A bare signature", Verify(bare_signature(DIGEST, SECOND), CANCELLED))


def windows(suite: Suite) -> None:
    def claimed(key: Key, at: int) -> Verify:
        return Verify(record(content(), key, at), SCHEDULED)

    rule = suite.rule("key-window")
    rule.keeps("At its start", claimed(FIRST, day(0)))
    rule.keeps("A microsecond before its end", claimed(FIRST, day(30) - 1))
    rule.keeps("The next key at the rollover", claimed(SECOND, day(30)))
    rule.breaks("A microsecond before its start", claimed(FIRST, day(0) - 1))
    rule.breaks("At its end", claimed(FIRST, day(30)))
    rule.breaks("The next key a microsecond early", claimed(SECOND, day(30) - 1))
    proof = SCHEDULED.proof(1)
    rule.breaks(
        "Though a proof shows a time inside it",
        Verify(record(content(), at=day(30)), ROTATED, proofs=[proof]),
    )

    rule = suite.rule("key-pending", valid(day(10)), UNDECIDED)
    rule.keeps(
        "A microsecond before the rollover", replace(claimed(FIRST, day(30) - 1), proofs=[proof])
    )
    rule.keeps("With no log or proof, the window decides", claimed(FIRST, day(31)), NOT_VALID)
    rule.keeps(
        "Before the window's start", replace(claimed(FIRST, day(0) - 1), proofs=[proof]), NOT_VALID
    )
    retired = ROTATED.schedule(THIRD, day(36), day(40))
    rule.keeps(
        "By a retired key",
        Verify(record(content(), at=day(41)), retired, proofs=[proof]),
        NOT_VALID,
    )
    rule.keeps(
        "The log knows that it was called off", replace(claimed(FIRST, day(31)), log=CANCELLED)
    )
    rule.breaks("At the rollover, with a proof", replace(claimed(FIRST, day(30)), proofs=[proof]))
    rule.breaks("After the rollover, with a log", replace(claimed(FIRST, day(31)), log=SCHEDULED))
