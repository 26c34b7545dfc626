"""Letting every dependency of a request that ends early roll back.

Litestar throws a cancellation into the first generator dependency only, and leaves those that
have started to the garbage collector when a later one raises. So they are noted as they start.
"""

import logging
from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from contextlib import suppress
from contextvars import ContextVar
from functools import update_wrapper
from inspect import isasyncgen
from typing import Any, TypeAlias

from litestar.exceptions import LitestarException
from litestar.handlers import BaseRouteHandler

from mcp_core.errors import Interruption

logger = logging.getLogger("moorage.mcp")

Started: TypeAlias = list[AsyncGenerator[Any, None] | Generator[Any, None, None]]

STARTED: ContextVar[Started | None] = ContextVar("mcp_started_dependencies", default=None)


class _Noted:
    """A generator function whose generators join the running request's list, if it has one."""

    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function, updated=())
        self._function = function

    def __call__(self, /, **keywords: Any) -> Any:
        generator = self._function(**keywords)
        if (started := STARTED.get()) is not None:
            started.append(generator)
        return generator


def note_generators(handler: BaseRouteHandler) -> None:
    for provider in handler.resolve_dependencies().values():
        yields = provider.has_async_generator_dependency or provider.has_sync_generator_dependency
        if yields and not isinstance(provider.dependency, _Noted):
            provider.dependency = _Noted(provider.dependency)


async def unwind(started: Started, cause: BaseException) -> None:
    """Throw `cause` into the generators that are still waiting at their `yield`, last first."""
    for generator in reversed(started):
        try:
            if isasyncgen(generator):
                if generator.ag_frame is not None:
                    await generator.athrow(cause)
            elif isinstance(generator, Generator):
                generator.throw(cause)
        except (StopIteration, StopAsyncIteration):
            pass
        except BaseException as error:  # the others must still be unwound
            if error is not cause and isinstance(error, Exception):
                logger.exception("A dependency failed while it was rolling back")


async def tell_hooks(scope: Any) -> None:
    """Show the app's `before_send` hooks a response: that is where plugins close a session."""
    for hook in scope["litestar_app"].before_send:
        with suppress(Exception):  # it may be this hook's failure that ended the request
            await hook({"type": "http.response.start", "status": 500, "headers": []}, scope)
            await hook({"type": "http.response.body", "body": b"", "more_body": False}, scope)


def unwrap(error: BaseException) -> BaseException:
    """What was really raised, without the wrapping of task groups and of a response under way."""
    causes = list(_causes(error))
    failures = [cause for cause in causes if isinstance(cause, Exception)]
    if len(failures) > 1:
        return ExceptionGroup("Several tasks of one request failed", failures)
    questions = (each for each in causes if isinstance(each, Interruption))
    return failures[0] if failures else next(questions, causes[0])


def _causes(error: BaseException) -> Iterator[BaseException]:
    if isinstance(error, BaseExceptionGroup):
        for inner in error.exceptions:
            yield from _causes(inner)
    elif type(error) is LitestarException and error.__cause__ is not None:
        yield from _causes(error.__cause__)
    else:
        yield error
