"""Holds the cases against the rules in the docs."""

import re
from collections.abc import Sequence
from pathlib import Path

from .suite import Case

PAGES = ("formats.md", "log-format.md", "verdict.md", "witness-format.md", "retraction-format.md")


def rule_ids(docs: Path) -> list[str]:
    """The first cell of each row, in each table whose first column is `Rule`."""
    ids = []
    for page in PAGES:
        text = (docs / page).read_text(encoding="utf-8")
        for rows in re.findall(r"^\| Rule \|.*\n.*\n((?:\|.*\n)+)", text, re.MULTILINE):
            ids += [row.split("|")[1].strip(" `") for row in rows.splitlines()]
    return ids


def gaps(ids: Sequence[str], cases: Sequence[Case]) -> list[str]:
    found = [f"two rules have the id {rule}" for rule in sorted(set(ids)) if ids.count(rule) > 1]
    found += [f"{case.name} cites no rule in the docs" for case in cases if case.rule not in ids]
    covered = {(case.rule, case.side) for case in cases}
    for side in ("keeps", "breaks"):
        found += [f"no case {side} {rule}" for rule in ids if (rule, side) not in covered]
    return found
