"""Puts commitments into a regtest node's transactions, and finds their paths to its blocks."""

import base64
import hashlib
import http.client
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from timestamp_path import TimestampPath


@dataclass(frozen=True)
class Transaction:
    identifier: str
    # Without its witness data, as the identifier and the block's Merkle tree cover it.
    serialized: bytes


class Chain:
    """A node on loopback, which has one wallet, with SegWit coins only."""

    def __init__(self, port: int, cookie_file: Path) -> None:
        self.port = port
        self.authorization = "Basic " + base64.b64encode(cookie_file.read_bytes()).decode()

    def call(self, method: str, *parameters: object) -> Any:
        request = json.dumps({"id": 0, "method": method, "params": parameters})
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        connection.request("POST", "/", request, {"Authorization": self.authorization})
        reply = json.load(connection.getresponse())
        connection.close()
        if reply["error"]:
            raise RuntimeError(f"{method} failed: {reply['error']}")
        return reply["result"]

    def publish(self, commitment: bytes) -> Transaction:
        """Sends a transaction that has the commitment's hash in an OP_RETURN output."""
        output = {"data": hashlib.sha256(commitment).hexdigest()}
        unfunded = self.call("createrawtransaction", [], [output])
        # Signing for SegWit coins adds only witness data.
        unsigned = self.call("fundrawtransaction", unfunded)["hex"]
        signed = self.call("signrawtransactionwithwallet", unsigned)["hex"]
        identifier = self.call("sendrawtransaction", signed)
        return Transaction(identifier, bytes.fromhex(unsigned))

    def timestamp(self, commitment: bytes, transaction: Transaction) -> bytes | None:
        """The path from the commitment to its block, once the transaction is mined."""
        block_hash = self.call("gettransaction", transaction.identifier).get("blockhash")
        if block_hash is None:
            return None
        block = self.call("getblock", block_hash)
        path = TimestampPath(commitment)
        path.sha256()
        before, after = transaction.serialized.split(path.message)
        path.prepend(before)
        path.append(after)
        path.sha256()
        path.sha256()
        climb_merkle_tree(path, [from_shown(identifier) for identifier in block["tx"]])
        if path.message != from_shown(block["merkleroot"]):
            raise RuntimeError(f"the path misses the Merkle root of block {block_hash}")
        return path.ending_at_block(block["height"])


def from_shown(shown: str) -> bytes:
    """Bitcoin shows a hash with its bytes reversed."""
    return bytes.fromhex(shown)[::-1]


def hash_twice(data: bytes) -> bytes:
    return hashlib.sha256(hashlib.sha256(data).digest()).digest()


def climb_merkle_tree(path: TimestampPath, level: list[bytes]) -> None:
    """Takes the path from one of these leaves to their root."""
    while len(level) > 1:
        if len(level) % 2 == 1:
            level = [*level, level[-1]]
        index = level.index(path.message)
        if index % 2 == 0:
            path.append(level[index + 1])
        else:
            path.prepend(level[index - 1])
        path.sha256()
        path.sha256()
        level = [hash_twice(left + right) for left, right in zip(level[::2], level[1::2])]
