"""Makes altered copies of JSON values and of bytes."""

import json
from collections.abc import Mapping
from typing import Any

from .encoding import Json

# As the new value in an edit, this takes the member out.
REMOVE = object()

Edits = Mapping[str, object]


def edit(original: Json, edits: Edits) -> Json:
    """Each path is names and indexes joined by dots. Objects on the way are made if need be."""
    copy: Json = json.loads(json.dumps(original))
    for path, value in edits.items():
        *parents, last = path.split(".")
        holder: Any = copy
        for name in parents:
            holder = holder[int(name)] if isinstance(holder, list) else holder.setdefault(name, {})
        place = int(last) if isinstance(holder, list) else last
        if value is REMOVE:
            del holder[place]
        else:
            holder[place] = json.loads(json.dumps(value))
    return copy


def swap(text: str, old: str, new: str) -> str:
    """Replaces the first `old`, which must be there."""
    if old not in text:
        raise ValueError(f"{old!r} is not in {text!r}")
    return text.replace(old, new, 1)


def flip(raw: bytes, offset: int = 0) -> bytes:
    """With one bit changed."""
    changed = bytearray(raw)
    changed[offset] ^= 1
    return bytes(changed)
