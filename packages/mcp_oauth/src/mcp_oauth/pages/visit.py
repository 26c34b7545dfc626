"""One request from a browser: its cookie, who is signed in, and the page that it gets."""

import hmac
import re
import secrets
from urllib.parse import urlencode

from litestar.datastructures import Cookie
from litestar.response.base import ASGIResponse
from sqlalchemy import delete, insert, select

from app_kit.audit import audit
from mcp_oauth.config import User
from mcp_oauth.credentials import derive, digest, new_credential
from mcp_oauth.forms import AnyRequest, address_of
from mcp_oauth.models import sessions
from mcp_oauth.pages.site import Site
from mcp_oauth.store import now

_COOKIE = re.compile(r"[0-9a-f]{64}")
_NEXT = re.compile(r"(authorize\?[\w.~%+=&-]*|account|password)", re.ASCII)
_HEADERS = {
    "cache-control": "no-store",
    "referrer-policy": "same-origin",  # under `no-referrer`, forms would post `Origin: null`
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}
# There is no `form-action`: Chrome applies it to every redirect after a form, the client's too.
_POLICY = (
    "default-src 'none'; style-src 'self' 'nonce-{}'; img-src 'self' data:; font-src 'self'; "
    "base-uri 'none'; frame-ancestors 'none'"
)


class PageError(Exception):
    """Shows the error page. `error.html` has the words for each `reason`."""

    def __init__(self, status: int, reason: str, detail: str = "") -> None:
        super().__init__(reason)
        self.status = status
        self.reason = reason
        self.detail = detail


class Visit:
    """Every browser has a random cookie. It is a session only if we stored its hash at sign-in."""

    def __init__(self, site: Site, request: AnyRequest) -> None:
        self.site = site
        self.authority = site.authority
        self.request = request
        self.address = address_of(request)
        self.query: dict[str, str] = {}
        self.form: dict[str, str] = {}
        self.user: User | None = None
        self._new_cookies: dict[str, Cookie] = {}
        self.cookie = self.read_cookie("session")
        if not _COOKIE.fullmatch(self.cookie):
            self.cookie = new_credential()
            # Another site's form comes without our cookie. Setting one would sign the user out.
            if request.method == "GET":
                self.set_cookie("session", self.cookie, None)

    @property
    def next(self) -> str:
        """The page to go on to, relative to `/oauth/`. It can be no other than one of ours."""
        wanted = self.form.get("next") or self.query.get("next", "")
        return wanted if _NEXT.fullmatch(wanted) else "account"

    async def load_user(self) -> None:
        """Find who is signed in."""
        live = (sessions.c.cookie_hash == digest(self.cookie), sessions.c.expires_at > now())
        if row := await self.authority.store.row(select(sessions.c.user_id).where(*live)):
            self.user = await self.authority.users.get(row.user_id)

    def is_from_our_page(self) -> bool:
        """Whether a posted form is one that this browser got from us."""
        headers = self.request.headers
        if "sec-fetch-site" in headers:
            same_origin = headers["sec-fetch-site"] in ("same-origin", "none")
        else:
            same_origin = headers.get("origin", self.site.origin) == self.site.origin
        sent = self.form.get("csrf_token", "").encode()
        return same_origin and hmac.compare_digest(sent, derive(self.cookie, "csrf").encode())

    async def sign_in(self, user: User, method: str) -> None:
        """Start a session under a new cookie, so that a planted one is worth nothing."""
        lifetime = self.authority.config.session_lifetime
        old = sessions.c.cookie_hash == digest(self.cookie)
        self._replace_cookie(lifetime)
        await self.authority.store.write(
            delete(sessions).where(old),
            insert(sessions).values(
                cookie_hash=digest(self.cookie), user_id=user.id, expires_at=now() + lifetime
            ),
        )
        self.user = user
        audit("oauth.signed_in", user=user.id, method=method, address=self.address)

    async def sign_out(self) -> None:
        """End this browser's session. Connected apps stay connected."""
        match = sessions.c.cookie_hash == digest(self.cookie)
        await self.authority.store.write(delete(sessions).where(match))
        self._replace_cookie(None)
        if self.user:
            audit("oauth.signed_out", user=self.user.id, address=self.address)
        self.user = None

    def read_cookie(self, purpose: str) -> str:
        """One of our cookies, or the empty string."""
        return self.request.cookies.get(self.site.cookie_name(purpose), "")

    def set_cookie(self, purpose: str, value: str, max_age: int | None) -> None:
        """Send a cookie with the response."""
        self._new_cookies[purpose] = Cookie(
            key=self.site.cookie_name(purpose),
            value=value,
            max_age=max_age,
            secure=self.site.is_secure,
            httponly=True,
            samesite="lax",
        )

    def page(
        self, template: str, status: int = 200, *, retry_after: int = 0, **context: object
    ) -> ASGIResponse:
        """A page, in the browser's language."""
        locale = self.site.translations.negotiate(self.request.headers.get("accept-language"))
        nonce = secrets.token_urlsafe(16)
        context |= {
            "user": self.user,
            "nonce": nonce,
            "csrf_token": derive(self.cookie, "csrf"),
            "notice": self.query.get("notice"),
            "retry_after": retry_after,
        }
        headers = {"content-security-policy": _POLICY.format(nonce), "content-language": locale}
        if retry_after:
            headers["retry-after"] = str(retry_after)
        return self._respond(status, headers, self.site.render(template, locale, context))

    def go_to(self, page: str, **query: str) -> ASGIResponse:
        """A redirect to one of our pages."""
        return self.leave_for(self.site.root + page + (f"?{urlencode(query)}" if query else ""))

    def leave_for(self, url: str) -> ASGIResponse:
        """A redirect. With 303, a browser never posts the form again at the other end."""
        return self._respond(303, {"location": url})

    def _replace_cookie(self, max_age: int | None) -> None:
        self.cookie = new_credential()
        self.set_cookie("session", self.cookie, max_age)

    def _respond(self, status: int, headers: dict[str, str], body: str = "") -> ASGIResponse:
        return ASGIResponse(
            body=body,
            status_code=status,
            headers=_HEADERS | headers,
            cookies=list(self._new_cookies.values()),
            media_type="text/html",
        )
