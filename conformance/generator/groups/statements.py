"""formats.md, Statements. But for its keys, no case's document would be `not valid`."""

from dataclasses import replace

from ..documents import content, record
from ..editing import REMOVE, Edits, edit
from ..encoding import Json, base64, day
from ..keys import (
    FIRST,
    FOURTH,
    LOG,
    NEW_LOG,
    RECOVERY,
    SECOND,
    SECOND_RECOVERY,
    STRANGER,
    THIRD,
    THIRD_RECOVERY,
    Key,
)
from ..registry import Quorum, Registry
from ..story import (
    CANCELLED,
    CREATED,
    FORKED,
    IMPORTED,
    LOGGED,
    NEXT_RECORD,
    RECORD,
    RECOVERED,
    REVOKED,
    ROTATED,
    SCHEDULED,
    SECOND_KEYS_RECORD,
    THIRD_KEYS_RECORD,
)
from ..suite import UNDECIDED, Suite, Verify, valid

TWO_OF_THREE = Registry().create(recovery=Quorum(2, [RECOVERY, SECOND_RECOVERY, THIRD_RECOVERY]))


def add(suite: Suite) -> None:
    members(suite)
    chain(suite)
    signatures(suite)
    recovery_keys(suite)
    freshness(suite)
    cutoffs(suite)
    rollovers(suite)
    revocations(suite)
    recoveries(suite)


def under(registry: Registry) -> Verify:
    return Verify(keys=registry)


def after_rollover(registry: Registry) -> Verify:
    return Verify(SECOND_KEYS_RECORD, registry)


def tampered(registry: Registry, edits: Edits) -> Verify:
    """Edits the key document after all is signed."""
    return Verify(keys=edit(registry.key_document(), edits))


def members(suite: Suite) -> None:
    rule = suite.rule("history-members")
    rule.keeps("Null for the recovery keys", under(Registry().create(recovery=None)))
    rule.breaks("An unknown member that is signed", under(CREATED.amend({"note": "hello"})))
    rule.breaks(
        "An unknown member that is not signed", tampered(CREATED, {"history.0.statement.note": 1})
    )
    rule.breaks("An unknown member in a key", under(CREATED.amend({"key.note": 1})))
    rule.breaks("An unknown member in a head", under(CREATED.amend({"log.note": 1})))
    rule.breaks("An unknown member beside the statement", tampered(CREATED, {"history.0.note": 1}))
    rule.breaks(
        "An unknown member in a signature", tampered(CREATED, {"history.0.signatures.0.note": 1})
    )
    rule.breaks("Another action's member", under(CANCELLED.amend({"rotates_at": None})))
    rule.breaks("An unknown action", under(CANCELLED.amend({"action": "pause"})))
    rule.breaks(
        "A null member is left out",
        under(Registry().create(recovery=None).amend({"recovery": REMOVE})),
    )
    rule.breaks(
        "A null member is taken out after signing",
        tampered(CREATED, {"history.0.statement.previous": REMOVE}),
    )
    rule.breaks("Zero for false", under(CREATED.amend({"imported": 0})))
    rule.breaks("A string for a signed statement", tampered(CREATED, {"history.0": "create"}))
    shouted = {"history.0.signatures.0.fingerprint": FIRST.fingerprint.upper()}
    rule.breaks("A signer's fingerprint in upper case", tampered(CREATED, shouted))

    rule = suite.rule("history-version")
    rule.keeps("Version 1", under(SCHEDULED))
    rule.breaks("Version 2", under(SCHEDULED.amend({"version": 2})))
    rule.breaks("Version 1.0", under(CREATED.amend({"version": 1.0})))


