"""How much one request or one caller may ask of a server."""

from msgspec import Struct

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
