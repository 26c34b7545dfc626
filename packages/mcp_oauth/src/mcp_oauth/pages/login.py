"""Signing in with a password, and signing out."""

from litestar.response.base import ASGIResponse

from app_kit.audit import audit
from mcp_oauth.config import User
from mcp_oauth.errors import TooManyRequestsError, UnavailableError
from mcp_oauth.names import login_name
from mcp_oauth.pages.throttle import DEVICE_LIFETIME
from mcp_oauth.pages.visit import PageError, Visit


async def show(visit: Visit) -> ASGIResponse:
    """The login form, unless there is no need for it."""
    return visit.go_to(visit.next) if visit.user else _form(visit)


async def submit(visit: Visit) -> ASGIResponse:
    """Sign in, or show the form again with the reason."""
    if not visit.authority.config.password_login:
        raise PageError(400, "bad_request")
    username, password = visit.form.get("username", "").strip(), visit.form.get("password", "")
    try:
        user = await check_password(visit, username, password) if username and password else None
    except UnavailableError as error:
        problem = "too_many" if isinstance(error, TooManyRequestsError) else "busy"
        return _form(visit, error.status_code, problem, error.retry_after)
    if user is None:
        return _form(visit, 400, "wrong")
    await visit.sign_in(user, "password")
    return visit.go_to(visit.next)


async def check_password(visit: Visit, username: str, password: str) -> User | None:
    """The user with these credentials. Every check of a password passes the throttle here."""
    throttle, users = visit.site.throttle, visit.authority.users
    account = login_name(username)
    try:
        async with throttle.attempt(account, visit.address, visit.read_cookie("device")):
            user = await users.authenticate(username, password)
    except UnavailableError as error:
        audit("oauth.sign_in_throttled", reason=error.description, address=visit.address)
        raise
    if user is None:
        await throttle.failed(account)
        known = await users.with_login(username)  # what was typed may be a password: never log it
        audit("oauth.sign_in_failed", user=known and known.id, address=visit.address)
        return None
    visit.set_cookie("device", await throttle.succeeded(account, visit.address), DEVICE_LIFETIME)
    return user


async def confirm_logout(visit: Visit) -> ASGIResponse:
    """A link can only ask: signing out takes a form."""
    return visit.page("logout.html") if visit.user else visit.go_to("login")


async def logout(visit: Visit) -> ASGIResponse:
    """Sign out, and offer to sign in as someone else."""
    await visit.sign_out()
    return visit.go_to("login", next=visit.next, notice="signed_out")


def _form(visit: Visit, status: int = 200, problem: str = "", retry_after: int = 0) -> ASGIResponse:
    config = visit.authority.config
    return visit.page(
        "login.html",
        status,
        retry_after=retry_after,
        problem=problem,
        next=visit.next,
        username=visit.form.get("username", ""),
        password_login=config.password_login,
        providers=[{"id": provider.id, "name": provider.name} for provider in config.providers],
    )
