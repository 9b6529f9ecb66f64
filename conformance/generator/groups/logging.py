"""verdict.md: asking the log, and signatures that are not shown to be logged."""

from .. import log, odd_signatures
from ..documents import bare_signature, content, receipt, record
from ..editing import edit, flip
from ..encoding import day, digest
from ..keys import FIRST, NEW_LOG, SECOND, THIRD
from ..registry import without
from ..story import (
    CREATED,
    FORKED,
    IMPORTED,
    LOGGED,
    LONG,
    NEXT_RECORD,
    RECORD,
    REVOKED,
    RIVAL_RECORD,
    ROTATED,
    SCHEDULED,
    SECOND_KEYS_RECORD,
)
from ..suite import NOT_VALID, PROVED, UNDECIDED, VALID, Suite, Verify, valid

NOT_LOGGED = valid(False, warning=True)
DIGEST = digest(content())


def add(suite: Suite) -> None:
    asking(suite)
    finding(suite)
    revoked_keys(suite)
    other_keys(suite)


def asking(suite: Suite) -> None:
    mirror = LOGGED.mirror()
    bundle = "log/tile/entries/000.p/3"
    no_entries = without(mirror, bundle)
    # Here `keeps` is that the log is asked.
    rule = suite.rule("ask-when", PROVED)
    rule.keeps("There is no proof", Verify(log=mirror))
    rule.keeps(
        "The proof is of no use",
        Verify(keys=REVOKED, proofs=[REVOKED.proof(1)], log=REVOKED),
        valid(day(10), warning=True),
    )
    rule.keeps(
        "The log ends exactly at the cut-off", Verify(keys=REVOKED, log=CREATED.logging(RECORD))
    )
    rule.keeps(
        "A proof has answered, and the log cannot",
        Verify(proofs=[LOGGED.proof(1)], log=no_entries),
        UNDECIDED,
    )
    twice = CREATED.logging(RECORD).logging(RECORD, time=day(12))
    rule.keeps(
        "The log has an earlier entry than the proof's", Verify(proofs=[twice.proof(2)], log=twice)
    )
    hashes_only = without(REVOKED.mirror(), "log/tile/entries")
    rule.breaks(
        "A proof under a cut-off has answered",
        Verify(proofs=[REVOKED.proof(1, 2)], log=hashes_only),
        PROVED,
    )
    rule.breaks("The log ends before the cut-off", Verify(keys=REVOKED, log=CREATED), UNDECIDED)

    rule = suite.rule("ask-mirror", PROVED, UNDECIDED)
    late = LONG.logging(RIVAL_RECORD)
    rule.keeps("An entry in the first of two tiles", Verify(log=LONG))
    rule.keeps(
        "An entry in the second of two tiles", Verify(RIVAL_RECORD, log=late), valid(day(12))
    )
    rule.breaks("No entries", Verify(log=no_entries))
    rule.breaks("Another entry is damaged", Verify(log=mirror | {bundle: flip(mirror[bundle], -1)}))
    hidden = LOGGED.mirror(checkpoint=FORKED.checkpoint())
    rule.breaks("The entry is hidden by another log's tiles", Verify(RIVAL_RECORD, log=hidden))

    rule = suite.rule("ask-stale", PROVED, UNDECIDED)
    rule.keeps(
        "The key document is ahead of the checkpoint", Verify(log=LOGGED.mirror(keys=ROTATED))
    )
    rule.breaks(
        "A revocation is withheld", Verify(NEXT_RECORD, ROTATED, log=REVOKED.mirror(keys=ROTATED))
    )
    rule.breaks(
        "The saved keys have the statement, and the mirror does not",
        Verify(keys=SCHEDULED, log=SCHEDULED.mirror(keys=CREATED)),
    )


