"""Audits a whole log, and compares two views of one."""

import json
from dataclasses import dataclass, field

from . import _native
from ._documents import Document, File, Location, as_bytes_if_given
from ._verdict import verdict_and_problems


@dataclass(frozen=True)
class LogVerdict:
    """It is true only if `verdict` is "sound" or "consistent". The last two are a sound audit's."""

    verdict: str
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    log_size: int | None = None
    witnessed_at: str | None = None

    def __bool__(self) -> bool:
        return self.verdict in ("sound", "consistent")


def audit(
    log: Location,
    *,
    keys: Document | None = None,
    trust: str | None = None,
    mirror: Location | None = None,
    policy: File | None = None,
    ca_file: Location | None = None,
) -> LogVerdict:
    """As `signerctl log audit`: "sound", "not sound", "undecided" or "unreadable"."""
    saved = as_bytes_if_given(keys)
    witnesses = as_bytes_if_given(policy)
    try:
        found = _native.audit(_native.Site(log, ca_file), saved, trust, witnesses, mirror)
    except _native.Stopped as stop:
        return LogVerdict(*verdict_and_problems(stop))
    return LogVerdict(**json.loads(found))


def compare(
    one: Location, other: Location, *, keys: Document | None = None, ca_file: Location | None = None
) -> LogVerdict:
    """As `signerctl log compare`: "consistent", "fork", "undecided" or "unreadable"."""
    try:
        _native.compare([one, other], as_bytes_if_given(keys), ca_file)
    except _native.Stopped as stop:
        return LogVerdict(*verdict_and_problems(stop))
    return LogVerdict("consistent")
