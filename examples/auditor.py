#!/usr/bin/env python3
"""Checks a key document from one pin, and then the signatures of receipts.

    auditor.py KEY_DOCUMENT PIN [SIGNED_RECORD_OR_RECEIPT ...]

PIN is a key's fingerprint or a statement's hash, in hex. Exit status: 0 valid, 1 not valid, 2 wrong
usage or unreadable file.

It is a start from docs/formats.md, and not a whole verifier. Of a record it checks only the digest and
the receipt: not the Pith number, the unsigned copies, or the events inside. It reads no log, so it
refuses every signature by a revoked key.
"""

import json
import re
import sys
from base64 import b32encode, b64decode, b64encode
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

Json = dict[str, Any]

COMMON = "version origin sequence previous time log action "
MEMBERS = {
    "create": "key imported log_key_b64 recovery",
    "schedule": "key rotates_at",
    "cancel": "key_id",
    "activate": "key_id",
    "revoke": "cutoff",
    "recover": "key cutoffs log_key_b64 recovery",
}
UNTRUSTED = ("revoked", "cancelled")


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)


def canonical(value: object) -> bytes:
    return json.dumps(
        value, sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False
    ).encode()


def unique(pairs: list[tuple[str, Any]]) -> Json:
    require(len(dict(pairs)) == len(pairs), "a member appears twice")
    return dict(pairs)


def exactly(value: Json, members: str) -> Json:
    require(value.keys() == set(members.split()), f"the members must be {members}")
    return value


def decode(text: str, length: int) -> bytes:
    raw = b64decode(text)
    require(len(raw) == length and b64encode(raw).decode() == text, "bad base64")
    return raw


def instant(text: str) -> datetime:
    require(re.fullmatch(r"[-0-9]{10}T[:0-9]{8}\.[0-9]{6}Z", text), "bad time")
    return datetime.fromisoformat(text)


def log_size(head: Json) -> int:
    size: int = exactly(head, "size root")["size"]
    require(type(size) is int and size >= 0, "bad log size")
    require(re.fullmatch("[0-9a-f]{64}", head["root"]), "bad log root")
    return size


def fingerprint(key: bytes) -> str:
    return sha256(key).hexdigest()[:32]


def has_small_order(point: bytes) -> bool:
    """OpenSSL accepts such a key or R. The factors are the points of order 4, 1 and 2, and 8."""
    y = int.from_bytes(point, "little") % 2**255
    return y * (y * y - 1) * (121665 * y**4 - 121666 * (2 * y * y - 1)) % (2**255 - 19) == 0


def verify(key: bytes, signature_b64: str, message: bytes) -> None:
    signature = decode(signature_b64, 64)
    require(not has_small_order(key) and not has_small_order(signature[:32]), "bad signature")
    try:
        Ed25519PublicKey.from_public_bytes(key).verify(signature, message)
    except InvalidSignature:
        raise ValueError("bad signature") from None


@dataclass
class Key:
    id: str
    public: bytes
    activates_at: str | None
    rotates_at: str | None = None
    status: str = "next"
    cutoff: Json | None = None

    def entry(self) -> Json:
        return {
            "key_id": self.id,
            "algorithm": "ed25519",
            "format": "raw",
            "public_key_b64": b64encode(self.public).decode(),
            "public_key_hex": self.public.hex(),
            "fingerprint_sha256_b32_first128bits": b32encode(sha256(self.public).digest()).decode()[:26],
            "fingerprint_sha256_hex": fingerprint(self.public),
            "rotates_at": self.rotates_at,
        }

    def listing(self) -> Json:
        cutoff = {"cutoff": self.cutoff} if self.cutoff else {}
        return {**self.entry(), "status": self.status, "activates_at": self.activates_at, **cutoff}


