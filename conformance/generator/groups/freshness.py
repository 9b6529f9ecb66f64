"""retraction-format.md, Freshness. A note that is passed over leaves the verdict undecided."""

from dataclasses import replace
from hashlib import sha256

from ..editing import swap
from ..encoding import Json, base64, day, spell
from ..keys import FIRST, LOG, NEW_LOG, Key
from ..registry import FRESHNESS, Folder, Registry
from ..retractions import EMPTY_LIST, as_lines, group, signed_note
from ..story import (
    CREATED,
    FORGED_RECORD,
    LOGGED,
    NEXT_RECORD,
    RECORDS_GROUP,
    RECOVERED,
    RETRACTED,
    RETRACTED_ROTATED,
    RETRACTED_TWICE,
    ROTATED,
    SCHEDULED,
)
from ..suite import (
    NOT_VALID,
    PROVED,
    PROVED_WITH_WARNING,
    UNDECIDED,
    UNREADABLE,
    VALID,
    Suite,
    Verify,
    valid,
)
from .evidence_files import evidence, pinned

SECOND = 1_000_000
MAX_AGE = 300
NOW = day(60) + SECOND // 2
RECENT = NOW - 10 * SECOND
STALE = NOW - 2 * MAX_AGE * SECOND


def add(suite: Suite) -> None:
    form(suite)
    signatures(suite)
    keys(suite)
    times(suite)
    sources(suite)
    evidence_notes(suite)


def note(registry: Registry = CREATED, at: int = RECENT, key: Key | None = None) -> bytes:
    return signed_note(registry.note_lines(at), key or registry.log_key)


def aged(command: Verify) -> Verify:
    return replace(command, max_age=MAX_AGE, now=NOW)


def saved(text: bytes, registry: Registry = CREATED) -> Verify:
    return aged(Verify(keys=registry, freshness=text))


def with_line(place: int, line: str) -> Verify:
    """The line is changed before the note is signed."""
    lines = CREATED.note_lines(RECENT)
    lines[place] = line
    return saved(signed_note(lines, LOG))


def mirror(registry: Registry, text: bytes) -> Folder:
    return registry.mirror() | {FRESHNESS: text}


def carrying(file: Json, text: bytes) -> Json:
    return file | {"freshness": text.decode()}


def form(suite: Suite) -> None:
    edited = b"\xef\xbb\xbf\n" + note().replace(b"\n", b" \r\n") + b"\r\n"
    lines = CREATED.note_lines(RECENT)
    rule = suite.rule("fresh-form", VALID, UNDECIDED)
    rule.keeps("As it is served", saved(note()))
    rule.keeps("As an editor left it", saved(edited))
    rule.keeps("No final line feed", saved(note()[:-1]))
    rule.breaks("Not UTF-8", saved(note() + b"\xff"))
    rule.breaks(
        "An empty line before the signature", saved(b"\n\n".join(note().rsplit(b"\n", 2)[:2]))
    )
    rule.breaks("A line after the signature", saved(note() + b"more\n"))
    rule.breaks("A further line is signed", saved(signed_note([*lines, "more"], LOG)))
    rule.breaks("Version 2", with_line(0, "pith-signer/freshness/v2"))
    rule.breaks("A time with no decimals", with_line(2, swap(spell(RECENT), ".500000", "")))
    rule.breaks("A pin in upper case", with_line(3, CREATED.pin().upper()))
    respelt = swap(note().decode(), CREATED.pin(), CREATED.pin().upper())
    rule.breaks("A pin put in upper case after signing", saved(respelt.encode()))
    rule.breaks("Beside a good note", replace(saved(b""), log=mirror(LOGGED, note())), PROVED)


def signatures(suite: Suite) -> None:
    lines = CREATED.note_lines(RECENT)
    over_hash = base64(LOG.sign(sha256(as_lines(lines)).digest()))
    redated = swap(note(at=STALE).decode(), spell(STALE), spell(RECENT)).encode()
    rule = suite.rule("fresh-signature", VALID, UNDECIDED)
    rule.keeps("By the key that a recovery brought", saved(note(RECOVERED), RECOVERED))
    rule.keeps(
        "By a log key that only the mirror has",
        aged(Verify(log=mirror(RECOVERED, note(RECOVERED)))),
        PROVED,
    )
    rule.breaks("By a replaced log key", saved(note(RECOVERED, key=LOG), RECOVERED))
    rule.breaks(
        "By a log key that the mirror has replaced",
        replace(saved(note(RECOVERED, key=LOG)), log=RECOVERED),
    )
    rule.breaks("By an unknown key", saved(note(key=NEW_LOG)))
    rule.breaks("By the active key", saved(note(key=FIRST)))
    rule.breaks("For another origin", with_line(1, "other.example"))
    rule.breaks("The time is altered", saved(redated))
    rule.breaks("Over the hash of the lines", saved(as_lines([*lines, over_hash])))


