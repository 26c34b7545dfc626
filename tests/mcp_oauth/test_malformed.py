"""Seeded mutations of valid requests. Whatever is sent, the answer is never a crash."""

import json
import random
from base64 import urlsafe_b64encode
from urllib.parse import quote_from_bytes

from joserfc import jwk, jws

from tests.mcp_oauth.parties import LOOPBACK, form_of
from tests.mcp_oauth.server import MCP

ROUNDS = 250
TEXTS = [
    *("", " ", "\t", "\x00", "\r\n", '"', "\\", "%", "%zz", "é", "\U0001f600", "\u202e", "\u0130"),
    *("a" * 3000, "-1", "9" * 5000, "..", "a.b.c", "{{7*7}}", "%(x)s", "' OR 1=1 --", "://", "["),
    *("https://", "https://[", "https://a/", "https://a:0/b", "https://\u2100/a", "https://./a"),
    *("https://[::1]x/a", "https://a..b/c", "https://xn--/a", "http://[::1%25a]/", "cursor:", "#"),
]
BYTES = [text.encode() for text in TEXTS] + [b"\xff", b"\xed\xa0\x80"]
VALUES = [None, True, 0, -1.5, 10**400, float("inf"), "\ud800", [], [[]], [None], {}, {"a": {}}]


def mutate_form(chance, fields):
    pairs = [(name, value.encode()) for name, value in fields.items()]
    for _ in range(chance.randint(1, 2)):
        name, value = pairs.pop(chance.randrange(len(pairs)))
        junk, cut = chance.choice(BYTES), chance.randint(0, len(value))
        changed = [[], [junk], [value[:cut]], [value[:cut] + junk + value[cut:]], [value, junk]]
        pairs += [(name, each) for each in chance.choices(changed, [2, 5, 2, 5, 1])[0]]
    return "&".join(f"{name}={quote_from_bytes(value)}" for name, value in pairs)


def mutate_json(chance, value):
    if isinstance(value, dict) and chance.random() < 0.95:
        name = chance.choice(list(value))
        return value | {name: mutate_json(chance, value[name])}
    if isinstance(value, list) and chance.random() < 0.7:
        return [mutate_json(chance, value[0]), *value[1:]]
    return chance.choice(chance.choice([VALUES, TEXTS]))


def assert_clean(response, sent):
    is_unreachable = response.status_code == 503 and "could not" in response.text
    assert response.status_code < 500 or is_unreachable, sent


async def test_no_form_or_query_causes_a_crash(server, app, caplog):
    chance, tokens = random.Random(1), await app.connect()
    csrf = {"csrf_token": form_of(await app.ask())[1]["csrf_token"]}
    client = {"client_id": app.id, "resource": MCP, "scope": "read"}
    redeem = {"code": await app.code(), "code_verifier": app.verifier, "redirect_uri": LOOPBACK}
    passwords = dict.fromkeys(["current_password", "new_password", "confirm_password"], "a" * 9)
    valid = [
        ("GET", "authorize", app.request(**client)),
        ("GET", "authorize", app.request(**client)),
        ("GET", "login", {"next": "authorize?a=b", "notice": "signed_out", "other": "a"}),
        ("POST", "token", {**client, **redeem, "grant_type": "authorization_code"}),
        ("POST", "token", {**client, "grant_type": "refresh_token", **tokens, "expires_in": ""}),
        ("POST", "revoke", {**client, "token": "a", "client_secret": ""}),
        ("POST", "introspect", {**client, "token": "a", "client_secret": "a"}),
        ("POST", "login", {**csrf, "username": "bob", "password": "a", "next": "account"}),
        ("POST", "account", {**csrf, "client_id": "a", "other": "a"}),
        ("POST", "password", {**csrf, **passwords}),
    ]
    headers = {"content-type": "application/x-www-form-urlencoded"}
    statuses = set()
    for method, path, fields in chance.choices(valid, k=ROUNDS):
        sent = mutate_form(chance, fields)
        url, body = (f"{path}?{sent}", None) if method == "GET" else (path, sent)
        response = await server.browser.request(
            method, f"/oauth/{url}", content=body, headers=headers
        )
        assert_clean(response, (path, sent))
        statuses.add(response.status_code)
    assert statuses >= {200, 303, 400, 401, 403}
    assert not [record for record in caplog.records if record.exc_info]


async def test_no_registration_or_assertion_causes_a_crash(server, caplog):
    chance, key = random.Random(2), jwk.ECKey.generate_key("P-256", {"kid": "k", "use": "sig"})
    metadata = {
        "client_name": "App",
        "redirect_uris": [LOOPBACK],
        "grant_types": ["authorization_code"],
        "token_endpoint_auth_method": "private_key_jwt",
        "jwks": {"keys": [key.as_dict(private=False)]},
    }
    app = await server.register(**metadata)
    header = {"alg": "ES256", "kid": "k", "typ": "JWT", "crit": ["b64"], "b64": True}
    claims = {"iss": app.id, "sub": app.id, "aud": server.url, "exp": 2**40, "iat": 1, "jti": "a"}
    for _ in range(ROUNDS // 2):
        sent = json.dumps(mutate_json(chance, metadata))
        assert_clean(await server.http.post("/oauth/register", content=sent), sent)

        spoil_header = chance.random() < 0.4
        payload = json.dumps(claims if spoil_header else mutate_json(chance, claims))
        parts = jws.serialize_compact({"alg": "ES256"}, payload, key).split(".")
        if spoil_header:
            spoiled = json.dumps(mutate_json(chance, header)).encode()
            parts[0] = urlsafe_b64encode(spoiled).decode().rstrip("=")
        response = await app.post(
            "revoke",
            client_assertion_type="urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            client_assertion=".".join(parts),
        )
        assert response.status_code in (400, 401), (parts[0], payload)
    assert not [record for record in caplog.records if record.exc_info]
