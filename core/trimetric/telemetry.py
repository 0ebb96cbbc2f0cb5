"""OpenTelemetry spans and metrics. Nothing is imported or done unless the application has imported that library."""

import sys
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from trimetric.result import Report

NAME = "trimetric"
SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.15, 0.25, 0.5, 1, 2.5, 10)


class Metric(NamedTuple):
    name: str
    description: str
    labels: tuple[str, ...] = ()
    is_duration: bool = False  # a histogram of seconds; the others are counters


REQUESTS = Metric("requests", "Compressions", ("route", "guard"))
TOKENS = Metric("tokens", "Tokens read and kept", ("direction",))
FALLBACKS = Metric("fallbacks", "Times that a request went without a model or the pool")
CACHE_HITS = Metric("cache_hits", "Chunks or messages that had been seen before")
STAGES = Metric("stage_duration", "Time in each stage", ("stage",), is_duration=True)
METRICS = (REQUESTS, TOKENS, FALLBACKS, CACHE_HITS, STAGES)


def readings(report: Report) -> Iterator[tuple[Metric, float, tuple[str, ...]]]:
    """Each with the values of its labels, which come from fixed sets and never from the user."""
    yield REQUESTS, 1, (report.route, "passed" if report.guard.passed else "failed")
    yield TOKENS, report.tokens_in, ("in",)
    yield TOKENS, report.tokens_out, ("out",)
    yield FALLBACKS, len(report.fallbacks), ()
    yield CACHE_HITS, report.cache_hits, ()
    for stage, milliseconds in report.timings_ms.items():
        yield STAGES, milliseconds / 1000, (stage,)


def record(operation: str, report: Report, started_ns: int) -> None:
    if "opentelemetry.sdk.metrics" in sys.modules:
        instruments = _instruments()
        for metric, value, labels in readings(report):
            instruments[metric](value, dict(zip(metric.labels, labels, strict=True)))
    if "opentelemetry.sdk.trace" in sys.modules:
        _record_span(operation, report, started_ns)


def _record_span(operation: str, report: Report, started_ns: int) -> None:
    span = _tracer().start_span(f"{NAME}.{operation}", start_time=started_ns)
    if span.is_recording():
        names = ("route", "profile", "tokens_in", "target_tokens", "tokens_out", "cache_hits")
        attributes = {name: getattr(report, name) for name in names}
        attributes |= {"guard.passed": report.guard.passed, "guard.failures": report.guard.failures}
        attributes |= {"fallbacks": len(report.fallbacks)} | {
            f"{stage}_ms": ms for stage, ms in report.timings_ms.items()
        }
        span.set_attributes({f"{NAME}.{name}": value for name, value in attributes.items()})
    span.end()


@cache
def _tracer() -> Any:
    from opentelemetry import trace

    return trace.get_tracer(NAME)


@cache
def _instruments() -> dict[Metric, Any]:
    from opentelemetry import metrics

    meter = metrics.get_meter(NAME)
    return {
        metric: meter.create_histogram(
            f"{NAME}.{metric.name}", "s", metric.description, explicit_bucket_boundaries_advisory=SECONDS
        ).record
        if metric.is_duration
        else meter.create_counter(f"{NAME}.{metric.name}", description=metric.description).add
        for metric in METRICS
    }
