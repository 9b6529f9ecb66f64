"""log-format.md: the formats of entries, checkpoints, tiles and proofs."""

from dataclasses import replace

from .. import log
from ..editing import swap
from ..encoding import base64, day, time
from ..keys import LOG, NEW_LOG, STRANGER
from ..log import Checkpoint, signature_line
from ..registry import CHECKPOINT, ORIGIN, without
from ..story import (
    CREATED,
    IMPORTED,
    LOGGED,
    LONG,
    NEXT_RECORD,
    RECORD,
    RECOVERED,
    ROTATED,
)
from ..suite import NOT_SOUND, PROVED, SOUND, UNDECIDED, UNREADABLE, Audit, Suite, Verify, valid

PROOF = LOGGED.proof(1).text()
BODY = LOGGED.body()
LINE = signature_line(ORIGIN, LOG, BODY)
WITNESS = signature_line("witness.example", STRANGER, BODY)


def add(suite: Suite) -> None:
    entries(suite)
    bodies(suite)
    lines(suite)
    signers(suite)
    tiles(suite)
    proofs(suite)


def proved_by(text: str) -> Verify:
    return Verify(proofs=[text.encode()])


def under(checkpoint: Checkpoint) -> Verify:
    return Verify(proofs=[LOGGED.proof(1, under=checkpoint)])


def with_body(body: str) -> Verify:
    """The log key has signed it as it stands."""
    return under(LOGGED.signed(body))


def with_lines(*signature_lines: str) -> Verify:
    return under(Checkpoint(BODY, signature_lines))


def entries(suite: Suite) -> None:
    def logged_as(**changes: object) -> Verify:
        return Verify(proofs=[CREATED.logging(RECORD).with_last_entry(**changes).proof(1)])

    signature = LOGGED.entries[1].signature
    rule = suite.rule("entry-form", PROVED, UNREADABLE)
    rule.keeps("Kind 1", logged_as(kind=log.RECEIPT))
    rule.keeps(
        "Kind 5",
        Verify(keys=IMPORTED, proofs=[IMPORTED.logging(RECORD, kind=log.ADOPTED).proof(1)]),
    )
    rule.breaks("Version 2", logged_as(version=2))
    rule.breaks("Kind 0", logged_as(kind=0))
    rule.breaks("Kind 6", logged_as(kind=6))
    rule.breaks("121 bytes", logged_as(signature=signature[:-1]))
    rule.breaks("123 bytes", logged_as(signature=signature + b"\x00"))
    rule.breaks("Kind 6 in an audit", Audit(LOGGED.with_last_entry(kind=6)), NOT_SOUND)
    rule.breaks(
        "Kind 6 elsewhere in a mirror", Verify(log=LOGGED.with_last_entry(kind=6)), UNDECIDED
    )

    end = time(9999, 1, 1)
    rule = suite.rule("entry-time", broken=UNREADABLE)
    rule.keeps("The last instant of 9998", logged_as(time=end - 1), valid(end - 1))
    rule.breaks("The year 9999", logged_as(time=end))
    rule.breaks("The top bit is set", logged_as(time=2**63 + day(10)))


