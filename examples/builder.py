#!/usr/bin/env python3
"""Has a record, its events and its bundle signed, and writes them to a folder."""

import argparse
import json
import random
import sys
import time
from base64 import b32encode
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any

import grpc  # type: ignore[import-untyped, unused-ignore]

Json = dict[str, Any]

# grpcio-tools compiles the proto here, and looks for it on sys.path.
sys.path.append(str(Path(__file__).resolve().parent.parent / "proto"))
messages, services = grpc.protos_and_services("pith/signer/v1/signer.proto")

# The codes of every refusal that is marked retryable, and of a daemon that does not answer.
RETRYABLE = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.RESOURCE_EXHAUSTED,
    grpc.StatusCode.DEADLINE_EXCEEDED,
)
RETRY_SECONDS = 30

RECORD: Json = {
    "source": {"kind": "arxiv", "id": "2601.00001", "version": 1},
    "metadata": {
        "primary_cat": "cs.DL",
        "submitted_at": "2026-01-15T09:30:00Z",
        "title_canon_sha256": sha256(b"An example").hexdigest(),
    },
    "schema_version": "1.0",
}


def connect(server: str, ca_file: Path | None) -> Any:
    # A reply can be several times its request, and grpcio's default limit is 4 MiB.
    options: list[tuple[str, int | str]] = [("grpc.max_receive_message_length", 128 << 20)]
    scheme, _, address = server.partition("://")
    if server.startswith("unix:"):
        # grpcio would send the socket's escaped path as the authority, which the daemon refuses.
        return grpc.insecure_channel(server, [*options, ("grpc.default_authority", "localhost")])
    if scheme == "https":
        credentials = grpc.ssl_channel_credentials(ca_file.read_bytes() if ca_file else None)
        return grpc.secure_channel(address, credentials, options)
    if scheme == "http" and address.rpartition(":")[0] in ("localhost", "127.0.0.1", "[::1]"):
        return grpc.insecure_channel(address, options)
    raise ValueError("the server is unix:PATH, https://HOST:PORT, or http:// on loopback")


class Signer:
    def __init__(self, channel: Any, token: str | None) -> None:
        self.stub = services.SignerServiceStub(channel)
        self.metadata = [("authorization", f"Bearer {token}")] if token else []

    def sign(self, purpose: str, document: Json) -> Json:
        """The complete document. A retry is safe: at worst the log gets one more entry."""
        request = messages.SignRequest(purpose=purpose, document_json=json.dumps(document))
        deadline, pause = time.monotonic() + RETRY_SECONDS, 0.05
        while True:
            try:
                reply = self.stub.Sign(request, metadata=self.metadata, timeout=10)
            except grpc.RpcError as error:
                if error.code() not in RETRYABLE or time.monotonic() > deadline:
                    raise
                print(f"retrying after {error.code().name}", file=sys.stderr)
                time.sleep(random.uniform(pause, 2 * pause))
                pause = min(2 * pause, 1)
            else:
                signed: Json = json.loads(reply.document_json)
                return signed


def digest(value: Json) -> str:
    text = json.dumps(value, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return sha256(text.encode()).hexdigest()


def build(signer: Signer) -> dict[str, Json]:
    record = signer.sign("PURPOSE_RECEIPT", RECORD)
    base32 = b32encode(bytes.fromhex(record["canonical_sha256"])).decode()
    number = f"pith:{RECORD['metadata']['submitted_at'][:4]}:{base32[:26]}"

    def event(event_type: str, target: str, payload: Json) -> Json:
        """The daemon fills in the signer and the ids, since they depend on the key."""
        unsigned = {
            "event_type": event_type,
            "subject_pith_number": number,
            "target": target,
            "payload": payload,
            "created_at": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
            "schema_version": "1.0",
        }
        return signer.sign("PURPOSE_EVENT", unsigned)

    created = event("record_created", "record", record)
    snapshot = event("graph_snapshot", "graph", {"graph_snapshot": {"references": []}})
    state = {
        "state_type": "pith_open_graph_state",
        "pith_number": number,
        "event_count": 2,
        "current": {"canonical_record": RECORD},
        "applied_event_ids": [created["event_id"], snapshot["event_id"]],
    }
    bundle = {
        "bundle_type": "pith_open_graph_bundle",
        "bundle_version": "1.0",
        "pith_number": number,
        "canonical_record": RECORD,
        "canonical_sha256": record["canonical_sha256"],
        "events": [created, snapshot],
        "state": {**state, "state_sha256": digest(state)},
    }
    return {
        "record": record,
        "event-created": created,
        "event-snapshot": snapshot,
        "bundle": signer.sign("PURPOSE_BUNDLE", bundle),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to write the signed documents")
    parser.add_argument("--server", default="unix:signer-data/signer.sock", help="or https://HOST:PORT")
    parser.add_argument("--token-file", type=Path, help="a bearer token, for TCP")
    parser.add_argument("--ca-file", type=Path, help="the CA of the daemon's certificate")
    arguments = parser.parse_args()
    try:
        token = arguments.token_file.read_text().strip() if arguments.token_file else None
        with connect(arguments.server, arguments.ca_file) as channel:
            documents = build(Signer(channel, token))
        arguments.folder.mkdir(parents=True, exist_ok=True)
        for name, document in documents.items():
            path = arguments.folder / f"{name}.json"
            path.write_text(json.dumps(document, indent=2) + "\n")
            print(path)
    except grpc.RpcError as error:
        sys.exit(f"{error.code().name}: {error.details()}")
    except (OSError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
