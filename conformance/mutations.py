"""Small random changes to a file: to its bytes, to its lines, or to one value in its JSON."""

import json
import re
from collections.abc import Callable
from random import Random
from typing import Any

Mutation = Callable[[Random, bytes], bytes]

ODD_BYTES = b'0123456789abcdefAEZz+-/=_.:,"\\{}[] \t\r\n\x00\x7f\x80\xc3\xff'
ODD_VALUES: list[Any] = [None, True, False, 0, 1, -1, 1.0, 2**53, 2**64, "", " ", "é", [], {}, [{}]]
ODD_NAMES = ["__proto__", "event_type", "bundle_type", "receipt", "signature", "source", "note"]
ODD_NUMBERS = [b"%s.0", b"%se0", b"%sE+0", b"-%s", b"0%s", b"%s0000000000000000000", b'"%s"']


def flip_a_bit(random: Random, data: bytes) -> bytes:
    at = random.randrange(len(data))
    return data[:at] + bytes([data[at] ^ 1 << random.randrange(8)]) + data[at + 1 :]


def splice(random: Random, data: bytes) -> bytes:
    """Inserts, replaces or removes a byte or two."""
    at = random.randrange(len(data) + 1)
    inserted = bytes(random.choices(ODD_BYTES, k=random.randrange(2)))
    return data[:at] + inserted + data[at + random.randrange(3) :]


def cut_short(random: Random, data: bytes) -> bytes:
    return data[: random.randrange(len(data))]


def move_a_line(random: Random, data: bytes) -> bytes:
    """Or drops it, or repeats it."""
    lines = data.splitlines(keepends=True)
    line = lines.pop(random.randrange(len(lines)))
    for _ in range(random.randrange(3)):
        lines.insert(random.randrange(len(lines) + 1), line)
    return b"".join(lines)


def save_it_otherwise(random: Random, data: bytes) -> bytes:
    marked = b"\xef\xbb\xbf" + data.removeprefix(b"\xef\xbb\xbf")
    return random.choice([marked, data.replace(b"\n", b"\r\n"), data + b"\n\n", data.rstrip()])


def respell(random: Random, data: bytes) -> bytes:
    """A number, or a letter in a string."""
    found = list(re.finditer(rb'(?<=[:\[,])\s*(\d+)(?=[\s,\]}])|(?<=")([a-z])', data))
    if not found:
        return splice(random, data)
    match = random.choice(found)
    spelt = random.choice(ODD_NUMBERS) % match[1] if match[1] else b"\\u%04x" % match[2][0]
    return data[: match.start()] + spelt + data[match.end() :]


def change_a_value(random: Random, data: bytes) -> bytes:
    try:
        root = json.loads(data)
    except (ValueError, RecursionError):
        return move_a_line(random, data)
    slots = slots_in(root)
    if not slots:
        return splice(random, data)
    holder, name = random.choice(slots)
    other_holder, other_name = random.choice(slots)
    other = json.loads(json.dumps(other_holder[other_name]))
    choice = random.randrange(6)
    if choice == 0:
        del holder[name]
    elif choice == 1 and isinstance(holder, dict):
        holder[random.choice(ODD_NAMES)] = random.choice([other, *ODD_VALUES])
    elif choice == 1:
        holder.insert(random.randrange(len(holder) + 1), holder[name])
    elif choice == 2:
        holder[name] = other
    elif choice == 3 or not isinstance(holder[name], str) or not holder[name]:
        holder[name] = random.choice(ODD_VALUES)
    else:
        holder[name] = change_a_string(random, holder[name])
    return json.dumps(root, indent=random.choice([None, 1])).encode()


def change_a_string(random: Random, text: str) -> str:
    """An evidence file holds whole files as strings."""
    if random.randrange(3) == 0:
        return random.choice([text.upper(), text + " ", " " + text, text.rstrip("=Z"), text * 2])
    mutation = random.choice([flip_a_bit, splice, change_a_value])
    return mutation(random, text.encode(errors="replace")).decode(errors="replace")


def slots_in(value: Any) -> list[tuple[Any, Any]]:
    if not isinstance(value, (dict, list)):
        return []
    names = list(value) if isinstance(value, dict) else range(len(value))
    return [slot for name in names for slot in [(value, name), *slots_in(value[name])]]


WEIGHTS: dict[Mutation, int] = {
    flip_a_bit: 3,
    splice: 3,
    cut_short: 1,
    move_a_line: 1,
    save_it_otherwise: 1,
    respell: 2,
    change_a_value: 12,
}


def mutate(random: Random, data: bytes) -> bytes:
    [mutation] = random.choices(list(WEIGHTS), list(WEIGHTS.values()))
    return mutation(random, data)
