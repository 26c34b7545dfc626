"""Fetching a URL that a stranger chose, without letting them reach our own network."""

import asyncio
import re
import socket
import ssl
from collections.abc import Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from ipaddress import IPv4Address, ip_address, ip_network
from typing import NamedTuple

import httpx2

Resolver = Callable[[str], Awaitable[Sequence[str]]]

TIMEOUT = 5.0  # for the whole fetch, from the look-up to the last byte
MAX_AT_ONCE = 32
DEFAULT_FRESHNESS = 300
MAX_FRESHNESS = 86_400

_URL = re.compile(r"https://[A-Za-z0-9._:\[\]-]+/[A-Za-z0-9._~:/?@!$&'()*+,;=%-]*")
_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Special-use ranges (RFC 6890) that some versions of Python call global.
_SPECIAL = tuple(
    map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16", "3fff::/20"))
)


class FetchError(Exception):
    """The URL gave no usable answer. `gone` means that its server says there is nothing there."""

    def __init__(self, reason: str, *, gone: bool = False) -> None:
        super().__init__(reason)
        self.gone = gone


class Fetched(NamedTuple):
    """A body, and the seconds for which its server lets us reuse it."""

    body: bytes
    freshness: int


def is_fetchable(url: str) -> bool:
    """Whether a URL is on HTTPS, with a path and with no user, fragment or dot segment."""
    if len(url) > 512 or not _URL.fullmatch(url):
        return False
    segments = url.lower().replace("%2e", ".").partition("?")[0].split("/")
    try:
        parsed = httpx2.URL(url)
    except (httpx2.InvalidURL, ValueError):
        return False
    has_address = bool(parsed.raw_host) and (parsed.port is None or 0 < parsed.port < 65_536)
    return has_address and not {".", ".."} & set(segments)


def is_public(address: str) -> bool:
    """Whether an IP address is an ordinary one on the internet."""
    ip = ip_address(address)
    if ip in _NAT64:
        ip = IPv4Address(int(ip) & 0xFFFF_FFFF)
    if ip.version == 6 and ip not in _GLOBAL_UNICAST:  # which leaves out IPv4-mapped addresses
        return False
    return ip.is_global and not ip.is_multicast and not any(ip in each for each in _SPECIAL)


async def _resolve(host: str) -> Sequence[str]:
    look_up = partial(socket.getaddrinfo, host, None, type=socket.SOCK_STREAM)
    found = await asyncio.get_running_loop().run_in_executor(_resolver_threads(), look_up)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


@cache
def _resolver_threads() -> ThreadPoolExecutor:
    # A look-up cannot be cancelled. On the loop's threads, slow ones would hold up the database's.
    return ThreadPoolExecutor(8, thread_name_prefix="oauth-resolver")


@cache
def _tls() -> ssl.SSLContext:
    return httpx2.create_ssl_context()


class Fetcher:
    """Fetches client metadata. Tests give it a `resolver` and a `transport` of their own."""

    def __init__(
        self, resolver: Resolver = _resolve, transport: httpx2.AsyncBaseTransport | None = None
    ) -> None:
        self._resolver = resolver
        self._transport = transport
        self._running: dict[str, asyncio.Task[Fetched | FetchError]] = {}

    async def get(self, url: str, max_size: int) -> Fetched:
        """The body at a URL. Callers who ask for it at the same time share one fetch."""
        task = self._running.get(url)
        if task is None:
            if len(self._running) >= MAX_AT_ONCE:
                raise FetchError(f"{MAX_AT_ONCE} fetches are running already")
            task = self._running[url] = asyncio.create_task(self._attempt(url, max_size))
        result = await asyncio.shield(task)
        if isinstance(result, FetchError):
            raise FetchError(str(result), gone=result.gone)
        return result

    async def _attempt(self, url: str, max_size: int) -> Fetched | FetchError:
        # The error is returned, since every caller may have left by now.
        try:
            async with asyncio.timeout(TIMEOUT):
                return await self._fetch(url, max_size)
        except FetchError as error:
            return error
        except TimeoutError:
            return FetchError(f"there was no whole answer within {TIMEOUT:g} seconds")
        except (OSError, ValueError, httpx2.HTTPError, httpx2.InvalidURL) as error:
            return FetchError(f"the connection failed ({type(error).__name__})")
        finally:
            del self._running[url]

    async def _fetch(self, url: str, max_size: int) -> Fetched:
        if not is_fetchable(url):
            raise FetchError("it is not a plain HTTPS URL")
        target = httpx2.URL(url)
        host = target.raw_host.decode()
        try:
            addresses: Sequence[str] = [str(ip_address(host))]
        except ValueError:
            addresses = await self._resolver(host)
        if not addresses or not all(map(is_public, addresses)):
            raise FetchError("its host is not at a public address")
        for address in addresses[:-1]:
            try:
                return await self._request(target, address, max_size)
            except (httpx2.ConnectError, httpx2.ConnectTimeout):
                continue
        return await self._request(target, addresses[-1], max_size)

    async def _request(self, url: httpx2.URL, address: str, max_size: int) -> Fetched:
        """Connect to the address that was checked: a second look-up could give another."""
        # A transport for each request, since a pool would reuse one host's connection for another.
        transport = self._transport or httpx2.AsyncHTTPTransport(verify=_tls())
        headers = {
            "host": url.netloc.decode(),
            "accept": "application/json",
            "accept-encoding": "identity",
        }
        async with (
            httpx2.AsyncClient(transport=transport, trust_env=False) as client,
            client.stream(
                "GET",
                url.copy_with(host=address),
                headers=headers,
                timeout=httpx2.Timeout(None, connect=TIMEOUT / 2),
                extensions={"sni_hostname": url.raw_host.decode()},
            ) as response,
        ):
            if (status := response.status_code) != 200:
                raise FetchError(f"it answered {status}", gone=status in (404, 410))
            body = bytearray()
            async for chunk in response.aiter_raw():  # raw, so that nothing is decompressed
                body += chunk
                if len(body) > max_size:
                    raise FetchError(f"it is over the limit of {max_size} bytes")
            return Fetched(bytes(body), _freshness(response.headers.get("cache-control", "")))


def _freshness(cache_control: str) -> int:
    if re.search(r"no-store|no-cache", cache_control, re.IGNORECASE):
        return 0
    match = re.search(r"max-age=(\d{1,10})", cache_control, re.IGNORECASE | re.ASCII)
    return min(int(match[1]), MAX_FRESHNESS) if match else DEFAULT_FRESHNESS
