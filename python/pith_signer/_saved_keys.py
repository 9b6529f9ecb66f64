"""A registry's key document, in memory and perhaps in a file. Only a newer one takes its place."""

import fcntl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from . import _native
from ._documents import Location
from ._per_process import PerProcess

# A lock on a file keeps out other processes, and not this one's threads.
_locks_by_file: "PerProcess[dict[Path, threading.Lock]]" = PerProcess(dict)


class SavedKeys:
    def __init__(self, file: Location | None) -> None:
        self.current: bytes | None = None
        # What a log has shown, and could not be saved. Whatever is saved next must extend it too.
        self._shown: bytes | None = None
        self._file = None if file is None else Path(file).resolve()
        self._own_lock = PerProcess(threading.Lock)

    def replace(self, fetch: Callable[[list[bytes]], str]) -> str:
        """`fetch` gives a key document that extends each of those that it is handed."""
        with self._locked() as known:
            text = fetch(known)
            self._save(text)
            return text

    def keep(self, shown: str) -> bool:
        """Returns whether it extends all that is known, and so has been saved."""
        with self._locked() as known:
            if all(_native.follows(shown, keys) for keys in known):
                self._save(shown)
                return True
            self._shown = self._shown or shown.encode()
            return False

    def _save(self, text: str) -> None:
        self.current = text.encode()
        self._shown = None
        if self._file is not None and self._on_disk() != self.current:
            _native.save(self._file, text)

    def _on_disk(self) -> bytes | None:
        return self._file.read_bytes() if self._file and self._file.exists() else None

    def _known(self) -> list[bytes]:
        found = dict.fromkeys([self.current, self._on_disk(), self._shown])
        return [keys for keys in found if keys is not None]

    @contextmanager
    def _locked(self) -> Iterator[list[bytes]]:
        if self._file is None:
            with self._own_lock.get():
                yield self._known()
            return
        threads = _locks_by_file.get().setdefault(self._file, threading.Lock())
        with threads, open(f"{self._file}.lock", "a") as processes:
            fcntl.lockf(processes, fcntl.LOCK_EX)
            yield self._known()
