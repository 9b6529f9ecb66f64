"""What is signed, and what is refused."""

import asyncio
import hashlib
import json
import pickle
from pathlib import Path

import pytest

import pith_signer
from pith_signer import AsyncClient, Client, InvalidDocument, NotAllowed, Retracted, WrongKey

RECORD = {"title": "Gödel\u2028", "weight": 1.0, "count": 10**30, "reason": "none"}


def test_a_dict_comes_back_as_a_dict_and_a_file_in_any_form_as_text(client, registry):
    signed = client.sign(RECORD, builder_version="one & two")
    assert signed["canonical_record"] == RECORD
    assert signed["receipt"]["builder_version"] == "one & two"
    text = json.dumps(RECORD, indent=2).replace("\n", "\r\n")
    Path("record.json").write_text(text, encoding="utf-16")
    forms = [text, "\ufeff" + text, text.encode(), Path("record.json")]
    texts = [*map(client.sign, forms), *client.sign_many(forms)]
    assert {json.loads(one)["canonical_sha256"] for one in texts} == {pith_signer.digest(RECORD)}
    assert all(registry.verify_many([signed, *texts]))


def test_many_come_back_in_order_and_each_bad_one_has_its_own_exception(client, registry):
    bad = ["", '{"a": "two\nlines"}', b"\xff", "[]", {"n": float("nan")}, {"bundle_type": "x"}]
    bad += [{"kinds": {"a set"}}, {"text": "\ud800"}, Path("absent.json")]
    good = [{"n": number, "padding": "x" * 3000} for number in range(700)]
    results = client.sign_many(iter(good[:300] + bad + good[300:]))
    refused = results[300 : 300 + len(bad)]
    assert [type(error) for error in refused] == [InvalidDocument] * len(bad)
    del results[300 : 300 + len(bad)]
    assert [signed["canonical_record"] for signed in results] == good
    assert all(registry.verify_many(results))
    assert client.sign_many([]) == []
    with pytest.raises(TypeError, match="use sign"):
        client.sign_many(RECORD)


def test_a_digest_gets_a_receipt_for_its_file(client, registry):
    digest = hashlib.sha256(b"a file")
    for form in [digest.digest(), digest.hexdigest()]:
        receipt = client.sign_digest(form)
        assert pith_signer.verify(receipt, keys=registry.refresh(), raw=b"a file")
        assert not pith_signer.verify(receipt, keys=registry.refresh(), raw=b"another")


def test_each_refusal_has_its_type_and_reason_and_survives_pickling(daemon, client):
    daemon.configure(callers=daemon.ctl("token new events --allow event"))
    daemon.ctl(f"log retract --digest {client.sign(RECORD)['canonical_sha256']} --reason x --yes")
    remote = f"http://{daemon.address}"
    for call, kind, reason in [
        (lambda: client.sign("{"), InvalidDocument, "INVALID_JSON"),
        (lambda: client.sign({"text": "x" * (17 << 20)}), InvalidDocument, "TOO_LARGE"),
        (lambda: client.sign_digest(b"short"), InvalidDocument, "INVALID_DIGEST"),
        (lambda: client.sign(RECORD), Retracted, "RETRACTED"),
        (lambda: Client(remote).sign({"text": "x" * (8 << 20)}), NotAllowed, "UNAUTHENTICATED"),
        (
            lambda: Client(remote, token_file="events.token").sign({}),
            NotAllowed,
            "PERMISSION_DENIED",
        ),
        (lambda: Client(daemon.site).sign({}), pith_signer.Refused, ""),
        (lambda: client.sign({}, expected_key_id="old"), WrongKey, "WRONG_KEY"),
    ]:
        with pytest.raises(kind) as raised:
            call()
        copy = pickle.loads(pickle.dumps(raised.value))
        assert (type(copy), copy.reason, str(copy)) == (kind, reason, str(raised.value))
    assert copy.active_key_id == daemon.status()["active_key_id"]
    with pytest.raises(TypeError, match="expected_key is not among"):
        client.sign({}, expected_key="old")


def test_the_async_client_signs_at_once_and_from_one_loop_after_another(daemon, registry):
    client = AsyncClient()

    async def build():
        singles = await asyncio.gather(*(client.sign({"n": number}) for number in range(100)))
        assert [signed["canonical_record"]["n"] for signed in singles] == list(range(100))
        with pytest.raises(InvalidDocument):
            await client.sign("{")
        return [*singles, *await client.sign_many(["{}"]), await client.sign_digest(bytes(32))]

    assert all(registry.verify_many(asyncio.run(build()) + asyncio.run(build())))


def test_canonical_json_is_pythons_own_and_a_record_has_one_number_signed_or_not(client):
    expected = json.dumps(RECORD, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    assert pith_signer.canonical(RECORD) == expected.encode()
    assert pith_signer.digest(RECORD) == hashlib.sha256(expected.encode()).hexdigest()
    record = {"metadata": {"submitted_at": "2026-01-15T09:30:00Z"}}
    assert pith_signer.pith_number(record).startswith("pith:2026:")
    assert pith_signer.pith_number(client.sign(record)) == pith_signer.pith_number(record)
    for call in [pith_signer.canonical, pith_signer.digest, pith_signer.pith_number]:
        for bad in ['{"a": 1, "a": 2}', {"n": float("inf")}, {"text": "\ud800"}]:
            with pytest.raises(ValueError, match="line 1"):
                call(bad)
    with pytest.raises(ValueError, match="submitted_at"):
        pith_signer.pith_number(RECORD)
