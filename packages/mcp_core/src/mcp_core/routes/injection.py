"""Calling a plain function with an app's Litestar dependencies and guards.

Litestar resolves those only for a route, so each such function gets one. No router knows it,
which keeps it out of reach over HTTP.
"""

import inspect
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import islice
from typing import Any, TypeAlias

from litestar import Litestar, Request, Response
from litestar.concurrency import sync_to_thread
from litestar.datastructures import ImmutableState, State
from litestar.di import NamedDependency
from litestar.exceptions import ImproperlyConfiguredException
from litestar.handlers import HTTPRouteHandler
from litestar.params import SkipValidation
from litestar.response.base import ASGIResponse
from litestar.routes import HTTPRoute
from litestar.types import ASGIApp, Guard, Message, Receive, Scope, Send
from litestar.typing import FieldDefinition
from litestar.utils.scope.state import CONNECTION_STATE_KEY
from litestar.utils.signature import get_fn_type_hints

from mcp_core.catalog import Complete
from mcp_core.completion import MAX_VALUES
from mcp_core.context import RequestContext
from mcp_core.errors import DeclarationError
from mcp_core.hooks import settle
from mcp_core.routes.exchange import EXCHANGE_KEY, Exchange
from mcp_core.routes.failures import check_outcome
from mcp_core.routes.unwinding import note_generators

Work: TypeAlias = Callable[..., Awaitable[Any]]

_WORK_KEY = "mcp_work"
_REFUSAL_BYTES = 16_384
_Dependency: TypeAlias = NamedDependency[SkipValidation[Any]]


class ValueHandler(HTTPRouteHandler):
    """Hands its function's value to the in-process caller as it is, in place of a response."""

    async def to_response(self, app: Litestar, data: Any, request: Any) -> ASGIApp:
        if isinstance(data, Response):  # a `before_request` hook has answered in its place
            return await super().to_response(app, data, request)
        request.scope[EXCHANGE_KEY].value = (data,)
        return ASGIResponse()


class _InjectingHandler(ValueHandler):
    def resolve_layered_parameters(self) -> dict[str, FieldDefinition]:
        """No request brings the parameters that layers ask for, so only dependencies miss them."""
        providers = self.resolve_dependencies().values()
        read = {name for each in providers for name in each.parsed_fn_signature.parameters}
        return {k: v for k, v in super().resolve_layered_parameters().items() if k in read}


def value_of(exchange: Exchange, handler: HTTPRouteHandler) -> Any:
    """What a `ValueHandler` returned. Raises if the request failed, or never reached it."""
    if exchange.value is None and exchange.status < 400:
        exchange.status = 403  # middleware answered in its place, as with a redirect to sign in
    check_outcome(exchange, handler, b"".join(exchange.chunks))
    return exchange.value[0]