def finding(suite: Suite) -> None:
    twice = CREATED.logging(RECORD).logging(RECORD, time=day(12))
    reissued = record(content(), SECOND, day(36))
    again = odd_signatures.sign_again(FIRST, DIGEST)
    # Here `keeps` is that an entry is found.
    rule = suite.rule("ask-entry", PROVED)
    rule.keeps("The earlier of two", Verify(log=twice))
    rule.keeps(
        "The one by this key",
        Verify(reissued, log=ROTATED.logging(reissued, SECOND)),
        valid(day(36)),
    )
    rule.keeps("Under a cut-off", Verify(log=REVOKED))
    recovered = REVOKED.recover(THIRD, day(50), log_key=NEW_LOG)
    rule.keeps(
        "Under a cut-off, in a log by a replaced key",
        Verify(keys=recovered, log=REVOKED),
        valid(day(10), warning=True),
    )
    rule.breaks("Only another key has signed the digest", Verify(reissued, log=ROTATED), NOT_LOGGED)
    rule.breaks(
        "An entry in the run has another fingerprint",
        Verify(log=CREATED.logging(RECORD, SECOND)),
        NOT_LOGGED,
    )
    similar = CREATED.logging(RECORD, digest=flip(DIGEST, -1))
    rule.breaks("An entry's digest differs in its last byte", Verify(log=similar), NOT_LOGGED)
    on_statement = receipt(bytes.fromhex(CREATED.pin()))
    rule.breaks("Only a statement has the digest", Verify(on_statement, log=CREATED), NOT_LOGGED)
    rule.breaks(
        "The entry is before the key's run",
        Verify(SECOND_KEYS_RECORD, log=SCHEDULED.logging(SECOND_KEYS_RECORD, SECOND)),
        NOT_LOGGED,
    )
    rule.breaks("The entry is past the cut-off", Verify(NEXT_RECORD, log=REVOKED))

    mirror = LOGGED.mirror()
    tile = "log/tile/0/000.p/3"
    rule = suite.rule("ask-proof", PROVED, UNDECIDED)
    rule.keeps("The hash tile is whole", Verify(log=mirror))
    rule.keeps(
        "An absent signature with no hash tile",
        Verify(RIVAL_RECORD, log=without(mirror, tile)),
        NOT_LOGGED,
    )
    rule.breaks("No hash tile", Verify(log=without(mirror, tile)))
    rule.breaks("A hash on its path is damaged", Verify(log=mirror | {tile: flip(mirror[tile])}))
    rule.breaks(
        "The entry has another signature",
        Verify(log=CREATED.logging(RECORD, signature=again)),
        NOT_VALID,
    )
    rule.breaks(
        "The entry is outside the window",
        Verify(RIVAL_RECORD, log=SCHEDULED.logging(RIVAL_RECORD, time=day(30))),
        NOT_VALID,
    )

    # Both proofs are from a log of 8 entries. The mirror has 3, and cannot see past them.
    proof = LOGGED.fill(5).proof(1)
    hidden = CREATED.fill(6, day(10)).logging(RECORD).proof(7)
    rule = suite.rule("ask-disowned", valid(day(10), warning=True), UNDECIDED)
    rule.keeps("The mirror has it too", Verify(proofs=[proof], log=LOGGED))
    rule.keeps(
        "The mirror ends at the logged time", Verify(proofs=[hidden], log=CREATED.fill(2, day(10)))
    )
    rule.breaks(
        "The mirror ends a microsecond later",
        Verify(proofs=[hidden], log=CREATED.fill(2, day(10) + 1)),
    )


def revoked_keys(suite: Suite) -> None:
    """In this table `breaks` is that the row fits, and keeps the signature from being valid."""
    past = ROTATED.logging(RECORD).proof(6)
    loose = ROTATED.revoke(ROTATED.cutoff(FIRST, 3), day(40))
    rule = suite.rule("unlogged-revoked", PROVED, UNDECIDED)
    rule.keeps("It is logged under the cut-off", Verify(keys=REVOKED, log=REVOKED))
    rule.breaks("No evidence", Verify(keys=REVOKED))
    rule.breaks(
        "Only a proof of another document",
        Verify(RIVAL_RECORD, REVOKED, proofs=[REVOKED.proof(1, 2)]),
    )
    rule.breaks("It is absent", Verify(RIVAL_RECORD, REVOKED, log=REVOKED), NOT_VALID)
    elsewhere = CREATED.logging(RIVAL_RECORD).fill(3)
    rule.breaks(
        "It is absent, and a proof is at another size",
        Verify(
            RIVAL_RECORD,
            REVOKED,
            proofs=[elsewhere.proof(1, 5, elsewhere.unsigned(5))],
            log=REVOKED,
        ),
        NOT_VALID,
    )
    rule.breaks("A proof is past the cut-off", Verify(keys=REVOKED, proofs=[past]), NOT_VALID)
    rule.breaks(
        "One proof is past it, and one at another size",
        Verify(keys=REVOKED, proofs=[past, ROTATED.proof(1)]),
    )
    rule.breaks(
        "A proof is past it, and the log is too short",
        Verify(keys=REVOKED, proofs=[past], log=CREATED),
        NOT_VALID,
    )
    rule.breaks("The log has it, and is too short", Verify(keys=loose, log=CREATED.logging(RECORD)))


