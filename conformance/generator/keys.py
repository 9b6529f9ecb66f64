"""The fixed keys. As in the docs' vectors, the seed of key n is 32 bytes of value n."""

from dataclasses import dataclass
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from .encoding import Json, base32, base64


@dataclass(frozen=True)
class Key:
    id: str
    number: int
    # Published in place of the seed's own public key.
    stated: bytes | None = None

    @property
    def seed(self) -> bytes:
        return bytes([self.number]) * 32

    @property
    def public(self) -> bytes:
        private = Ed25519PrivateKey.from_private_bytes(self.seed)
        return self.stated or private.public_key().public_bytes_raw()

    @property
    def fingerprint(self) -> str:
        return sha256(self.public).hexdigest()[:32]

    @property
    def base32_fingerprint(self) -> str:
        return base32(sha256(self.public).digest())

    def sign(self, message: bytes) -> bytes:
        return Ed25519PrivateKey.from_private_bytes(self.seed).sign(message)

    def entry(self) -> Json:
        """Its Pith entry."""
        return {
            "key_id": self.id,
            "algorithm": "ed25519",
            "format": "raw",
            "public_key_b64": base64(self.public),
            "public_key_hex": self.public.hex(),
            "fingerprint_sha256_b32_first128bits": self.base32_fingerprint,
            "fingerprint_sha256_hex": self.fingerprint,
            "rotates_at": None,
            "url": "https://registry.example/pith-signing-key.json",
            "notes": "",
        }


FIRST = Key("demo-v1", 1)
SECOND = Key("demo-v2", 2)
LOG = Key("log", 3)
RECOVERY = Key("recovery", 4)
THIRD = Key("demo-v3", 5)
NEW_LOG = Key("new-log", 6)
SECOND_RECOVERY = Key("second-recovery", 7)
THIRD_RECOVERY = Key("third-recovery", 8)
STRANGER = Key("stranger-v1", 9)
FOURTH = Key("demo-v4", 10)
