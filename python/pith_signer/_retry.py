"""When to try which replica. It neither calls nor sleeps, so both clients follow it."""

import time
from collections.abc import Iterator

from ._errors import Error, Unavailable, Unreachable
from ._server import Server, TlsFailed

_FIRST_PAUSE = 0.01
_LONGEST_PAUSE = 0.5


class Replicas:
    def __init__(self, servers: list[Server], retry_for: float, timeout: float) -> None:
        self.servers = servers
        self.retry_for = retry_for
        self.timeout = timeout
        self.last_to_answer = servers[0]


class Retry:
    """For one call. Each replica is tried at least once, with a growing pause after each round."""

    def __init__(self, replicas: Replicas, waits_out_a_rate: bool) -> None:
        self._replicas = replicas
        self._waits_out_a_rate = waits_out_a_rate
        self._errors: list[Error] = []

    def __iter__(self) -> Iterator[tuple[float, Server]]:
        """The seconds to wait, and the replica to try then. It ends when the call is given up."""
        servers = self._replicas.servers
        deadline = time.monotonic() + self._replicas.retry_for
        pause = 0.0
        while True:
            self._errors = []
            first = servers.index(self._replicas.last_to_answer)
            yield pause, servers[first]
            for server in servers[first + 1 :] + servers[:first]:
                yield 0, server
            pause = min(max(2 * pause, _FIRST_PAUSE), _LONGEST_PAUSE)
            if self._waits_out_a_rate and any(map(_is_about_the_rate, self._errors)):
                deadline = time.monotonic() + self._replicas.retry_for
                continue
            is_hopeless = all(isinstance(error, TlsFailed) for error in self._errors)
            if is_hopeless or time.monotonic() + pause > deadline:
                return

    def succeeded(self, server: Server) -> None:
        self._replicas.last_to_answer = server

    def failed(self, error: Error) -> None:
        """It raises the error, unless another try may help."""
        if not isinstance(error, (Unavailable, Unreachable)):
            raise error
        self._errors.append(error)

    def error(self) -> Error:
        """A daemon's own words say more than a replica's silence."""
        spoken = [error for error in self._errors if isinstance(error, Unavailable)]
        return spoken[0] if spoken else self._errors[-1]


def _is_about_the_rate(error: Error) -> bool:
    return isinstance(error, Unavailable) and error.reason == "RATE_LIMITED"