def chain(suite: Suite) -> None:
    rule = suite.rule("history-create")
    rule.keeps("One statement", under(CREATED))
    rule.breaks("No statement", tampered(CREATED, {"history": []}))
    headless = replace(CREATED, history=[], entries=[]).schedule(SECOND, day(20), day(30))
    rule.breaks("It starts with schedule", under(headless))
    rule.breaks("A second create", under(LOGGED.create(SECOND, day(20), log_key=NEW_LOG)))
    rule.breaks("A size of 1", under(CREATED.amend({"log.size": 1})))
    rule.breaks("Another root", under(CREATED.amend({"log.root": "0" * 64})))

    rule = suite.rule("history-sequence")
    rule.keeps("From 0 to 3", after_rollover(REVOKED))
    rule.breaks("It starts at 1", under(CREATED.amend({"sequence": 1})))
    rule.breaks("A number is skipped", under(SCHEDULED.amend({"sequence": 2})))
    rule.breaks("A statement is dropped", tampered(CANCELLED, {"history.1": REMOVE}))
    swapped = {"history.1": CANCELLED.history[2], "history.2": CANCELLED.history[1]}
    rule.breaks("Two statements are swapped", tampered(CANCELLED, swapped))

    rule = suite.rule("history-previous")
    rule.keeps("Each holds the hash before it", under(CANCELLED))
    rule.breaks("The first holds a hash", under(CREATED.amend({"previous": "0" * 64})))
    rule.breaks("A later one holds null", under(SCHEDULED.amend({"previous": None})))
    rule.breaks(
        "The hash of an earlier statement", under(CANCELLED.amend({"previous": CREATED.pin()}))
    )

    rule = suite.rule("history-origin")
    elsewhere = {"origin": "other.example"}
    rule.keeps(
        "One origin throughout", under(CREATED.amend(elsewhere).schedule(SECOND, day(20), day(30)))
    )
    rule.breaks("The origin changes", under(SCHEDULED.amend(elsewhere)))

    rule = suite.rule("history-time")
    rule.keeps("The same time", under(SCHEDULED.cancel(SECOND, day(20))))
    rule.breaks("A microsecond earlier", under(SCHEDULED.cancel(SECOND, day(20) - 1)))

    rule = suite.rule("history-size")
    rule.keeps("One greater", under(CANCELLED))
    rule.breaks("The same size", under(CANCELLED.amend({"log": LOGGED.head(3)})))
    rule.breaks("A smaller size", under(CANCELLED.amend({"log": LOGGED.head(2)})))


def signatures(suite: Suite) -> None:
    rule = suite.rule("history-signature")
    rule.keeps("Over the signed bytes", under(SCHEDULED))
    rule.breaks("Edited after signing", tampered(SCHEDULED, {"history.1.statement.log.size": 2}))
    over_hash = base64(FIRST.sign(bytes.fromhex(SCHEDULED.pin())))
    rule.breaks(
        "Over the statement's hash",
        tampered(SCHEDULED, {"history.1.signatures.0.signature_b64": over_hash}),
    )
    unanimous = TWO_OF_THREE.recover(
        THIRD, day(50), voters=[RECOVERY, SECOND_RECOVERY, THIRD_RECOVERY]
    )
    rule.breaks(
        "A bad one beyond the threshold",
        tampered(unanimous, {"history.1.signatures.3.signature_b64": over_hash}),
    )

    def signed_by(registry: Registry, *signers: Key) -> Verify:
        return under(registry.amend({}, signers))

    activated = SCHEDULED.activate(SECOND, day(30))
    rule = suite.rule("history-signers")
    rule.keeps("In the other order", signed_by(SCHEDULED, SECOND, FIRST))
    rule.breaks("Nobody signs create", signed_by(CREATED))
    rule.breaks("The log key signs create", signed_by(CREATED, LOG))
    rule.breaks("Only the old key signs schedule", signed_by(SCHEDULED, FIRST))
    rule.breaks("Only the new key signs schedule", signed_by(SCHEDULED, SECOND))
    rule.breaks("The next key signs cancel", signed_by(CANCELLED, SECOND))
    rule.breaks("The old key signs activate", signed_by(activated, FIRST))
    rule.breaks("The retired key signs revoke", signed_by(REVOKED, FIRST))
    rule.breaks("Nobody signs revoke", signed_by(REVOKED))
    rule.breaks("The new key does not sign recover", signed_by(RECOVERED, RECOVERY))
    rule.breaks("A signature is repeated", signed_by(CREATED, FIRST, FIRST))
    rule.breaks("A stranger signs too", signed_by(CREATED, FIRST, STRANGER))
    rule.breaks("A recovery key signs schedule too", signed_by(SCHEDULED, FIRST, SECOND, RECOVERY))


def recovery_keys(suite: Suite) -> None:
    def approved(*voters: Key, registry: Registry = TWO_OF_THREE) -> Verify:
        return under(registry.recover(FOURTH, day(60), voters=voters))

    new_keys = Quorum(1, [SECOND_RECOVERY])
    renewed = CREATED.recover(THIRD, day(50), recovery=new_keys)
    rule = suite.rule("history-quorum")
    rule.keeps("Two of three", approved(THIRD_RECOVERY, RECOVERY))
    rule.keeps("Three of three", approved(RECOVERY, SECOND_RECOVERY, THIRD_RECOVERY))
    rule.keeps("The keys that a recovery brought", approved(SECOND_RECOVERY, registry=renewed))
    rule.keeps("The keys that a recovery left in force", approved(RECOVERY, registry=RECOVERED))
    rule.breaks("One of three", approved(RECOVERY))
    rule.breaks("One key twice", approved(RECOVERY, RECOVERY))
    rule.breaks("There are no recovery keys", approved(registry=Registry().create(recovery=None)))
    rule.breaks("The keys that a recovery replaced", approved(RECOVERY, registry=renewed))
    rule.breaks(
        "The keys that it brings itself", under(renewed.amend({}, [THIRD, SECOND_RECOVERY]))
    )

    def quorum(threshold: int, count: int) -> Quorum:
        return Quorum(threshold, [Key("recovery", 20 + number) for number in range(count)])

    rule = suite.rule("history-recovery-keys")
    rule.keeps("16 of 16", under(Registry().create(recovery=quorum(16, 16))))
    for threshold, count in [(0, 1), (2, 1), (1, 17), (0, 0)]:
        rule.breaks(
            f"{threshold} of {count}", under(Registry().create(recovery=quorum(threshold, count)))
        )
    rule.breaks(
        "0 of 1 in a recover", under(CREATED.recover(THIRD, day(50), recovery=quorum(0, 1)))
    )


