"""One MCP server: a catalog, and the single path by which anything in it is run."""

import logging
import secrets
from asyncio import CancelledError, current_task
from collections.abc import Awaitable, Iterable
from time import perf_counter
from typing import Any, TypeVar

from litestar.exceptions import HTTPException
from mcp_types import INTERNAL_ERROR

from app_kit.audit import audit
from app_kit.locales import Translations
from mcp_core.auth import ChallengeError, InsufficientScopeError
from mcp_core.caller import user_id
from mcp_core.catalog import Catalog, Entry, ResourceEntry, Toolbox
from mcp_core.config import Config
from mcp_core.context import RequestContext
from mcp_core.errors import (
    CrashError,
    Interruption,
    MissingResourceError,
    NotFoundError,
    ProtocolError,
    PublicError,
)
from mcp_core.hooks import settle
from mcp_core.listing import Listing
from mcp_core.live import Live
from mcp_core.methods import Method
from mcp_core.results import Result
from mcp_core.telemetry import Telemetry

CRASHES_KEY = "mcp_crashes"
"""Where the test client puts a dict in the scope, to get each crash by its reference."""

_SUBJECT_KEY = "mcp_subject"

logger = logging.getLogger("moorage.mcp")

E = TypeVar("E", bound=Entry)


class Server:
    """The global server, or a controller's own."""

    def __init__(
        self,
        config: Config,
        items: Iterable[Entry | Toolbox],
        translations: Translations,
        live: Live,
    ) -> None:
        self.config = config
        self.path = config.path
        self.catalog = catalog = Catalog(items)
        self.translations = translations
        self.live = live
        self.telemetry: Telemetry | None = None
        self._has_hooks = config.context is not None or config.locale is not None
        self._info = {"name": config.name, "version": config.version}

        tools = [tool for tool in catalog.tools.values() if tool.is_root or not config.toolboxes]
        resources = [each for each in catalog.resources.values() if each.is_listed]
        fixed = [each for each in resources if not each.template.variable_names]
        templates = [each for each in resources if each.template.variable_names]
        self.has_toolboxes = any(tool.is_built_in for tool in tools)
        self.listings = {
            "tools/list": Listing("tools", tools, translations),
            "prompts/list": Listing("prompts", catalog.prompts.values(), translations),
            "resources/list": Listing("resources", fixed, translations),
            "resources/templates/list": Listing("resourceTemplates", templates, translations),
        }

    def introduce(self, ctx: RequestContext) -> dict[str, str]:
        """The protocol's `serverInfo`."""
        title = self.config.title
        return self._info | {"title": ctx.gettext(title)} if title else self._info

    def dispatch(self, ctx: RequestContext, method: Method) -> Awaitable[Result]:
        """Run the request's hooks, then one of the protocol's methods."""
        answer = self._after_hooks(ctx, method) if self._has_hooks else method(ctx)
        return answer if self.telemetry is None else self.telemetry.observe(ctx, answer)

    async def _after_hooks(self, ctx: RequestContext, method: Method) -> Result:
        await self.run_hooks(ctx)
        return await method(ctx)

    async def find_user(self, ctx: RequestContext) -> None:
        """Replace the token's subject with the app's own user, as its guards expect."""
        if self.config.user is None or ctx.token is None:
            return
        scope: Any = ctx.scope
        scope["user"] = scope.setdefault(_SUBJECT_KEY, ctx.user)  # it may have run before
        try:
            user = await settle(self.config.user(ctx))
        except (Exception, CancelledError) as error:
            failure = await self.classify(ctx, error)
            if isinstance(failure, CrashError):
                raise ProtocolError(str(failure), INTERNAL_ERROR, status=500) from error
            if isinstance(failure, PublicError):
                raise ChallengeError(detail=str(failure), status_code=403) from error
            raise
        if user is None:
            raise ChallengeError(detail="This user has no account here.", status_code=403)
        scope["user"] = user

    async def run_hooks(self, ctx: RequestContext) -> None:
        if self.config.context is not None:
            ctx.context = await settle(self.config.context(ctx))
        if self.config.locale is not None:
            ctx.chosen_locale = await settle(self.config.locale(ctx))

    async def shows(self, ctx: RequestContext, entry: Entry) -> bool:
        """Whether the entry exists, as far as this caller is concerned."""
        hook = self.config.visible_to
        return hook is None or entry.is_built_in or await settle(hook(ctx, entry))

    async def find(self, ctx: RequestContext, among: dict[str, E], name: object, kind: str) -> E:
        entry = among.get(name) if isinstance(name, str) else None
        if entry is None or not (self.config.visible_to is None or await self.shows(ctx, entry)):
            raise ProtocolError(f"Unknown {kind}: {name!r:.200}")
        return entry

    async def find_resource(
        self, ctx: RequestContext, uri: object
    ) -> tuple[ResourceEntry, dict[str, Any]]:
        if not isinstance(uri, str):
            raise ProtocolError("The URI must be a string.")
        if len(uri) > (limit := self.config.limits.uri_length):
            raise ProtocolError(f"The URI is over {limit} characters (Limits.uri_length).")
        found = self.catalog.match(uri)
        if found is None or not await self.shows(ctx, found[0]):
            raise MissingResourceError(uri)
        return found

    async def run(self, ctx: RequestContext, entry: Entry, arguments: dict[str, Any]) -> Result:
        """Run a tool, a resource or a prompt. A failure is a `PublicError` or a `CrashError`."""
        started = perf_counter()
        outcome = "cancelled"
        ctx.entry = entry
        try:
            if entry.scopes:
                check_scopes(ctx, entry)
            with self.live.supervise(ctx):
                result = await entry.invoke(ctx, arguments)
            outcome = "error" if result.get("isError") else "ok"
            return result
        except Interruption:
            outcome = "interrupted"
            raise
        except (Exception, CancelledError) as error:
            failure = await self.classify(ctx, error)
            outcome = _outcome(failure)
            if failure is error:
                raise
            raise failure from error
        finally:
            if ctx.entry is entry:  # a proxy leaves the line to its target
                _audit(ctx, entry, outcome, perf_counter() - started)

    async def classify(self, ctx: RequestContext, error: Exception | CancelledError) -> Exception:
        """`error` if it is meant to be seen; otherwise report it, and return its mask.

        A cancellation of this request is raised again. That of something it awaited is a crash.
        """
        if isinstance(error, CancelledError):
            if (task := current_task()) is None or task.cancelling():
                raise error
            cause, error = error, RuntimeError("An awaited task or future was cancelled")
            error.__cause__ = cause
        if isinstance(error, _MEANT):
            return error
        if isinstance(error, HTTPException) and error.status_code < 500:
            refusal = (NotFoundError if error.status_code == 404 else PublicError)(error.detail)
            refusal.status = error.status_code
            return refusal
        reference = secrets.token_hex(6)
        if (crashes := ctx.scope.get(CRASHES_KEY)) is not None:
            crashes[reference] = error  # type: ignore[index]
        name = ctx.entry.name if ctx.entry else None
        details = {"reference": reference, "mcp_method": ctx.method, "mcp_name": name}
        logger.error(
            "Crash %s in %s %s", reference, ctx.method, name, exc_info=error, extra=details
        )
        if self.config.on_error is not None:
            try:
                await settle(self.config.on_error(error, details))
            except Exception:
                logger.exception("The on_error hook failed")
        return CrashError(f"Something went wrong on the server. Reference: {reference}")


_MEANT = (PublicError, ProtocolError, CrashError, ChallengeError, InsufficientScopeError)


def check_scopes(ctx: RequestContext, entry: Entry) -> None:
    """Ask for every missing scope at once, before any of the operation's own code runs."""
    token = ctx.token
    if token is not None and not entry.scopes.issubset(token.scopes):
        raise InsufficientScopeError(entry.scopes)


def _outcome(failure: Exception) -> str:
    match failure:
        case CrashError():
            return "crash"
        case ChallengeError() | InsufficientScopeError() | PublicError(status=401 | 403):
            return "denied"
    return "error"


def _audit(ctx: RequestContext, entry: Entry, outcome: str, seconds: float) -> None:
    token = ctx.token
    audit(
        "mcp.call",
        method=ctx.method,
        name=entry.name,
        subject=token.subject if token else user_id(ctx.scope.get("user")),
        client_id=token.client_id if token else None,
        outcome=outcome,
        duration_ms=round(seconds * 1000, 2),
    )
