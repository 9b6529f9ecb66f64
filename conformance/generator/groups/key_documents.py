"""formats.md: the key document, bare entries, pins, and replacing a saved history."""

from dataclasses import replace

from ..editing import REMOVE, Edits, edit
from ..encoding import day, spell
from ..keys import FIRST, FOURTH, LOG, NEW_LOG, RECOVERY, SECOND, STRANGER, THIRD
from ..story import (
    CANCELLED,
    CREATED,
    HIJACKED,
    LOGGED,
    RECLAIMED,
    RECOVERED,
    REVOKED,
    ROTATED,
    SCHEDULED,
    SCHEDULED_OTHERWISE,
    SECOND_KEYS_RECORD,
    STRANGERS_RECORD,
    UNRELATED,
)
from ..suite import (
    NOT_SOUND,
    NOT_VALID,
    SOUND,
    UNDECIDED,
    UNREADABLE,
    Audit,
    Suite,
    Verify,
    valid,
)


def add(suite: Suite) -> None:
    forms(suite)
    derived(suite)
    bare_entries(suite)
    pins(suite)
    replacements(suite)


def forms(suite: Suite) -> None:
    document = CREATED.key_document()
    rule = suite.rule("keys-form", broken=UNREADABLE)
    rule.keeps("A key document", Verify())
    rule.keeps("A bare entry", Verify(keys=FIRST.entry()))
    rule.keeps("A list of entries", Verify(keys=[SECOND.entry(), FIRST.entry()]))
    rule.breaks("Keys with no history", Verify(keys=edit(document, {"history": REMOVE})))
    rule.breaks("A history that is null", Verify(keys=edit(FIRST.entry(), {"history": None})))
    rule.breaks("An empty list", Verify(keys=b"[]"))
    rule.breaks("A string among the entries", Verify(keys=[FIRST.entry(), "demo-v2"]))
    rule.breaks("A number", Verify(keys=b"1"))


def derived(suite: Suite) -> None:
    document = REVOKED.key_document()

    def edited(edits: Edits) -> Verify:
        return Verify(SECOND_KEYS_RECORD, edit(document, edits))

    rule = suite.rule("keys-derived")
    rule.keeps("With a revoked key", edited({}))
    rule.keeps("With a cancelled key", Verify(keys=CANCELLED))
    for name in (
        "key_id",
        "public_key_b64",
        "public_key_hex",
        "fingerprint_sha256_b32_first128bits",
        "fingerprint_sha256_hex",
    ):
        rule.breaks(f"A stranger's {name} at the top", edited({name: STRANGER.entry()[name]}))
    rule.breaks("Another origin", edited({"origin": "other.example"}))
    rule.breaks("Another verifier key", edited({"log": RECOVERED.key_document()["log"]}))
    rule.breaks("A null member is missing", edited({"rotates_at": REMOVE}))
    rule.breaks("No list of keys", edited({"keys": REMOVE}))
    rule.breaks("A key is added", edited({"keys": [*document["keys"], STRANGER.entry()]}))
    rule.breaks("A revoked key is left out", edited({"untrusted_keys": []}))
    rule.breaks("A revoked key is called retired", edited({"untrusted_keys.0.status": "retired"}))
    rule.breaks("A cut-off is moved", edited({"untrusted_keys.0.cutoff.log": REVOKED.head(3)}))
    rule.breaks("A cut-off has no key_id", edited({"untrusted_keys.0.cutoff.key_id": REMOVE}))
    rule.breaks("A cut-off's size is a double", edited({"untrusted_keys.0.cutoff.log.size": 2.0}))
    rule.breaks("A time is respelt", edited({"keys.0.activates_at": "2027-01-31T00:00:00Z"}))
    rule.breaks("The last statement is withheld", edited({"history.3": REMOVE}))
    rotated = ROTATED.key_document()
    rule.breaks(
        "The keys are in another order", Verify(keys=edit(rotated, {"keys": rotated["keys"][::-1]}))
    )

    rule = suite.rule("keys-ignored")
    rule.keeps(
        "Other URLs and notes",
        edited({"url": 1, "notes": "Hi", "keys.0.notes": None, "log.url": ""}),
    )
    rule.keeps(
        "No URLs or notes", edited(dict.fromkeys(["url", "notes", "keys.0.url", "log.url"], REMOVE))
    )
    rule.keeps(
        "Unknown members at every depth",
        edited(
            dict.fromkeys(["new", "keys.0.new", "log.new", "untrusted_keys.0.cutoff.log.new"], 1)
        ),
    )
    rule.keeps(
        "A cutoff on a key that has none", edited({"keys.0.cutoff": REVOKED.cutoff(SECOND, 2)})
    )
    rule.breaks("Notes inside the history", edited({"history.0.notes": ""}))


