"""Ed25519 keys and signatures on which libraries differ. No signing library will make these."""

from hashlib import sha512

from .keys import Key

FIELD = 2**255 - 19
ORDER = 2**252 + 27742317777372353535851937790883648493


def encoded(number: int) -> bytes:
    """A scalar, or the point with this y and an even x."""
    return number.to_bytes(32, "little")


IDENTITY = encoded(1)
NON_CANONICAL_IDENTITY = encoded(FIELD + 1)


def plus_order_two(point: bytes) -> bytes:
    """Adding the point (0, -1) negates both coordinates."""
    x_sign, y = divmod(int.from_bytes(point, "little"), 2**255)
    return encoded((1 - x_sign) * 2**255 + FIELD - y)


def scalar(key: Key) -> int:
    """RFC 8032, section 5.1.5."""
    unclamped = int.from_bytes(sha512(key.seed).digest()[:32], "little")
    return unclamped & (2**254 - 8) | 2**254


def challenge(key: Key, message: bytes, point: bytes) -> int:
    return int.from_bytes(sha512(point + key.public + message).digest(), "little") % ORDER


def sign_with(key: Key, message: bytes, point: bytes, nonce: int) -> bytes:
    """RFC 8032, section 5.1.6, with this R and r."""
    return point + encoded((nonce + challenge(key, message, point) * scalar(key)) % ORDER)


def sign_again(key: Key, message: bytes, parity: int = 0) -> bytes:
    """A sound signature that is not the deterministic one, whose challenge is even or odd."""
    nonces = (Key("nonce", number) for number in range(100, 256))
    nonce = next(nonce for nonce in nonces if challenge(key, message, nonce.public) % 2 == parity)
    return sign_with(key, message, nonce.public, scalar(nonce))


def with_large_s(signature: bytes) -> bytes:
    return signature[:32] + encoded(int.from_bytes(signature[32:], "little") + ORDER)
