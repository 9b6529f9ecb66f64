"""Real Pith documents, from the folder that PITH_SHARED names. pytest runs it only when it is named."""

import json
import os
from pathlib import Path

import pith_signer

PITH = Path(os.environ["PITH_SHARED"], "pith")


def lines(name):
    found = (PITH / name).read_text().strip().split("\n")
    assert found
    return found


def test_piths_record_bundle_and_signatures_are_valid_as_text_and_as_dicts():
    texts = [(PITH / name).read_text() for name in ["record-BEWL46TU.json", "bundle-2XMDTSMN.json"]]
    texts += lines("signatures.jsonl")
    for document in [*texts, *map(json.loads, texts)]:
        found = pith_signer.verify(
            document, keys=PITH / "key-entry.json", trust="RVFV5Z2OI2J3ZUO7ERDEBCYNKS"
        )
        assert found, found.problems


def test_piths_records_have_the_digests_and_numbers_that_pith_gave_them():
    for record in map(json.loads, lines("records.jsonl")):
        assert pith_signer.digest(record["canonical_record"]) == record["canonical_sha256"]
        assert pith_signer.pith_number(record["canonical_record"]) == record["pith_number"]
