"""Which redirect URIs a client may have, and which requests match them (RFC 8252, RFC 9700)."""

import re
from collections.abc import Collection
from urllib.parse import urlsplit

from app_kit.urls import is_loopback

_URI = re.compile(r"[A-Za-z0-9._~:/?\[\]@!$&'()*+,;=%-]{1,2000}")  # RFC 3986, with no fragment
_HOST = re.compile(r"([A-Za-z0-9._-]+|\[[0-9A-Fa-f:]+\])(:\d{1,5})?")
_LOOPBACK = re.compile(r"(http://(?:localhost|127\.0\.0\.1|\[::1\]))(?::\d{1,5})?(?=[/?]|\Z)")


def is_allowed(uri: str, schemes: Collection[str]) -> bool:
    """Whether a URI is on HTTPS, on loopback, or in one of the apps' `schemes`."""
    try:
        parts = urlsplit(uri)
        if not _URI.fullmatch(uri) or "@" in parts.netloc or parts.port == 0:
            return False
    except ValueError:
        return False
    if parts.scheme == "https":
        return uri.startswith("https://") and bool(_HOST.fullmatch(parts.netloc))
    return bool(_LOOPBACK.match(uri)) or parts.scheme in schemes


def matches(requested: str, registered: str) -> bool:
    """Exactly equal, but that an app listens on whichever loopback port is free."""
    return _without_loopback_port(requested) == _without_loopback_port(registered)


def is_local(uri: str) -> bool:
    """Whether the code goes to the user's own device, where any program could be listening."""
    return not uri.startswith("https://") or is_loopback(uri)


def destination(uri: str) -> str:
    """The part of a URI that tells a person where the code goes."""
    parts = urlsplit(uri)
    return parts.netloc if parts.scheme in ("http", "https") else f"{parts.scheme}://{parts.netloc}"


def _without_loopback_port(uri: str) -> str:
    match = _LOOPBACK.match(uri)
    return match[1] + uri[match.end() :] if match else uri
