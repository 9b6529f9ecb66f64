"""Writes one path of an OpenTimestamps proof, without the file's header."""

import hashlib

PENDING_TAG = bytes.fromhex("83dfe30d2ef90c8e")
BITCOIN_TAG = bytes.fromhex("0588960d73d71901")


def leb128(number: int) -> bytes:
    encoded = bytearray()
    while number >= 0x80:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    encoded.append(number)
    return bytes(encoded)


def counted(data: bytes) -> bytes:
    return leb128(len(data)) + data


class TimestampPath:
    """The steps so far, and the message that they lead to."""

    def __init__(self, message: bytes) -> None:
        self.message = message
        self.steps = b""

    def append(self, suffix: bytes) -> None:
        self.steps += b"\xf0" + counted(suffix)
        self.message += suffix

    def prepend(self, prefix: bytes) -> None:
        self.steps += b"\xf1" + counted(prefix)
        self.message = prefix + self.message

    def sha256(self) -> None:
        self.steps += b"\x08"
        self.message = hashlib.sha256(self.message).digest()

    def ending_at_calendar(self, url: str) -> bytes:
        return self.steps + b"\x00" + PENDING_TAG + counted(counted(url.encode()))

    def ending_at_block(self, height: int) -> bytes:
        return self.steps + b"\x00" + BITCOIN_TAG + counted(leb128(height))