def other_keys(suite: Suite) -> None:
    bare = bare_signature(DIGEST)
    rule = suite.rule("unlogged-bare", broken=UNDECIDED)
    rule.keeps("The active key", Verify(bare, SCHEDULED))
    rule.keeps(
        "A retired key, with a proof", Verify(bare, ROTATED, proofs=[ROTATED.proof(1)]), PROVED
    )
    rule.breaks("A retired key", Verify(bare, ROTATED))
    rule.breaks("The next key", Verify(bare_signature(DIGEST, SECOND), SCHEDULED))

    def unlogged(at: int) -> object:
        return record(content("Unlogged"), at=at)

    imported = IMPORTED.logging(NEXT_RECORD, kind=log.ADOPTED)
    succeeded = (
        IMPORTED.schedule(SECOND, day(20), day(30)).activate(SECOND, day(30)).fill(1, day(36))
    )
    rule = suite.rule("unlogged-leak", NOT_LOGGED, UNDECIDED)
    rule.keeps("It claims the time of the last entry", Verify(unlogged(day(11)), log=LOGGED))
    rule.keeps("Its key was imported", Verify(unlogged(day(5)), IMPORTED, log=imported))
    rule.keeps("It is bare, and claims no time", Verify(bare_signature(bytes(32)), log=LOGGED))
    rule.breaks(
        "It claims a microsecond before the last entry", Verify(unlogged(day(11) - 1), log=LOGGED)
    )
    rule.breaks(
        "Its key came after an imported one", Verify(SECOND_KEYS_RECORD, IMPORTED, log=succeeded)
    )

    both = edit(RECORD, {"next": NEXT_RECORD})
    rule = suite.rule("unlogged-required", PROVED, UNDECIDED)
    rule.keeps("A proof shows it", Verify(proofs=[LOGGED.proof(1)], require_logged=True))
    rule.keeps(
        "The log shows both signatures",
        Verify(both, log=LOGGED, require_logged=True),
        valid(day(10), day(11)),
    )
    rule.breaks("No evidence", Verify(require_logged=True))
    rule.breaks("It is newer than the mirror", Verify(log=CREATED, require_logged=True))
    rule.breaks(
        "Its key was imported",
        Verify(unlogged(day(5)), IMPORTED, log=imported, require_logged=True),
    )
    rule.breaks(
        "A signature inside has no proof",
        Verify(both, proofs=[LOGGED.proof(1)], require_logged=True),
    )
    rule.breaks(
        "Its proof is of no use",
        Verify(proofs=[LOGGED.proof(1, 2, LOGGED.unsigned(2))], require_logged=True),
    )

    rule = suite.rule("unlogged-allowed", broken=UNDECIDED)
    rule.keeps("No evidence", Verify(), VALID)
    rule.keeps("It is newer than the mirror", Verify(log=CREATED), NOT_LOGGED)
    rule.keeps(
        "One signature is logged, and one is newer",
        Verify(both, log=CREATED.logging(RECORD)),
        valid(day(10), False, warning=True),
    )
    rule.keeps(
        "One signature has a proof, and one has none",
        Verify(both, proofs=[LOGGED.proof(1)]),
        valid(day(10), None),
    )
    rule.breaks("It is older than the mirror", Verify(log=CREATED.logging(NEXT_RECORD)))