class Injection:
    """`await injection(ctx, work)` runs the guards, then `work(**dependencies)`.

    Generator dependencies see whatever `work` raises, and so does the caller. The app's own
    middleware does not run again: what it left in the endpoint's scope is there.

    Args:
        app: The built app.
        wanted: The annotation of each parameter to fill: one of the app's dependencies by its
            name, or the `Request` or `State` under any name.
        place: Where the function is, for messages.
        guards: Guards to run after the app's.
        like: A route whose guards, middleware and dependencies apply too.
        path: That route's path, whose parameters its guards and dependencies may read.
    """

    def __init__(
        self,
        app: Litestar,
        wanted: Mapping[str, Any],
        place: str,
        *,
        guards: Sequence[Guard] = (),
        like: HTTPRouteHandler | None = None,
        path: str = "/",
    ) -> None:
        model = like or HTTPRouteHandler(http_method="POST")
        handler = self._handler = _InjectingHandler(
            http_method="POST",
            guards=[*(model.guards or ()), *guards],
            dependencies=model.dependencies,
            middleware=model.middleware,
            opt=model.opt,
            dto=None,
            return_dto=None,
        )(_stand_in(wanted))
        handler.owner = model.owner or app
        try:
            handler.on_registration(app)
            route = HTTPRoute(path=path, route_handlers=[handler])
            route.route_handlers = [handler]  # without the OPTIONS handler that it adds
            route.create_handler_map()
        except ImproperlyConfiguredException as error:
            raise DeclarationError(place, error.detail) from None
        note_generators(handler)
        self._before_send = app.before_send
        self._app: Any = route.handle
        innermost_first: list[Any] = handler.resolve_middleware()
        for each in innermost_first[: len(innermost_first) - len(app.middleware)]:
            make, keywords = each if isinstance(each, tuple) else (each, {})
            self._app = make(app=self._app, **keywords)

    async def __call__(
        self, ctx: RequestContext, work: Work, path_params: Mapping[str, Any] | None = None
    ) -> Any:
        scope: dict[str, Any] = {**ctx.scope, "route_handler": self._handler, _WORK_KEY: work}
        # What the app's middleware left stays. Litestar's own state holds the MCP message.
        scope["state"] = {k: v for k, v in scope["state"].items() if k != CONNECTION_STATE_KEY}
        scope["method"], scope["query_string"] = "POST", b""
        if path_params is not None:
            scope["path_params"] = path_params
        exchange = Exchange(b"", _REFUSAL_BYTES)
        await exchange.run(self._with_hooks if self._before_send else self._app, scope)
        return value_of(exchange, self._handler)

    async def _with_hooks(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def hooked(message: Message) -> None:
            for hook in self._before_send:  # where some plugins commit
                await hook(message, scope)
            await send(message)

        await self._app(scope, receive, hooked)


def in_thread(function: Callable[..., Any]) -> Work:
    def run(keywords: dict[str, Any]) -> Any:
        try:
            return function(**keywords)
        except StopIteration as error:  # a future cannot carry it, and would never end
            raise RuntimeError("The function raised StopIteration") from error

    async def work(**keywords: Any) -> Any:
        # A plain decorator over an async function gives back the coroutine.
        return await settle(await sync_to_thread(run, keywords))

    return work


def _stand_in(wanted: Mapping[str, Any]) -> Work:
    """A handler function that asks Litestar for `wanted`, and passes it on to the work."""
    sources = {name: _reserved_name(annotation) or name for name, annotation in wanted.items()}

    async def injected(**given: Any) -> Any:
        keywords = {name: given[source] for name, source in sources.items()}
        return await given["request"].scope[_WORK_KEY](**keywords)

    hints: dict[str, Any] = dict.fromkeys(sources.values(), _Dependency)
    hints |= {"request": Request} | ({"state": State} if "state" in hints else {})
    parameters = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in hints]
    injected.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    injected.__annotations__ = hints | {"return": Any}
    return injected


def _reserved_name(annotation: Any) -> str | None:
    field = FieldDefinition.from_annotation(annotation)
    if field.is_subclass_of(Request):
        return "request"
    return "state" if field.is_subclass_of(ImmutableState) else None


class _NotChosenError(LookupError):
    """A guard reads a path parameter that the user has yet to give, so nothing is suggested."""


class _Known(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        raise _NotChosenError(name)


def completer(
    app: Litestar,
    function: Callable[..., Any],
    place: str,
    *,
    guards: Sequence[Guard] = (),
    like: HTTPRouteHandler | None = None,
    path: str = "/",
    path_params: Callable[[RequestContext, dict[str, str]], Mapping[str, Any]] | None = None,
) -> Complete:
    """One function of the `complete` option. A plain one runs in a thread.

    Of its parameters that are not dependencies, the first takes what is typed so far, and the
    second the other arguments. The keywords are those of `Injection`.
    """
    provided = like.resolve_dependencies() if like else app.dependencies
    hints = get_fn_type_hints(function.func if isinstance(function, partial) else function)
    wanted: dict[str, Any] = {}
    own: list[str] = []
    for name, parameter in inspect.signature(function).parameters.items():
        annotation = hints.get(name, Any)
        if name in provided or _reserved_name(annotation):
            wanted[name] = annotation
        elif parameter.default is parameter.empty or not own:
            own.append(name)
    if len(own) > 2:
        raise DeclarationError(
            place,
            f"a completion function takes the typed text, the other arguments and dependencies. "
            f"Remove {own[2]!r}, or add it to `dependencies`.",
        )
    injection = Injection(app, wanted, place, guards=guards, like=like, path=path)
    call = function if inspect.iscoroutinefunction(function) else in_thread(function)

    async def complete(ctx: RequestContext, typed: str, others: dict[str, str]) -> Iterable[object]:
        async def work(**dependencies: Any) -> Any:
            found = await call(**dict(zip(own, (typed, others), strict=False)), **dependencies)
            return [*islice(found, MAX_VALUES + 1)]  # a generator needs its dependencies open

        known = _Known(path_params(ctx, others)) if path_params else None
        try:
            values: Iterable[object] = await injection(ctx, work, known)
        except _NotChosenError:
            return ()
        return values

    return complete
