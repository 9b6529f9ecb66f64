"""The fixed witnesses, and their formats in docs/witness-format.md: cosignatures and policies."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import sha256

from .encoding import base64
from .keys import LOG, Key
from .log import Checkpoint, Proof
from .registry import ORIGIN, Registry

LOG_TYPE = 0x01
WITNESS_TYPE = 0x04
# Times here are in microseconds too, though a cosignature holds whole seconds.
ONE_SECOND = 1_000_000


def key_hash(name: str, key_type: int, public: bytes) -> bytes:
    return sha256(name.encode() + b"\n" + bytes([key_type]) + public).digest()[:4]


def verifier_key(name: str, key_type: int, public: bytes) -> str:
    typed_key = base64(bytes([key_type]) + public)
    return f"{name}+{key_hash(name, key_type, public).hex()}+{typed_key}"


@dataclass(frozen=True)
class Witness:
    # What a policy calls it.
    label: str
    # The key's id is the name in its verifier key and in its lines.
    key: Key

    def key_hash(self) -> bytes:
        return key_hash(self.key.id, WITNESS_TYPE, self.key.public)

    def verifier_key(self) -> str:
        return verifier_key(self.key.id, WITNESS_TYPE, self.key.public)

    def definition(self) -> str:
        return f"witness {self.label} {self.verifier_key()}"

    def cosignature(self, body: str, at: int) -> bytes:
        seconds = at // ONE_SECOND
        message = f"cosignature/v1\ntime {seconds}\n{body}"
        return self.key_hash() + seconds.to_bytes(8, "big") + self.key.sign(message.encode())

    def line(self, held: bytes) -> str:
        return f"— {self.key.id} {base64(held)}\n"


NORTH = Witness("north", Key("north.example", 11))
SOUTH = Witness("south", Key("south.example", 12))
EAST = Witness("east", Key("east.example", 13))
WEST = Witness("west", Key("west.example", 14))

# When each witness cosigned.
Times = Mapping[Witness, int]


def with_lines(checkpoint: Checkpoint, *lines: str) -> Checkpoint:
    return Checkpoint(checkpoint.body, [*checkpoint.lines, *lines])


def cosigned(checkpoint: Checkpoint, times: Times) -> Checkpoint:
    lines = [one.line(one.cosignature(checkpoint.body, at)) for one, at in times.items()]
    return with_lines(checkpoint, *lines)


def with_forgery(checkpoint: Checkpoint, witness: Witness, at: int) -> Checkpoint:
    """The added line names the witness, and holds its cosignature on another text."""
    return with_lines(checkpoint, witness.line(witness.cosignature("another text\n", at)))


def cosigned_proof(registry: Registry, index: int, times: Times, size: int | None = None) -> Proof:
    return registry.proof(index, size, cosigned(registry.checkpoint(size), times))


def log_line(key: Key = LOG, name: str = ORIGIN) -> str:
    return f"log {verifier_key(name, LOG_TYPE, key.public)}"


def policy(*lines: str | Witness) -> bytes:
    """A witness stands for the line that defines it."""
    texts = [line if isinstance(line, str) else line.definition() for line in lines]
    return "".join(f"{text}\n" for text in texts).encode()


NORTH_ALONE = policy(NORTH, "quorum north")
NO_QUORUM = policy(NORTH, "quorum none")
