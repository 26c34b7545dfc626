"""Since 2026-07-28 each request states its revision and capabilities, and headers mirror it."""

from typing import Any, NoReturn

from mcp.shared.inbound import (
    ERROR_CODE_HTTP_STATUS,
    InboundLadderRejection,
    classify_inbound_request,
    find_duplicated_routing_header,
    validate_mcp_param_headers,
)
from mcp_types import HEADER_MISMATCH
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from mcp_core.context import RequestContext
from mcp_core.errors import ProtocolError
from mcp_core.schemas import Schema


def open_envelope(ctx: RequestContext, message: dict[str, Any]) -> None:
    """Check a request against its headers, and set the context's revision and capabilities."""
    if len(ctx.headers) != len(ctx.scope["headers"]):  # type: ignore[arg-type]
        repeated = find_duplicated_routing_header(ctx.connection.headers.items())
        if repeated:
            _reject(InboundLadderRejection(HEADER_MISMATCH, f"{repeated} appears more than once"))
    verdict = classify_inbound_request(message, headers=ctx.headers)
    if isinstance(verdict, InboundLadderRejection):
        _reject(verdict)
    if type(verdict.client_capabilities) is not dict:
        raise ProtocolError("The client's capabilities must be an object.", status=400)
    ctx.revision = verdict.protocol_version
    ctx.client_capabilities = verdict.client_capabilities


def check_mirrored_headers(ctx: RequestContext, schema: Schema, arguments: dict[str, Any]) -> None:
    """Refuse a call whose `Mcp-Param-*` headers and arguments disagree."""
    if ctx.revision in MODERN_PROTOCOL_VERSIONS and (
        rejection := validate_mcp_param_headers(schema, arguments, ctx.connection.headers)
    ):
        _reject(rejection)


def _reject(rejection: InboundLadderRejection) -> NoReturn:
    status = ERROR_CODE_HTTP_STATUS[rejection.code]
    raise ProtocolError(rejection.message, rejection.code, rejection.data, status=status)
