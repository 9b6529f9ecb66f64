"""log-format.md, Auditing."""

from dataclasses import replace

from .. import log
from ..documents import bundle, content, event, record
from ..editing import edit, flip, swap
from ..encoding import canonical, day
from ..keys import FIRST, NEW_LOG, SECOND, STRANGER, THIRD
from ..registry import CHECKPOINT, KEY_DOCUMENT, ORIGIN, Folder, Registry, without
from ..story import (
    CANCELLED,
    CREATED,
    FORGED_RECORD,
    FORKED,
    HIJACKED,
    IMPORTED,
    LOGGED,
    LONG,
    LONGER,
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
    NOT_SOUND,
    NOT_SOUND_WITH_EVIDENCE,
    SOUND,
    UNDECIDED,
    UNREADABLE,
    Audit,
    Suite,
)


def add(suite: Suite) -> None:
    files(suite)
    mirrors(suite)
    saved_keys(suite)
    hashes(suite)
    statements(suite)
    entries(suite)
    evidence(suite)


def damaged(folder: Folder, path: str, offset: int = 0) -> Folder:
    return folder | {path: flip(folder[path], offset)}


def files(suite: Suite) -> None:
    mirror = LOGGED.mirror()
    rule = suite.rule("audit-files", SOUND, UNREADABLE)
    rule.keeps("A log of one entry", Audit(CREATED))
    rule.breaks("No checkpoint", Audit(without(mirror, CHECKPOINT)))
    rule.breaks("No key document", Audit(without(mirror, KEY_DOCUMENT)))

    def with_keys(value: object) -> Audit:
        return Audit(mirror | {KEY_DOCUMENT: canonical(value)})

    rule = suite.rule("audit-readable", SOUND, NOT_SOUND)
    rule.keeps(
        "A checkpoint with an extension",
        Audit(LOGGED.mirror(checkpoint=LOGGED.signed(LOGGED.body() + "more\n"))),
    )
    rule.breaks(
        "A checkpoint with no signature", Audit(mirror | {CHECKPOINT: LOGGED.body().encode()})
    )
    rule.breaks("A key document that is not JSON", Audit(mirror | {KEY_DOCUMENT: b"<html></html>"}))
    rule.breaks(
        "A key document that is not valid", with_keys(edit(LOGGED.key_document(), {"keys": []}))
    )
    rule.breaks("A bare entry", with_keys(FIRST.entry()))

    final = Registry().create(recovery=None)
    elsewhere = LOGGED.signed(swap(LOGGED.body(), ORIGIN, "other.example"), STRANGER)
    rule = suite.rule("audit-signer", SOUND, NOT_SOUND)
    rule.keeps("The key that a recovery brought", Audit(RECOVERED))
    rule.breaks(
        "A replaced key",
        Audit(RECOVERED.mirror(checkpoint=RECOVERED.checkpoint(key=ROTATED.log_key))),
        UNDECIDED,
    )
    rule.breaks(
        "An unknown key, with recovery keys",
        Audit(LOGGED.mirror(checkpoint=LOGGED.checkpoint(key=NEW_LOG))),
        UNDECIDED,
    )
    rule.breaks(
        "An unknown key, with no recovery keys",
        Audit(final.mirror(checkpoint=final.checkpoint(key=NEW_LOG))),
    )
    rule.breaks("An unknown key and another origin", Audit(LOGGED.mirror(checkpoint=elsewhere)))
    rule.breaks("Forged", Audit(LOGGED.mirror(checkpoint=LOGGED.forged())))

    rule = suite.rule("audit-reach", SOUND, UNDECIDED)
    rule.keeps("The last entry is the last statement", Audit(SCHEDULED))
    rule.breaks("The checkpoint ends just before it", Audit(LOGGED.mirror(keys=SCHEDULED)))
    rule.breaks(
        "A checkpoint of the empty log", Audit(CREATED.mirror(checkpoint=CREATED.checkpoint(0)))
    )


