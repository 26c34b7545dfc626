"""What is asked of an authorization server, and what a right answer is."""

import json
from base64 import b64encode
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from benchmarks.load import Exchange, http_request
from benchmarks.one_off import OneOff
from benchmarks.servers.work import RESOURCE


@dataclass(frozen=True)
class TokenRequests:
    """Each method is one operation. `pairs` are earlier replies of the token endpoint."""

    port: int
    machine_secret: str
    introspection_secret: str
    pairs: Sequence[dict[str, str]]

    def issue(self) -> list[Exchange]:
        form = {"grant_type": "client_credentials", "scope": "use", "resource": RESOURCE}
        sent = self._post("token", form, f"machine:{self.machine_secret}")
        return [Exchange(sent, lambda body: _is_token(json.loads(body)))]

    def refresh(self) -> list[Exchange]:
        """Each refresh token is spent once, and the one that replaces it joins the queue."""
        unspent = deque(pair["refresh_token"] for pair in self.pairs)
        seen = set(unspent)

        def make() -> bytes:
            form = {"grant_type": "refresh_token", "client_id": "assistant", "resource": RESOURCE}
            return self._post("token", form | {"refresh_token": unspent.popleft()})

        def is_right(body: bytes) -> bool:
            reply = json.loads(body)
            is_new = reply["refresh_token"] not in seen
            seen.add(reply["refresh_token"])
            unspent.append(reply["refresh_token"])
            return is_new and _is_token(reply)

        return [OneOff(make, is_right)]

    def introspect(self) -> list[Exchange]:
        def is_right(body: bytes) -> bool:
            reply = json.loads(body)
            return bool(reply["active"] and reply["aud"] == RESOURCE)

        login = f"resource-server:{self.introspection_secret}"
        forms = ({"token": pair["access_token"]} for pair in self.pairs)
        return [Exchange(self._post("introspect", form, login), is_right) for form in forms]

    def _post(self, endpoint: str, form: dict[str, str], login: str = "") -> bytes:
        headers = {"content-type": "application/x-www-form-urlencoded"}
        if login:
            headers["authorization"] = f"Basic {b64encode(login.encode()).decode()}"
        return http_request(f"POST /oauth/{endpoint}", self.port, headers, urlencode(form).encode())


def _is_token(reply: dict[str, str]) -> bool:
    return bool(reply["access_token"]) and reply["scope"] == "use"
