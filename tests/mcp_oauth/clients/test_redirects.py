import pytest

from mcp_oauth.clients import redirects

SCHEMES = ("cursor", "vscode")


@pytest.mark.parametrize(
    "uri",
    [
        "javascript:alert(1)",
        "data:text/html,x",
        "file:///etc/passwd",
        "other://back",
        "http://app.example/back",
        "http://localhost.app.example/back",
        "http://127.0.0.1.app.example/back",
        "http://localhost@app.example/",
        "http://localhost:80@app.example/",
        "http://localhost:99999/",
        "https://good.example@app.example/",
        "https://good.example\\@app.example/",
        "https://good.example%2f.app.example/",
        "https://app.example/back#",
        "https://app.example/a b",
        "https://app.example/back\n",
        "https://\u0430pp.example/",
        "https:app.example",
        "https:///app.example",
        "//app.example",
        "https://[::1",
        "",
        "https://app.example/" + "a" * 2000,
    ],
    ids=lambda uri: ascii(uri[:40]),
)
def test_a_uri_that_could_mislead_or_leak_is_not_allowed(uri):
    assert not redirects.is_allowed(uri, SCHEMES)


@pytest.mark.parametrize(
    ("registered", "requested", "matches"),
    [
        ("http://localhost/callback", "http://localhost:5555/callback", True),
        ("http://127.0.0.1:1/callback", "http://127.0.0.1:2/callback", True),
        ("http://[::1]/callback?a=1", "http://[::1]:2/callback?a=1", True),
        ("http://localhost/callback", "http://127.0.0.1:5555/callback", False),
        ("http://localhost/callback", "http://localhost:5555/callback/", False),
        ("http://localhost/callback", "http://localhost:5555/callback?a=1", False),
        ("http://localhost/callback", "http://localhost:5555/x/../callback", False),
        ("http://localhost/callback", "http://localhost:1@app.example/callback", False),
        ("http://localhost/callback", "https://localhost:5555/callback", False),
        ("https://app.example/callback", "https://app.example:8443/callback", False),
        ("https://app.example/callback", "https://APP.example/callback", False),
        ("cursor://app/callback", "cursor://app:1/callback", False),
    ],
)
def test_only_a_loopback_port_may_vary(registered, requested, matches):
    assert redirects.is_allowed(registered, SCHEMES)
    assert redirects.matches(requested, registered) is matches
