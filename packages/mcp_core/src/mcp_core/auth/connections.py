"""HTTP requests to an issuer.

They use aiohttp, at a fraction of httpx's cost: introspection makes one for each active token
every few seconds, on the core that serves the calls.
"""

from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp

MAX_REPLY_BYTES = 1 << 20
_IDLE_SECONDS = 3  # servers commonly drop an idle connection at 5 s, and lose a request sent then


class Connections:
    """A pool for one issuer, opened at first use. `direct` ignores the environment's proxy."""

    def __init__(self, url: str, size: int, *, direct: bool) -> None:
        # aiohttp's `trust_env` would look this up for every request, and add logins from .netrc.
        direct = direct or proxy_bypass(urlsplit(url).netloc)
        self._proxy = None if direct else getproxies().get("https")
        self._size = size
        self._session: aiohttp.ClientSession | None = None

    async def request(
        self, url: str, form: dict[str, str] | None, login: tuple[str, str] | None
    ) -> tuple[int, bytes]:
        """The status and the body, for a GET or a posted `form`. Raises `ConnectionError`."""
        if self._session is None:
            self._session = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=self._size, keepalive_timeout=_IDLE_SECONDS),
                cookie_jar=aiohttp.DummyCookieJar(),
                headers={"Accept": "application/json"},
                proxy=self._proxy,
                timeout=aiohttp.ClientTimeout(),  # the caller has its own
            )
        headers = {"Authorization": aiohttp.encode_basic_auth(*login)} if login else None
        body = bytearray()
        try:
            async with self._session.request(
                "POST" if form else "GET", url, data=form, headers=headers, allow_redirects=False
            ) as response:
                async for chunk in response.content.iter_any():
                    body += chunk
                    if len(body) > MAX_REPLY_BYTES:
                        raise ConnectionError(f"the reply is over {MAX_REPLY_BYTES} bytes")
        except aiohttp.ClientResponseError as error:  # its own text can hold the proxy's password
            raise ConnectionError(f"{error.status} {error.message}") from None
        except aiohttp.ClientError as error:
            raise ConnectionError(f"{type(error).__name__}: {error}") from None
        return response.status, bytes(body)

    async def aclose(self) -> None:
        """Close the connections. A later request opens new ones."""
        session, self._session = self._session, None
        if session:
            await session.close()
