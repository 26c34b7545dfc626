"""How much one request or one caller may ask of a server."""

from msgspec import Struct

from app_kit.rates import parse_rate
from mcp_core.errors import DeclarationError

MIB = 1024 * 1024


class Limits(Struct, frozen=True, kw_only=True):
    """Each refusal names the field that it comes from. docs/limits.md describes them."""

    request_bytes: int = 8 * MIB
    json_depth: int = 64
    uri_length: int = 8192
    route_url_length: int = 65_536
    call_seconds: float = 120
    rate: str | None = "6000/minute"
    anonymous_rate: str | None = "30000/minute"
    uris_per_subscription: int = 100
    streams_per_caller: int = 100
    streams_per_worker: int = 20_000

    def check(self) -> None:
        for name in self.__struct_fields__:
            value = getattr(self, name)
            if name.endswith("rate"):
                if value:
                    parse_rate(value)
            elif not (isinstance(value, int | float) and value > 0):
                raise DeclarationError("Limits", f"{name} must be a number above 0, not {value!r}.")