def freshness(suite: Suite) -> None:
    def scheduling(key: Key, key_id: str = "demo-v9", registry: Registry = CANCELLED) -> Verify:
        return under(registry.schedule(replace(key, id=key_id), day(60), day(70)))

    def recovering(
        key: Key = FOURTH, log_key: Key | None = None, keys: tuple[Key, ...] = ()
    ) -> Verify:
        recovery = Quorum(1, keys) if keys else None
        return under(RECOVERED.recover(key, day(60), log_key=log_key, recovery=recovery))

    rule = suite.rule("history-fresh-id")
    rule.keeps("An id that differs in case", scheduling(THIRD, SECOND.id.upper()))
    rule.breaks("A cancelled key's id", scheduling(THIRD, SECOND.id))
    rule.breaks("A retired key's id in a recover", recovering(replace(FOURTH, id=SECOND.id)))

    rule = suite.rule("history-fresh-key")
    rule.keeps("A recovery key is carried over", recovering(keys=(RECOVERY, SECOND_RECOVERY)))
    renewed = CREATED.recover(THIRD, day(50), recovery=Quorum(1, [SECOND_RECOVERY]))
    rule.keeps("A former recovery key is scheduled", scheduling(RECOVERY, registry=renewed))
    rule.breaks("The signing key is the log key", under(Registry().create(log_key=FIRST)))
    rule.breaks(
        "The signing key is a recovery key", under(Registry().create(recovery=Quorum(1, [FIRST])))
    )
    rule.breaks(
        "One recovery key twice", under(Registry().create(recovery=Quorum(2, [RECOVERY, RECOVERY])))
    )
    rule.breaks("A cancelled key is scheduled", scheduling(SECOND))
    rule.breaks("The log key is scheduled", scheduling(LOG))
    rule.breaks("A recovery key is scheduled", scheduling(RECOVERY))
    rule.breaks("A replaced log key comes back", recovering(log_key=LOG))
    rule.breaks("A recovery key becomes the log key", recovering(log_key=RECOVERY))
    rule.breaks("A retired key becomes a recovery key", recovering(keys=(SECOND,)))


def cutoffs(suite: Suite) -> None:
    def revoking(cutoff: Json, registry: Registry = ROTATED) -> Verify:
        return after_rollover(registry.revoke(cutoff, day(40)))

    pending = ROTATED.schedule(THIRD, day(36), day(70))
    cancelled = pending.cancel(THIRD, day(37))
    rule = suite.rule("cutoff-key")
    rule.keeps("A retired key", after_rollover(REVOKED))
    rule.breaks("An unknown key", revoking(ROTATED.cutoff(STRANGER, 2)))
    rule.breaks("The next key", revoking(ROTATED.cutoff(THIRD, 2), pending))
    rule.breaks("A cancelled key", revoking(ROTATED.cutoff(THIRD, 2), cancelled))
    rule.breaks(
        "A recover cuts off the key that it cancels",
        after_rollover(pending.recover(FOURTH, day(50), [ROTATED.cutoff(THIRD, 2)])),
    )

    rule = suite.rule("cutoff-head")
    rule.keeps("The statement's own head", revoking(ROTATED.cutoff(FIRST, 6)))
    rule.keeps("The empty log", revoking(ROTATED.cutoff(FIRST, 0)))
    rule.breaks("A larger size", revoking(REVOKED.cutoff(FIRST, 7)))
    other_root = revoking(FORKED.fill(3).cutoff(FIRST, 6))
    rule.breaks("The same size with another root", other_root)
    # As a fork it would be not valid too, but only after the pin had left it undecided.
    rule.breaks("The same, before the pin", replace(other_root, pin=STRANGER.fingerprint))
    rule.breaks(
        "A larger size in a recover",
        after_rollover(ROTATED.recover(THIRD, day(50), [REVOKED.cutoff(FIRST, 7)])),
    )

    rule = suite.rule("cutoff-reason")
    rule.keeps("One code point", revoking(ROTATED.cutoff(FIRST, 2, "x")))
    rule.keeps(
        "500 code points outside the basic plane", revoking(ROTATED.cutoff(FIRST, 2, "𝐀" * 500))
    )
    rule.breaks("Empty", revoking(ROTATED.cutoff(FIRST, 2, "")))
    rule.breaks("501 code points", revoking(ROTATED.cutoff(FIRST, 2, "x" * 501)))


