"""Methods that turn an exception into a result."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar

from mcp_core.auth import ChallengeError, InsufficientScopeError
from mcp_core.errors import DeclarationError, ProtocolError

Method = TypeVar("Method", bound=Callable[..., Any])
Rescues: TypeAlias = dict[type[BaseException], str]
"""The name of the method that handles each type of exception."""

_MARK = "__mcp_rescues__"
_FOR_THE_CLIENT = (ProtocolError, ChallengeError, InsufficientScopeError)


def rescue_from(*types: type[Exception]) -> Callable[[Method], Method]:
    """Handle these exceptions with a method that takes the exception and returns the result."""
    if not types or not all(isinstance(t, type) and issubclass(t, Exception) for t in types):
        raise DeclarationError("@rescue_from", "name exception classes: @rescue_from(KeyError).")

    def mark(method: Method) -> Method:
        setattr(method, _MARK, (*types, *getattr(method, _MARK, ())))
        return method

    return mark


def rescues_of(cls: type) -> Rescues:
    """A class's handlers and its bases'. For one type of exception, the subclass's wins."""
    return {
        exception: name
        for base in reversed(cls.__mro__)
        for name, member in vars(base).items()
        for exception in getattr(member, _MARK, ())
        if getattr(cls, name) is not None
    }


def find_rescue(rescues: Rescues, error: BaseException) -> tuple[str, BaseException] | None:
    """The most specific handler for the error, or else for its cause, and what it is to get.

    Nothing rescues a request to sign in or a protocol error, which the client must see.
    """
    if not isinstance(error, _FOR_THE_CLIENT):
        for each in _causes(error):
            for kind in type(each).__mro__:
                if kind in rescues:
                    return rescues[kind], each
    return None


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__