def bodies(suite: Suite) -> None:
    rule = suite.rule("checkpoint-tidy", PROVED)
    rule.keeps("CRs", proved_by(PROOF.replace("\n", "\r\n")))
    rule.keeps(
        "Spaces and tabs at the ends of lines", proved_by(PROOF.replace("\n", " \t\u00a0\n"))
    )
    rule.keeps(
        "Empty lines are doubled", proved_by("\n\n" + PROOF.replace("\n\n", "\n\n \n") + "\n\n")
    )
    rule.keeps("A byte-order mark, and no final line feed", proved_by("\ufeff" + PROOF.rstrip()))
    rule.keeps(
        "A space before the origin", proved_by(swap(PROOF, f"\n{ORIGIN}\n", f"\n {ORIGIN}\n"))
    )
    saved_on_windows = "\ufeff" + LOGGED.checkpoint().text().replace("\n", "\r\n")
    rule.keeps(
        "A mirror's checkpoint with CRs",
        Verify(log=LOGGED.mirror() | {CHECKPOINT: saved_on_windows.encode()}),
    )
    rule.breaks(
        "A space at the start of a line", proved_by(swap(PROOF, "\n3\n", "\n 3\n")), UNREADABLE
    )
    rule.breaks("Signed with a space at the end of a line", with_body(BODY + "extension \n"))

    def sized(size: str) -> Verify:
        return with_body(swap(BODY, "\n3\n", f"\n{size}\n"))

    def beside(size: int) -> Verify:
        """In a second proof, which is for another document."""
        unrelated = LOGGED.proof(2, under=LOGGED.signed(swap(BODY, "\n3\n", f"\n{size}\n")))
        return Verify(proofs=[LOGGED.proof(1), unrelated])

    root = BODY.split()[2]
    rule = suite.rule("checkpoint-body", PROVED, UNREADABLE)
    rule.keeps("Three lines", with_body(BODY))
    rule.keeps("The largest size", beside(2**62 - 1), valid(day(10), warning=True))
    rule.breaks("One more than the largest size", beside(2**62))
    rule.breaks("A leading zero", sized("03"))
    rule.breaks("A sign", sized("+3"))
    rule.breaks("No root", with_body(f"{ORIGIN}\n3\n"))
    rule.breaks("A root in hex", with_body(swap(BODY, root, LOGGED.head()["root"])))
    rule.breaks("A root with no padding", with_body(swap(BODY, root, root.rstrip("="))))

    rule = suite.rule("checkpoint-extensions", PROVED)
    rule.keeps("Two that are signed", with_body(BODY + "one\n — two\n"))
    rule.breaks("One that is added after signing", under(Checkpoint(BODY + "one\n", [LINE])))


def lines(suite: Suite) -> None:
    rule = suite.rule("checkpoint-lines", PROVED, UNREADABLE)
    rule.keeps("100 lines", with_lines(LINE, *["— w AA==\n"] * 99))
    rule.keeps("An empty name", with_lines(LINE, "—  AA==\n"))
    rule.breaks("101 lines", with_lines(LINE, *["— w AA==\n"] * 100))
    rule.breaks("None", with_lines())
    rule.breaks("No empty line before them", proved_by(swap(PROOF, "\n\n—", "\n—")))
    rule.breaks("An empty line among them", with_lines(LINE, "\n", WITNESS))
    rule.breaks("A hyphen for the dash", with_lines(LINE, swap(WITNESS, "—", "-")))
    rule.breaks("No base64", with_lines(LINE, "— witness.example\n"))
    rule.breaks("Bad base64 in a witness's line", with_lines(LINE, "— witness.example AA\n"))

    rule = suite.rule("checkpoint-control", PROVED, UNREADABLE)
    rule.keeps("Letters outside ASCII", with_body(BODY + "é\u00a0𝐀\n"))
    rule.breaks("A tab in an extension", with_body(BODY + "one\ttwo\n"))
    rule.breaks("U+009F in an extension", with_body(BODY + "one\u009f\n"))
    rule.breaks("An escape in a witness's name", with_lines(LINE, "— \x1b[2J AA==\n"))


def signers(suite: Suite) -> None:
    strangers = signature_line(ORIGIN, STRANGER, BODY)
    bad = LOGGED.forged().lines[0]
    rule = suite.rule("signer-lines", PROVED)
    rule.keeps("A witness signs first", with_lines(WITNESS, LINE))
    rule.keeps("Another key under the same name", with_lines(strangers, LINE))
    rule.keeps(
        "A bad signature under another name", with_lines(swap(bad, ORIGIN, "other.example"), LINE)
    )
    rule.breaks("Only a witness", with_lines(WITNESS))
    rule.breaks("Only another key under the same name", with_lines(strangers))
    rule.breaks(
        "The log key's signature under another name",
        with_lines(swap(LINE, ORIGIN, "other.example")),
    )

    short = f"— {ORIGIN} {base64(log.key_hash(ORIGIN, LOG))}\n"
    rule = suite.rule("signer-signature", PROVED)
    rule.keeps("The same line twice", with_lines(LINE, LINE))
    rule.breaks("Over another text", with_lines(bad))
    rule.breaks("A good line and a bad one", with_lines(LINE, bad))
    rule.breaks("A key hash with no signature", with_lines(LINE, short))
    rule.breaks(
        "Over the body without its last line feed",
        with_lines(signature_line(ORIGIN, LOG, BODY[:-1])),
    )
    rule.breaks("Another origin in the first line", with_body(swap(BODY, ORIGIN, "other.example")))

    def after_recovery(*signature_lines: str) -> Verify:
        return replace(with_lines(*signature_lines), keys=RECOVERED)

    new = signature_line(ORIGIN, NEW_LOG, BODY)
    rule = suite.rule("signer-in-force", PROVED)
    rule.keeps("The key that a recovery brought", after_recovery(new))
    rule.keeps("That key, and a bad line by the old one", after_recovery(bad, new))
    rule.breaks("The replaced key", after_recovery(LINE), valid(None, warning=True))
    rule.breaks("A bad line by the replaced key", after_recovery(bad))
    rule.breaks(
        "The replaced key, and a bad line by the new one",
        after_recovery(LINE, RECOVERED.forged().lines[0]),
    )


