"""The formats of docs/retraction-format.md: lists, their headers, and freshness notes."""

from collections.abc import Sequence
from hashlib import sha256

from .encoding import Json, base64, canonical, day, spell
from .keys import FIRST, Key

MARKER = sha256(b"pith-signer/retraction-marker/v1").digest()
HEADER = "pith-signer/retraction/v1"
NOTE_HEADER = "pith-signer/freshness/v1"


def group(*digests: bytes, key: Key = FIRST, reason: str = "A token leaked") -> Json:
    return {
        "time": spell(day(15)),
        "reason": reason,
        "fingerprint": key.fingerprint,
        "digests": [digest.hex() for digest in digests],
    }


def retraction_list(number: int, log_index: int, *groups: Json) -> Json:
    return {"number": number, "log_index": log_index, "groups": list(groups)}


EMPTY_LIST = retraction_list(0, 0)


def list_hash(listed: Json) -> bytes:
    return sha256(b"pith-signer/retraction-list/v1\n" + canonical(listed)).digest()


def as_lines(lines: Sequence[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def header(origin: str, pin: str, listed: Json) -> list[str]:
    return [HEADER, origin, pin, str(listed["number"]), list_hash(listed).hex()]


def signed_list(origin: str, pin: str, listed: Json, key: Key) -> Json:
    """The key document's member `retractions`."""
    signature = key.sign(as_lines(header(origin, pin, listed)))
    return {"list": listed, "pin": pin, "signature_b64": base64(signature)}


def signed_note(lines: Sequence[str], key: Key) -> bytes:
    return as_lines([*lines, base64(key.sign(as_lines(lines)))])
