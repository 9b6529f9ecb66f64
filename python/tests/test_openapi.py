"""The OpenAPI file, against the running daemon."""

from pathlib import Path

from conftest import run

SCHEMA = Path(__file__).parents[2] / "proto/openapi.yaml"
SETTINGS = """
headers = {{ Authorization = "Bearer {token}" }}

# No schema can say which key is active, that a document agrees with itself, or how long in bytes a text is.
[checks.positive_data_acceptance]
expected-statuses = ["200", "409", "413", "422"]

[checks.negative_data_rejection]
expected-statuses = ["400", "401", "405", "409", "413", "415", "422"]

# Nor that a digest's options must fit its purpose.
[[operations]]
include-operation-id = "signDigest"
checks.positive_data_acceptance.expected-statuses = ["200", "400", "409", "413"]
"""


def test_schemathesis_finds_no_difference(daemon):
    daemon.configure(callers=daemon.ctl("token new builder --allow digest"))
    token = Path("builder.token").read_text().strip()
    Path("schemathesis.toml").write_text(SETTINGS.format(token=token))
    options = "--checks all --max-examples 100 --generation-deterministic --no-color"
    run("schemathesis", "run", SCHEMA, "--url", f"http://{daemon.address}", *options.split())
    assert daemon.status()["log_size"] > 20
