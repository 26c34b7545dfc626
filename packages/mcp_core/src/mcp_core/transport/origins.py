"""Which hosts and origins may reach an endpoint: the defence against DNS rebinding."""

import re
from functools import lru_cache
from urllib.parse import urlsplit

from mcp_types import INVALID_REQUEST

from app_kit.urls import canonical_url, is_loopback
from mcp_core.config import Config
from mcp_core.errors import DeclarationError, ProtocolError


class Origins:
    """Allows loopback, the public URL, and what the plugin lists. A host's port is ignored."""

    def __init__(self, config: Config) -> None:
        public = [url for url in (config.public_url, config.auth and config.auth.resource) if url]
        self._any_origin = "*" in config.allowed_origins
        listed = [origin for origin in config.allowed_origins if origin != "*"]
        try:
            self._origins = {_origin(url) for url in (*public, *listed)}
            self._hosts = {_host(canonical_url(url)) for url in public}
            self._hosts |= {_host(host) for host in config.allowed_hosts}
        except ValueError as error:
            problem = f"check public_url, allowed_hosts and allowed_origins: {error}."
            raise DeclarationError("MCPPlugin", problem) from None
        wildcards = (host for host in self._hosts if host and re.match(r"\*(\.|$)", host))
        self._suffixes = tuple(host[1:] for host in wildcards)
        self.check = lru_cache(maxsize=256)(self._check)

    def _check(self, host: str, origin: str | None) -> None:
        if not self._allows_host(host):
            raise ProtocolError(
                f"The host {host!r:.200} is not allowed. Set PUBLIC_URL (MCPPlugin's public_url) "
                "to the address that clients use, or add the host to allowed_hosts.",
                INVALID_REQUEST,
                status=421,
            )
        if origin is not None and not self._allows_origin(origin, host):
            raise ProtocolError(
                f"The origin {origin!r:.200} is not allowed. Add it to allowed_origins.",
                INVALID_REQUEST,
                status=403,
            )

    def _allows_host(self, host: str) -> bool:
        try:
            name = _host(host) or ""
        except ValueError:
            return False
        return is_loopback(f"//{host}") or name in self._hosts or name.endswith(self._suffixes)

    def _allows_origin(self, origin: str, host: str) -> bool:
        is_own_page = origin == f"http://{host}" and is_loopback(origin)
        return self._any_origin or is_own_page or origin.lower() in self._origins


def _host(text: str) -> str | None:
    return urlsplit(text if "//" in text else f"//{text}").hostname


def _origin(url: str) -> str:
    # Editors and browser extensions send origins in schemes of their own.
    parts = urlsplit(url if re.match(r"(?!https?:)[a-z-]+://", url) else canonical_url(url))
    return f"{parts.scheme}://{parts.netloc}".lower()
