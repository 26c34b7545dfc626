"""One request, as hooks, routes and classes see it."""

import weakref
from asyncio import AbstractEventLoop
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import ExitStack
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NoReturn, Protocol, TypeVar, overload

import msgspec
from litestar.connection import ASGIConnection
from litestar.exceptions import ClientException
from litestar.types import Scope
from mcp.server.auth.provider import AccessToken

from app_kit.locales import Translations
from mcp_core.asking import CannotAsk, Interview, Question, Root, questions
from mcp_core.auth import TOKEN_KEY
from mcp_core.caller import identify
from mcp_core.errors import ProtocolError
from mcp_core.reports import LogLevel, Reports
from mcp_core.results import PromptMessage

if TYPE_CHECKING:
    from mcp_core.catalog import Entry
    from mcp_core.server import Server
    from mcp_core.transport.reply import Reply

CONTEXT_KEY = "mcp_context"
"""Where an in-process request's scope holds the context of the call that made it."""

A = TypeVar("A")
B = TypeVar("B")
C = TypeVar("C")


class Session(Protocol):
    """What a client of an older revision says once, where the newest says it in each request."""

    @property
    def key(self) -> str: ...

    async def log_level(self, ctx: "RequestContext") -> str: ...


class RequestContext:
    """The caller and the call. Each request has its own."""

    # The defaults sit on the class, so that a request pays only for what it sets.
    context: Mapping[str, Any] = MappingProxyType({})
    """What the plugin's `context` hook returned."""
    id: int | str | None = None
    method: str = ""
    params: Mapping[str, Any] = MappingProxyType({})
    revision: str = ""
    client_capabilities: Mapping[str, Any] = MappingProxyType({})
    chosen_locale: str | None = None
    entry: "Entry | None" = None
    """What is being run."""
    cancelled: bool = False
    """Whether the call was cancelled or ran out of time. Work in a thread should then stop."""

    body: bytes = b""
    session: Session | None = None
    log_level: str | None = None
    loop: AbstractEventLoop | None = None
    """The event loop, from the moment that there is a call to report on."""
    reports: Reports | None = None
    interview: Interview | None = None
    deferred: tuple[Callable[[], object], ...] = ()

    def __init__(
        self, server: "Server", scope: Scope, headers: Mapping[str, str], reply: "Reply"
    ) -> None:
        self.server = server
        self.scope = scope
        self.headers = headers
        """The HTTP headers, by lower-case name."""
        self.reply = reply

    @staticmethod
    def detached(scope: Scope) -> "RequestContext":
        """The context of a plain HTTP request: reports go nowhere, and nobody can be asked."""
        return _Detached(scope)

    @property
    def token(self) -> AccessToken | None:
        """The verified token."""
        return self.scope.get(TOKEN_KEY)  # type: ignore[return-value]

    @property
    def user(self) -> Any:
        """The token's subject, or the user that the app's own middleware found, or None."""
        return self.scope.get("user")

    @property
    def caller(self) -> str | None:
        """A stable name for the user and the client together, or None for a stranger."""
        return identify(self.scope, self.headers)

    @property
    def address(self) -> str | None:
        """What a stranger is counted by. None on loopback: the developer, or everybody's proxy."""
        client = self.scope.get("client")
        return client[0] if client and client[0] not in ("127.0.0.1", "::1") else None

    @property
    def audience(self) -> tuple[str, str]:
        """The server and the endpoint that were called, to which sealed values are bound."""
        return self.server.config.name, self.scope["path"]

    @property
    def locale(self) -> str:
        wanted = self.chosen_locale or self.headers.get("accept-language")
        return self._translations.negotiate(wanted)

    @property
    def connection(self) -> ASGIConnection[Any, Any, Any, Any]:
        """Litestar's view of the HTTP request."""
        return ASGIConnection(self.scope)

    @property
    def can_elicit(self) -> bool:
        """Whether the client can show the user a form."""
        return questions.is_declared(self.client_capabilities, "elicitation", "form")

    def gettext(self, text: str) -> str:
        """`text` in this request's locale."""
        return self._translations.gettext(self.locale, text)

    def progress(
        self, value: float, total: float | None = None, message: str | None = None
    ) -> Awaitable[None]:
        """Report progress, if the client asked for it and `value` is above the last one."""
        return self._reports().progress(value, total, message)

    def log(self, level: LogLevel, data: object, *, logger: str | None = None) -> Awaitable[None]:
        """Send text or any JSON to the client's log, if it wants messages of this level."""
        return self._reports().log(level, data, logger)

    @overload
    def elicit(self, message: str, form: type[A], *, key: str | None = None) -> Question[A]: ...
    @overload
    def elicit(
        self, message: str, form: Mapping[str, Any], *, key: str | None = None
    ) -> Question[dict[str, Any]]: ...
    @overload
    def elicit(self, message: str, *, url: str, key: str | None = None) -> Question[None]: ...
    def elicit(
        self,
        message: str,
        form: type | Mapping[str, Any] | None = None,
        *,
        url: str | None = None,
        key: str | None = None,
    ) -> Question[Any]:
        """Ask the user to fill in a form (a struct or a JSON Schema), or to visit `url`.

        The handler runs again from its start with the answer. Raises `DeclinedError` unless the
        user accepts.
        """
        if form is not None and url is None:
            return questions.form(self, message, form, key)
        if url is not None and form is None:
            return questions.visit(self, message, url, key)
        raise TypeError("Give elicit() either a form or a url. For yes or no, use confirm().")

    def confirm(self, message: str, *, key: str | None = None) -> Question[bool]:
        """Ask the user for a yes. Anything else is False."""
        return questions.confirmation(self, message, key)

    def sample(
        self,
        prompt: str | Sequence[PromptMessage],
        *,
        max_tokens: int = 1000,
        system_prompt: str | None = None,
        temperature: float | None = None,
        key: str | None = None,
    ) -> Question[str]:
        """Ask the client's model for text."""
        given = {"maxTokens": max_tokens, "systemPrompt": system_prompt, "temperature": temperature}
        return questions.sampling(self, prompt, given, key)

    def roots(self, *, key: str | None = None) -> Question[list[Root]]:
        """Ask the client which folders it works in."""
        return questions.roots(self, key)

    @overload
    def ask(self, a: Question[A], b: Question[B], /) -> Question[tuple[A, B]]: ...
    @overload
    def ask(
        self, a: Question[A], b: Question[B], c: Question[C], /
    ) -> Question[tuple[A, B, C]]: ...
    @overload
    def ask(self, *several: Question[Any]) -> Question[tuple[Any, ...]]: ...
    def ask(self, *several: Question[Any]) -> Question[tuple[Any, ...]]:
        """Ask several questions in one round trip. The answers come in the same order."""
        return questions.together(self, several)

    def defer(self, callback: Callable[[], object]) -> None:
        """Call a plain function once the reply has ended, however it ended."""
        self.deferred = (*self.deferred, callback)

    def close(self) -> None:
        self.reports = None  # a cycle would leave the request to the garbage collector
        if self.deferred:
            with ExitStack() as stack:
                for callback in self.deferred:
                    stack.callback(callback)

    def params_as_sent(self) -> dict[str, Any]:
        """A fresh copy: a handler may have changed the lists and objects that it was given."""
        params: dict[str, Any] = msgspec.json.decode(self.body)["params"]
        return params

    def refuse_to_ask(self) -> NoReturn:
        raise CannotAsk(ProtocolError(f"This asks a question, which {self.method} does not allow."))

    @property
    def _translations(self) -> Translations:
        return self.server.translations

    def _reports(self) -> Reports:
        if self.reports is None:
            self.reports = Reports(self)
        return self.reports


class _Detached(RequestContext):
    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        self.headers = {k.decode(): v.decode("latin-1") for k, v in scope.get("headers", ())}

    def defer(self, callback: Callable[[], object]) -> None:
        weakref.finalize(self, callback)

    def refuse_to_ask(self) -> NoReturn:
        raise ClientException("This asks the user a question, which needs an MCP client.")

    @property
    def _translations(self) -> Translations:
        try:
            plugin: Any = self.scope["litestar_app"].plugins.get("MCPPlugin")
        except KeyError:
            return Translations()
        translations: Translations = plugin.translations
        return translations

    def _reports(self) -> Reports:
        return Reports(self)
