"""The OpenTimestamps files of docs/witness-format.md. Nothing here refuses a step."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from . import log
from .encoding import Json
from .log import Entry
from .registry import Registry

MAGIC = b"\x00OpenTimestamps\x00\x00Proof\x00" + bytes.fromhex("bf89e2e884e89294")
HEADER = MAGIC + b"\x01\x08"
BITCOIN = bytes.fromhex("0588960d73d71901")
PENDING = bytes.fromhex("83dfe30d2ef90c8e")
UNKNOWN = b"whatever"
CALENDAR = "https://calendar.example"
DIGEST_OFFSET = 26
SIGNATURE_OFFSET = 58


def leb128(number: int) -> bytes:
    higher, lowest = divmod(number, 128)
    return bytes([lowest + 128]) + leb128(higher) if higher else bytes([lowest])


def counted(data: bytes) -> bytes:
    return leb128(len(data)) + data


@dataclass(frozen=True)
class Anchor:
    """A node, with its message. It is a whole anchor if that message is the digest."""

    start: bytes
    node: bytes
    # Those of its paths, in their order.
    claims: Sequence[Json]

    def encode(self) -> bytes:
        return HEADER + self.start + self.node


@dataclass(frozen=True)
class Path:
    """The steps so far, which lead from `start` to `message`."""

    start: bytes
    message: bytes
    steps: Sequence[bytes] = ()

    def step(self, encoded: bytes, result: bytes) -> "Path":
        return Path(self.start, result, [*self.steps, encoded])

    def append(self, data: bytes) -> "Path":
        return self.step(b"\xf0" + counted(data), self.message + data)

    def prepend(self, data: bytes) -> "Path":
        return self.step(b"\xf1" + counted(data), data + self.message)

    def hash(self) -> "Path":
        return self.step(b"\x08", sha256(self.message).digest())

    def ending(self, node: bytes, claims: Sequence[Json] = ()) -> Anchor:
        return Anchor(self.start, b"".join(self.steps) + node, claims)

    def attested(self, tag: bytes, payload: bytes, claims: Sequence[Json] = ()) -> Anchor:
        return self.ending(b"\x00" + tag + counted(payload), claims)

    def in_block(self, height: int) -> Anchor:
        claim = {"block": height, "merkle_root": self.message[::-1].hex()}
        return self.attested(BITCOIN, leb128(height), [claim])

    def pending(self, url: str = CALENDAR) -> Anchor:
        claim = {"calendar": url, "commitment": self.message.hex()}
        return self.attested(PENDING, counted(url.encode()), [claim])

    def branch(self) -> "Path":
        """The start of one item for `fork`."""
        return starting_at(self.message)

    def fork(self, *branches: Anchor) -> Anchor:
        *earlier, last = branches
        marked = b"".join(b"\xff" + branch.node for branch in earlier)
        claims = [claim for branch in branches for claim in branch.claims]
        return self.ending(marked + last.node, claims)


def starting_at(message: bytes) -> Path:
    return Path(message, message)


def to_leaf(entry: Entry, prefix: bytes = b"\x00") -> Path:
    encoded = entry.encode()
    path = starting_at(entry.digest)
    path = path.prepend(prefix + encoded[:DIGEST_OFFSET])
    path = path.append(encoded[SIGNATURE_OFFSET:])
    return path.hash()


def to_root(registry: Registry, index: int) -> Path:
    return climb(to_leaf(registry.entries[index]), registry.leaves(None), index)


def climb(leaf: Path, leaves: Sequence[bytes], index: int) -> Path:
    if len(leaves) == 1:
        return leaf
    middle = log.split(len(leaves))
    if index < middle:
        left = climb(leaf, leaves[:middle], index)
        return left.prepend(b"\x01").append(log.root(leaves[middle:])).hash()
    right = climb(leaf, leaves[middle:], index - middle)
    return right.prepend(b"\x01" + log.root(leaves[:middle])).hash()
