"""A consumer that follows a registry. The rules of the verdict are in the conformance suite."""

import json
import shutil
from datetime import timedelta
from pathlib import Path

import pytest

import pith_signer
from pith_signer import KeysRefused, Registry, Unreachable, verify


def put_back(daemon, copy):
    daemon.stop()
    shutil.rmtree("signer-data")
    shutil.copytree(copy, "signer-data")
    daemon.start()


def copy_of(daemon):
    daemon.stop()
    shutil.copytree("signer-data", "copy")
    daemon.start()
    return "copy"


def test_the_verdict_has_signerctls_members_and_only_valid_is_true(daemon, client, registry):
    Path("signed.json").write_text(client.sign('{"title": "Hello"}'))
    found = registry.verify(Path("signed.json"))
    theirs = json.loads(
        daemon.ctl(f"verify signed.json --keys keys.json --log {daemon.site} --json")
    )
    del theirs["file"], theirs["line"]
    assert vars(found) | {"signatures": [vars(one) for one in found.signatures]} == theirs
    assert found

    text = Path("signed.json").read_text()
    keys = Path("keys.json")
    others = [
        verify(text.replace("Hello", "Bye"), keys=keys),
        verify(text, keys=keys, require_logged=True),
        verify(text, keys=keys, proofs=[]),
        verify(text, keys=keys, trust="0" * 64),
        verify(text, keys=keys, max_age=timedelta(hours=1)),
        verify(text, keys="keys.json"),
        verify(text),
        verify(b"\xff", keys=keys),
    ]
    assert [one.verdict for one in others] == ["not valid", *["undecided"] * 4, *["unreadable"] * 3]
    assert not any(others)
    assert "pathlib.Path" in others[5].problems[0]


@pytest.mark.parametrize("require_logged", [True, False])
def test_it_follows_a_rollover_a_revocation_and_a_retraction(daemon, client, require_logged):
    registry = Registry(daemon.site, trust=daemon.first_pin, require_logged=require_logged)
    early = client.sign({"n": 1})
    late = client.sign({"n": 2})
    assert registry.verify(early).signatures[0].logged is (require_logged or None)
    receipt = late["receipt"]
    daemon.ctl(f"key revoke {receipt['key_id']} --since {receipt['signed_at']} --reason leak --yes")
    new = client.sign({"n": 3})
    assert registry.verify(new)
    assert [one.verdict for one in registry.verify_many([early, late, new])] == [
        "valid",
        "not valid",
        "valid",
    ]
    daemon.ctl(f"log retract --digest {new['canonical_sha256']} --reason mistake --yes")
    registry.refresh()
    assert registry.verify(new).verdict == "not valid"


def test_a_rollback_or_a_fork_is_refused_also_by_a_later_process(daemon, client, registry):
    signed = client.sign({})
    registry.refresh()
    copy = copy_of(daemon)
    daemon.ctl("key rotate --now --yes")
    assert registry.verify(signed)
    saved = Path("keys.json").read_text()
    assert daemon.status()["active_key_id"] in saved

    put_back(daemon, copy)
    later = Registry(daemon.site, trust=daemon.first_pin, keys_file="keys.json")
    with pytest.raises(KeysRefused) as older:
        later.verify(signed)
    daemon.ctl("key rotate --now --yes")
    with pytest.raises(KeysRefused) as forked:
        later.refresh()
    assert (older.value.verdict, forked.value.verdict) == ("undecided", "not valid")
    assert registry.verify(signed).verdict == "not valid"
    assert Path("keys.json").read_text() == saved


def test_a_wrong_pin_or_a_site_that_is_down_is_never_a_verdict(daemon, client, registry):
    signed = client.sign({})
    with pytest.raises(KeysRefused):
        Registry(daemon.site, trust="0" * 64).verify(signed)
    with pytest.raises(ValueError, match="the pin"):
        Registry(daemon.site, trust="").verify(signed)
    assert Registry(daemon.site, trust=daemon.first_pin, max_age=timedelta(hours=1)).verify(signed)
    keys = registry.refresh()
    assert pith_signer.audit(daemon.site, keys=keys, mirror="mirror").log_size == 2
    assert pith_signer.compare("mirror", daemon.site)

    daemon.stop()
    for call in [
        lambda: registry.verify(signed),
        lambda: verify(signed, keys=keys, log=daemon.site),
        lambda: pith_signer.audit(daemon.site),
    ]:
        with pytest.raises(Unreachable):
            call()
    assert Registry("mirror", trust=daemon.first_pin).verify(signed)


def test_keys_that_the_log_has_shown_are_kept_with_no_second_fetch(daemon, client, registry):
    signed = client.sign({})
    registry.refresh()
    daemon.ctl(f"log retract --digest {signed['canonical_sha256']} --reason mistake --yes")
    # A site could answer that with the keys from before.
    registry.refresh = None
    assert registry.verify(signed).verdict == "not valid"
    assert verify(signed, keys=Path("keys.json")).verdict == "not valid"
