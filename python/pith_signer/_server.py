"""One daemon, and this process's connections to it. Every call blocks."""

import json
import socket
import ssl
from collections import deque
from collections.abc import Callable
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import NamedTuple

from . import _settings
from ._errors import Error, Unreachable, refusal
from ._per_process import PerProcess

_CONNECT_SECONDS = 3


class Request(NamedTuple):
    target: str
    content_type: str
    body: bytes


class TlsFailed(Unreachable):
    """A certificate that is refused now will be refused later, though a replica may differ."""


class _UnixConnection(HTTPConnection):
    def __init__(self, path: str) -> None:
        super().__init__("localhost")
        self._path = path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.settimeout(_CONNECT_SECONDS)
        self.sock.connect(self._path)


class _Pool:
    """A caller may have only so many connections over all its processes, so one at rest keeps one."""

    def __init__(self) -> None:
        self.idle: deque[HTTPConnection] = deque()
        self.in_use: set[HTTPConnection] = set()

    def take(self) -> HTTPConnection | None:
        try:
            return self.idle.pop()
        except IndexError:
            return None

    def give_back(self, connection: HTTPConnection, is_reusable: bool) -> None:
        self.in_use.discard(connection)
        if not self.in_use:
            self.close()
        if is_reusable:
            self.idle.append(connection)
        else:
            connection.close()

    def close(self) -> None:
        """In a forked child this closes only the child's copies."""
        while connection := self.take():
            connection.close()

    __del__ = close


class Server:
    def __init__(
        self,
        name: str,
        headers: dict[str, str],
        tls: Callable[[], ssl.SSLContext],
        allow_plaintext: bool,
    ) -> None:
        self.name = name
        self._headers = headers
        self._pool = PerProcess(_Pool)
        self._prefix = ""
        self._connect: Callable[[], HTTPConnection]
        if name.startswith("unix:"):
            self._connect = lambda: _UnixConnection(name.removeprefix("unix:"))
            return
        address = _settings.network_address(name, allow_plaintext)
        self._prefix = address.path.rstrip("/")
        host = address.hostname or ""
        if address.scheme == "http":
            port = address.port or 80
            self._connect = lambda: HTTPConnection(host, port, timeout=_CONNECT_SECONDS)
            return
        port = address.port or 443
        context = tls()
        self._connect = lambda: HTTPSConnection(
            host, port, timeout=_CONNECT_SECONDS, context=context
        )

    def post(self, request: Request, timeout: float) -> bytes:
        """The body of a successful answer."""
        try:
            return self._post(request, timeout)
        except (OSError, HTTPException) as error:
            # Whatever has lost this connection has most likely lost the idle ones.
            self._pool.get().close()
            is_about_tls = isinstance(error, ssl.SSLError) and error.errno == ssl.SSL_ERROR_SSL
            is_lasting = is_about_tls and "EOF" not in str(error)
            kind = TlsFailed if is_lasting else Unreachable
            raise kind(f"cannot reach {self.name}: {error}") from None

    def _post(self, request: Request, timeout: float) -> bytes:
        if idle := self._pool.get().take():
            try:
                return self._exchange(idle, request, timeout)
            except (ConnectionError, ssl.SSLError):
                # The daemon has closed it meanwhile, and so most likely the others.
                self._pool.get().close()
        return self._exchange(self._connect(), request, timeout)

    def _exchange(self, connection: HTTPConnection, request: Request, timeout: float) -> bytes:
        headers = self._headers | {"Content-Type": request.content_type}
        pool = self._pool.get()
        pool.in_use.add(connection)
        is_reusable = False
        try:
            if connection.sock is None:
                connection.connect()
            connection.sock.settimeout(timeout)
            connection.request("POST", self._prefix + request.target, request.body, headers)
            reply = connection.getresponse()
            body = reply.read()
            is_reusable = reply.status == 200
        finally:
            pool.give_back(connection, is_reusable)
        content_type = reply.headers.get_content_type()
        if reply.status != 200 or content_type != request.content_type:
            raise self._failure(reply.status, content_type, body)
        return body

    def _failure(self, status: int, content_type: str, body: bytes) -> Error:
        if content_type == "application/problem+json":
            return refusal(json.loads(body))
        detail = (
            f"{self.name} answered HTTP {status} with {content_type}, as no daemon does;"
            " give the address of grpc.listen, and check any proxy"
        )
        if status >= 500 or status in (408, 429):
            return Unreachable(detail)
        return refusal({"status": status, "detail": detail})
