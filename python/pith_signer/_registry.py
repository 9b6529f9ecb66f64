"""A pinned registry, whose keys are kept up to date and whose log is asked for proofs."""

import time
from collections.abc import Iterable
from datetime import datetime, timedelta, timezone

from . import _native
from ._documents import Document, File, Location, as_bytes, as_bytes_if_given
from ._errors import KeysRefused
from ._per_process import PerProcess
from ._saved_keys import SavedKeys
from ._verdict import Verdict, check, verdict_and_problems
from ._verify import Inputs, checker_for

_REFRESH_SECONDS = 300


class Registry:
    """`site` is its URL, or a mirror's folder. `trust` is a pin that you have from somewhere else.

    With `keys_file` the keys outlast the process, so that a later one also refuses a rollback.
    Threads and forked processes may share a Registry, and processes its file.
    """

    def __init__(
        self,
        site: Location,
        *,
        trust: str,
        keys_file: Location | None = None,
        require_logged: bool = True,
        policy: File | None = None,
        max_age: timedelta | None = None,
        ca_file: Location | None = None,
    ) -> None:
        self._site = PerProcess(lambda: _native.Site(site, ca_file))
        self._trust = trust
        self._require_logged = require_logged
        self._policy = as_bytes_if_given(policy)
        self._max_age = max_age
        self._keys = SavedKeys(keys_file)
        self._refresh_at = 0.0

    def refresh(self) -> str:
        """Fetches the key document now, and returns its text. Verifying does this by itself.

        It raises `KeysRefused` for a rollback, a fork or a missing pin, and `Unreachable`.
        """
        self._refresh_at = 0.0
        try:
            text = self._keys.replace(
                lambda known: self._site.get().key_document(known, self._trust)
            )
        except _native.Stopped as stop:
            verdict, [cause] = verdict_and_problems(stop)
            if verdict == "unreadable":
                raise ValueError(cause) from None
            raise KeysRefused(cause, verdict) from None
        self._refresh_at = time.monotonic() + _REFRESH_SECONDS
        return text

    def verify(self, document: Document) -> Verdict:
        """It raises as `refresh` does, since keys that cannot be renewed decide nothing."""
        return self.verify_many([document])[0]

    def verify_many(self, documents: Iterable[Document]) -> list[Verdict]:
        """One verdict for each, in order. The log is opened once for them all."""
        texts = [as_bytes(document) for document in documents]
        if time.monotonic() >= self._refresh_at:
            self.refresh()
        if self._require_logged or self._policy is not None or self._max_age is not None:
            return self._check(texts, self._site.get())
        offline = self._check(texts, None)
        # A newer key, or a revoked one's signature, needs the log.
        undecided = [text for text, found in zip(texts, offline) if found.verdict == "undecided"]
        online = iter(self._check(undecided, self._site.get()) if undecided else [])
        return [next(online) if found.verdict == "undecided" else found for found in offline]

    def _check(self, texts: list[bytes], log: _native.Site | None) -> list[Verdict]:
        inputs = Inputs(
            self._keys.current, self._trust, self._policy, self._require_logged, log=log
        )
        if self._max_age is not None:
            inputs = inputs._replace(max_age=(self._max_age, datetime.now(timezone.utc)))
        try:
            checker = checker_for(inputs)
            # Or the site could take back a revocation that it has just shown.
            if checker.newer_keys and not self._keys.keep(checker.newer_keys):
                self.refresh()
        except _native.Stopped as stop:
            return [Verdict(*verdict_and_problems(stop)) for _ in texts]
        return [check(checker, text) for text in texts]