def rollovers(suite: Suite) -> None:
    early = record(content(), at=day(-1))
    rule = suite.rule("action-create")
    rule.keeps("An imported key has no start", Verify(early, IMPORTED))
    rule.breaks("A new key starts at its create", Verify(early, CREATED))
    rule.breaks("An imported key is listed with a start", under(CREATED.amend({"imported": True})))

    rule = suite.rule("action-schedule")
    rule.keeps("For a microsecond later", under(LOGGED.schedule(SECOND, day(20), day(20) + 1)))
    rule.keeps("After a cancel", under(CANCELLED.schedule(THIRD, day(26), day(30))))
    rule.breaks("For the statement's own time", under(LOGGED.schedule(SECOND, day(20), day(20))))
    rule.breaks("While another is pending", under(SCHEDULED.schedule(THIRD, day(21), day(40))))

    rule = suite.rule("action-cancel")
    rule.keeps(
        "The active key's window opens again", Verify(record(content(), at=day(35)), CANCELLED)
    )
    rule.keeps("A rollover that is due", under(SCHEDULED.cancel(SECOND, day(31))))
    rule.breaks("No rollover is pending", under(LOGGED.cancel(SECOND, day(25))))
    rule.breaks("It names the active key", under(SCHEDULED.cancel(FIRST, day(25))))

    late = SCHEDULED.activate(SECOND, day(40))
    rule = suite.rule("action-activate")
    rule.keeps("At the time that was scheduled", after_rollover(ROTATED))
    rule.keeps("Late, and the new key's window does not move", after_rollover(late))
    rule.breaks("A microsecond early", under(SCHEDULED.activate(SECOND, day(30) - 1)))
    rule.breaks("It names another key", under(SCHEDULED.activate(THIRD, day(30))))
    rule.breaks("After a cancel", under(CANCELLED.activate(SECOND, day(30))))


def revocations(suite: Suite) -> None:
    def again(size: int) -> Verify:
        return after_rollover(REVOKED.revoke(REVOKED.cutoff(FIRST, size), day(41)))

    pending = ROTATED.schedule(THIRD, day(36), day(40))
    cutoff = ROTATED.cutoff(FIRST, 2)
    rule = suite.rule("action-revoke")
    rule.keeps("Just before a rollover is due", after_rollover(pending.revoke(cutoff, day(40) - 1)))
    rule.keeps("Again with a smaller size", again(1))
    rule.breaks("When a rollover is due", after_rollover(pending.revoke(cutoff, day(40))))
    rule.breaks("The active key", under(ROTATED.revoke(ROTATED.cutoff(SECOND, 2), day(40))))
    rule.breaks("Again with the same size", again(2))
    rule.breaks("Again with a larger size", again(3))


def recoveries(suite: Suite) -> None:
    loosened = REVOKED.recover(THIRD, day(50), [REVOKED.cutoff(FIRST, 3)])
    both = ROTATED.recover(THIRD, day(50), [ROTATED.cutoff(FIRST, 2), ROTATED.cutoff(SECOND, 6)])
    rule = suite.rule("action-recover")
    rule.keeps(
        "A microsecond after the statement before it", under(SCHEDULED.recover(THIRD, day(20) + 1))
    )
    rule.keeps("The new key signs", Verify(THIRD_KEYS_RECORD, RECOVERED))
    rule.keeps("It cuts off the active key too", Verify(SECOND_KEYS_RECORD, both), UNDECIDED)
    rule.keeps(
        "It loosens a cut-off",
        Verify(NEXT_RECORD, loosened, proofs=[LOGGED.proof(2)]),
        valid(day(11)),
    )
    same_log_key = ROTATED.recover(THIRD, day(50))
    rule.keeps(
        "Null keeps the log key",
        Verify(RECORD, same_log_key, proofs=[LOGGED.proof(1)]),
        valid(day(10)),
    )
    rule.breaks("At the time of the statement before it", under(SCHEDULED.recover(THIRD, day(20))))
    twice = [ROTATED.cutoff(FIRST, 3), ROTATED.cutoff(FIRST, 2)]
    rule.breaks("Two cut-offs for one key", after_rollover(ROTATED.recover(THIRD, day(50), twice)))
    rule.breaks("The old key signs after it", Verify(record(content(), SECOND, day(50)), RECOVERED))
    rule.breaks("The key that was next signs", after_rollover(SCHEDULED.recover(THIRD, day(50))))
