"""A registry's history and log. Each step returns a new registry, and refuses nothing.

A step that breaks a rule still has its effect, and the key document follows it. So the broken rule
is the only thing wrong with the result.
"""

from base64 import b64decode
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256
from typing import Any

from . import log
from .editing import Edits, edit
from .encoding import EPOCH, MICROSECOND, Json, base64, canonical, day, spell
from .keys import FIRST, LOG, RECOVERY, Key
from .log import Checkpoint, Entry, Proof
from .retractions import EMPTY_LIST, MARKER, NOTE_HEADER, list_hash, retraction_list, signed_list

ORIGIN = "registry.example"
CREATED_AT = day(0)
KEY_DOCUMENT = "pith-signing-key.json"
CHECKPOINT = "log/checkpoint"
FRESHNESS = "log/freshness"

# A folder's files, by their paths.
Folder = dict[str, bytes]


@dataclass(frozen=True)
class Quorum:
    threshold: int
    keys: Sequence[Key]

    def json(self) -> Json:
        return {"threshold": self.threshold, "keys_b64": [base64(key.public) for key in self.keys]}


ONE_RECOVERY_KEY = Quorum(1, [RECOVERY])


@dataclass(frozen=True)
class ListedKey:
    key: Key
    status: str
    activates_at: int | None
    rotates_at: int | None = None
    cutoff: Json | None = None

    def entry(self) -> Json:
        return {**self.key.entry(), "rotates_at": spell_if_any(self.rotates_at)}

    def listing(self) -> Json:
        state = {"status": self.status, "activates_at": spell_if_any(self.activates_at)}
        return self.entry() | state | ({"cutoff": self.cutoff} if self.cutoff else {})


