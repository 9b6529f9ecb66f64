"""Signs documents with a pith-signer registry, and verifies what it has signed.

`Client` and `AsyncClient` sign. `verify` checks a document against saved keys, and `Registry`
fetches the keys and proofs too. Only the names here are public.
"""

from ._async_client import AsyncClient
from ._client import Client
from ._documents import canonical, digest, pith_number
from ._errors import (
    Error,
    InvalidDocument,
    KeysRefused,
    NotAllowed,
    Refused,
    Retracted,
    Unavailable,
    Unreachable,
    WrongKey,
)
from ._logs import LogVerdict, audit, compare
from ._registry import Registry
from ._verdict import Signature, Verdict
from ._verify import verify

__all__ = [
    "AsyncClient",
    "Client",
    "Error",
    "InvalidDocument",
    "KeysRefused",
    "LogVerdict",
    "NotAllowed",
    "Refused",
    "Registry",
    "Retracted",
    "Signature",
    "Unavailable",
    "Unreachable",
    "Verdict",
    "WrongKey",
    "audit",
    "canonical",
    "compare",
    "digest",
    "pith_number",
    "verify",
]
