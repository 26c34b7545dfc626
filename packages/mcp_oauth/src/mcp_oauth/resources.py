"""Protected resources, and the audiences that a client may ask for (RFC 8707)."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from msgspec import Struct

from app_kit.urls import canonical_url

MAX_AUDIENCE = 1024
_SCOPE = re.compile(r"[\x21\x23-\x5b\x5d-\x7e]+")  # RFC 6749 section 3.3


class ProtectedResource(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """An MCP server or an API that accepts this server's tokens.

    `scopes` maps each scope to what it allows: one text, or one for each locale. Any URL under
    `base` is an endpoint of the resource, with the same scopes and an audience of its own. For a
    URL that ends in `/mcp`, the base is its parent unless stated.
    """

    url: str
    name: str
    scopes: Mapping[str, str | Mapping[str, str]] = {}
    default_scopes: Sequence[str] = ()
    base: str | None = None

    def __post_init__(self) -> None:
        for url in (self.url, self.base or self.url):
            try:
                canonical_url(url)
            except ValueError as error:
                raise ValueError(f"The resource URL {url!r} is wrong: {error}") from None
        for scope in self.scopes:
            if not _SCOPE.fullmatch(scope):
                raise ValueError(f"The scope {scope!r} needs plain ASCII with no space or quote")
        if unknown := sorted(set(self.default_scopes) - set(self.scopes)):
            raise ValueError(f"Add the default scopes {unknown} to the scopes of {self.url}")

    def allowed_scopes(self, *limits: Collection[str] | None) -> tuple[str, ...]:
        """The resource's scopes that are within every limit. None is no limit."""
        return tuple(
            scope
            for scope in self.scopes
            if all(limit is None or scope in limit for limit in limits)
        )


class Target(NamedTuple):
    """What a token is for: its exact audience, and the resource that this belongs to."""

    audience: str
    resource: ProtectedResource


class Resources:
    """The configured resources. The first is for clients that name none."""

    def __init__(self, resources: Sequence[ProtectedResource]) -> None:
        self._exact = {canonical_url(each.url): Target(each.url, each) for each in resources}
        self._default = Target(resources[0].url, resources[0])
        self._bases = sorted(_bases(resources), key=lambda base: -len(base[0]))
        self._find = lru_cache(maxsize=1024)(self._resolve)
        self.scopes = tuple({scope: None for each in resources for scope in each.scopes})

    def find(self, url: str | None) -> Target | None:
        """The target that any equivalent spelling of `url` names, in its configured spelling."""
        if url is None:
            return self._default
        return self._find(url) if len(url) <= MAX_AUDIENCE else None

    def _resolve(self, url: str) -> Target | None:
        try:
            url = canonical_url(url)
        except ValueError:
            return None
        if url in self._exact:
            return self._exact[url]
        for base, spelled, resource in self._bases:
            if url.startswith(f"{base}/") and "?" not in url and len(url) <= MAX_AUDIENCE:
                return Target(spelled + url.removeprefix(base), resource)
        return None


def _bases(resources: Iterable[ProtectedResource]) -> Iterable[tuple[str, str, ProtectedResource]]:
    for resource in resources:
        parent, _, last = resource.url.rstrip("/").rpartition("/")
        is_mcp = last == "mcp" and not parent.endswith("/")  # the host itself may be named `mcp`
        if base := resource.base or (is_mcp and parent):
            yield canonical_url(base), base.rstrip("/"), resource
