import pytest

from mcp_oauth import Admission, OAuthConfig, OpenIDProvider, ProtectedResource, ResourceServer
from mcp_oauth.resources import Resources
from tests.mcp_oauth.server import SECRET_KEY, SHOP

VALID = {"issuer": "https://auth.example", "secret_keys": [SECRET_KEY], "resources": [SHOP]}
ELSEWHERE = ResourceServer(client_id="rs", secret=SECRET_KEY, resources=["https://other.example"])
MISSPELT = OpenIDProvider(
    id="corp",
    name="Corp",
    issuer="https://id.example",
    client_id="c",
    admit=[Admission(everyone=True, scopes=["raed"])],
)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"issuer": "http://auth.example"}, "needs HTTPS"),
        ({"issuer": "https://auth.example?a"}, "no query"),
        ({"issuer": "auth.example"}, "absolute"),
        ({"secret_keys": SECRET_KEY}, "list of secrets"),
        ({"secret_keys": ["short"]}, "32 characters"),
        ({"resources": []}, "at least one"),
        ({"resources": [SHOP, SHOP]}, "each URL once"),
        ({"resource_servers": [ELSEWHERE]}, "Add https://other.example"),
        ({"resource_servers": [ResourceServer(client_id="rs", secret="s")]}, "32 characters"),
        ({"password_login": False}, "Nobody could sign in"),
        ({"redirect_schemes": ["JavaScript"]}, "schemes of apps"),
        ({"redirect_schemes": ["http"]}, "schemes of apps"),
        ({"redirect_schemes": ["cursor://"]}, "schemes of apps"),
        ({"redirect_schemes": "cursor"}, "a list"),
        ({"providers": [MISSPELT]}, "No resource has the scope raed, of corp"),
        ({"access_token_lifetime": 86_401}, "86400 at most"),
        ({"code_lifetime": 0}, "code_lifetime"),
        ({"fetch_rate": "often"}, "fetch_rate"),
        ({"templates": "no such folder"}, "folder that exists"),
    ],
)
def test_a_mistake_is_refused_with_its_fix(change, message):
    with pytest.raises(ValueError, match=message):
        OAuthConfig(**VALID | change)


def test_a_rule_or_a_resource_that_cannot_be_meant_is_refused():
    with pytest.raises(ValueError, match="needs `email`"):
        Admission(scopes=["read"])
    with pytest.raises(ValueError, match="no space"):
        ProtectedResource(url=SHOP.url, name="Shop", scopes={"read all": ""})
    with pytest.raises(ValueError, match="default scopes"):
        ProtectedResource(url=SHOP.url, name="Shop", default_scopes=["read"])


def test_printing_the_configuration_shows_no_secret():
    provider = OpenIDProvider(
        id="a", name="A", issuer="https://id.example", client_id="c", client_secret=SECRET_KEY
    )
    assert SECRET_KEY not in repr([OAuthConfig(**VALID), provider, ELSEWHERE])


@pytest.mark.parametrize(
    ("asked", "expected"),
    [
        (None, ("https://Host.example:443/mcp/", "main")),
        ("https://host.example/mcp", ("https://Host.example:443/mcp/", "main")),
        ("https://host.example/a/3/mcp", ("https://Host.example:443/a/3/mcp", "main")),
        ("https://host.example/api", ("https://host.example/api", "api")),
        ("https://host.example/api/a/mcp", ("https://Host.example:443/api/a/mcp", "main")),
        ("https://host.example/hr/a/mcp", ("https://host.example/hr/a/mcp", "hr")),
        ("https://host.example/hr/../api", ("https://host.example/api", "api")),
        ("https://own.example/v1/a", ("https://own.example/v1/a", "own")),
        ("https://own.example/v10/a", None),
        ("https://host.example", None),
        ("https://host.example/mcp?a=1", None),
        ("https://host.example/mcp#a", None),
        ("http://host.example/mcp", None),
        ("https://host.example:444/mcp", None),
        ("https://host.example.other.example/mcp", None),
        ("https://mcp/a", None),
        ("https://host.example/" + "é" * 500, None),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_url_names_the_nearest_resource_and_keeps_its_configured_spelling(asked, expected):
    resources = Resources(
        [
            ProtectedResource(url="https://Host.example:443/mcp/", name="main"),
            ProtectedResource(url="https://host.example/api", name="api"),
            ProtectedResource(url="https://host.example/hr/mcp", name="hr"),
            ProtectedResource(url="https://own.example", name="own", base="https://own.example/v1"),
            ProtectedResource(url="https://mcp", name="host named mcp"),
        ]
    )
    target = resources.find(asked)
    assert (target and (target.audience, target.resource.name)) == expected
