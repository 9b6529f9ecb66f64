"""Lays cases out as files. An input that several cases have is written once, in inputs/."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import sha256

from .anchors import Anchor
from .encoding import Json
from .log import Checkpoint, Proof
from .registry import Folder, Registry, spell_if_any
from .suite import NO_KEYS, Audit, Case, Command, File, Verify, View


@dataclass(frozen=True)
class Input:
    name: str
    # Each path is below the name. A lone file has the empty path.
    files: tuple[tuple[str, bytes], ...]

    def shared_name(self) -> str:
        """Named for its content, so that it is the same whichever cases have it."""
        stem, dot, extension = self.name.partition(".")
        listing = "".join(f"{path} {sha256(data).hexdigest()}\n" for path, data in self.files)
        return f"{stem}-{sha256(listing.encode()).hexdigest()[:8]}{dot}{extension}"


def lay_out(cases: Sequence[Case]) -> Folder:
    """Every file, by its path below conformance/."""
    requests = [request(case.command) for case in cases]
    uses = Counter(one for members in requests for one in inputs_in(members))
    files: Folder = {}
    for case, members in zip(cases, requests, strict=True):
        folder = f"cases/{case.name}"
        if f"{folder}/case.json" in files:
            raise ValueError(f"two cases are named {case.name}")
        places: dict[Input, str] = {}
        for one in inputs_in(members):
            if uses[one] > 1:
                root = f"inputs/{one.shared_name()}"
                places[one] = f"../../../{root}"
            else:
                is_taken = one.name in places.values()
                places[one] = one.shared_name() if is_taken else one.name
                root = f"{folder}/{places[one]}"
            files |= {root + path: data for path, data in one.files}
        described = {
            "description": f"{case.description}.",
            case.side: [case.rule],
            **members,
            "expected": case.expected,
        }
        text = json.dumps(described, indent=2, default=places.__getitem__)
        files[f"{folder}/case.json"] = f"{text}\n".encode()
    return files


def request(command: Command) -> Json:
    members: Json
    if isinstance(command, Verify):
        members = {
            "command": "verify",
            "document": as_file("document.json", command.document),
            "keys": None if command.keys is NO_KEYS else as_file("keys.json", command.keys),
            "pin": command.pin,
            "proofs": [as_file("proof.tlog-proof", proof) for proof in command.proofs] or None,
            "log": command.log and as_view(command.log),
            "raw": command.raw and as_file("raw", command.raw),
            "policy": as_policy(command.policy),
            "anchors": [as_file("anchor.ots", anchor) for anchor in command.anchors] or None,
            "freshness": as_note(command.freshness),
            "require_logged": command.require_logged,
            "max_age": command.max_age,
            "now": spell_if_any(command.now),
        }
    elif isinstance(command, Audit):
        members = {
            "command": "audit",
            "log": as_view(command.log),
            "keys": command.keys and as_file("keys.json", command.keys),
            "pin": command.pin,
            "mirror": command.mirror and as_view(command.mirror),
            "policy": as_policy(command.policy),
        }
    else:
        members = {
            "command": "compare",
            "views": [as_view(command.one), as_view(command.other)],
            "keys": command.keys and as_file("keys.json", command.keys),
        }
    return {name: value for name, value in members.items() if value is not None}


def inputs_in(members: Json) -> list[Input]:
    lists = (value if isinstance(value, list) else [value] for value in members.values())
    return [item for items in lists for item in items if isinstance(item, Input)]


def as_file(name: str, content: File) -> Input:
    if isinstance(content, Registry):
        content = content.key_document()
    if isinstance(content, Proof | Checkpoint):
        data = content.text().encode()
    elif isinstance(content, Anchor):
        data = content.encode()
    elif isinstance(content, bytes):
        data = content
    else:
        data = json.dumps(content).encode() + b"\n"
    return Input(name, (("", data),))


def as_policy(policy: bytes | None) -> Input | None:
    return None if policy is None else as_file("policy.txt", policy)


def as_note(note: bytes | None) -> Input | None:
    return None if note is None else as_file("freshness.txt", note)


def as_view(view: View) -> Input:
    if isinstance(view, Registry):
        view = view.mirror()
    if isinstance(view, dict):
        return Input("mirror", tuple((f"/{path}", view[path]) for path in sorted(view)))
    return as_file("proof.tlog-proof" if isinstance(view, Proof) else "view.txt", view)