@dataclass
class History:
    keys: dict[str, Key] = field(default_factory=dict)
    log_keys: list[bytes] = field(default_factory=list)
    recovery_keys: list[bytes] = field(default_factory=list)
    threshold: int = 0
    hashes: list[str] = field(default_factory=list)
    last: Json = field(default_factory=dict)

    def having(self, status: str) -> list[Key]:
        return [key for key in self.keys.values() if key.status == status]

    def push(self, signed: Json) -> None:
        statement = exactly(signed, "statement signatures")["statement"]
        self.check_chain(exactly(statement, COMMON + MEMBERS[statement["action"]]))
        # The recovery keys that count are those from before this statement.
        voters, threshold = (
            (self.recovery_keys, self.threshold) if statement["action"] == "recover" else ([], 0)
        )
        signers = self.apply(statement)

        message = b"pith-signer/statement/v1\n" + canonical(statement)
        absent = {fingerprint(key): key for key in signers + voters}
        for signature in signed["signatures"]:
            name = exactly(signature, "fingerprint signature_b64")["fingerprint"]
            require(name in absent, "a stray or repeated signature")
            verify(absent.pop(name), signature["signature_b64"], message)
        require(not set(signers) & set(absent.values()), "a signature is missing")
        require(len(voters) - len(absent) >= threshold, "too few recovery keys signed")
        self.hashes.append(sha256(message).hexdigest())
        self.last = statement

    def check_chain(self, statement: Json) -> None:
        require(canonical(statement["version"]) == b"1", "unknown version")
        require(canonical(statement["sequence"]) == canonical(len(self.hashes)), "out of sequence")
        require((statement["action"] == "create") == (not self.hashes), "create comes first, and once")
        require(statement["previous"] == (self.hashes[-1] if self.hashes else None), "the chain is broken")
        origin, time, size = statement["origin"], instant(statement["time"]), log_size(statement["log"])
        if self.hashes:
            require(origin == self.last["origin"], "another origin")
            require(time >= instant(self.last["time"]) and size > self.last["log"]["size"], "it goes back")
        else:
            require(re.fullmatch(r"(?!.*://)[-\w.:/~]{1,200}(?<!/)", origin, re.ASCII), "bad origin")
            require(statement["log"] == {"size": 0, "root": sha256().hexdigest()}, "the log is not empty")

    def apply(self, statement: Json) -> list[bytes]:
        """Checks the action and carries it out. Returns the keys that must have signed it."""
        action, time = statement["action"], statement["time"]
        if action == "create":
            require(type(statement["imported"]) is bool and statement["log_key_b64"], "bad create")
            self.add_keys(statement, None if statement["imported"] else time)
            return [self.hand_over()]

        [active], pending = self.having("active"), self.having("next")
        due = active.rotates_at is not None and instant(active.rotates_at) <= instant(time)
        if action in ("cancel", "activate"):
            require([key.id for key in pending] == [statement["key_id"]], "that is not the next key")
        match action:
            case "schedule":
                require(not pending, "a rollover is pending")
                require(instant(statement["rotates_at"]) > instant(time), "rotates_at is not later")
                return [active.public, self.add_keys(statement, statement["rotates_at"])]
            case "cancel":
                self.cancel()
                return [active.public]
            case "activate":
                require(due, "it is before rotates_at")
                return [self.hand_over()]
            case "revoke":
                require(not due, "the active key's window had ended")
                cutoff = statement["cutoff"]
                earlier = self.keys[cutoff["key_id"]].cutoff
                require(not earlier or log_size(cutoff["log"]) < earlier["log"]["size"], "not tighter")
                self.cut_off([cutoff], statement["log"])
                return [active.public]
            case _:
                require(self.recovery_keys, "there are no recovery keys")
                require(instant(time) > instant(self.last["time"]), "recover is not later")
                self.cancel()
                self.add_keys(statement, time)
                new = self.hand_over()
                self.cut_off(statement["cutoffs"], statement["log"])
                return [new]

    def add_keys(self, statement: Json, start: str | None) -> bytes:
        """Schedules the statement's key, and takes on its log key and recovery keys."""
        key_id = exactly(statement["key"], "key_id public_key_b64")["key_id"]
        require(re.fullmatch(r"[-\w.:]{1,64}", key_id, re.ASCII), "bad key id")
        public = decode(statement["key"]["public_key_b64"], 32)
        log_key, recovery = statement.get("log_key_b64"), statement.get("recovery")
        online = [public] if log_key is None else [public, decode(log_key, 32)]
        require(key_id not in self.keys and not set(online) & set(self.recovery_keys), "a key is reused")
        if recovery is not None:
            self.threshold = exactly(recovery, "threshold keys_b64")["threshold"]
            self.recovery_keys = [decode(key, 32) for key in recovery["keys_b64"]]
            sound = type(self.threshold) is int and 1 <= self.threshold <= len(self.recovery_keys) <= 16
            require(sound, "bad threshold")
        for active in self.having("active"):
            active.rotates_at = start
        self.keys[key_id] = Key(key_id, public, start)
        self.log_keys += online[1:]
        every = [key.public for key in self.keys.values()] + self.log_keys + self.recovery_keys
        require(len(set(every)) == len(every), "a key is reused")
        require(not any(map(has_small_order, every)), "a key has small order")
        return public

    def cancel(self) -> None:
        self.having("active")[0].rotates_at = None
        for key in self.having("next"):
            key.status, key.activates_at = "cancelled", None

    def hand_over(self) -> bytes:
        for key in self.having("active"):
            key.status = "retired"
        [new] = self.having("next")
        new.status = "active"
        return new.public

    def cut_off(self, cutoffs: list[Json], head: Json) -> None:
        require(type(cutoffs) is list, "bad cutoffs")
        require(len({cutoff["key_id"] for cutoff in cutoffs}) == len(cutoffs), "a key has two cut-offs")
        for cutoff in cutoffs:
            key, reason = self.keys[exactly(cutoff, "key_id log reason")["key_id"]], cutoff["reason"]
            require(key.status in ("retired", "revoked"), "only a retired key is cut off")
            require(type(reason) is str and 1 <= len(reason) <= 500, "bad reason")
            require(log_size(cutoff["log"]) < head["size"] or cutoff["log"] == head, "outside the log")
            key.status, key.cutoff = "revoked", cutoff

    def derived(self) -> Json:
        """The members of the key document that follow from the history."""
        origin, typed = self.last["origin"], b"\x01" + self.log_keys[-1]
        key_hash = sha256(origin.encode() + b"\n" + typed).hexdigest()[:8]
        return {
            **self.having("active")[0].entry(),
            "origin": origin,
            "keys": [key.listing() for key in self.keys.values() if key.status not in UNTRUSTED],
            "untrusted_keys": [key.listing() for key in self.keys.values() if key.status in UNTRUSTED],
            "log": {"verifier_key": f"{origin}+{key_hash}+{b64encode(typed).decode()}"},
        }


