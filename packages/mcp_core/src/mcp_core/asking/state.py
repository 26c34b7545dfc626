"""The `requestState` that a client carries from one run of a handler to the next."""

import secrets
from collections.abc import Sequence
from time import time
from typing import TYPE_CHECKING

import msgspec
from mcp.server.request_state import AESGCMRequestStateCodec, InvalidRequestState
from msgspec import Struct

from mcp_core.asking.interview import ANSWER_SECONDS, Interview, Record, fingerprint
from mcp_core.errors import DeclarationError, ProtocolError
from mcp_core.results import Result

if TYPE_CHECKING:
    from mcp_core.context import RequestContext

_SHORTEST_KEY = 32


class _State(Struct, array_like=True):
    call: str
    expires_at: float
    record: Record


class RequestStates:
    """Seals an interview to its caller and its call, for as long as a question stays open."""

    def __init__(self, secret_keys: Sequence[str]) -> None:
        self._is_shared = bool(secret_keys)
        self._codec = codec_for("request state", secret_keys or [secrets.token_hex(32)])

    def suspend(self, ctx: "RequestContext") -> Result:
        """The result that asks the open questions."""
        assert ctx.interview is not None
        state = _State(_call(ctx), time() + ANSWER_SECONDS, ctx.interview.record())
        return {
            "resultType": "input_required",
            "inputRequests": ctx.interview.open,
            "requestState": self._codec.seal(msgspec.json.encode(state)),
        }

    def resume(self, ctx: "RequestContext") -> Interview:
        """The interview of a repeated request. With no state, nothing was asked: none counts."""
        sealed, answers = ctx.params.get("requestState"), ctx.params.get("inputResponses", {})
        if answers is None:
            answers = {}
        if type(answers) is not dict or any(type(each) is not dict for each in answers.values()):
            raise ProtocolError("inputResponses must be an object of objects.")
        if sealed is None:
            return Interview()
        try:
            state = msgspec.json.decode(self._codec.unseal(str(sealed)), type=_State)
        except (InvalidRequestState, msgspec.DecodeError):
            if self._is_shared:
                raise _invalid("was altered, or sealed with a key that is not in use") from None
            raise _invalid(
                "was altered, or comes from another worker or from before a restart. "
                "To share it, set MCPPlugin's secret_keys"
            ) from None
        if state.call != _call(ctx):
            raise _invalid("belongs to another call or another caller")
        if state.expires_at <= time():
            raise _invalid(f"has expired: a question stays open for {ANSWER_SECONDS} seconds")
        return Interview(state.record, answers)


def codec_for(purpose: str, secret_keys: Sequence[str]) -> AESGCMRequestStateCodec:
    """What is sealed for one purpose cannot be opened for another."""
    if any(len(key) < _SHORTEST_KEY for key in secret_keys):
        problem = f"secret_keys must be a list of secrets of {_SHORTEST_KEY} characters or more."
        raise DeclarationError("MCPPlugin", problem)
    return AESGCMRequestStateCodec([f"{purpose}\n{key}" for key in dict.fromkeys(secret_keys)])


def _call(ctx: "RequestContext") -> str:
    sent = ctx.params_as_sent()
    target = sent.get("name"), sent.get("uri"), sent.get("arguments") or {}
    return fingerprint((ctx.audience, ctx.caller, ctx.method, target))


def _invalid(why: str) -> ProtocolError:
    return ProtocolError(f"The requestState {why}. Call again without it.")
