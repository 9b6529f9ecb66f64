"""The formats of docs/log-format.md: entries, the tree, tiles, checkpoints and proofs."""

from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from .encoding import base64
from .keys import Key

RECEIPT = 1
EVENT = 2
BUNDLE = 3
STATEMENT = 4
ADOPTED = 5

TILE_WIDTH = 256
UNSIGNED_LINE = "— unsigned AAAAAAA=\n"


@dataclass(frozen=True)
class Entry:
    kind: int
    time: int
    key: Key
    digest: bytes
    signature: bytes
    version: int = 1

    def encode(self) -> bytes:
        start = bytes([self.version, self.kind]) + self.time.to_bytes(8, "big")
        return start + bytes.fromhex(self.key.fingerprint) + self.digest + self.signature

    def leaf_hash(self) -> bytes:
        return sha256(b"\x00" + self.encode()).digest()


@dataclass(frozen=True)
class Checkpoint:
    body: str
    # The signature lines, each with its line feed.
    lines: Sequence[str]

    def text(self) -> str:
        return self.body + "\n" + "".join(self.lines)


@dataclass(frozen=True)
class Proof:
    entry: Entry
    index: int
    path: Sequence[bytes]
    checkpoint: Checkpoint

    def text(self) -> str:
        lines = ["c2sp.org/tlog-proof@v1", f"extra {base64(self.entry.encode())}"]
        lines += [f"index {self.index}", *map(base64, self.path), "", self.checkpoint.text()]
        return "\n".join(lines)


def split(count: int) -> int:
    """The largest power of two below `count`."""
    return 1 << (count - 1).bit_length() - 1


def root(leaves: Sequence[bytes]) -> bytes:
    if len(leaves) < 2:
        return leaves[0] if leaves else sha256().digest()
    middle = split(len(leaves))
    return sha256(b"\x01" + root(leaves[:middle]) + root(leaves[middle:])).digest()


def path(leaves: Sequence[bytes], index: int) -> list[bytes]:
    if len(leaves) == 1:
        return []
    middle = split(len(leaves))
    if index < middle:
        return [*path(leaves[:middle], index), root(leaves[middle:])]
    return [*path(leaves[middle:], index - middle), root(leaves[:middle])]


def tiles(entries: Sequence[Entry]) -> dict[str, bytes]:
    """By their paths in a mirror. No log here is long enough for a path with an `x`."""
    files = level_tiles("entries", [b"\x00\x7a" + entry.encode() for entry in entries])
    hashes = [entry.leaf_hash() for entry in entries]
    level = 0
    while hashes:
        files |= level_tiles(str(level), hashes)
        ends = range(TILE_WIDTH, len(hashes) + 1, TILE_WIDTH)
        hashes = [root(hashes[end - TILE_WIDTH : end]) for end in ends]
        level += 1
    return files


def level_tiles(level: str, items: Sequence[bytes]) -> dict[str, bytes]:
    files = {}
    for start in range(0, len(items), TILE_WIDTH):
        held = items[start : start + TILE_WIDTH]
        partial = f".p/{len(held)}" if len(held) < TILE_WIDTH else ""
        files[f"log/tile/{level}/{start // TILE_WIDTH:03}{partial}"] = b"".join(held)
    return files


def key_hash(origin: str, key: Key) -> bytes:
    return sha256(origin.encode() + b"\n\x01" + key.public).digest()[:4]


def signature_line(name: str, key: Key, body: str) -> str:
    return f"— {name} {base64(key_hash(name, key) + key.sign(body.encode()))}\n"
