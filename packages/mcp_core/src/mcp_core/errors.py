"""What can go wrong, sorted by who is told."""

from typing import Any

from mcp_types import INVALID_PARAMS


class DeclarationError(Exception):
    """A mistake that stops start-up. The message names the place and the fix."""

    def __init__(self, place: str, problem: str) -> None:
        super().__init__(place, problem)

    def __str__(self) -> str:
        return ": ".join(self.args)


class PublicError(Exception):
    """A failure whose message is for the model. Any other exception is masked."""

    status: int | None = None
    """The HTTP status, if a route or a guard refused."""
    _unexplained = "The operation failed."

    def __str__(self) -> str:
        return super().__str__() or self._unexplained  # model providers refuse an empty error


class ArgumentError(PublicError):
    """The arguments do not fit the schema."""


class NotFoundError(PublicError):
    """What was asked for does not exist. From a resource, it is the protocol's "not found"."""

    _unexplained = "Not found."


class CrashError(Exception):
    """Stands in for a crash that has been reported. Its message is safe to send."""


class ProtocolError(Exception):
    """A JSON-RPC error, sent as it is. `status` is the HTTP status, unless a stream is open."""

    def __init__(
        self,
        message: str,
        code: int = INVALID_PARAMS,
        data: Any = None,
        *,
        status: int = 200,
        headers: dict[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.data = data
        self.status = status
        self.headers = headers


class MissingResourceError(ProtocolError):
    """No resource has this URI. Its code differs between revisions."""

    def __init__(self, uri: str, message: str = "Resource not found") -> None:
        super().__init__(message, data={"uri": uri})


class Interruption(BaseException):
    """Unwinds a handler that has not failed, as when it asks the user something.

    Like a cancellation it is no `Exception`, so it rolls transactions back and passes by
    `except Exception`, exception handlers and error trackers.
    """
