"""Spans and metrics, read through OpenTelemetry's own SDK."""

import subprocess
import sys

from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

import samples
from trimetric import Compressor


def test_a_compression_is_a_span_of_the_callers_trace_and_moves_the_metrics():
    spans, reader, provider = InMemorySpanExporter(), InMemoryMetricReader(), TracerProvider()
    provider.add_span_processor(processor := SimpleSpanProcessor(spans))
    trace.set_tracer_provider(provider)
    metrics.set_meter_provider(MeterProvider([reader]))
    with trace.get_tracer("app").start_as_current_span("answer"):
        reports = [Compressor(max_tokens=30).compress(samples.passages(3, seed=77), "rope").report for _ in range(2)]
    _, span, parent = spans.get_finished_spans()
    processor.shutdown()
    assert (span.name, span.parent) == ("trimetric.compress", parent.context)
    assert (span.attributes["trimetric.route"], span.attributes["trimetric.cache_hits"]) == ("lexical", 3)

    data = reader.get_metrics_data()
    points = {each.name: each.data.data_points for each in data.resource_metrics[0].scope_metrics[0].metrics}
    assert [point.value for point in points["trimetric.tokens"]] == [
        2 * reports[0].tokens_in,
        2 * reports[0].tokens_out,
    ]
    assert {point.attributes["stage"] for point in points["trimetric.stage_duration"]} == reports[0].timings_ms.keys()
    assert "rope" not in data.to_json() + span.to_json()


def test_unused_it_is_never_imported():
    program = "import sys, trimetric; trimetric.Compressor().compress('a'); sys.exit('opentelemetry' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