def tiles(suite: Suite) -> None:
    mirror = LOGGED.mirror()
    grown = without(
        LONG.mirror(checkpoint=LOGGED.checkpoint()),
        "log/tile/1",
        "log/tile/0/001",
        "log/tile/entries/001",
    )
    rule = suite.rule("tile-present", SOUND, NOT_SOUND)
    rule.keeps("Full and partial tiles on two levels", Audit(LONG))
    rule.keeps("A full tile stands in for a partial one", Audit(grown))
    rule.keeps("The same in a verdict", Verify(log=grown), PROVED)
    rule.breaks("No entries", Audit(without(mirror, "log/tile/entries")))
    rule.breaks("No hashes", Audit(without(mirror, "log/tile/0")))
    rule.breaks(
        "Only a wider partial tile", Audit(LOGGED.fill(1).mirror(checkpoint=LOGGED.checkpoint()))
    )

    hashes = "log/tile/0/000.p/3"
    bundle = "log/tile/entries/000.p/3"
    rule = suite.rule("tile-length", SOUND, NOT_SOUND)
    rule.keeps("Exact", Audit(mirror))
    rule.breaks("A byte too many", Audit(mirror | {hashes: mirror[hashes] + b"\x00"}))
    rule.breaks("An entry too few", Audit(mirror | {bundle: mirror[bundle][:-124]}))
    rule.breaks(
        "A short tile under the full one's name",
        Audit(without(mirror, hashes) | {"log/tile/0/000": mirror[hashes]}),
    )
    rule.breaks(
        "Another length before an entry", Audit(mirror | {bundle: b"\x00\x7b" + mirror[bundle][2:]})
    )


def proofs(suite: Suite) -> None:
    other = ROTATED.proof(2).text()
    both = {**RECORD, "next": NEXT_RECORD}
    rule = suite.rule("proof-file", valid(day(10), day(11)), UNREADABLE)
    rule.keeps("Two proofs", Verify(both, proofs=[(PROOF + other).encode()]))
    rule.keeps(
        "Two with no line feed between", Verify(both, proofs=[(PROOF.rstrip() + other).encode()])
    )
    joined = f"\ufeff{PROOF}\ufeff{other}".encode()
    rule.keeps("Two files joined, each with a byte-order mark", Verify(both, proofs=[joined]))
    rule.breaks("An empty file", proved_by(""))
    rule.breaks("Text before the first", proved_by(f"Here it is:\n{PROOF}"))
    rule.breaks("The second is cut short", proved_by(PROOF + other[:300]))

    header, extra, index, first_hash, *_ = PROOF.splitlines(keepends=True)
    rule = suite.rule("proof-form", PROVED, UNREADABLE)
    rule.keeps("As in the vector", proved_by(PROOF))
    rule.breaks("Version 2", proved_by(swap(PROOF, header, header.replace("v1", "v2"))))
    rule.breaks("No extra", proved_by(swap(PROOF, extra, "")))
    rule.breaks("The index first", proved_by(swap(PROOF, extra + index, index + extra)))
    rule.breaks("An index with a leading zero", proved_by(swap(PROOF, index, "index 01\n")))
    rule.breaks("A hash of 31 bytes", proved_by(swap(PROOF, first_hash, base64(bytes(31)) + "\n")))
    rule.breaks("No checkpoint", proved_by(PROOF.partition("\n\n")[0]))
    rule.breaks("A checkpoint alone", proved_by(LOGGED.checkpoint().text()))
