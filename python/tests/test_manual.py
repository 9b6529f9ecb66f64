"""The Python in the manual, as it is written."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_pages_examples_run(daemon, monkeypatch, capsys):
    monkeypatch.setenv("REGISTRY", daemon.site)
    monkeypatch.setenv("PIN", daemon.first_pin)
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    exec("".join(blocks), {})  # noqa: S102
    assert re.fullmatch(r"valid bundle pith:2026:\w{26}\n", capsys.readouterr().out)
    daemon.ctl(f"verify bundle.json --keys keys.json --log {daemon.site} --require-logged")


def test_the_readmes_example_signs(registry):
    [block] = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    names = {}
    exec(block, names)  # noqa: S102
    assert registry.verify(names["signed"])
