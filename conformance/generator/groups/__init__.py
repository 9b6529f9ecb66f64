"""The cases, in a module for each part of the docs. Each expectation is written from its rule."""

from ..suite import Case, Suite
from . import (
    audits,
    bundles,
    canonical_json,
    checkpoints,
    comparisons,
    events,
    forks,
    key_documents,
    keys_in_use,
    logging,
    nesting,
    proofs,
    records,
    signatures,
    statements,
    values,
)

GROUPS = (
    values,
    canonical_json,
    records,
    events,
    bundles,
    nesting,
    statements,
    key_documents,
    checkpoints,
    audits,
    comparisons,
    keys_in_use,
    forks,
    signatures,
    proofs,
    logging,
)


def all_cases() -> list[Case]:
    suite = Suite()
    for group in GROUPS:
        group.add(suite)
    return suite.cases
