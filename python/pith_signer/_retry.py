"""Takes one call round the replicas. It never sleeps, so that both clients can use it."""

import time
from typing import Any

from ._calls import Call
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

    def in_order(self) -> list[Server]:
        first = self.servers.index(self.last_to_answer)
        return self.servers[first:] + self.servers[:first]


class Retry:
    def __init__(self, replicas: Replicas, call: Call, waits_out_a_rate: bool) -> None:
        self.result: Any = None
        self._replicas = replicas
        self._call = call
        self._waits_out_a_rate = waits_out_a_rate
        self._deadline = time.monotonic() + replicas.retry_for
        self._pause = 0.0

    def round(self) -> float | None:
        """Tries each replica, and blocks. Returns None once `result` is set, or else the seconds to
        wait for the next round. It raises if there is to be none."""
        errors: list[Error] = []
        for server in self._replicas.in_order():
            try:
                body = server.post(self._call.request, self._replicas.timeout)
                self.result = self._call.read(body)
            except (Unavailable, Unreachable) as error:
                errors.append(error)
            else:
                self._replicas.last_to_answer = server
                return None
        return self._pause_after(errors)

    def _pause_after(self, errors: list[Error]) -> float:
        self._pause = min(max(2 * self._pause, _FIRST_PAUSE), _LONGEST_PAUSE)
        spoken = [error for error in errors if isinstance(error, Unavailable)]
        if self._waits_out_a_rate and any(error.reason == "RATE_LIMITED" for error in spoken):
            self._deadline = time.monotonic() + self._replicas.retry_for
            return self._pause
        is_hopeless = all(isinstance(error, TlsFailed) for error in errors)
        if is_hopeless or time.monotonic() + self._pause > self._deadline:
            # A daemon's own words say more than a replica's silence.
            raise spoken[0] if spoken else errors[-1]
        return self._pause
