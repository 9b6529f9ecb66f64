"""What a case is: a command with its inputs, the answer that the rules give, and those rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from .anchors import Anchor
from .encoding import Json, day, spell
from .log import Checkpoint, Proof
from .registry import Folder, Registry, spell_if_any
from .story import CREATED, RECORD

# A file's content. Anything that is not bytes, a proof, a checkpoint or an anchor is written as JSON.
File = object
# As `keys`, this leaves them out. None would be a file that holds `null`.
NO_KEYS = object()
# A registry stands for its key document, or for its mirror where a folder is wanted.
Mirror = Registry | Folder
View = Mirror | Proof | Checkpoint | bytes


@dataclass(frozen=True)
class Verify:
    document: File = field(default_factory=lambda: RECORD)
    keys: File = field(default_factory=lambda: CREATED)
    pin: str | None = None
    proofs: Sequence[Proof | bytes] = ()
    log: Mirror | None = None
    raw: bytes | None = None
    require_logged: bool = False
    policy: bytes | None = None
    anchors: Sequence[Anchor | bytes] = ()
    # In seconds. It is given together with `now`.
    max_age: int | None = None
    now: int | None = None
    # The note that comes with the saved keys.
    freshness: bytes | None = None


@dataclass(frozen=True)
class Audit:
    log: Mirror
    keys: File = None
    pin: str | None = None
    mirror: Mirror | None = None
    policy: bytes | None = None


@dataclass(frozen=True)
class Compare:
    one: View
    other: View
    keys: File = None


Command = Verify | Audit | Compare


def valid(*logged: int | bool | None, unchecked: int = 0, warning: bool = False) -> Json:
    """For each signature: its logged time, False if it is not logged, or None if nothing tells."""
    items = [item if item is None or item is False else spell(item) for item in logged]
    return {"verdict": "valid", "logged": items, "unchecked": unchecked, "warning": warning}


def witnessed(answer: Json, *times: int | None) -> Json:
    """A valid answer, with each signature's witnessed time, or None if it has none."""
    return answer | {"witnessed": [spell_if_any(time) for time in times]}


def anchored(answer: Json, *anchors: Anchor) -> Json:
    """A valid answer, with the claims of these anchors and no others."""
    return answer | {"anchors": [claim for anchor in anchors for claim in anchor.claims]}


VALID = valid(None)
# The story's RECORD is shown to be logged.
PROVED = valid(day(10))
PROVED_WITH_WARNING = valid(day(10), warning=True)
NOT_VALID: Json = {"verdict": "not valid"}
UNDECIDED: Json = {"verdict": "undecided"}
UNREADABLE: Json = {"verdict": "unreadable"}
SOUND: Json = {"verdict": "sound", "warning": False}
NOT_SOUND: Json = {"verdict": "not sound"}
NOT_SOUND_WITH_EVIDENCE: Json = {"verdict": "not sound", "evidence": True}
CONSISTENT: Json = {"verdict": "consistent"}
FORK: Json = {"verdict": "fork"}


@dataclass(frozen=True)
class Case:
    rule: str
    # "keeps" or "breaks".
    side: str
    description: str
    command: Command
    expected: Json

    @property
    def name(self) -> str:
        words = re.findall("[a-z0-9]+", self.description.lower().replace("'", ""))
        return f"{self.rule}/{'-'.join(words)}"


@dataclass(frozen=True)
class Rule:
    id: str
    if_kept: Json
    if_broken: Json
    cases: list[Case]

    def keeps(self, description: str, command: Command, expected: Json | None = None) -> None:
        self.cases.append(Case(self.id, "keeps", description, command, expected or self.if_kept))

    def breaks(self, description: str, command: Command, expected: Json | None = None) -> None:
        self.cases.append(Case(self.id, "breaks", description, command, expected or self.if_broken))


@dataclass
class Suite:
    cases: list[Case] = field(default_factory=list)

    def rule(self, rule_id: str, kept: Json = VALID, broken: Json = NOT_VALID) -> Rule:
        """`kept` and `broken` are what its cases expect, unless they say otherwise."""
        return Rule(rule_id, kept, broken, self.cases)
