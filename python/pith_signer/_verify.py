"""The verdict on one document, from what the caller has in hand."""

import hashlib
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone
from functools import lru_cache
from os import PathLike
from typing import NamedTuple

from . import _native
from ._documents import Document, File, Location, as_bytes, as_bytes_if_given
from ._verdict import Verdict, check, verdict_and_problems


class Inputs(NamedTuple):
    """What a `_native.Checker` is made from."""

    keys: bytes | None
    trust: str | None
    policy: bytes | None
    require_logged: bool | None
    proofs: tuple[bytes, ...] = ()
    anchors: tuple[bytes, ...] = ()
    raw_sha256: bytes | None = None
    freshness: bytes | None = None
    max_age: tuple[timedelta, datetime] | None = None
    log: _native.Site | None = None


_remembered_checker = lru_cache(maxsize=4)(_native.Checker)


def checker_for(inputs: Inputs) -> _native.Checker:
    """A key history is verified once for many documents, unless a log or the time plays a part."""
    if inputs.log or inputs.max_age:
        return _native.Checker(inputs)
    return _remembered_checker(inputs)


def verify(
    document: Document,
    *,
    keys: Document | None = None,
    trust: str | None = None,
    proofs: Iterable[File] | None = None,
    log: Location | None = None,
    require_logged: bool | None = None,
    policy: File | None = None,
    anchors: Iterable[File] = (),
    raw: File | None = None,
    max_age: timedelta | None = None,
    freshness: File | None = None,
    now: datetime | None = None,
) -> Verdict:
    """Checks a record, an event, a bundle, a receipt or an evidence file against saved `keys`.

    `trust` is a pin. Giving `proofs` or a `log` requires logging, unless `require_logged` is false.
    It raises `Unreachable` if the log does not answer, and OSError for a file that is not there.
    Any other fault of an input is a verdict.
    """
    if require_logged is None and proofs is not None:
        # Even if the list has come out empty.
        require_logged = True
    try:
        inputs = Inputs(
            keys=as_bytes_if_given(keys),
            trust=trust,
            policy=as_bytes_if_given(policy),
            require_logged=require_logged,
            proofs=() if proofs is None else _each_as_bytes(proofs),
            anchors=_each_as_bytes(anchors),
            raw_sha256=None if raw is None else hashlib.sha256(as_bytes(raw)).digest(),
            freshness=as_bytes_if_given(freshness),
            max_age=None if max_age is None else (max_age, now or datetime.now(timezone.utc)),
            log=None if log is None else _native.Site(log, None),
        )
        checker = checker_for(inputs)
    except _native.Stopped as stop:
        return Verdict(*verdict_and_problems(stop))
    return check(checker, as_bytes(document))


def _each_as_bytes(files: Iterable[File]) -> tuple[bytes, ...]:
    if isinstance(files, (str, bytes, PathLike)):
        raise TypeError("proofs and anchors are lists; put a single one in a list")
    return tuple(map(as_bytes, files))
