"""A user's own pages: connected apps, and the change of password."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from babel import Locale, UnknownLocaleError
from babel.dates import format_date
from litestar.response.base import ASGIResponse

from mcp_oauth import passwords
from mcp_oauth.clients.redirects import destination
from mcp_oauth.errors import RefusedError
from mcp_oauth.pages.authorize import publisher
from mcp_oauth.pages.login import check_password
from mcp_oauth.pages.visit import PageError, Visit
from mcp_oauth.resources import ProtectedResource


@dataclass
class _Access:
    resource: ProtectedResource
    scopes: dict[str, None] = field(default_factory=dict)


@dataclass
class _App:
    """All of one client's grants: a second device or a step-up is still the same app."""

    id: str
    name: str
    host: str | None  # which tells apart two apps of one name
    connected_at: int
    access: dict[str, _Access] = field(default_factory=dict)  # by audience

    def since(self, locale: str) -> str:
        day = datetime.fromtimestamp(self.connected_at, UTC).date()
        try:
            return format_date(day, "long", Locale.parse(locale, sep="-"))
        except (UnknownLocaleError, ValueError):
            return day.isoformat()


async def show(visit: Visit) -> ASGIResponse:
    """The apps that can act for the user."""
    if visit.user is None:
        return visit.go_to("login")
    authority = visit.authority
    apps: dict[str, _App] = {}
    for grant in await authority.grants.connected(user_id=visit.user.id):
        if target := authority.resources.find(grant.audience):
            client_id, name = grant.client_id, grant.details["client_name"]
            host = publisher(client_id) or (grant.redirect_uri and destination(grant.redirect_uri))
            first = _App(client_id, name, host, grant.redeemed_at)
            app = apps.setdefault(client_id, first)
            access = app.access.setdefault(grant.audience, _Access(target.resource))
            access.scopes |= dict.fromkeys(grant.scope.split())
    has_password = await authority.users.has_password(visit.user)
    return visit.page("account.html", apps=list(apps.values()), has_password=has_password)


async def disconnect(visit: Visit) -> ASGIResponse:
    """End every grant that the user gave to one client."""
    if visit.user is None:
        return visit.go_to("login")
    client_id = visit.form.get("client_id", "")
    await visit.authority.grants.revoke("disconnected", user_id=visit.user.id, client_id=client_id)
    return visit.go_to("account", notice="disconnected")


async def ask_password(visit: Visit) -> ASGIResponse:
    """The form for a new password."""
    if visit.user is None:
        return visit.go_to("login", next="password")
    if not await visit.authority.users.has_password(visit.user):
        raise PageError(404, "no_password")
    return _password_form(visit)


async def set_password(visit: Visit) -> ASGIResponse:
    """Change the password of a user who knows the current one, and sign other browsers out."""
    user, users, form = visit.user, visit.authority.users, visit.form
    if user is None or not await users.has_password(user):
        return await ask_password(visit)
    new = form.get("new_password", "")
    try:
        passwords.check_new_password(new)
    except RefusedError:
        return _password_form(visit, "unfit")
    if new != form.get("confirm_password"):
        return _password_form(visit, "mismatch")
    if await check_password(visit, user.name, form.get("current_password", "")) is None:
        return _password_form(visit, "wrong")
    async with visit.site.throttle.hashing:
        await users.set_password(user.id, new, disconnect="disconnect" in form)
    await visit.sign_in(user, "password")
    return visit.go_to("account", notice="password_changed")


def _password_form(visit: Visit, problem: str = "") -> ASGIResponse:
    return visit.page(
        "password.html",
        400 if problem else 200,
        problem=problem,
        min_length=passwords.MIN_LENGTH,
        max_length=passwords.MAX_LENGTH,
        disconnect="disconnect" in visit.form,
    )
