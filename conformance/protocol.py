"""The cases, and how an adapter is asked about one. README.md says what an adapter is."""

import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Json = dict[str, Any]

CASES = Path(__file__).resolve().parent / "cases"
COMMANDS = ("verify", "audit", "compare")
PATHS = ("document", "keys", "log", "mirror", "raw", "policy", "freshness")
LISTS_OF_PATHS = ("proofs", "anchors", "views")
VALUES = ("command", "pin", "require_logged", "max_age", "now")
# The members of an answer whose items may come in any order.
UNORDERED = ("logged", "witnessed", "anchors")


class Adapter:
    def __init__(self, process: "subprocess.Popen[str]") -> None:
        self.process = process

    def ask(self, request: Json) -> Json:
        assert self.process.stdin and self.process.stdout
        print(json.dumps(request), file=self.process.stdin, flush=True)
        line = self.process.stdout.readline()
        if not line:
            sys.exit(f"the adapter ended without answering {json.dumps(request)}")
        answer: Json = json.loads(line)
        return answer


def requests(case: Json, folder: Path) -> Iterator[Json]:
    """The case's request and, if a list has several files, the same in reverse order."""
    request = {name: case[name] for name in VALUES if name in case}
    request |= {name: str((folder / case[name]).resolve()) for name in PATHS if name in case}
    lists = {
        name: [str((folder / path).resolve()) for path in case[name]]
        for name in LISTS_OF_PATHS
        if name in case
    }
    yield request | lists
    if any(len(paths) > 1 for paths in lists.values()):
        yield request | {name: paths[::-1] for name, paths in lists.items()}


def read_cases() -> dict[str, Json]:
    return {
        path.parent.relative_to(CASES).as_posix(): json.loads(path.read_bytes())
        for path in sorted(CASES.glob("*/*/case.json"))
    }


def as_text(value: object) -> str:
    return json.dumps(value, sort_keys=True)


def essence(answer: Json, expected: Json) -> str:
    """What is compared of an answer, as text, since in Python `0 == False`."""
    kept = {name: answer.get(name) for name in [*expected, "evidence"]}
    for name in UNORDERED:
        if isinstance(items := kept.get(name), list):
            kept[name] = sorted(items, key=as_text)
    return as_text(kept)
