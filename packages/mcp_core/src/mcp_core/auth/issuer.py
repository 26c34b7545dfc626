"""Finding an authorization server's endpoints (RFC 8414, OpenID Connect), and calling them."""

import asyncio
from collections.abc import Callable, Coroutine, Hashable
from typing import Any, Generic, TypeVar

import msgspec
from litestar.exceptions import ImproperlyConfiguredException

from app_kit.urls import canonical_url, is_loopback, well_known_url
from mcp_core.auth.config import check_url

TIMEOUT = 5.0
MAX_CONNECTIONS = 50

T = TypeVar("T")


class IssuerUnavailableError(Exception):
    """A verifier cannot tell whether a token is good. The request gets 503."""


class Issuer:
    """One authorization server. `internal_url` stands in for `url` wherever we connect."""

    def __init__(self, url: str, internal_url: str | None) -> None:
        from mcp_core.auth.connections import Connections  # aiohttp is slow to import

        check_url(url, "The issuer")
        if internal_url:
            check_url(internal_url, "The issuer's internal_url")
        elif not _is_safe(url):
            raise ImproperlyConfiguredException(
                f"The issuer {url!r} must use https. To reach it over plain HTTP on a private "
                "network, give that address as internal_url."
            )
        self.url = url
        self._reached_at = (internal_url or url).rstrip("/")
        # A proxy named in the environment cannot reach a private address.
        is_near = bool(internal_url) or is_loopback(url)
        self._connections = Connections(url, MAX_CONNECTIONS, direct=is_near)
        self._endpoints: dict[str, str] = {}
        self._discoveries = SharedCalls[str]()

    async def endpoint(self, name: str) -> str:
        """Where to reach the endpoint that the issuer's metadata gives under `name`."""
        if name not in self._endpoints:
            self._endpoints[name] = await self._discoveries.run(name, lambda: self._discover(name))
        return self._endpoints[name]

    async def fetch(
        self, url: str, form: dict[str, str] | None = None, auth: tuple[str, str] | None = None
    ) -> dict[str, Any]:
        """The JSON object at `url`, or its answer to `form`."""
        try:
            async with asyncio.timeout(TIMEOUT):
                status, body = await self._connections.request(url, form, auth)
        except OSError as error:
            raise IssuerUnavailableError(f"{url} did not answer: {error!r}") from None
        if status != 200:
            raise _WrongReplyError(f"{url} answered {status}")
        try:
            return msgspec.json.decode(body, type=dict[str, Any])
        except (msgspec.DecodeError, UnicodeError) as error:
            raise _WrongReplyError(f"{url} did not send a JSON object") from error

    async def aclose(self) -> None:
        """Close the connections. A later call opens new ones."""
        await self._discoveries.cancel()
        await self._connections.aclose()

    async def _discover(self, name: str) -> str:
        base, faults = self._reached_at, []
        urls = [
            url
            for document in ("oauth-authorization-server", "openid-configuration")
            for url in (well_known_url(base, document), f"{base}/.well-known/{document}")
        ]
        for url in dict.fromkeys(urls):
            try:
                metadata = await self.fetch(url)
            except _WrongReplyError as error:
                faults.append(str(error))
                continue
            if metadata.get("issuer") != self.url:
                faults.append(f"{url} names the issuer {metadata.get('issuer')!r}")
            elif not isinstance(endpoint := metadata.get(name), str):
                faults.append(f"{url} has no {name}")
            elif endpoint.startswith(public := f"{self.url.rstrip('/')}/"):
                return f"{base}/{endpoint.removeprefix(public)}"
            elif _is_safe(endpoint):
                return endpoint
            else:
                faults.append(f"{url} has a {name} that is not https")
        raise IssuerUnavailableError(f"found no {name} for {self.url!r}: {'; '.join(faults)}")


class SharedCalls(Generic[T]):
    """Makes concurrent calls with one key a single call, which outlives a cancelled caller."""

    def __init__(self) -> None:
        self.running: dict[Hashable, asyncio.Task[T]] = {}

    async def run(self, key: Hashable, call: Callable[[], Coroutine[Any, Any, T]]) -> T:
        """The result of the running call for `key`, or else of `call`."""
        self.start(key, call)
        return await asyncio.shield(self.running[key])

    def start(self, key: Hashable, call: Callable[[], Coroutine[Any, Any, T]]) -> None:
        """Make the call unless it is running, and do not wait for it."""
        if key not in self.running:
            self.running[key] = asyncio.create_task(call())
            self.running[key].add_done_callback(lambda _: self._forget(key))

    async def cancel(self) -> None:
        """End the calls that are running."""
        for task in self.running.values():
            task.cancel()
        await asyncio.gather(*self.running.values(), return_exceptions=True)

    def _forget(self, key: Hashable) -> None:
        task = self.running.pop(key)
        if not task.cancelled():
            task.exception()  # or asyncio logs it when every caller has left


class _WrongReplyError(IssuerUnavailableError):
    """The server is there, but this URL does not give what was asked for."""


def _is_safe(url: str) -> bool:
    try:
        return canonical_url(url).startswith("https://") or is_loopback(url)
    except ValueError:
        return False