def mirrors(suite: Suite) -> None:
    lost = CREATED.logging(RECORD).recover(THIRD, day(25), log_key=NEW_LOG)
    rule = suite.rule("audit-mirror-fork", SOUND, NOT_SOUND_WITH_EVIDENCE)
    rule.keeps("The same log", Audit(LOGGED, mirror=LOGGED))
    rule.keeps("A log that has grown past a tile", Audit(LONG, mirror=LOGGED))
    rule.keeps(
        "A site from before a recovery is only stale", Audit(HIJACKED, mirror=RECLAIMED), UNDECIDED
    )
    rule.keeps("Another registry is no evidence", Audit(UNRELATED, mirror=LOGGED), NOT_SOUND)
    rule.breaks("At the same size", Audit(FORKED, mirror=LOGGED))
    rule.breaks("The site is larger", Audit(FORKED.fill(2), mirror=LOGGED))
    rule.breaks("The site is smaller, and its history older", Audit(FORKED, mirror=ROTATED))
    rule.breaks("The mirror has two levels of tiles", Audit(FORKED, mirror=LONG))
    rule.breaks("A recovery has given up an entry", Audit(lost, mirror=LOGGED))
    rule.breaks(
        "Saved keys would refuse it too", Audit(SCHEDULED_OTHERWISE, SCHEDULED, mirror=SCHEDULED)
    )

    # A mirror's key document is written before its checkpoint, and so may be ahead of it.
    ahead = LOGGED.mirror(keys=SCHEDULED)
    rule = suite.rule("audit-mirror-history", SOUND, NOT_SOUND_WITH_EVIDENCE)
    rule.keeps("The history has grown", Audit(REVOKED, mirror=SCHEDULED))
    rule.keeps("The mirror's history was ahead of its log", Audit(ROTATED, mirror=ahead))
    rule.breaks("The histories fork, and the logs do not", Audit(SCHEDULED_OTHERWISE, mirror=ahead))

    rule = suite.rule("audit-mirror-size", SOUND, NOT_SOUND)
    rule.keeps("One entry more", Audit(LOGGED.fill(1), mirror=LOGGED))
    rule.breaks("One entry fewer", Audit(LOGGED, mirror=LOGGED.fill(1)))
    rule.breaks("Fewer entries and statements", Audit(LOGGED, mirror=ROTATED))


def saved_keys(suite: Suite) -> None:
    rule = suite.rule("audit-pin", SOUND, UNDECIDED)
    rule.keeps("A retired key", Audit(ROTATED, pin=FIRST.fingerprint))
    rule.keeps("A statement newer than the saved keys", Audit(ROTATED, CREATED, ROTATED.pin()))
    rule.breaks("A stranger's key", Audit(ROTATED, pin=STRANGER.fingerprint))
    rule.breaks("A statement that the site lacks", Audit(ROTATED, pin=REVOKED.pin()))

    rule = suite.rule("audit-saved", SOUND, NOT_SOUND)
    rule.keeps("The site extends the saved keys", Audit(REVOKED, SCHEDULED))
    rule.keeps("A recovery replaces them", Audit(RECLAIMED, HIJACKED))
    rule.breaks("The site is older", Audit(ROTATED, REVOKED), UNDECIDED)
    rule.breaks(
        "The site is the branch that a recovery gave up", Audit(HIJACKED, RECLAIMED), UNDECIDED
    )
    rule.breaks(
        "The site is older than the mirror's history",
        Audit(LOGGED, mirror=LOGGED.mirror(keys=SCHEDULED)),
        UNDECIDED,
    )
    rule.breaks("The site is a fork", Audit(SCHEDULED_OTHERWISE, ROTATED))
    rule.breaks(
        "The saved keys are not valid", Audit(LOGGED, edit(LOGGED.key_document(), {"keys": []}))
    )
    rule.breaks("The saved keys are not JSON", Audit(LOGGED, b"{"), UNREADABLE)

    both = [FIRST.entry(), SECOND.entry()]
    rule = suite.rule("audit-saved-entries", SOUND, NOT_SOUND)
    rule.keeps("Both keys became active", Audit(ROTATED, both))
    rule.breaks("One was only scheduled", Audit(SCHEDULED, both))
    rule.breaks("A stranger's entry", Audit(ROTATED, STRANGER.entry()))


