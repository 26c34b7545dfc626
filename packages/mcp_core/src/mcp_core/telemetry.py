"""OpenTelemetry spans and metrics, by the semantic conventions for MCP."""

from collections.abc import Awaitable
from contextlib import suppress
from time import perf_counter
from typing import Any, Self

from litestar import Litestar
from mcp_types import INTERNAL_ERROR, INVALID_PARAMS
from opentelemetry import context, metrics, propagate, trace

from mcp_core.context import RequestContext
from mcp_core.errors import CrashError, ProtocolError, PublicError
from mcp_core.results import Result

_BUCKETS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300)
_NAMES = {"tools/call": "gen_ai.tool.name", "prompts/get": "gen_ai.prompt.name"}


class Telemetry:
    def __init__(self, tracers: trace.TracerProvider, meters: metrics.MeterProvider) -> None:
        self._tracer = tracers.get_tracer("moorage.mcp")
        self._duration = meters.get_meter("moorage.mcp").create_histogram(
            "mcp.server.operation.duration",
            unit="s",
            description="Time from receiving an MCP request to its result.",
            explicit_bucket_boundaries_advisory=_BUCKETS,
        )

    @classmethod
    def of(cls, app: Litestar) -> Self | None:
        """With the providers of Litestar's plugin, or else the global ones. None if none is set."""
        own: Any = None
        with suppress(KeyError):
            plugin: Any = app.plugins.get("OpenTelemetryPlugin")
            own = plugin.config
        tracers = (own and own.tracer_provider) or trace.get_tracer_provider()
        meters = (own and own.meter_provider) or metrics.get_meter_provider()
        is_real = any(hasattr(provider, "shutdown") for provider in (tracers, meters))
        return cls(tracers, meters) if is_real else None

    async def observe(self, ctx: RequestContext, answer: Awaitable[Result]) -> Result:
        attributes = {"mcp.method.name": ctx.method, "mcp.protocol.version": ctx.revision}
        started = perf_counter()
        # An exception's text may quote arguments, so only its kind is recorded.
        with self._tracer.start_as_current_span(
            ctx.method,
            _parent(ctx),
            trace.SpanKind.SERVER,
            {"jsonrpc.request.id": f"{ctx.id!s:.100}"},
            record_exception=False,
            set_status_on_exception=False,
        ) as span:
            try:
                result = await answer
                if result.get("isError"):
                    attributes["error.type"] = "tool_error"
                return result
            except Exception as error:
                attributes |= _failure(error)
                raise
            finally:
                if ctx.entry is not None and ctx.method in _NAMES:
                    attributes[_NAMES[ctx.method]] = ctx.entry.name
                    span.update_name(f"{ctx.method} {ctx.entry.name}")
                if ctx.method == "tools/call":
                    attributes["gen_ai.operation.name"] = "execute_tool"
                if ctx.entry is not None and ctx.method == "resources/read":
                    span.set_attribute("mcp.resource.uri", ctx.params["uri"])
                if "error.type" in attributes:
                    span.set_status(trace.StatusCode.ERROR)
                span.set_attributes(attributes)
                self._duration.record(perf_counter() - started, attributes)


def _parent(ctx: RequestContext) -> context.Context | None:
    """The client's trace: from the message, else from the HTTP layer's span, else the headers."""
    meta = ctx.params.get("_meta")
    if isinstance(meta, dict) and "traceparent" in meta:
        return propagate.extract({key: text for key, text in meta.items() if type(text) is str})
    if trace.get_current_span().get_span_context().is_valid:
        return None
    return propagate.extract(ctx.headers)


def _failure(error: Exception) -> dict[str, str]:
    match error:
        case ProtocolError():
            code = error.code
        case PublicError():
            code = INVALID_PARAMS
        case CrashError():
            code = INTERNAL_ERROR
        case _:
            return {"error.type": type(error).__name__}
    return {"error.type": str(code), "rpc.response.status_code": str(code)}
