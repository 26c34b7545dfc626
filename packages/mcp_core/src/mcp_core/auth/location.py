"""Where a protected resource is: in the app's routes, and in public.

Public URLs come from the configured resource URL alone, never from a request's headers. What that
URL has before the endpoint's own path is the *base*: the origin, any prefix that a proxy strips,
and the app's own `path`.
"""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from litestar.exceptions import ImproperlyConfiguredException

from app_kit.urls import canonical_url

WELL_KNOWN = "/.well-known/oauth-protected-resource"

_PARAMETER = re.compile(r"(\{[^}]*\})")
_UNESCAPED = "/:@!$&'()*+,;="


class Location:
    """One endpoint's path template, and the public URLs of the paths that fit it."""

    def __init__(self, resource: str, main_path: str, template: str) -> None:
        main_path, self.template = trimmed(main_path), trimmed(template)
        self.is_main = self.template == main_path
        self.is_fixed = "{" not in self.template
        self._resource = resource
        canonical = canonical_url(resource)
        if not unquote(urlsplit(canonical).path).endswith(main_path):
            raise ImproperlyConfiguredException(
                f"OAuth(resource={resource!r}) must be the public URL of {main_path!r}, and so end "
                f"with that path. Write {canonical + main_path!r}, or change the path."
            )
        self._base = canonical.rsplit("/", main_path.count("/"))[0]
        self._decoded_base = unquote(self._base)
        self.public_prefix = unquote(urlsplit(self._base).path)
        self.pattern = re.compile("".join(map(_pattern, _PARAMETER.split(self.template))))

    def path_of(self, scope: Mapping[str, Any]) -> str:
        """The path, within the app, of the endpoint that this request came to."""
        if self.is_fixed:
            return self.template
        path: str = scope["path"]
        return path.removeprefix(scope["litestar_app"].path.rstrip("/"))

    def is_named_by(self, audience: str, path: str) -> bool:
        """Whether `audience` is a spelling of the public URL of `path`.

        The path is compared as it was routed. Were it normalized as a URL, a parameter of `..`
        would give one endpoint the audience of another.
        """
        try:
            canonical = canonical_url(audience)
        except ValueError:
            return False
        return "?" not in canonical and unquote(canonical) == self._decoded_base + path

    def resource_url(self, path: str, scope: Mapping[str, Any]) -> str:
        """The public URL of `path`."""
        return self._resource if self.is_main else self._base + _as_sent(path, scope)

    def metadata_url(self, path: str, scope: Mapping[str, Any]) -> str:
        """The URL of the document about `path`.

        It lies under the base, which is all that a proxy is known to forward. With no prefix, it
        is the URL that RFC 9728 derives.
        """
        return self._base + WELL_KNOWN + _as_sent(path, scope)


def trimmed(path: str) -> str:
    """The path with a leading slash and no trailing one; the root is empty."""
    return f"/{path.strip('/')}".rstrip("/")


def _pattern(part: str) -> str:
    if not part.startswith("{"):
        return re.escape(part)
    return ".+" if part.replace(" ", "").endswith(":path}") else "[^/]+"


def _as_sent(path: str, scope: Mapping[str, Any]) -> str:
    """`path` escaped as the client escaped it, since clients compare URLs as text."""
    segments = (scope.get("raw_path") or b"").rstrip(b"/").split(b"/")
    sent = quote(b"/" + b"/".join(segments[-path.count("/") :]), safe=_UNESCAPED + "%")
    return sent if unquote(sent) == path else quote(path, safe=_UNESCAPED)
