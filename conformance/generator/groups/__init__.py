"""The cases, in a module for each part of the docs. Each expectation is written from its rule."""

from ..suite import Case, Suite
from . import (
    anchor_files,
    audits,
    bundles,
    canonical_json,
    checkpoints,
    comparisons,
    cosignatures,
    events,
    evidence_files,
    forks,
    freshness,
    key_documents,
    keys_in_use,
    logging,
    nesting,
    policies,
    proofs,
    quorums,
    records,
    retraction_lists,
    retractions_in_use,
    retractions_logged,
    signatures,
    statements,
    values,
    witnessed_audits,
    witnessed_lists,
    witnessed_proofs,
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
    cosignatures,
    policies,
    quorums,
    witnessed_proofs,
    witnessed_lists,
    witnessed_audits,
    anchor_files,
    evidence_files,
    retraction_lists,
    retractions_in_use,
    retractions_logged,
    freshness,
)


def all_cases() -> list[Case]:
    suite = Suite()
    for group in GROUPS:
        group.add(suite)
    return suite.cases
