"""Sends OpenTelemetry spans and metrics over OTLP/HTTP, as the standard `OTEL_` variables say."""

import os
from collections.abc import Callable

from opentelemetry import metrics, trace
from opentelemetry.exporter.otlp.proto.http.metric_exporter import OTLPMetricExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor


def export_telemetry() -> Callable[[], None]:
    """Install a global provider for each signal with an endpoint. Returns what flushes them."""
    providers: list[TracerProvider | MeterProvider] = []
    if _has_endpoint("TRACES"):
        providers.append(tracing := TracerProvider())
        tracing.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        trace.set_tracer_provider(tracing)
    if _has_endpoint("METRICS"):
        reader = PeriodicExportingMetricReader(OTLPMetricExporter())
        providers.append(metering := MeterProvider(metric_readers=[reader]))
        metrics.set_meter_provider(metering)

    def flush() -> None:
        for provider in providers:
            provider.shutdown()

    return flush


def _has_endpoint(signal: str) -> bool:
    names = ("OTEL_EXPORTER_OTLP_ENDPOINT", f"OTEL_EXPORTER_OTLP_{signal}_ENDPOINT")
    return any(map(os.getenv, names)) and os.getenv(f"OTEL_{signal}_EXPORTER") != "none"
