"""The spellings of docs/formats.md: canonical JSON, digests, base64 and times."""

import json
from base64 import b32encode, b64encode
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from typing import Any

Json = dict[str, Any]

# A time is in microseconds since 1970.
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)


def canonical(value: object) -> bytes:
    return json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode()


def digest(value: object) -> bytes:
    return sha256(canonical(value)).digest()


def base64(raw: bytes) -> str:
    return b64encode(raw).decode()


def base32(raw: bytes, length: int = 26) -> str:
    return b32encode(raw).decode()[:length]


def time(year: int, month: int, day_of_month: int) -> int:
    return (datetime(year, month, day_of_month, tzinfo=UTC) - EPOCH) // MICROSECOND


def day(number: int) -> int:
    """Midnight, so many days after the registry was created on 1 January 2027."""
    return time(2027, 1, 1) + timedelta(days=number) // MICROSECOND


def spell(microseconds: int) -> str:
    return (EPOCH + microseconds * MICROSECOND).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
