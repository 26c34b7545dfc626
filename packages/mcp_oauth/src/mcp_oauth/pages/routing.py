"""Turns a page's functions into a Litestar route. No form reaches one without the CSRF check."""

from collections.abc import Awaitable, Callable

from authlib.oauth2 import OAuth2Error
from litestar import HttpMethod
from litestar.handlers import HTTPRouteHandler
from litestar.response.base import ASGIResponse

from app_kit.audit import audit
from mcp_oauth.clients.documents import UnreachableError
from mcp_oauth.endpoints.routing import unavailable
from mcp_oauth.errors import TooManyRequestsError, UnavailableError
from mcp_oauth.forms import AnyRequest, read_form, read_query
from mcp_oauth.pages.site import Site
from mcp_oauth.pages.visit import PageError, Visit
from mcp_oauth.store import STORAGE_ERRORS

Page = Callable[[Visit], Awaitable[ASGIResponse]]

_REASONS: dict[type[OAuth2Error], str] = {
    UnreachableError: "unreachable_client",
    TooManyRequestsError: "too_many",
    UnavailableError: "unavailable",
}


def page_route(
    site: Site, paths: list[str], *, get: Page | None = None, post: Page | None = None
) -> HTTPRouteHandler:
    """The route of a page, and of its form."""
    pages = {name: page for name, page in (("GET", get), ("POST", post)) if page}
    limit = site.authority.config.max_form_size

    async def respond(request: AnyRequest) -> ASGIResponse:
        visit = Visit(site, request)
        try:
            visit.query = read_query(request, limit)
            if request.method == "POST":
                visit.form = await read_form(request, limit)
                if not visit.is_from_our_page():
                    audit("oauth.form_refused", address=visit.address)
                    raise PageError(403, "stale_form")
            await visit.load_user()
            return await pages[request.method](visit)
        except PageError as error:
            return visit.page("error.html", error.status, reason=error.reason, detail=error.detail)
        except OAuth2Error as error:
            return _refusal(visit, error)
        except STORAGE_ERRORS as error:
            return _refusal(visit, unavailable(error))

    methods = [HttpMethod(name) for name in pages]
    return HTTPRouteHandler(paths, http_method=methods, request_max_body_size=limit)(respond)


def _refusal(visit: Visit, error: OAuth2Error) -> ASGIResponse:
    return visit.page(
        "error.html",
        error.status_code,
        retry_after=getattr(error, "retry_after", 0),
        reason=_REASONS.get(type(error), "bad_request"),
        detail=f"{error.error}: {error.description}",
    )
