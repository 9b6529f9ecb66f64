"""An OpenTimestamps calendar for tests, on loopback and over a regtest node.

    calendar_server.py PORT NODE_PORT NODE_COOKIE_FILE

Each digest gets a transaction of its own at once. Mining is left to whoever runs the node.
"""

import os
import sys
import time
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from regtest_chain import Chain, Transaction
from timestamp_path import TimestampPath

LONGEST_DIGEST = 64


class Calendar(HTTPServer):
    def __init__(self, port: int, chain: Chain) -> None:
        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{port}"
        self.chain = chain
        self.transactions: dict[str, Transaction] = {}

    def submit(self, digest: bytes) -> bytes:
        path = TimestampPath(digest)
        path.append(os.urandom(16))
        path.sha256()
        # A public calendar's commitment is no bare hash: it has a time before it and a tag after.
        path.prepend(int(time.time()).to_bytes(4, "big"))
        path.append(os.urandom(8))
        self.transactions[path.message.hex()] = self.chain.publish(path.message)
        return path.ending_at_calendar(self.url)

    def upgrade(self, commitment_hex: str) -> bytes | None:
        transaction = self.transactions.get(commitment_hex)
        if transaction is None:
            return None
        return self.chain.timestamp(bytes.fromhex(commitment_hex), transaction)


class Handler(BaseHTTPRequestHandler):
    server: Calendar

    def do_POST(self) -> None:
        length = int(self.headers.get("Content-Length", "0"))
        if self.path != "/digest":
            self.reply(HTTPStatus.NOT_FOUND, b"Not found")
        elif not 0 < length <= LONGEST_DIGEST:
            self.reply(HTTPStatus.BAD_REQUEST, b"A digest has 1 to 64 bytes")
        else:
            digest = self.rfile.read(length)
            self.reply(HTTPStatus.OK, self.server.submit(digest))

    def do_GET(self) -> None:
        timestamp = self.server.upgrade(self.path.removeprefix("/timestamp/"))
        if timestamp is None:
            self.reply(HTTPStatus.NOT_FOUND, b"Not in a block")
        else:
            self.reply(HTTPStatus.OK, timestamp)

    def reply(self, status: HTTPStatus, body: bytes) -> None:
        content_type = "application/octet-stream" if status == HTTPStatus.OK else "text/plain"
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def main() -> None:
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    port, node_port, cookie_file = sys.argv[1:]
    chain = Chain(int(node_port), Path(cookie_file))
    Calendar(int(port), chain).serve_forever()


if __name__ == "__main__":
    main()
