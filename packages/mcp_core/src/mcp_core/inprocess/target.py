"""Which endpoint is called, and as whom."""

import re
from collections.abc import Iterable, Mapping
from typing import Any
from urllib.parse import quote, urlsplit

from litestar import Litestar
from mcp.server.auth.provider import AccessToken

from mcp_core.auth import TOKEN_KEY
from mcp_core.errors import DeclarationError
from mcp_core.plugin import MCPPlugin
from mcp_core.server import CRASHES_KEY, Server

CLIENT_ID = "local"


class Target:
    """`path` is the endpoint's, without the app's own prefix. `user` needs no login.

    `scopes` are by default those that every request needs.
    """

    def __init__(
        self,
        app: Litestar,
        *,
        path: str | None = None,
        user: str | None = None,
        scopes: Iterable[str] | None = None,
        claims: Mapping[str, Any] | None = None,
        locale: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        self.app = app
        self.plugin, self.server, path = _find(app, path)
        self.crashes: dict[str, Exception] | None = None
        """Set to a dict, it collects each crash by its reference."""
        self._path = app.path.rstrip("/") + path
        self._headers = {"host": _host(app, self.plugin)}
        self._headers |= {"accept-language": locale} if locale else {}
        self._headers |= {name.lower(): value for name, value in (headers or {}).items()}
        self._caller: dict[str, Any] = {}
        if isinstance(scopes, str):
            raise TypeError(f"`scopes` takes a list: write {scopes.split()}.")
        if user is not None or scopes is not None:
            auth = self.plugin.auth
            token = AccessToken(
                token="",
                client_id=CLIENT_ID,
                subject=user,
                scopes=list((auth.required_scopes if auth else ()) if scopes is None else scopes),
                claims=dict(claims or {}),
            )
            self._caller = {TOKEN_KEY: token, "auth": token, "user": user or CLIENT_ID}

    def scope(self, method: str, headers: Mapping[str, str]) -> dict[str, Any]:
        """A fresh ASGI scope for one request."""
        lines = (self._headers | dict(headers)).items()
        return {
            "type": "http",
            "asgi": {"version": "3.0", "spec_version": "2.3"},
            "http_version": "1.1",
            "method": method,
            "scheme": "http",
            "root_path": "",
            "path": self._path,
            "raw_path": quote(self._path).encode(),
            "query_string": b"",
            "headers": [(name.lower().encode(), value.encode()) for name, value in lines],
            "client": ("127.0.0.1", 0),
            "server": ("localhost", 80),
            CRASHES_KEY: self.crashes,
            **self._caller,
        }


def plugin_of(app: Litestar) -> MCPPlugin:
    return _plugins(app)[0]


def scopes_asked(plugin: MCPPlugin, server: Server) -> list[str]:
    """Every scope that the server is known to ask for."""
    catalog, auth = server.catalog, plugin.auth
    entries = [*catalog.tools.values(), *catalog.resources.values(), *catalog.prompts.values()]
    always = [*auth.required_scopes, *auth.default_scopes] if auth else []
    return sorted({*always, *(scope for entry in entries for scope in entry.scopes)})


def _plugins(app: Litestar) -> list[MCPPlugin]:
    found = [plugin for plugin in app.plugins.init if isinstance(plugin, MCPPlugin)]
    if not found:
        raise DeclarationError("The app", "it serves no MCP. Add MCPPlugin to its `plugins`.")
    return found


def _find(app: Litestar, path: str | None) -> tuple[MCPPlugin, Server, str]:
    path = path or plugin_of(app).path
    known = []
    for plugin in _plugins(app):
        for template, server in plugin.servers(app).items():
            known.append(template)
            if re.fullmatch("[^/]+".join(map(re.escape, re.split(r"\{.*?\}", template))), path):
                return plugin, server, path
    raise DeclarationError(path, f"no endpoint has this path. Choose from {', '.join(known)}.")


def _host(app: Litestar, plugin: MCPPlugin) -> str:
    """A host that both the plugin and the app's own `allowed_hosts` let in."""
    if public := plugin.public_url or (plugin.auth and plugin.auth.resource):
        return urlsplit(public).netloc
    allowed = app.allowed_hosts.allowed_hosts if app.allowed_hosts else []
    both = (host for host in allowed if host in plugin.allowed_hosts or "localhost" in host)
    return next((host for host in both if "*" not in host), "localhost")