def bare_entries(suite: Suite) -> None:
    def entry(edits: Edits) -> Verify:
        return Verify(keys=edit(FIRST.entry(), edits))

    rule = suite.rule("bare-entry-members", broken=UNREADABLE)
    rule.keeps(
        "Only the id and the key",
        Verify(keys={name: FIRST.entry()[name] for name in ("key_id", "public_key_b64")}),
    )
    rule.keeps(
        "A window around the signature",
        entry({"activates_at": "2027-01-11 01:00:00+01:00", "rotates_at": "2027-01-12T00:00:00Z"}),
    )
    rule.keeps("A window that starts later", entry({"activates_at": spell(day(11))}), NOT_VALID)
    rule.keeps("A window that has ended", entry({"rotates_at": spell(day(10))}), NOT_VALID)
    rule.breaks("No key_id", entry({"key_id": REMOVE}))
    rule.breaks("A key_id with a space", entry({"key_id": "demo v1"}))
    rule.breaks("The key only in hex", entry({"public_key_b64": REMOVE}))
    rule.breaks("A rotates_at with no seconds", entry({"rotates_at": "2028-01-01T00:00Z"}))

    rule = suite.rule("bare-entry-derived", broken=UNREADABLE)
    rule.keeps("Other members are free", entry({"url": 1, "notes": None, "new": True}))
    rule.breaks("Another algorithm", entry({"algorithm": "ed448"}))
    rule.breaks("A format of null", entry({"format": None}))
    for name in ("public_key_hex", "fingerprint_sha256_b32_first128bits", "fingerprint_sha256_hex"):
        rule.breaks(f"A stranger's {name}", entry({name: STRANGER.entry()[name]}))

    rule = suite.rule("bare-entry-status", broken=UNREADABLE)
    rule.keeps("Retired", entry({"status": "retired"}))
    rule.breaks("Revoked", entry({"status": "revoked"}))
    rule.breaks("Cancelled", entry({"status": "cancelled"}))

    rule = suite.rule("bare-entry-repeat", broken=UNREADABLE)
    rule.keeps("The keys of a key document", Verify(keys=ROTATED.key_document()["keys"]))
    rule.breaks("One id twice", Verify(keys=[replace(SECOND, id=FIRST.id).entry(), FIRST.entry()]))
    rule.breaks("One key twice", Verify(keys=[replace(FIRST, id=SECOND.id).entry(), FIRST.entry()]))


