"""Sessions that no worker stores: the id itself holds what the handshake agreed."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import msgspec
from cachetools import FIFOCache
from mcp.server.request_state import InvalidRequestState
from mcp_types import INVALID_REQUEST
from msgspec import Struct

from mcp_core.asking.interview import fingerprint
from mcp_core.asking.state import codec_for
from mcp_core.bus import Bus, BusUnavailableError
from mcp_core.config import Config
from mcp_core.context import RequestContext
from mcp_core.errors import ProtocolError

if TYPE_CHECKING:
    from mcp_core.live.calls import Calls

SESSION_HEADER = "mcp-session-id"
_STOP_TOPIC = "legacy/stop"
_REMEMBERED = 4096
DEFAULT_LOG_LEVEL = "info"
_LOG_LEVEL_SECONDS = 24 * 3600
# Whoever forges an id gains nothing: it grants no access, and what is shared is keyed by the
# verified caller as well. So without `secret_keys`, any worker can still open it.
_PUBLIC_KEY = "A session id identifies. It does not authenticate."


class Session(Struct, frozen=True, array_like=True):
    key: str
    """Its name on the bus: a fingerprint of its owner, and then a nonce."""
    revision: str
    capabilities: dict[str, Any]

    async def log_level(self, ctx: RequestContext) -> str:
        with suppress(BusUnavailableError):  # a call must not fail for the sake of its log
            if level := (await ctx.server.live.bus.read(f"log/{self.key}")).get("level"):
                return level.decode()
        return DEFAULT_LOG_LEVEL

    async def set_log_level(self, ctx: RequestContext, level: str) -> None:
        fields = {"level": level.encode()}
        await ctx.server.live.bus.write(f"log/{self.key}", fields, _LOG_LEVEL_SECONDS)


class Sessions:
    """Makes and opens session ids, and stops a session's calls on whichever worker runs them."""

    def __init__(self, config: Config, bus: Bus, calls: "Calls") -> None:
        self.worker = secrets.token_hex(6)
        self.waiting: dict[RequestContext, Callable[[], None]] = {}
        """The calls that wait for an answer, each with what cancels it."""
        self._bus = bus
        self._calls = calls
        self._codec = codec_for("session", config.secret_keys or [_PUBLIC_KEY])
        self._unseal = lru_cache(maxsize=_REMEMBERED)(self._unseal_now)
        self._ended: FIFOCache[str, None] = FIFOCache(_REMEMBERED)

    @contextmanager
    def running(self) -> Iterator[None]:
        stop_listening = self._bus.subscribe(_STOP_TOPIC, self._hear)
        try:
            yield
        finally:
            stop_listening()

    def begin(self, ctx: RequestContext, revision: str, capabilities: dict[str, Any]) -> str:
        owner = fingerprint((ctx.audience, ctx.caller))
        session = Session(owner + secrets.token_hex(12), revision, capabilities)
        return self._codec.seal(msgspec.json.encode(session))

    def find(self, ctx: RequestContext) -> Session | None:
        """The request's session, if it names one. A bad one gets the 404 that means start again."""
        if not (sealed := ctx.headers.get(SESSION_HEADER)):
            return None
        session = self._unseal(sealed, ctx.audience, ctx.caller)
        if session.key in self._ended:
            raise _not_found()
        return session

    def cancel(self, session: Session, request_id: object) -> None:
        if type(request_id) in (int, str):
            self._bus.publish(_STOP_TOPIC, msgspec.json.encode((session.key, request_id)))

    def end(self, session: Session) -> None:
        self._bus.publish(_STOP_TOPIC, msgspec.json.encode((session.key, None)))

    def _unseal_now(self, id: str, audience: tuple[str, str], caller: str | None) -> Session:
        with suppress(InvalidRequestState, msgspec.DecodeError):
            session = msgspec.json.decode(self._codec.unseal(id), type=Session)
            if session.key.startswith(fingerprint((audience, caller))):
                return session
        raise _not_found()

    def _hear(self, message: bytes | None) -> None:
        if message is None:
            return
        key, request_id = msgspec.json.decode(message)
        if request_id is None:
            self._ended[key] = None

        def is_meant(ctx: RequestContext) -> bool:
            is_named = request_id is None or ctx.id == request_id
            return is_named and ctx.session is not None and ctx.session.key == key

        for ctx in filter(is_meant, self._calls.running):
            self._calls.running[ctx].cancel()
        for ctx in filter(is_meant, self.waiting):
            self.waiting[ctx]()


def _not_found() -> ProtocolError:
    return ProtocolError("Session not found. Initialize again.", INVALID_REQUEST, status=404)