def keys(suite: Suite) -> None:
    def offering(offered: Registry, text: bytes) -> Verify:
        """List 1 is saved, and the document is in no list."""
        file = evidence(NEXT_RECORD, offered, [LOGGED.proof(2)])
        return aged(Verify(file, RETRACTED, freshness=text))

    next_proved = valid(day(11), warning=True)
    rival = RETRACTED.retract(group(bytes(32)))
    grown = RETRACTED.retract(RECORDS_GROUP, group(bytes(32)))
    stripped = RETRACTED_ROTATED.stripped()
    rule = suite.rule("fresh-keys", VALID, UNDECIDED)
    rule.keeps("A list", replace(saved(note(RETRACTED), RETRACTED), document=NEXT_RECORD))
    rule.keeps("A signed empty list", saved(note(), CREATED.with_list(EMPTY_LIST)))
    rule.keeps("The offered list is newer", offering(grown, note(grown)), next_proved)
    rule.keeps(
        "The offered history and the saved list",
        offering(stripped, note(RETRACTED_ROTATED)),
        next_proved,
    )
    rule.keeps("An older mirror", replace(saved(note(ROTATED), ROTATED), log=LOGGED), PROVED)
    rule.breaks("A statement is withheld", saved(note(SCHEDULED)))
    rule.breaks("An earlier statement", saved(note(), SCHEDULED))
    rule.breaks("The list is stripped", saved(note(RETRACTED)))
    rule.breaks("The second list is withheld", offering(RETRACTED, note(RETRACTED_TWICE)))
    rule.breaks("The mirror has a newer history", replace(saved(note()), log=SCHEDULED))
    rule.breaks("For the saved list, and the offered is newer", offering(grown, note(RETRACTED)))
    rule.breaks("For the offered list, and the saved is kept", offering(stripped, note(stripped)))
    rule.breaks("For the saved list, which lacks a pair", offering(rival, note(RETRACTED)))
    rule.breaks("For the offered list, which lacks a pair", offering(rival, note(rival)))


def times(suite: Suite) -> None:
    minute_ahead = NOW + 60 * SECOND
    ahead = saved(note(at=minute_ahead + 1))
    rule = suite.rule("fresh-ahead", VALID, UNDECIDED)
    rule.keeps("Exactly a minute", saved(note(at=minute_ahead)))
    rule.breaks("A microsecond more", ahead)
    rule.breaks("Beside a good note", replace(ahead, log=mirror(LOGGED, note())), PROVED)

    oldest = NOW - MAX_AGE * SECOND
    rule = suite.rule("fresh-age", VALID, UNDECIDED)
    rule.keeps("Exactly the maximum age", saved(note(at=oldest)))
    rule.keeps("A longer maximum age", replace(saved(note(at=STALE)), max_age=3600))
    rule.keeps("No maximum age", Verify(freshness=note(at=STALE)))
    rule.breaks("A microsecond more", saved(note(at=oldest - 1)))
    rule.breaks("No note", aged(Verify()))
    rule.breaks("A bare entry", replace(saved(note()), keys=FIRST.entry()))
    rule.breaks("The document is forged too", aged(Verify(FORGED_RECORD)), NOT_VALID)
    rule.breaks("The document is retracted too", aged(Verify(keys=RETRACTED)), NOT_VALID)


def sources(suite: Suite) -> None:
    stale = note(at=STALE)
    rule = suite.rule("fresh-age", PROVED, UNDECIDED)
    rule.keeps("Only the mirror's is fresh", replace(saved(stale), log=mirror(LOGGED, note())))
    rule.keeps("Only the saved one is fresh", replace(saved(note()), log=mirror(LOGGED, stale)))
    rule.keeps(
        "In an evidence file", aged(pinned(carrying(evidence(), note()))), PROVED_WITH_WARNING
    )
    rule.breaks("Stale in an evidence file", aged(pinned(carrying(evidence(), stale))))
    rule.breaks(
        "The fresh one is for other keys",
        replace(saved(note(SCHEDULED)), log=mirror(LOGGED, stale)),
    )


def evidence_notes(suite: Suite) -> None:
    file = evidence()
    rule = suite.rule("evidence-freshness", PROVED_WITH_WARNING)
    rule.keeps("Null", pinned(file | {"freshness": None}))
    rule.keeps("Stale, with no maximum age", pinned(carrying(file, note(at=STALE))))
    rule.keeps("The saved keys are newer", Verify(carrying(file, note()), ROTATED))
    rule.breaks("It is no note", pinned(carrying(file, b"hello")))
    rule.breaks("By the active key", pinned(carrying(file, note(key=FIRST))))
    rule.breaks("The file's list is stripped", pinned(carrying(file, note(RETRACTED))))
    rule.breaks("For the saved keys only", aged(Verify(carrying(file, note(ROTATED)), ROTATED)))

    rule = suite.rule("evidence-form", broken=UNREADABLE)
    rule.breaks("Its freshness is not text", pinned(file | {"freshness": 1}))