def hashes(suite: Suite) -> None:
    mirror = LOGGED.mirror()
    rule = suite.rule("audit-tiles", SOUND, NOT_SOUND)
    rule.keeps("A second level that has grown", Audit(LONGER, mirror=LONG))
    rule.breaks("A leaf's hash", Audit(damaged(mirror, "log/tile/0/000.p/3")))
    rule.breaks("A hash on the second level", Audit(damaged(LONG.mirror(), "log/tile/1/000.p/1")))
    rule.breaks("No second level", Audit(without(LONG.mirror(), "log/tile/1")))
    rule.breaks(
        "A hash on the second level has changed",
        Audit(damaged(LONGER.mirror(), "log/tile/1/000.p/2"), mirror=LONG),
    )
    # The new entry and the checkpoint carry on from the mirror. The tiles before them do not.
    rewritten = FORKED.append(LOGGED.fill(2).entries[3], LOGGED.fill(2).entries[4])
    rule.breaks(
        "An audited entry has changed with its hash",
        Audit(rewritten.mirror(checkpoint=LOGGED.fill(2).checkpoint()), mirror=LOGGED.fill(1)),
    )

    rule = suite.rule("audit-root", SOUND, NOT_SOUND)
    rule.keeps(
        "Every action",
        Audit(
            REVOKED.schedule(THIRD, day(41), day(50))
            .cancel(THIRD, day(42))
            .recover(STRANGER, day(43))
            .fill(1)
        ),
    )
    rule.breaks("Another log's checkpoint", Audit(LOGGED.mirror(checkpoint=FORKED.checkpoint())))
    rule.breaks(
        "Another log's checkpoint past the mirror",
        Audit(LOGGED.mirror(checkpoint=FORKED.checkpoint()), mirror=CREATED),
    )


def statements(suite: Suite) -> None:
    rule = suite.rule("audit-withheld", SOUND, UNDECIDED)
    rule.keeps("Receipts after the last statement", Audit(ROTATED))
    rule.breaks("A revocation is missing", Audit(REVOKED.mirror(keys=ROTATED)))
    rule.breaks(
        "An activation is missing, and the new key has signed",
        Audit(ROTATED.mirror(keys=SCHEDULED)),
    )

    stray = LOGGED.append(SCHEDULED_OTHERWISE.entries[-1])
    seconds_signature = SECOND.sign(b"")
    given_up = replace(LOGGED, entries=SCHEDULED.entries).recover(THIRD, day(25))
    rule = suite.rule("audit-statements", SOUND, NOT_SOUND)
    rule.keeps("Each at its index", Audit(REVOKED))
    rule.breaks(
        "Another statement at that index", Audit(SCHEDULED_OTHERWISE.mirror(keys=SCHEDULED))
    )
    rule.breaks("A receipt at that index", Audit(LOGGED.fill(1).mirror(keys=SCHEDULED)))
    rule.breaks("Another time", Audit(SCHEDULED.with_last_entry(time=day(21))))
    rule.breaks("Another signature", Audit(SCHEDULED.with_last_entry(signature=seconds_signature)))
    rule.breaks(
        "A statement between two of the history's", Audit(stray.schedule(SECOND, day(21), day(30)))
    )
    rule.breaks(
        "A new statement where the mirror has a receipt",
        Audit(LOGGED.fill(2).mirror(keys=SCHEDULED), mirror=LOGGED.fill(1)),
    )
    rule.breaks(
        "A recovery drops a statement that the mirror has logged", Audit(given_up, mirror=SCHEDULED)
    )

    false_cutoff = ROTATED.revoke(UNRELATED.cutoff(FIRST, 2), day(40))
    rule = suite.rule("audit-heads", SOUND, NOT_SOUND)
    rule.keeps("A new cut-off in the part that the mirror has", Audit(REVOKED, mirror=ROTATED))
    rule.breaks("A statement's root", Audit(SCHEDULED.amend({"log": FORKED.head()})))
    rule.breaks("A cut-off's root", Audit(false_cutoff))
    rule.breaks(
        "A cut-off's root in the part that the mirror has", Audit(false_cutoff, mirror=ROTATED)
    )
    ahead = ROTATED.mirror(keys=false_cutoff)
    rule.breaks("The mirror's own history had that cut-off", Audit(false_cutoff, mirror=ahead))
    rule.breaks(
        "A cut-off that was replaced", Audit(false_cutoff.revoke(ROTATED.cutoff(FIRST, 1), day(41)))
    )


