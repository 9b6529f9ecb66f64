"""witness-format.md, Policies. Where it can, a broken one would be met without its bad line."""

from codecs import BOM_UTF8
from dataclasses import replace

from .. import odd_signatures
from ..editing import flip, swap
from ..encoding import base64, day
from ..keys import LOG, STRANGER, Key
from ..registry import ORIGIN
from ..story import LOGGED
from ..suite import PROVED, UNDECIDED, UNREADABLE, Suite, Verify, witnessed
from ..witnesses import (
    LOG_TYPE,
    NORTH,
    NORTH_ALONE,
    SOUTH,
    WITNESS_TYPE,
    Witness,
    cosigned_proof,
    log_line,
    policy,
    verifier_key,
)

WITNESSED = witnessed(PROVED, day(12))
PROOF = cosigned_proof(LOGGED, 1, {NORTH: day(12), SOUTH: day(12)})
ML_DSA_TYPE = 0x06
ML_DSA_KEY_LENGTH = 1312
SPARE_KEYS = [Key(f"spare-{number}.example", number) for number in range(100, 164)]
SPARE_WITNESSES = [Witness(f"spare-{key.number}", key) for key in SPARE_KEYS]


def add(suite: Suite) -> None:
    lines(suite)
    keys(suite)
    names(suite)
    groups(suite)
    quorums(suite)
    sizes(suite)


def saved_as(text: bytes) -> Verify:
    return Verify(proofs=[PROOF], policy=text)


def under(*given: str | Witness) -> Verify:
    return saved_as(policy(*given))


def beside_north(*given: str | Witness) -> Verify:
    return under(NORTH, *given, "quorum north")


def lines(suite: Suite) -> None:
    from_windows = BOM_UTF8 + NORTH_ALONE.replace(b"\n", b"\r\n")
    aligned = f"\twitness \tnorth\t{NORTH.verifier_key()}  "
    urls = [
        f"{log_line()} https://registry.example/",
        f"{SOUTH.definition()} https://south.example",
    ]
    rule = suite.rule("policy-lines", WITNESSED, UNREADABLE)
    rule.keeps("A byte-order mark and CRLF", saved_as(from_windows))
    rule.keeps("Tabs and runs of spaces", under(aligned, " \t", "  quorum\t\tnorth\t"))
    rule.keeps("No line feed at the end", saved_as(NORTH_ALONE.rstrip()))
    rule.keeps("Comments, one with a control character", beside_north("#quorum none", "\t# \a"))
    rule.keeps("URLs", beside_north(*urls))
    rule.breaks("A comment that is not UTF-8", saved_as(b"# caf\xe9\n" + NORTH_ALONE))
    rule.breaks("A control character in a name", beside_north(replace(SOUTH, label="south\x7f")))
    rule.breaks("An unknown first word", beside_north("require south"))
    rule.breaks("A comment after the quorum", under(NORTH, "quorum north # ours"))
    rule.breaks(
        "The pin is matched first",
        Verify(pin=STRANGER.fingerprint, proofs=[PROOF], policy=b"hello\n"),
        UNDECIDED,
    )


def keys(suite: Suite) -> None:
    def with_key(name: str, key_type: int, public: bytes) -> Verify:
        return beside_north(f"witness spare {verifier_key(name, key_type, public)}")

    def with_hash(witness: Witness, spelled: str) -> Verify:
        return beside_north(swap(witness.definition(), witness.key_hash().hex(), spelled))

    public = SOUTH.key.public
    with_plus = next(one for one in SPARE_WITNESSES if one.verifier_key().count("+") > 2)
    cosigning_log = verifier_key(ORIGIN, WITNESS_TYPE, LOG.public)
    rule = suite.rule("policy-keys", WITNESSED, UNREADABLE)
    rule.keeps("A key hash in upper case", with_hash(SOUTH, SOUTH.key_hash().hex().upper()))
    rule.keeps("A plus sign in the base64", beside_north(with_plus))
    rule.breaks("An empty name", with_key("", WITNESS_TYPE, public))
    rule.breaks("A wrong key hash", with_hash(SOUTH, flip(SOUTH.key_hash()).hex()))
    rule.breaks("A key of small order", with_key("spare", WITNESS_TYPE, odd_signatures.IDENTITY))
    rule.breaks("A witness with a log's type", with_key("spare", LOG_TYPE, public))
    typed_keys = [base64(bytes([key_type]) + public) for key_type in (WITNESS_TYPE, LOG_TYPE)]
    retyped = swap(SOUTH.definition(), *typed_keys)
    rule.breaks("A log's type under a witness's key hash", beside_north(retyped))
    rule.breaks("A log with a witness's type", beside_north(f"log {cosigning_log}"))
    rule.breaks("An ML-DSA-44 key", with_key("spare", ML_DSA_TYPE, bytes(ML_DSA_KEY_LENGTH)))
    rule.breaks("Two witnesses have one key", with_key("spare", WITNESS_TYPE, NORTH.key.public))
    rule.breaks("Two logs have one key", beside_north(log_line(), log_line(name="other.example")))


def names(suite: Suite) -> None:
    rule = suite.rule("policy-names", WITNESSED, UNREADABLE)
    rule.keeps("Names that differ only in case", beside_north(replace(SOUTH, label="North")))
    rule.breaks("Two witnesses", beside_north(replace(SOUTH, label="north")))
    rule.breaks("A witness and a group", beside_north(SOUTH, "group north any south"))
    rule.breaks("A witness named none", beside_north(replace(SOUTH, label="none")))


def groups(suite: Suite) -> None:
    def with_groups(*given: str) -> Verify:
        return beside_north(SOUTH, *given)

    def with_threshold(threshold: str) -> Verify:
        return under(NORTH, SOUTH, f"group both {threshold} north south", "quorum both")

    rule = suite.rule("policy-groups", WITNESSED, UNREADABLE)
    rule.keeps("A threshold of the count of members", with_threshold("2"))
    rule.breaks("No member", with_groups("group empty all"))
    rule.breaks("A member of a later line", beside_north("group early any south", SOUTH))
    rule.breaks("A member twice in one group", with_groups("group twice 2 north north"))
    rule.breaks("A member of two groups", with_groups("group one 1 south", "group two 1 south"))
    rule.breaks("A threshold of 0", with_threshold("0"))
    rule.breaks("A threshold above the count", with_threshold("3"))
    rule.breaks("A threshold with a sign", with_threshold("+1"))


def quorums(suite: Suite) -> None:
    rule = suite.rule("policy-quorum", WITNESSED, UNREADABLE)
    rule.keeps("None, and no other line", under("quorum none"), witnessed(PROVED, None))
    rule.breaks("An empty file", saved_as(b""))
    rule.breaks("The same line twice", beside_north("quorum north"))
    rule.breaks("A witness of a later line", under("quorum north", NORTH))


def sizes(suite: Suite) -> None:
    logs = [log_line(), *(log_line(key, key.id) for key in SPARE_KEYS)]
    # Each group is the one member of the next.
    chain = ["group level-1 any north"]
    chain += [f"group level-{number + 1} any level-{number}" for number in range(1, 65)]
    rule = suite.rule("policy-size", WITNESSED, UNREADABLE)
    rule.keeps(
        "64 of each",
        under(*logs[:64], NORTH, *SPARE_WITNESSES[:63], *chain[:64], "quorum level-64"),
    )
    rule.breaks("65 logs", beside_north(*logs))
    rule.breaks("65 witnesses", beside_north(*SPARE_WITNESSES))
    rule.breaks("65 groups", beside_north(*chain))
