"""Why a call failed."""

from typing import Any


class Error(Exception):
    """The base of this package's own exceptions."""


class Unreachable(Error):
    """No daemon or site answered, so nothing is known."""


class KeysRefused(Error):
    """A site's key document lacks the pin, or does not extend the saved one, which is kept.

    `verdict` is "undecided" if a stale cache could explain that, and "not valid" for a fork.
    """

    def __init__(self, message: str, verdict: str = "undecided") -> None:
        super().__init__(message)
        self.verdict = verdict


class Refused(Error):
    """The daemon said no. `reason` is stable, such as "INVALID_JSON", and empty from a proxy."""

    def __init__(self, message: str, reason: str = "", active_key_id: str | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.active_key_id = active_key_id


class InvalidDocument(Refused):
    """The document or the request is wrong, and would be refused again."""


class NotAllowed(Refused):
    """The token or certificate is no caller's, or the caller lacks the permission."""


class WrongKey(Refused):
    """Another key would sign. `active_key_id` names it."""


class Retracted(Refused):
    """This key's signature on this document has been withdrawn."""


class Unavailable(Refused):
    """The daemons were busy or could not sign for as long as the call was retried."""


_BY_STATUS: dict[int, type[Refused]] = {
    400: InvalidDocument,
    401: NotAllowed,
    403: NotAllowed,
    413: InvalidDocument,
    422: InvalidDocument,
}
_BY_REASON: dict[str, type[Refused]] = {"WRONG_KEY": WrongKey, "RETRACTED": Retracted}


def refusal(problem: dict[str, Any]) -> Refused:
    """From an RFC 9457 problem."""
    reason = problem.get("reason", "")
    kind = _BY_REASON.get(reason) or _BY_STATUS.get(problem.get("status", 0), Refused)
    if problem.get("retryable"):
        kind = Unavailable
    return kind(problem.get("detail", reason), reason, problem.get("active_key_id"))