def agrees(derived: object, given: object) -> bool:
    if isinstance(derived, dict) and isinstance(given, dict):
        return all(name in given and agrees(value, given[name]) for name, value in derived.items())
    if isinstance(derived, list) and isinstance(given, list):
        return len(derived) == len(given) and all(map(agrees, derived, given))
    return canonical(derived) == canonical(given)


def check_key_document(document: Json, pin: str) -> History:
    history = History()
    for signed in document["history"]:
        history.push(signed)
    once_active = [key for key in history.keys.values() if key.status not in ("next", "cancelled")]
    require(pin in history.hashes + [fingerprint(key.public) for key in once_active], "the pin is not in it")
    for name, value in history.derived().items():
        require(agrees({name: value}, document), f"{name} disagrees with the history")
    return history


def check_receipt(document: Json, history: History) -> Key:
    require(not {"event_type", "bundle_type"} & document.keys(), "it is not a record")
    receipt = document
    if "canonical_record" in document:
        record, receipt = document["canonical_record"], document["receipt"]
        require(not {"event_type", "bundle_type"} & record.keys(), "it is not a record")
        stated = {receipt["canonical_sha256"], document.get("canonical_sha256", receipt["canonical_sha256"])}
        require(stated == {sha256(canonical(record)).hexdigest()}, "the receipt is for another record")
    require(receipt["key_id"] in history.keys, "the key is unknown")
    key = history.keys[receipt["key_id"]]
    labels = {
        "kind": "pith_receipt",
        "algorithm": "ed25519",
        "signature_status": "signed_v1",
        "signed_message": "canonical_sha256_bytes",
        "public_key_fingerprint": fingerprint(key.public),
    }
    require(agrees(labels, receipt), "the receipt is mislabelled")
    require(re.fullmatch("[0-9a-f]{64}", receipt["canonical_sha256"]), "bad digest")
    verify(key.public, receipt["signature_b64"], bytes.fromhex(receipt["canonical_sha256"]))
    require(key.status not in UNTRUSTED, f"{key.id} is {key.status}")
    time = datetime.fromisoformat(receipt["signed_at"])
    require(key.activates_at is None or instant(key.activates_at) <= time, "it is before the key's window")
    require(key.rotates_at is None or time < instant(key.rotates_at), "it is after the key's window")
    return key


def check_not_retracted(document: Json, key_document: Json, key: Key) -> None:
    """It takes the list as it is given. `signerctl verify` also checks its signature."""
    receipt = document["receipt"] if "canonical_record" in document else document
    for group in key_document.get("retractions", {"list": {"groups": []}})["list"]["groups"]:
        is_listed = group["fingerprint"] == fingerprint(key.public) and receipt["canonical_sha256"] in group["digests"]
        require(not is_listed, "it has been retracted")


def read(path: str) -> Any:
    return json.loads(Path(path).read_bytes(), object_pairs_hook=unique)


def main(arguments: list[str]) -> int:
    if len(arguments) < 2:
        print(__doc__, file=sys.stderr)
        return 2
    path, pin, *receipts = arguments
    try:
        key_document = read(path)
        history = check_key_document(key_document, pin.lower())
        for key in history.keys.values():
            print(key.id, fingerprint(key.public), key.status)
        for path in receipts:
            document = read(path)
            key = check_receipt(document, history)
            check_not_retracted(document, key_document, key)
            print(f"{path}: valid, by {key.id}")
    except OSError as error:
        print(error, file=sys.stderr)
        return 2
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        # All but the first come from a member that is missing or of the wrong type.
        why = error if isinstance(error, ValueError) else repr(error)
        print(f"{path}: not valid: {why}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
