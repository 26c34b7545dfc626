"""URLs that name a protected resource or an issuer (RFC 8707, RFC 8414 and RFC 9728)."""

import re
from ipaddress import ip_address
from urllib.parse import quote, unquote, urlsplit

_DEFAULT_PORTS = {"http": 80, "https": 443}
_UNSAFE = re.compile(r"[\x00-\x20\x7f\\#]")
_HOST = re.compile(r"[a-z0-9._-]+|[0-9a-f:.]+")
_ESCAPE = re.compile(r"%[0-9A-Fa-f]{2}")


def canonical_url(url: str) -> str:
    """The one spelling that all equivalent spellings of `url` share.

    This is RFC 3986's normalization (case, default port, escapes, dot segments), and no trailing
    slash. Raises `ValueError` unless it is an absolute HTTP(S) URL with no user and no fragment.
    """
    parts = urlsplit(url)
    host = (parts.hostname or "").encode("idna").decode()
    if parts.scheme not in _DEFAULT_PORTS or not _HOST.fullmatch(host):
        raise ValueError("it must be an absolute http or https URL")
    if _UNSAFE.search(url) or "@" in parts.netloc:
        raise ValueError("it must have no user name, fragment, space or backslash")
    if ":" in host:
        host = f"[{ip_address(host)}]"
    port = "" if parts.port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{parts.port}"
    path = _without_dot_segments(_with_normal_escapes(parts.path)).rstrip("/")
    query = f"?{_with_normal_escapes(parts.query)}" if parts.query else ""
    return f"{parts.scheme}://{host}{port}{path}{query}"


def is_loopback(url: str) -> bool:
    """Whether the URL's host is `localhost` or a loopback address. No name is resolved."""
    try:
        host = urlsplit(url).hostname or ""
        return not _UNSAFE.search(url) and (host == "localhost" or ip_address(host).is_loopback)
    except ValueError:
        return False


def is_under(url: str, base: str) -> bool:
    """Whether `url` is `base` or lies below it, by whole path segments. A malformed URL is not."""
    try:
        url, base = canonical_url(url), canonical_url(base)
    except ValueError:
        return False
    return url == base or ("?" not in base and url.startswith((f"{base}/", f"{base}?")))


def well_known_path(url: str, name: str) -> str:
    """Where the document `name` about `url` is served: the URL's own path comes last."""
    return f"/.well-known/{name}{urlsplit(url).path.rstrip('/')}"


def well_known_url(url: str, name: str) -> str:
    """`well_known_path` on the URL's origin."""
    return urlsplit(url)._replace(path=well_known_path(url, name)).geturl()


def _with_normal_escapes(text: str) -> str:
    text = quote(re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", text), safe="%/?:@!$&'()*+,;=")
    return _ESCAPE.sub(
        lambda match: quote(unquote(match[0], "latin-1"), safe="", encoding="latin-1"), text
    )


def _without_dot_segments(path: str) -> str:
    kept: list[str] = []
    for segment in path.split("/")[1:]:
        if segment == "..":
            del kept[-1:]
        elif segment != ".":
            kept.append(segment)
    return "".join(f"/{segment}" for segment in kept)
