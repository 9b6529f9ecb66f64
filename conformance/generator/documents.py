"""Signed Pith documents. Edits that are passed in are made before signing."""

import json

from .editing import Edits, edit, swap
from .encoding import Json, base32, base64, day, digest, spell
from .keys import FIRST, STRANGER, Key

SIGNED_AT = day(10)


def content(title: str = "Hello") -> Json:
    return {"title": title, "metadata": {"submitted_at": "2027-01-04T12:00:00Z"}}


def pith_number(canonical_record: Json) -> str:
    return f"pith:2027:{base32(digest(canonical_record))}"


def block(signed: bytes, label: str, key: Key, at: int) -> Json:
    return {
        "signature_status": "signed_v1",
        "algorithm": "ed25519",
        "key_id": key.id,
        "public_key_fingerprint": key.fingerprint,
        "signature_b64": base64(key.sign(signed)),
        "signed_message": label,
        "signed_at": spell(at),
    }


def receipt(signed: bytes, key: Key = FIRST, at: int = SIGNED_AT) -> Json:
    members = block(signed, "canonical_sha256_bytes", key, at)
    return {"kind": "pith_receipt", "canonical_sha256": signed.hex(), **members}


def record(
    canonical_record: object, key: Key = FIRST, at: int = SIGNED_AT, signed: bytes | None = None
) -> Json:
    """`signed` stands in for the record's digest."""
    signed = signed or digest(canonical_record)
    return {
        "canonical_record": canonical_record,
        "canonical_sha256": signed.hex(),
        "receipt": receipt(signed, key, at),
    }


def bare_signature(signed: bytes, key: Key = FIRST) -> Json:
    return {"canonical_sha256": signed.hex(), "signature_b64": base64(key.sign(signed))}


def event(edits: Edits | None = None, key: Key = FIRST, at: int = SIGNED_AT) -> Json:
    signer = {
        "signer_id": "registry.example",
        "signer_type": "pith_registry",
        "key_id": key.id,
        "public_key_fingerprint": key.fingerprint,
    }
    members = {
        "event_type": "note_added",
        "created_at": spell(at),
        "target": "abstract",
        "payload": {"note": "Checked"},
        "signer": signer,
    }
    unsigned = edit(members, edits or {})
    signed = digest(unsigned)
    return {
        **unsigned,
        "content_sha256": signed.hex(),
        "event_id": f"sha256:{signed.hex()}",
        "signature": block(signed, "open_graph_event_sha256_bytes", key, at),
    }


def foreign_event(edits: Edits | None = None) -> Json:
    signer = {"signer.signer_id": "someone.example", "signer.signer_type": "author"}
    return event({**signer, **(edits or {})}, STRANGER)


def creation(payload: object) -> Json:
    """The edits that make an event a `record_created`."""
    return {"event_type": "record_created", "payload": payload}


def integrity_event(payload: object, key: Key = FIRST, at: int = SIGNED_AT) -> Json:
    return {
        "event_type": "pith.integrity.v1",
        "created_at": spell(at),
        "payload": payload,
        "payload_sha256": digest(payload).hex(),
        "signing_key_id": key.id,
        "signature_b64": base64(key.sign(digest(payload))),
    }


def bundle(edits: Edits | None = None, state: Edits | None = None) -> Json:
    """Of `content()`, with no events. `state` is edited before it is hashed."""
    unhashed = edit({"state_version": 1}, state or {})
    members = {
        "bundle_type": "pith_open_graph_bundle",
        "canonical_record": content(),
        "canonical_sha256": digest(content()).hex(),
        "events": [],
        "state": {**unhashed, "state_sha256": digest(unhashed).hex()},
    }
    unsigned = edit(members, edits or {})
    signed = digest(unsigned)
    signature = block(signed, "bundle_sha256_bytes", FIRST, SIGNED_AT)
    return {**unsigned, "bundle_signature": {**signature, "bundle_sha256": signed.hex()}}


def with_text(document: Json, path: str, text: str) -> bytes:
    """The document with this JSON text, exactly as it is written, at `path`."""
    written = json.dumps(edit(document, {path: "<text>"}))
    return swap(written, '"<text>"', text).encode()
