"""`Client` for asyncio."""

from __future__ import annotations

import asyncio
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, overload

from . import _calls
from ._base_client import BaseClient
from ._client import Purpose
from ._documents import Document, File
from ._errors import Refused
from ._per_process import PerProcess
from ._retry import Retry

if TYPE_CHECKING:
    from typing_extensions import Unpack

# The standard library's HTTP blocks. These are not the loop's own threads, which are too few.
_threads = PerProcess(lambda: ThreadPoolExecutor(16, "pith-signer"))


class AsyncClient(BaseClient):
    """It has the methods of `Client`. Any number of tasks, loops and processes may share one."""

    @overload
    async def sign(
        self, document: Mapping[str, Any], **options: Unpack[_calls.Options]
    ) -> dict[str, Any]: ...
    @overload
    async def sign(self, document: File, **options: Unpack[_calls.Options]) -> str: ...
    async def sign(self, document: Document, **options: Unpack[_calls.Options]) -> Any:
        return await self._call(_calls.of_document(document, options))

    @overload
    async def sign_many(
        self, documents: Iterable[File], **options: Unpack[_calls.Options]
    ) -> list[str | Refused]: ...
    @overload
    async def sign_many(
        self, documents: Iterable[Mapping[str, Any]], **options: Unpack[_calls.Options]
    ) -> list[dict[str, Any] | Refused]: ...
    async def sign_many(
        self, documents: Iterable[Document], **options: Unpack[_calls.Options]
    ) -> list[Any]:
        results = []
        for call in _calls.of_many(documents, options):
            results += await self._call(call, waits_out_a_rate=True)
        return results

    async def sign_digest(
        self, sha256: bytes | str, purpose: Purpose = "receipt", **options: Unpack[_calls.Options]
    ) -> dict[str, Any]:
        block: dict[str, Any] = await self._call(_calls.of_digest(sha256, purpose, options))
        return block

    async def _call(self, call: _calls.Call, waits_out_a_rate: bool = False) -> Any:
        loop = asyncio.get_running_loop()
        retry = Retry(self._replicas, call, waits_out_a_rate)
        while pause := await loop.run_in_executor(_threads.get(), retry.round):
            await asyncio.sleep(pause)
        return retry.result
