"""Prints how many signed records a second each way verifies: the package's, then the bare one."""

import base64
import hashlib
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import pith_signer
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

documents = Path(sys.argv[1]).read_text().splitlines()
keys = Path(sys.argv[2]).read_text()
key = Ed25519PublicKey.from_public_bytes(base64.b64decode(json.loads(keys)["public_key_b64"]))


def with_the_package(document: str) -> None:
    assert pith_signer.verify(document, keys=keys)


def bare(document: str) -> None:
    signed = json.loads(document)
    canonical = json.dumps(signed["canonical_record"], sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    signature = base64.b64decode(signed["receipt"]["signature_b64"])
    key.verify(signature, hashlib.sha256(canonical.encode()).digest())


def rate(verify: Callable[[str], None]) -> float:
    started = time.perf_counter()
    for document in documents:
        verify(document)
    return len(documents) / (time.perf_counter() - started)


print(json.dumps([rate(with_the_package), rate(bare)]))
