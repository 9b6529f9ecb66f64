"""Keeps connections, threads and locks from being shared across a fork."""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class PerProcess(Generic[T]):
    """A value that each process makes for itself, when it first needs it."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._values: dict[int, T] = {}

    def get(self) -> T:
        process = os.getpid()
        if process not in self._values:
            # No lock, which a fork could leave held. Of two threads that race, both get the first.
            self._values.setdefault(process, self._make())
            for ancestor in set(self._values) - {process}:
                self._values.pop(ancestor, None)
        return self._values[process]