@dataclass(frozen=True)
class Registry:
    keys: Sequence[ListedKey] = ()
    log_key: Key = LOG
    history: Sequence[Json] = ()
    entries: Sequence[Entry] = ()
    # Those of the last statement.
    signers: Sequence[Key] = ()
    # The list. With None, the key document has no `retractions`.
    retractions: Json | None = None

    # Statements

    def create(
        self,
        key: Key = FIRST,
        at: int = CREATED_AT,
        imported: bool = False,
        log_key: Key = LOG,
        recovery: Quorum | None = ONE_RECOVERY_KEY,
    ) -> "Registry":
        members = {
            "key": new_key(key),
            "imported": imported,
            "log_key_b64": base64(log_key.public),
            "recovery": recovery and recovery.json(),
        }
        listed = ListedKey(key, "active", None if imported else at)
        after = replace(self, keys=[*self.keys, listed], log_key=log_key)
        return after.state("create", at, members, [key])

    def schedule(self, key: Key, at: int, rotates_at: int) -> "Registry":
        members = {"key": new_key(key), "rotates_at": spell(rotates_at)}
        after = self.with_next(key, rotates_at)
        return after.state("schedule", at, members, [self.having("active"), key])

    def cancel(self, key: Key, at: int) -> "Registry":
        return self.without_next().state("cancel", at, {"key_id": key.id}, [self.having("active")])

    def activate(self, key: Key, at: int) -> "Registry":
        after = self.handed_over()
        return after.state("activate", at, {"key_id": key.id}, [after.having("active")])

    def revoke(self, cutoff: Json, at: int) -> "Registry":
        return self.cut_off(cutoff).state("revoke", at, {"cutoff": cutoff}, [self.having("active")])

    def recover(
        self,
        key: Key,
        at: int,
        cutoffs: Sequence[Json] = (),
        log_key: Key | None = None,
        recovery: Quorum | None = None,
        voters: Sequence[Key] = (RECOVERY,),
    ) -> "Registry":
        members = {
            "key": new_key(key),
            "cutoffs": list(cutoffs),
            "log_key_b64": log_key and base64(log_key.public),
            "recovery": recovery and recovery.json(),
        }
        after = self.without_next().with_next(key, at).handed_over()
        for cutoff in cutoffs:
            after = after.cut_off(cutoff)
        after = replace(after, log_key=log_key or self.log_key)
        return after.state("recover", at, members, [key, *voters])

    def amend(self, edits: Edits, signers: Sequence[Key] | None = None) -> "Registry":
        """Edits the last statement, which is the last entry, and signs it again."""
        statement = edit(self.history[-1]["statement"], edits)
        before = replace(self, history=self.history[:-1], entries=self.entries[:-1])
        return before.sign(
            statement, self.entries[-1].time, self.signers if signers is None else signers
        )

    def cutoff(self, key: Key, size: int, reason: str = "leaked") -> Json:
        return {"key_id": key.id, "log": self.head(size), "reason": reason}

    def state(self, action: str, at: int, members: Json, signers: Sequence[Key]) -> "Registry":
        statement = {
            "version": 1,
            "origin": self.origin() if self.history else ORIGIN,
            "sequence": len(self.history),
            "previous": self.pin() if self.history else None,
            "time": spell(at),
            "log": self.head(),
            "action": action,
            **members,
        }
        return self.sign(statement, at, signers)

    def sign(self, statement: Json, at: int, signers: Sequence[Key]) -> "Registry":
        message = signed_bytes(statement)
        signatures = [
            {"fingerprint": key.fingerprint, "signature_b64": base64(key.sign(message))}
            for key in signers
        ]
        history = [*self.history, {"statement": statement, "signatures": signatures}]
        active = self.having("active")
        entry = Entry(log.STATEMENT, at, active, sha256(message).digest(), active.sign(message))
        return replace(self, history=history, signers=signers).append(entry)

    # Their effects

    def having(self, status: str) -> Key:
        """The newest key with this status, or else the newest of all."""
        found = [listed for listed in self.keys if listed.status == status]
        return (found or self.keys)[-1].key

    def changing(self, status: str, /, **changes: Any) -> "Registry":
        """Changes the newest key with this status, if there is one."""
        keys = list(self.keys)
        places = [place for place, listed in enumerate(keys) if listed.status == status]
        if places:
            keys[places[-1]] = replace(keys[places[-1]], **changes)
        return replace(self, keys=keys)

    def with_next(self, key: Key, start: int) -> "Registry":
        keys = self.changing("active", rotates_at=start).keys
        return replace(self, keys=[*keys, ListedKey(key, "next", start)])

    def without_next(self) -> "Registry":
        open_ended = self.changing("active", rotates_at=None)
        return open_ended.changing("next", status="cancelled", activates_at=None)

    def handed_over(self) -> "Registry":
        return self.changing("active", status="retired").changing("next", status="active")

    def cut_off(self, cutoff: Json) -> "Registry":
        keys = [
            replace(listed, status="revoked", cutoff=cutoff)
            if listed.key.id == cutoff["key_id"]
            else listed
            for listed in self.keys
        ]
        return replace(self, keys=keys)

    # The log

    def append(self, *entries: Entry) -> "Registry":
        return replace(self, entries=[*self.entries, *entries])

    def logging(self, document: Json, key: Key = FIRST, **changes: Any) -> "Registry":
        """Logs a document's own signature. `changes` are to its entry."""
        return self.append(replace(entry_of(document, key), **changes))

    def fill(self, count: int, at: int | None = None) -> "Registry":
        """Logs receipts by the active key, for digests that no document has."""
        indexes = range(len(self.entries), len(self.entries) + count)
        digests = [sha256(f"entry {index}".encode()).digest() for index in indexes]
        return self.receipts(*digests, at=at)

    def receipts(self, *digests: bytes, at: int | None = None) -> "Registry":
        """Logs receipts by the active key, at the last entry's time unless `at` is given."""
        key = self.having("active")
        time = self.entries[-1].time if at is None else at
        return self.append(*(Entry(log.RECEIPT, time, key, one, key.sign(one)) for one in digests))

    def with_last_entry(self, **changes: Any) -> "Registry":
        return replace(self, entries=[*self.entries[:-1], replace(self.entries[-1], **changes)])

    def leaves(self, size: int | None) -> list[bytes]:
        return [entry.leaf_hash() for entry in self.entries[:size]]

    def head(self, size: int | None = None) -> Json:
        leaves = self.leaves(size)
        return {"size": len(leaves), "root": log.root(leaves).hex()}

    # Retractions

    def retract(self, *groups: Json) -> "Registry":
        """Logs the next list, which has these groups and no others."""
        number = (self.retractions or EMPTY_LIST)["number"] + 1
        listed = retraction_list(number, len(self.entries), *groups)
        return self.with_list(listed).receipts(MARKER, list_hash(listed))

    def with_list(self, listed: Json) -> "Registry":
        """Publishes a list, and logs nothing."""
        return replace(self, retractions=listed)

    def stripped(self) -> "Registry":
        return replace(self, retractions=None)

    # What it publishes

    def origin(self) -> str:
        return str(self.history[-1]["statement"].get("origin", ORIGIN))

    def pin(self, sequence: int = -1) -> str:
        return sha256(signed_bytes(self.history[sequence]["statement"])).hexdigest()

    def key_document(self) -> Json:
        active = next(listed for listed in self.keys if listed.key == self.having("active"))
        untrusted = [listed for listed in self.keys if listed.status in ("revoked", "cancelled")]
        key_hash = log.key_hash(self.origin(), self.log_key).hex()
        typed_key = base64(b"\x01" + self.log_key.public)
        document = {
            **active.entry(),
            "origin": self.origin(),
            "keys": [listed.listing() for listed in self.keys if listed not in untrusted],
            "untrusted_keys": [listed.listing() for listed in untrusted],
            "log": {
                "url": "https://registry.example/log/",
                "verifier_key": f"{self.origin()}+{key_hash}+{typed_key}",
            },
            "history": list(self.history),
        }
        if self.retractions is not None:
            signed = signed_list(self.origin(), self.pin(), self.retractions, active.key)
            document["retractions"] = signed
        return document

    def note_lines(self, at: int) -> list[str]:
        """What the log key signs in a freshness note."""
        listed = list_hash(self.retractions or EMPTY_LIST)
        return [NOTE_HEADER, self.origin(), spell(at), self.pin(), listed.hex()]

    def body(self, size: int | None = None) -> str:
        leaves = self.leaves(size)
        return f"{self.origin()}\n{len(leaves)}\n{base64(log.root(leaves))}\n"

    def signed(self, body: str, key: Key | None = None) -> Checkpoint:
        return Checkpoint(body, [log.signature_line(self.origin(), key or self.log_key, body)])

    def checkpoint(self, size: int | None = None, key: Key | None = None) -> Checkpoint:
        return self.signed(self.body(size), key)

    def unsigned(self, size: int) -> Checkpoint:
        return Checkpoint(self.body(size), [log.UNSIGNED_LINE])

    def forged(self) -> Checkpoint:
        """Its line names the log key, and holds that key's signature on another text."""
        return replace(self.signed("another text\n"), body=self.body())

    def proof(self, index: int, size: int | None = None, under: Checkpoint | None = None) -> Proof:
        path = log.path(self.leaves(size), index)
        return Proof(self.entries[index], index, path, under or self.checkpoint(size))

    def mirror(
        self, keys: "Registry | None" = None, checkpoint: Checkpoint | None = None
    ) -> Folder:
        return {
            KEY_DOCUMENT: canonical((keys or self).key_document()) + b"\n",
            CHECKPOINT: (checkpoint or self.checkpoint()).text().encode(),
            **log.tiles(self.entries),
        }


def spell_if_any(time: int | None) -> str | None:
    return None if time is None else spell(time)


def new_key(key: Key) -> Json:
    return {"key_id": key.id, "public_key_b64": base64(key.public)}


def signed_bytes(statement: Json) -> bytes:
    return b"pith-signer/statement/v1\n" + canonical(statement)


def entry_of(document: Json, key: Key) -> Entry:
    if "bundle_signature" in document:
        block = document["bundle_signature"]
        kind = log.BUNDLE
        digest = block["bundle_sha256"]
    elif "event_type" in document:
        block = document["signature"]
        kind = log.EVENT
        digest = document["content_sha256"]
    else:
        block = document.get("receipt", document)
        kind = log.RECEIPT
        digest = block["canonical_sha256"]
    time = (datetime.fromisoformat(block["signed_at"]) - EPOCH) // MICROSECOND
    return Entry(kind, time, key, bytes.fromhex(digest), b64decode(block["signature_b64"]))


def without(folder: Folder, *prefixes: str) -> Folder:
    """The folder without the files whose paths start so."""
    kept = {path: data for path, data in folder.items() if not path.startswith(prefixes)}
    if kept == folder:
        raise ValueError(f"no path starts with any of {prefixes}")
    return kept
