"""What the two clients share: their settings and their connections."""

from collections.abc import Iterable
from functools import cache

from . import _settings
from ._documents import Location
from ._retry import Replicas
from ._server import Server


class BaseClient:
    def __init__(
        self,
        server: str | Iterable[str] | None = None,
        *,
        token: str | None = None,
        token_file: Location | None = None,
        ca_file: Location | None = None,
        cert_file: Location | None = None,
        key_file: Location | None = None,
        allow_plaintext: bool = False,
        retry_for: float = 30,
        timeout: float = 10,
    ) -> None:
        """Reads the files that are named. It connects when it is first used.

        `server` is unix:PATH, https://HOST:PORT or http://127.0.0.1:PORT, or a list of replicas.
        What is left out comes from signerctl's variables, such as SIGNER_SERVER. A call is retried
        for `retry_for` seconds, and a replica that is silent for `timeout` is passed over.
        """
        headers = _settings.authorization(token, token_file)
        tls = cache(lambda: _settings.tls(ca_file, cert_file, key_file))
        names = _settings.servers(server)
        servers = [Server(name, headers, tls, allow_plaintext) for name in names]
        self._replicas = Replicas(servers, retry_for, timeout)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({[server.name for server in self._replicas.servers]})"