def entries(suite: Suite) -> None:
    rule = suite.rule("audit-time", SOUND, NOT_SOUND)
    rule.keeps("The same time twice", Audit(LOGGED.fill(1, day(11))))
    rule.breaks("A microsecond back", Audit(LOGGED.fill(1, day(11) - 1)))
    rule.breaks(
        "Back from the mirror's last entry", Audit(LOGGED.fill(1, day(11) - 1), mirror=LOGGED)
    )
    rule.breaks(
        "A statement before the entry before it", Audit(LOGGED.schedule(SECOND, day(10), day(30)))
    )

    rule = suite.rule("audit-run", SOUND, NOT_SOUND)
    rule.keeps(
        "The old key until the rollover",
        Audit(SCHEDULED.fill(1, day(29)).activate(SECOND, day(30)).fill(1)),
    )
    rule.breaks(
        "The next key before its activation", Audit(SCHEDULED.logging(SECOND_KEYS_RECORD, SECOND))
    )
    rule.breaks("The retired key", Audit(ROTATED.logging(RECORD, time=day(36))))
    rule.breaks(
        "The active key's signature under a stranger's fingerprint",
        Audit(LOGGED.with_last_entry(key=STRANGER)),
    )

    rule = suite.rule("audit-signature", SOUND, NOT_SOUND)
    rule.keeps(
        "A receipt, an event and a bundle",
        Audit(CREATED.logging(RECORD).logging(event()).logging(bundle())),
    )
    rule.breaks("Over another digest", Audit(CREATED.logging(FORGED_RECORD)))
    rule.breaks("An adopted one", Audit(IMPORTED.logging(FORGED_RECORD, kind=log.ADOPTED)))
    rule.breaks(
        "The first entry past the mirror", Audit(CREATED.logging(FORGED_RECORD), mirror=CREATED)
    )

    pending = ROTATED.schedule(THIRD, day(36), day(45)).revoke(ROTATED.cutoff(FIRST, 2), day(40))
    rule = suite.rule("audit-window", SOUND, NOT_SOUND)
    rule.keeps("A microsecond before the rollover", Audit(SCHEDULED.fill(1, day(30) - 1)))
    rule.keeps(
        "Past the time of a rollover that was cancelled first", Audit(CANCELLED.fill(1, day(31)))
    )
    rule.breaks("At the time of the rollover", Audit(SCHEDULED.fill(1, day(30))))
    rule.breaks(
        "At the time of a rollover that is cancelled later",
        Audit(SCHEDULED.fill(1, day(30)).cancel(SECOND, day(31))),
    )
    rule.breaks(
        "The same after a revocation", Audit(pending.fill(1, day(45)).cancel(THIRD, day(46)))
    )
    rule.breaks("At the time of a recovery", Audit(LOGGED.fill(1, day(25)).recover(THIRD, day(25))))

    old = record(content(), at=day(-100))
    rule = suite.rule("audit-adopted", SOUND, NOT_SOUND)
    rule.keeps("By an imported key", Audit(IMPORTED.logging(old, kind=log.ADOPTED, time=day(1))))
    rule.breaks(
        "By a key that the daemon made", Audit(CREATED.logging(old, kind=log.ADOPTED, time=day(1)))
    )
    succeeded = IMPORTED.schedule(SECOND, day(20), day(30)).activate(SECOND, day(30))
    rule.breaks(
        "By the key after an imported one",
        Audit(succeeded.logging(SECOND_KEYS_RECORD, SECOND, kind=log.ADOPTED)),
    )


def evidence(suite: Suite) -> None:
    def mirror_with(offered: Registry) -> Folder:
        folder = LOGGED.mirror()
        for side, registry in {"saved": LOGGED, "offered": offered}.items():
            for path, data in without(registry.mirror(), "log/tile/entries").items():
                folder[f"evidence/0123456789abcdef/{side}/{path}"] = data
        return folder

    rule = suite.rule("audit-evidence", SOUND, SOUND | {"warning": True})
    rule.keeps("Two sides of one log", Audit(ROTATED, mirror=mirror_with(SCHEDULED)))
    rule.breaks("Two sides of a fork", Audit(ROTATED, mirror=mirror_with(FORKED.fill(1))))
