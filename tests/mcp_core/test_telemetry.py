"""Spans and metrics, by the semantic conventions for MCP."""

from types import SimpleNamespace

import pytest
from litestar import Litestar
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from mcp_core import MCPPlugin, Tool
from tests.support.wire import MODERN, http_of, mcp_app, request

TRACE, PARENT = "0af7651916cd43dd8448eb211c80319c", "00f067aa0ba902b7"
TRACEPARENT = {"traceparent": f"00-{TRACE}-{PARENT}-01"}


class DivideTool(Tool):
    async def call(self, by: int) -> str:
        return str(1 / by)


@pytest.fixture
async def observed(monkeypatch):
    spans, reader, tracers = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
    tracers.add_span_processor(SimpleSpanProcessor(spans))
    meters = MeterProvider([reader])

    def set_providers():  # the real setters work only once in a process
        monkeypatch.setattr(trace, "get_tracer_provider", lambda: tracers)
        monkeypatch.setattr(metrics, "get_meter_provider", lambda: meters)

    def context(ctx):
        trace.get_current_span().set_attribute("team", "blue")
        return {}

    app = mcp_app(primitives=[DivideTool], context=context, app={"on_startup": [set_providers]})
    async with http_of(app) as http:
        yield http, spans.get_finished_spans, reader


def divide(by, meta=None, **options):
    params = {"name": "divide", "arguments": {"by": by}, "_meta": meta or {}}
    return request("tools/call", params, **options)


@pytest.mark.parametrize("carrier", ["meta", "headers"])
async def test_a_call_continues_the_clients_trace(observed, carrier):
    http, spans, _ = observed
    await http.post("/mcp", **divide(2, **{carrier: TRACEPARENT}))
    [span] = spans()
    assert (span.name, span.kind) == ("tools/call divide", trace.SpanKind.SERVER)
    assert (span.context.trace_id, span.parent.span_id) == (int(TRACE, 16), int(PARENT, 16))
    assert span.attributes == {
        "mcp.method.name": "tools/call",
        "mcp.protocol.version": MODERN,
        "jsonrpc.request.id": "1",
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.tool.name": "divide",
        "team": "blue",
    }


async def test_failures_are_marked_and_measured_without_their_text(observed):
    http, spans, reader = observed
    await http.post("/mcp", **divide(0))
    await http.post("/mcp", **request("tools/call", {"name": "made-up"}))
    assert [span.attributes["error.type"] for span in spans()] == ["tool_error", "-32602"]
    assert all(not span.status.is_ok and not span.events for span in spans())
    [metric] = reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics
    assert (metric.name, metric.unit) == ("mcp.server.operation.duration", "s")
    tools = [point.attributes.get("gen_ai.tool.name") for point in metric.data.data_points]
    assert tools == ["divide", None]


async def test_the_provider_of_litestars_plugin_needs_no_global_one():
    spans, tracers = InMemorySpanExporter(), TracerProvider()
    tracers.add_span_processor(SimpleSpanProcessor(spans))

    class OpenTelemetryPlugin:  # Litestar finds it by name. The real one needs another package.
        config = SimpleNamespace(tracer_provider=tracers, meter_provider=None)
        middleware = staticmethod(lambda app: app)

    plugins = [MCPPlugin(name="test", auth=None), OpenTelemetryPlugin()]
    async with http_of(Litestar(plugins=plugins, logging_config=None)) as http:
        await http.post("/mcp", **request("tools/list"))
    assert [span.name for span in spans.get_finished_spans()] == ["tools/list"]
