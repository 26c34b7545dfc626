"""Noticing a commit that fails in a `before_send` hook which then says nothing.

advanced-alchemy's autocommit hook does that, and the route's 201 goes out for a row that is lost.
"""

import sys
from contextvars import ContextVar
from functools import cache
from typing import Any

from litestar import Litestar
from litestar.types import Message

from mcp_core.routes.exchange import EXCHANGE_KEY

_COMMITTING: ContextVar[set[object] | None] = ContextVar("mcp_committing", default=None)


def watch_commits(app: Litestar) -> None:
    if app.before_send and "sqlalchemy.orm" in sys.modules:
        _listen()
        app.before_send = [_watched(hook) for hook in app.before_send]


@cache
def _listen() -> None:
    from sqlalchemy import event  # not a dependency: it is there if the app has imported it
    from sqlalchemy.orm import Session

    @event.listens_for(Session, "before_commit")
    def begin(session: Session) -> None:
        if (sessions := _COMMITTING.get()) is not None:
            sessions.add(session)

    @event.listens_for(Session, "after_commit")
    def end(session: Session) -> None:
        if (sessions := _COMMITTING.get()) is not None:
            sessions.discard(session)


def _watched(hook: Any) -> Any:
    async def watched(message: Message, scope: Any) -> None:
        if EXCHANGE_KEY not in scope:
            await hook(message, scope)
            return
        unfinished: set[object] = set()
        token = _COMMITTING.set(unfinished)
        try:
            await hook(message, scope)
        finally:
            _COMMITTING.reset(token)
        if unfinished:
            raise RuntimeError(f"A commit failed in {hook!r}, which did not raise the error.")

    return watched
