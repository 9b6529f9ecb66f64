"""Writes COUNT seeded JSON values to values.jsonl, and their canonical forms to canonical.jsonl."""

import json
import math
import random
import struct
import sys

RANDOM = random.Random(1)
CODE_POINTS = [(0, 0x20), (0x20, 0x80), (0x80, 0x800), (0x2000, 0x2070), (0xE000, 0x10000), (0x10000, 0x110000)]


def double() -> str:
    """Any finite double, spelt in one of several ways."""
    while not math.isfinite(number := struct.unpack("d", RANDOM.randbytes(8))[0]):
        pass
    return RANDOM.choice([repr(number), f"{number:.17e}", f"{number:.25E}", f"{number:.3e}".replace("e+308", "e307")])


def text() -> str:
    return "".join(chr(RANDOM.randrange(*RANDOM.choice(CODE_POINTS))) for _ in range(RANDOM.randrange(5)))


def spelt(string: str) -> str:
    return json.dumps(string, ensure_ascii=RANDOM.random() < 0.5)


def value(depth: int) -> str:
    match RANDOM.randrange(9 if depth else 7):
        case 0 | 1:
            return double()
        case 2:
            # Short binary fractions, where the last digit can be a tie.
            return f"{RANDOM.getrandbits(53) / 2 ** RANDOM.randrange(12):.12f}"
        case 3:
            return f"{RANDOM.randrange(-999, 1000)}e{RANDOM.randrange(-25, 25)}"
        case 4:
            return RANDOM.choice(["", "-"]) + str(RANDOM.getrandbits(RANDOM.randrange(200)))
        case 5:
            return spelt(text())
        case 6:
            return RANDOM.choice(["true", "false", "null", "-0.0", "5e-324"])
        case 7:
            return "[ " + " , ".join(value(depth - 1) for _ in range(RANDOM.randrange(4))) + "]"
        case _:
            names = dict.fromkeys(text() for _ in range(RANDOM.randrange(5)))
            return "{" + ",\t".join(f"{spelt(name)} : {value(depth - 1)}" for name in names) + " }"


def main(count: int) -> None:
    with open("values.jsonl", "w", encoding="utf-8") as values, open("canonical.jsonl", "w", encoding="utf-8") as canon:
        for _ in range(count):
            line = value(3)
            print(line, file=values)
            print(json.dumps(json.loads(line), sort_keys=True, separators=(",", ":"), ensure_ascii=False), file=canon)


if __name__ == "__main__":
    main(int(sys.argv[1]))