def pins(suite: Suite) -> None:
    rule = suite.rule("pin-key", broken=UNDECIDED)
    rule.keeps(
        "The active key, for an earlier key's signature",
        Verify(keys=ROTATED, pin=SECOND.fingerprint),
    )
    rule.keeps("A retired key", Verify(SECOND_KEYS_RECORD, ROTATED, FIRST.fingerprint))
    rule.keeps("A revoked key", Verify(SECOND_KEYS_RECORD, REVOKED, FIRST.fingerprint))
    rule.breaks("The next key", Verify(keys=SCHEDULED, pin=SECOND.fingerprint))
    rule.breaks("A cancelled key", Verify(keys=CANCELLED, pin=SECOND.fingerprint))
    rule.breaks("The log key", Verify(pin=LOG.fingerprint))
    rule.breaks("A recovery key", Verify(pin=RECOVERY.fingerprint))

    rule = suite.rule("pin-statement", broken=UNDECIDED)
    rule.keeps("The last", Verify(keys=ROTATED, pin=ROTATED.pin()))
    rule.keeps(
        "The first, with a label", Verify(keys=ROTATED, pin=f"sha256:{CREATED.pin().upper()}")
    )
    rule.keeps("With colons", Verify(pin=bytes.fromhex(CREATED.pin()).hex(":")))
    with_both = "sha256:" + bytes.fromhex(CREATED.pin()).hex(":")
    rule.breaks("With a label and colons", Verify(pin=with_both), UNREADABLE)
    rule.breaks("Cut short", Verify(pin=CREATED.pin()[:40]), UNREADABLE)
    rule.breaks("A later one", Verify(keys=ROTATED, pin=REVOKED.pin()))
    rule.breaks("Another history of the same key", Verify(keys=UNRELATED, pin=CREATED.pin()))

    entries = [FIRST.entry(), SECOND.entry()]
    rule = suite.rule("pin-bare", broken=UNDECIDED)
    rule.keeps("The entry that signed", Verify(keys=entries, pin=FIRST.fingerprint))
    rule.keeps(
        "The other entry, so that the signer is dropped",
        Verify(keys=entries, pin=SECOND.fingerprint),
        UNDECIDED,
    )
    rule.breaks("No entry has it", Verify(keys=entries, pin=STRANGER.fingerprint))
    rule.breaks("A statement's hash", Verify(keys=entries, pin=CREATED.pin()))


def replacements(suite: Suite) -> None:
    """Here `keeps` is that the row fits."""
    logged = valid(day(10))
    rule = suite.rule("replace-unrelated")
    rule.keeps("Another create", Audit(UNRELATED, CREATED), NOT_SOUND)
    rule.keeps(
        "Another create, and then a recover",
        Verify(log=UNRELATED.recover(THIRD, day(50))),
        UNDECIDED,
    )
    rule.breaks("The same create", Audit(LOGGED, CREATED), SOUND)

    rule = suite.rule("replace-extends")
    rule.keeps("More statements", Verify(keys=SCHEDULED, log=ROTATED), logged)
    reordered = SCHEDULED.amend({}, [SECOND, FIRST])
    rule.keeps(
        "The same statements with their signatures reordered",
        Verify(keys=reordered, log=ROTATED),
        logged,
    )
    rule.breaks(
        "More statements after one that differs", Verify(keys=SCHEDULED_OTHERWISE, log=ROTATED)
    )

    rule = suite.rule("replace-recovers")
    rule.keeps("A recovery takes the registry back", Verify(keys=HIJACKED, log=RECLAIMED), logged)
    rule.keeps(
        "The thief's key is unknown afterwards",
        Verify(STRANGERS_RECORD, HIJACKED, log=RECLAIMED),
        UNDECIDED,
    )
    hijacked_again = RECLAIMED.schedule(STRANGER, day(60), day(70))
    rule.keeps(
        "A shared recover does not count against it",
        Verify(keys=hijacked_again, log=RECLAIMED.recover(FOURTH, day(61))),
        logged,
    )
    rule.breaks(
        "Both have a recover",
        Verify(keys=LOGGED.recover(FOURTH, day(25), log_key=NEW_LOG), log=RECLAIMED),
    )
    rule.breaks(
        "The only recover is shared",
        Verify(keys=hijacked_again, log=RECLAIMED.schedule(FOURTH, day(60), day(70))),
    )

    rule = suite.rule("replace-older")
    rule.keeps("Fewer statements", Verify(keys=ROTATED, log=LOGGED), logged)
    rule.keeps(
        "The branch that a recovery gave up",
        Verify(keys=RECLAIMED, log=HIJACKED),
        valid(None, warning=True),
    )
    rule.breaks(
        "Fewer statements, of which one differs", Verify(keys=ROTATED, log=SCHEDULED_OTHERWISE)
    )
    rule.breaks("The same in an audit", Audit(SCHEDULED_OTHERWISE, ROTATED), NOT_SOUND)

    rule = suite.rule("replace-fork")
    rule.keeps("Two different rollovers", Audit(SCHEDULED_OTHERWISE, SCHEDULED), NOT_SOUND)
    rule.breaks("The same history", Audit(SCHEDULED, SCHEDULED), SOUND)
