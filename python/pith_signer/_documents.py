"""Documents in the forms that callers have them, and what can be told of one with no key."""

import json
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

from . import _native

# A file's text or bytes, or its path. A `str` is never taken for a path.
File = str | bytes | PathLike[str]
Document = File | Mapping[str, Any]
Location = str | PathLike[str]


def as_bytes(document: Document) -> bytes:
    """What JSON cannot hold, such as NaN, is left for the reader to refuse with its place."""
    if isinstance(document, str):
        return document.encode(errors="surrogatepass")
    if isinstance(document, bytes):
        return document
    if isinstance(document, PathLike):
        return Path(document).read_bytes()
    value = dict(document) if isinstance(document, Mapping) else document
    return as_bytes(json.dumps(value, ensure_ascii=False, separators=(",", ":")))


def as_bytes_if_given(document: Document | None) -> bytes | None:
    return None if document is None else as_bytes(document)


def canonical(document: Document) -> bytes:
    """The canonical JSON of a dict, or of JSON text. It raises ValueError if there is none."""
    return _native.canonical(as_bytes(document))


def digest(document: Document) -> str:
    """The SHA-256, in hex, that a signature on this record, event or bundle is over."""
    return _native.identify(as_bytes(document))[0]


def pith_number(record: Document) -> str:
    """The Pith number of a record, bare or signed."""
    number = _native.identify(as_bytes(record))[1]
    if number is None:
        raise ValueError("only a record with metadata.submitted_at has a Pith number")
    return number
