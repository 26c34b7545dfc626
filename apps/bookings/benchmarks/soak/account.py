"""One user's browser and OAuth client, with every token that the server has acknowledged."""

from time import monotonic
from types import SimpleNamespace
from typing import Any

import httpx2

from apps.bookings.benchmarks.soak.journal import UnavailableError, require
from bookings.scopes import SCOPES
from tests.mcp_oauth.parties import LOOPBACK, PASSWORD, App, Browser
from tests.support.wire import bearer, http_client, request


async def judge_status(response: httpx2.Response) -> None:
    if response.status_code >= 500 or response.status_code == 429:
        body = await response.aread()
        raise UnavailableError(f"HTTP {response.status_code}: {body[:200]!r}")
    require(response.status_code != 401, "An acknowledged token was refused.")


class Account:
    def __init__(self, url: str, name: str) -> None:
        self.name = name
        options: dict[str, Any] = {"event_hooks": {"response": [judge_status]}, "timeout": None}
        self.browser = Browser(url, **options)
        self.http = http_client(base_url=url, **options)
        self.mcp = http_client(base_url=url, auth=self._with_newest_token, **options)
        self.grants: list[dict[str, Any]] = []  # the newest tokens of each
        self.expiries: dict[str, float] = {}  # of every access token, the newest last
        self._turn = 0

    async def register(self) -> None:
        metadata = {
            "client_name": "Soak",
            "redirect_uris": [LOOPBACK],
            "grant_types": ["authorization_code", "refresh_token"],
            "token_endpoint_auth_method": "none",
        }
        client = (await self.http.post("/oauth/register", json=metadata)).json()
        self._app = App(SimpleNamespace(http=self.http, browser=self.browser), client["client_id"])

    async def sign_in(self) -> None:
        """With the password, in a browser that is known to the server and has no session."""
        for cookie in [*self.browser.cookies.jar]:
            if "session" in cookie.name:
                self.browser.cookies.delete(cookie.name)
        await self.browser.sign_in(self.name, PASSWORD)
        self.grants.append(self._keep(await self._app.connect(scope=" ".join(SCOPES))))

    async def refresh(self) -> None:
        """Each grant in turn. One whose answer never came is tried again, within its grace."""
        turn = self._turn
        response = await self._app.refresh(self.grants[turn])
        require(response.is_success, f"An acknowledged refresh token was refused: {response.text}")
        self.grants[turn] = self._keep(response.json())
        self._turn = (turn + 1) % len(self.grants)

    async def use(self, access_token: str) -> None:
        if self.expiries[access_token] > monotonic() + 30:
            sent = request("tools/list", headers=bearer(access_token))
            (await self.http.post("/mcp", **sent)).raise_for_status()

    async def aclose(self) -> None:
        for client in (self.browser, self.http, self.mcp):
            await client.aclose()

    def _keep(self, tokens: dict[str, Any]) -> dict[str, Any]:
        self.expiries[tokens["access_token"]] = monotonic() + tokens["expires_in"]
        return tokens

    def _with_newest_token(self, sent: httpx2.Request) -> httpx2.Request:
        sent.headers.update(bearer(next(reversed(self.expiries))))
        return sent
