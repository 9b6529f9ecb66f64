"""Each kind of call: its request, and how its answer is read."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from os import PathLike
from typing import Any, NamedTuple, TypedDict
from urllib.parse import urlencode

from ._documents import Document, as_bytes
from ._errors import InvalidDocument, Refused, Unavailable, Unreachable, refusal
from ._server import Request

_BATCH_ITEMS = 256
# What proxies commonly allow. A larger document goes in a batch of its own.
_BATCH_BYTES = 1_000_000
_MAX_DOCUMENT_BYTES = 16 << 20
# Every signed document has one of these, and no problem does.
_BLOCKS = {"receipt", "signature", "bundle_signature"}


class Options(TypedDict, total=False):
    """Events and bundles ignore the last three, which are for a receipt. Times are RFC 3339."""

    expected_key_id: str | None
    builder_version: str | None
    first_computed_at: str | None
    last_reissued_at: str | None


class Call(NamedTuple):
    request: Request
    read: Callable[[bytes], Any]


class _Item(NamedTuple):
    # Or why it cannot be sent.
    line: bytes | Refused
    wants_dict: bool


def of_document(document: Document, options: Options) -> Call:
    request = Request(_target("/v1/sign", options), "application/json", as_bytes(document))
    if isinstance(document, Mapping):
        return Call(request, json.loads)
    return Call(request, lambda body: body.decode().rstrip("\n"))


def of_digest(sha256: bytes | str, purpose: str, options: Options) -> Call:
    members = {"sha256": sha256 if isinstance(sha256, str) else sha256.hex(), "purpose": purpose}
    target = _target("/v1/sign/digest", options)
    return Call(Request(target, "application/json", as_bytes(members)), json.loads)


def of_many(documents: Iterable[Document], options: Options) -> Iterator[Call]:
    if isinstance(documents, (str, bytes, Mapping, PathLike)):
        raise TypeError("sign_many takes a list of documents; for one, use sign")
    target = _target("/v1/sign", options)
    batch: list[_Item] = []
    size = 0
    for document in documents:
        line = _as_line(document)
        length = len(line) if isinstance(line, bytes) else 0
        if batch and (len(batch) == _BATCH_ITEMS or size + length > _BATCH_BYTES):
            yield _of_batch(target, batch)
            batch = []
            size = 0
        batch.append(_Item(line, isinstance(document, Mapping)))
        size += length
    if batch:
        yield _of_batch(target, batch)


def _target(path: str, options: Options) -> str:
    if unknown := options.keys() - Options.__annotations__.keys():
        raise TypeError(f"{', '.join(unknown)} is not among {', '.join(Options.__annotations__)}")
    query = urlencode({name: value for name, value in options.items() if value is not None})
    return f"{path}?{query}" if query else path


def _as_line(document: Document) -> bytes | Refused:
    try:
        saved = as_bytes(document)
        text = saved.decode(json.detect_encoding(saved))
    except UnicodeDecodeError:
        return InvalidDocument("it is not UTF-8 or UTF-16 text; save it as UTF-8", "INVALID_JSON")
    except (OSError, TypeError, ValueError, RecursionError) as error:
        return InvalidDocument(f"it cannot be read as JSON: {error}", "INVALID_JSON")
    # To JSON the two are the same: white space between values, and an error inside a string.
    line = as_bytes(text).replace(b"\n", b"\r")
    if not line.strip():
        return InvalidDocument("it is empty; give a JSON object", "INVALID_JSON")
    if len(line) > _MAX_DOCUMENT_BYTES:
        return InvalidDocument("it is over 16 MiB; sign its digest", "TOO_LARGE")
    return line


def _of_batch(target: str, batch: list[_Item]) -> Call:
    lines = [item.line for item in batch if isinstance(item.line, bytes)]

    def read(body: bytes) -> list[Any]:
        answers = body.split(b"\n")[:-1]
        if len(answers) != len(lines):
            raise Unreachable("the answer was cut short")
        answer = iter(answers)
        return [
            item.line if isinstance(item.line, Refused) else _result(next(answer), item.wants_dict)
            for item in batch
        ]

    return Call(Request(target, "application/x-ndjson", b"\n".join(lines)), read)


def _result(line: bytes, wants_dict: bool) -> Any:
    members = json.loads(line)
    if not _BLOCKS.isdisjoint(members):
        return members if wants_dict else line.decode()
    error = refusal(members)
    if isinstance(error, Unavailable):
        # The whole batch is sent again, which costs at most its entries in the log.
        raise error
    return error
