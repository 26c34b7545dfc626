"""Signing in as a person does: the official client opens a URL, and the person fills in the pages.

person = Person("ada", "her password")
async with signed_in(f"{url}/mcp", person, mode="legacy") as client:
    await client.list_tools()
    await person.auth.for_server(f"{url}/mcp").refresh()
"""

from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from html.parser import HTMLParser

import httpx2
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from app_kit.urls import is_loopback
from tests.support.wire import http_client

MAX_PAGES = 8


class Person:
    """Someone with a browser that keeps its cookies, and an MCP client that keeps its tokens.

    `provider` is the id of an OpenID provider to choose in place of the password form.
    `authorizations` holds the query of each authorization request that they were sent to.
    """

    def __init__(self, name, password, *, decision="allow", provider=None, **auth):
        self.answers = {"username": name, "login": name, "password": password}
        self.decision = decision
        self.provider = provider
        self.authorizations = []
        self.cookies = httpx2.Cookies()
        self.auth = BrowserAuth(
            "Test client", open_url=self.visit, http_client_factory=http_client, **auth
        )

    async def visit(self, url):
        """Go through the pages from `url`, and return the first that has nothing to fill in."""
        hooks = {"request": [self._note]}
        async with http_client(
            cookies=self.cookies.jar, follow_redirects=True, event_hooks=hooks
        ) as browser:
            response = await browser.get(url)
            for _ in range(MAX_PAGES):
                if response.is_error:
                    break
                if (request := self._next(browser, response)) is None:
                    return response
                response = await browser.send(request)
        raise SignInError(response)

    def _next(self, browser, response):
        page = _Page(response.text)
        if not page.forms:
            return None
        form = max(page.forms, key=self._preference)
        answers = self.answers | {"decision": self.decision}
        data = form.values | {name: [answers[name]] for name in form.asks & answers.keys()}
        origin = {"origin": f"{response.url.scheme}://{response.url.netloc.decode()}"}
        return browser.build_request(
            "POST", response.url.join(form.action), data=data, headers=origin
        )

    def _preference(self, form):
        is_provider = form.action.endswith(f"/login/{self.provider}")
        return is_provider, len(form.asks & {"password", "decision"})

    async def _note(self, request):
        assert is_loopback(str(request.url)), f"sent away to {request.url}"
        query = dict(request.url.params)
        if "code_challenge" in query and query not in self.authorizations:
            self.authorizations.append(query)


class SignInError(Exception):
    """The person was left on an error page, or shown the same pages again and again."""

    def __init__(self, response):
        super().__init__(f"{response.status_code} at {response.url}:\n{response.text[-2000:]}")
        self.response = response


@asynccontextmanager
async def signed_in(url, person, **options):
    """The official client, given only the endpoint's URL. `mode="legacy"` sends `initialize`."""
    async with (
        http_client(auth=person.auth) as http,
        Client(
            streamable_http_client(url, http_client=http), **{"cache": None} | options
        ) as client,
    ):
        yield client


@dataclass
class _Form:
    action: str
    values: dict = field(default_factory=dict)
    asks: set = field(default_factory=set)


class _Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.forms = []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "form":
            self.forms.append(_Form(attrs.get("action") or ""))
        elif tag in ("input", "button") and self.forms and (name := attrs.get("name")):
            if attrs.get("type") == "hidden" or "checked" in attrs:
                self.forms[-1].values.setdefault(name, []).append(attrs.get("value") or "")
            else:
                self.forms[-1].asks.add(name)
