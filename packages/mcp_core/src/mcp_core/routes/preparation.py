"""What an app needs, before it is built, for its routes to be called in process."""

from functools import partial
from typing import Any

from litestar import Litestar, Request, Response
from litestar.config.app import AppConfig
from litestar.di import Provide
from litestar.exceptions import HTTPException
from litestar.exceptions.responses import create_exception_response
from litestar.types import Logger, Scope
from litestar.typing import FieldDefinition

from mcp_core.config import Config
from mcp_core.context import CONTEXT_KEY, RequestContext
from mcp_core.errors import DeclarationError, NotFoundError, PublicError
from mcp_core.routes.background import finishing_tasks
from mcp_core.routes.exchange import EXCHANGE_KEY
from mcp_core.routes.exemption import Exemption
from mcp_core.routes.unwinding import unwrap


def prepare_app(app_config: AppConfig, config: Config) -> None:
    """Add what in-process requests need. Plain HTTP requests go on as before."""
    app_config.dependencies.setdefault("ctx", Provide(provide_context))
    app_config.after_exception.append(_keep_error)
    app_config.exception_handlers = {PublicError: _as_response, **app_config.exception_handlers}
    app_config.lifespan.append(partial(finishing_tasks, seconds=config.limits.call_seconds))
    app_config.plugins.append(Exemption(config))  # last, to see the other plugins' middleware


async def provide_context(scope: Scope) -> RequestContext:
    ctx: RequestContext | None = scope.get(CONTEXT_KEY)  # type: ignore[assignment]
    return ctx or RequestContext.detached(scope)


def check_context_name(app: Litestar) -> None:
    """A dependency goes before a query parameter of its name, which would then never arrive."""
    for route in app.routes:
        for handler in getattr(route, "route_handlers", ()):
            providers = handler.resolve_dependencies()
            if providers["ctx"].dependency is not provide_context:
                continue
            functions = handler, *providers.values()
            fields = (each.parsed_fn_signature.parameters.get("ctx") for each in functions)
            if any(field and not _takes_context(field) for field in fields):
                raise DeclarationError(
                    str(handler),
                    "`ctx` is the dependency that gives the RequestContext. Rename the parameter, "
                    "here or in a dependency, and keep its name in the query with "
                    'QueryParameter(name="ctx").',
                )


def _takes_context(field: FieldDefinition) -> bool:
    kinds = field.inner_types if field.is_union else (field,)
    return field.is_any or any(kind.is_subclass_of(RequestContext) for kind in kinds)


def leave_crashes_to_the_server(app: Litestar) -> None:
    """Litestar would log a tool's crash too, without the reference and with the arguments."""
    logging_config = app.logging_config
    if logging_config is not None and (log := logging_config.exception_logging_handler):

        def log_if_plain_http(logger: Logger, scope: Scope, traceback: list[str]) -> None:
            if EXCHANGE_KEY not in scope:
                log(logger, scope, traceback)

        logging_config.exception_logging_handler = log_if_plain_http


async def _keep_error(error: Exception, scope: Any) -> None:
    if (exchange := scope.get(EXCHANGE_KEY)) is not None:
        exchange.error = unwrap(error)


def _as_response(request: Request[Any, Any, Any], error: Exception) -> Response[Any]:
    """A message that is fit for a model is fit for a REST client."""
    status = getattr(error, "status", None) or (404 if isinstance(error, NotFoundError) else 400)
    return create_exception_response(request, HTTPException(detail=str(error), status_code=status))
