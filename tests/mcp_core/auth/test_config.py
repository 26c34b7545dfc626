from itertools import count

import pytest
from litestar.exceptions import ImproperlyConfiguredException

from mcp_core import BearerAuth, IntrospectionVerifier, JWTVerifier, require_scopes
from tests.support.wire import plain_auth

ISSUER = "https://login.example"
CLIENT = {"client_id": "shop", "client_secret": "secret"}


@pytest.mark.parametrize(
    ("declare", "fix"),
    [
        (lambda: plain_auth(resource="/mcp"), "absolute"),
        (lambda: plain_auth(resource="https://shop.example/mcp?a=1"), "no query"),
        (lambda: plain_auth(authorization_servers=ISSUER), "takes a list"),
        (lambda: plain_auth(authorization_servers=[]), "at least one issuer"),
        (lambda: plain_auth(verifier=None), "verify_token"),
        (lambda: plain_auth(verifier="anything"), "verify_token"),
        (lambda: plain_auth(required_scopes="read write"), r"write \['read', 'write'\]"),
        (lambda: plain_auth(default_scopes=['a"b']), "is not a scope"),
        (lambda: plain_auth(implied_scopes={"admin": "read"}), "takes a list"),
        (lambda: plain_auth(extra_metadata={"resource": "x"}), r"Use OAuth\(resource"),
        (lambda: BearerAuth(plain_auth(), "/api"), "end with that path"),
        (lambda: require_scopes(), "at least one"),
        (lambda: require_scopes("read write"), "a string of its own"),
        (lambda: require_scopes(["read"]), "a string of its own"),
        (lambda: JWTVerifier("http://login.example"), "must use https"),
        (lambda: JWTVerifier(ISSUER, algorithms=["HS256"]), "RS256"),
        (lambda: JWTVerifier(ISSUER, token_types="JWT"), "takes a list"),
        (lambda: IntrospectionVerifier(ISSUER, **CLIENT, cache_seconds=11), "from 0 to 10"),
    ],
    ids=count(),
)
def test_a_mistake_stops_start_up_and_names_the_fix(declare, fix):
    with pytest.raises(ImproperlyConfiguredException, match=fix):
        declare()
