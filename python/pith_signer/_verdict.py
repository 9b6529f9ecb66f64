"""What was found in one document. The members are those of `signerctl verify --json`."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from . import _native
from ._errors import Unreachable


@dataclass(frozen=True)
class Signature:
    """One that a registry's key did make. Times are UTC in RFC 3339, and None if unknown."""

    place: str
    key_id: str
    fingerprint: str
    key_status: str
    claimed_at: str | None
    logged: bool | None
    logged_at: str | None
    witnessed_at: str | None
    anchors: list[dict[str, Any]]


@dataclass(frozen=True)
class Verdict:
    """It is true only if `verdict` is "valid"."""

    verdict: Literal["valid", "not valid", "undecided", "unreadable"]
    problems: list[str]
    warnings: list[str] = field(default_factory=list)
    kind: str | None = None
    sha256: str | None = None
    pith_number: str | None = None
    signatures: list[Signature] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    not_signed: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return self.verdict == "valid"


def check(checker: _native.Checker, document: bytes) -> Verdict:
    try:
        members = json.loads(checker.check(document))
    except _native.Stopped as stop:
        return Verdict(*verdict_and_problems(stop))
    members["signatures"] = [Signature(**signature) for signature in members["signatures"]]
    return Verdict(**members)


def verdict_and_problems(stop: _native.Stopped) -> tuple[Any, list[str]]:
    """It raises for what is no verdict at all."""
    verdict, cause = stop.args
    if verdict == "unreachable":
        raise Unreachable(cause) from None
    if verdict == "failed":
        raise OSError(cause) from None
    return verdict, [cause]
