from os import PathLike
from typing import final

from ._verify import Inputs

class Stopped(Exception):
    """Its arguments are a verdict and a cause."""

@final
class Site:
    def __new__(
        cls, location: str | PathLike[str], ca_file: str | PathLike[str] | None
    ) -> Site: ...
    def key_document(self, saved: list[bytes], pin: str) -> str: ...

@final
class Checker:
    def __new__(cls, given: Inputs) -> Checker: ...
    @property
    def has_newer_keys(self) -> bool: ...
    def check(self, document: bytes) -> str: ...

def canonical(document: bytes) -> bytes: ...
def identify(document: bytes) -> tuple[str, str | None]: ...
def save(path: str | PathLike[str], text: str) -> None: ...
def audit(
    site: Site,
    keys: bytes | None,
    pin: str | None,
    policy: bytes | None,
    mirror: str | PathLike[str] | None,
) -> str: ...
def compare(
    locations: list[str | PathLike[str]], keys: bytes | None, ca_file: str | PathLike[str] | None
) -> None: ...
