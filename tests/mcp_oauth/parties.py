"""Who talks to the authorization server: a browser, a client, and the client's web site."""

import json
import secrets
from base64 import urlsafe_b64decode
from html.parser import HTMLParser
from urllib.parse import parse_qsl, urlsplit

import httpx2
from authlib.oauth2.rfc7636 import create_s256_code_challenge

from mcp_oauth.clients.fetch import Fetcher

PASSWORD = "correct horse battery"
LOOPBACK = "http://127.0.0.1:7777/callback"
WEB = "https://app.example/callback"
PUBLIC_ADDRESS = "93.184.215.14"  # only ever given to the fake transport


def claims_of(token, part=1):
    return json.loads(urlsafe_b64decode(token.split(".")[part] + "=="))


def answer_of(response):
    """The parameters that a redirect hands to the client."""
    assert response.status_code == 303, response.text
    return dict(parse_qsl(urlsplit(response.headers["location"]).query))


def refusal(response):
    return response.status_code, response.json().get("error")


def given(parameters):
    return {name: value for name, value in parameters.items() if value is not None}


class _Forms(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.forms = []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        if tag == "form":
            self.forms.append((attributes["action"], {}))
        elif tag == "input" and attributes.get("type") == "hidden":
            self.forms[-1][1][attributes["name"]] = attributes["value"]


def form_of(page, action=""):
    """The action and the hidden fields of the first form whose action holds some text."""
    return next(form for form in _Forms(page.text).forms if action in form[0])


class Browser(httpx2.AsyncClient):
    """Keeps cookies, and follows only the server's own redirects. `address` is what a proxy saw."""

    def __init__(self, url, address=None, **options):
        headers = given({"x-forwarded-for": address})
        super().__init__(base_url=url, headers=headers, verify=False, trust_env=False, **options)

    async def open(self, url, **options):
        return await self._follow(await self.get(url, **options))

    async def submit(self, page, action="", /, **fields):
        action, hidden = form_of(page, action)
        return await self._follow(await self.post(action, data=given(hidden | fields)))

    async def sign_in(self, username="ada", password=PASSWORD):
        page = await self.open("/oauth/login")
        return await self.submit(page, username=username, password=password)

    async def _follow(self, response):
        while response.headers.get("location", "").startswith("/"):
            response = await self.get(response.headers["location"])
        return response


class App:
    """An OAuth client, which sends its user through the server's one default browser."""

    def __init__(self, server, client_id, secret=None, redirect_uri=LOOPBACK):
        self.server = server
        self.id = client_id
        self.secret = secret
        self.redirect_uri = redirect_uri
        self.verifier = secrets.token_urlsafe(48)

    def request(self, **changes):
        parameters = {
            "response_type": "code",
            "client_id": self.id,
            "redirect_uri": self.redirect_uri,
            "state": "the state",
            "code_challenge": create_s256_code_challenge(self.verifier),
            "code_challenge_method": "S256",
        }
        return given(parameters | changes)

    async def ask(self, browser=None, **changes):
        """Open the authorization URL, and sign in as ada if that is asked for."""
        browser = browser or self.server.browser
        page = await browser.open("/oauth/authorize", params=self.request(**changes))
        if page.url.path.endswith("/login"):
            page = await browser.submit(page, username="ada", password=PASSWORD)
        return page

    async def authorize(self, browser=None, decision="allow", **changes):
        browser = browser or self.server.browser
        page = await self.ask(browser, **changes)
        return page if page.is_redirect else await browser.submit(page, decision=decision)

    async def code(self, browser=None, **changes):
        return answer_of(await self.authorize(browser, **changes))["code"]

    async def connect(self, browser=None, **changes):
        response = await self.redeem(await self.code(browser, **changes))
        assert response.status_code == 200, response.text
        return response.json()

    async def redeem(self, code, **changes):
        form = {"code": code, "redirect_uri": self.redirect_uri, "code_verifier": self.verifier}
        return await self.post("token", grant_type="authorization_code", **(form | changes))

    async def refresh(self, tokens, **changes):
        form = {"refresh_token": tokens["refresh_token"], **changes}
        return await self.post("token", grant_type="refresh_token", **form)

    async def post(self, endpoint, **form):
        form = {"client_id": self.id, "client_secret": self.secret, **form}
        return await self.server.http.post(f"/oauth/{endpoint}", data=given(form))


class FakeWeb:
    """A resolver and a transport that answer from memory, and open no connection."""

    def __init__(self):
        self.addresses = {}
        self.pages = {}
        self.requests = []
        self.fetcher = Fetcher(self.resolve, httpx2.MockTransport(self.answer))

    def publish(self, url, document, status=200, **headers):
        body = document if isinstance(document, bytes) else json.dumps(document).encode()
        headers = {name.replace("_", "-"): value for name, value in headers.items()}

        async def respond():
            return httpx2.Response(status, headers=headers, stream=httpx2.ByteStream(body))

        self.pages[url] = respond

    async def resolve(self, host):
        return self.addresses.get(host, [PUBLIC_ADDRESS])

    async def answer(self, request):
        self.requests.append(request)
        url = f"https://{request.headers['host']}{request.url.raw_path.decode()}"
        if url not in self.pages:
            raise httpx2.ConnectError("no route")
        return await self.pages[url]()
