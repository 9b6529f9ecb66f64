"""Signs over the JSON API, with retries and failover."""

from __future__ import annotations

import time
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal, overload

from . import _calls
from ._base_client import BaseClient
from ._documents import Document, File
from ._errors import Refused
from ._retry import Retry

if TYPE_CHECKING:
    from typing_extensions import Unpack

Purpose = Literal["receipt", "event", "bundle"]


class Client(BaseClient):
    """Threads may share one, and so may the workers of a forking server."""

    @overload
    def sign(
        self, document: Mapping[str, Any], **options: Unpack[_calls.Options]
    ) -> dict[str, Any]: ...
    @overload
    def sign(self, document: File, **options: Unpack[_calls.Options]) -> str: ...
    def sign(self, document: Document, **options: Unpack[_calls.Options]) -> Any:
        """Signs a record, an event or a bundle. A dict comes back as a dict, and the rest as text."""
        return self._call(_calls.of_document(document, options))

    @overload
    def sign_many(
        self, documents: Iterable[File], **options: Unpack[_calls.Options]
    ) -> list[str | Refused]: ...
    @overload
    def sign_many(
        self, documents: Iterable[Mapping[str, Any]], **options: Unpack[_calls.Options]
    ) -> list[dict[str, Any] | Refused]: ...
    def sign_many(
        self, documents: Iterable[Document], **options: Unpack[_calls.Options]
    ) -> list[Any]:
        """Signs any number, in order. One that is refused has its exception in its place."""
        results = []
        for call in _calls.of_many(documents, options):
            results += self._call(call, waits_out_a_rate=True)
        return results

    def sign_digest(
        self, sha256: bytes | str, purpose: Purpose = "receipt", **options: Unpack[_calls.Options]
    ) -> dict[str, Any]:
        """The block for 32 bytes, or their hex. It takes the permission `digest`."""
        block: dict[str, Any] = self._call(_calls.of_digest(sha256, purpose, options))
        return block

    def _call(self, call: _calls.Call, waits_out_a_rate: bool = False) -> Any:
        retry = Retry(self._replicas, call, waits_out_a_rate)
        while pause := retry.round():
            time.sleep(pause)
        return retry.result
