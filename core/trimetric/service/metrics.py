"""Gives the core's metrics in Prometheus's format, summed over a machine's workers."""

import os
from collections.abc import Iterable

import prometheus_client as prometheus
from prometheus_client.multiprocess import MultiProcessCollector

from trimetric import telemetry
from trimetric.telemetry import Metric

Reading = tuple[Metric, float, tuple[str, ...]]

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"
CONTENT_TYPE = prometheus.CONTENT_TYPE_LATEST

_REFUSALS = Metric("refusals", "Requests that were turned away, failed, or lost their client", ("status",))
# Any client may read the metrics, and a count of cache hits would tell it what the others have sent.
_METRICS = (*(metric for metric in telemetry.METRICS if metric != telemetry.CACHE_HITS), _REFUSALS)


class Metrics:
    def __init__(self) -> None:
        self._registry = prometheus.CollectorRegistry()
        self._counters: dict[Metric, prometheus.Counter] = {}
        self._histograms: dict[Metric, prometheus.Histogram] = {}
        for metric in _METRICS:
            described = metric.name, metric.description, metric.labels, telemetry.NAME
            if metric.is_duration:
                self._histograms[metric] = prometheus.Histogram(
                    *described, unit="seconds", registry=self._registry, buckets=telemetry.SECONDS
                )
            else:
                self._counters[metric] = prometheus.Counter(*described, registry=self._registry)

    def record(self, readings: Iterable[Reading]) -> None:
        for metric, value, labels in readings:
            if metric.is_duration:
                self._histograms[metric].labels(*labels).observe(value)
            elif metric in self._counters:
                (self._counters[metric].labels(*labels) if labels else self._counters[metric]).inc(value)

    def refused(self, status: int) -> None:
        self._counters[_REFUSALS].labels(status).inc()

    def text(self) -> bytes:
        if SHARED_FOLDER not in os.environ:
            return prometheus.generate_latest(self._registry)
        registry = prometheus.CollectorRegistry()
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return prometheus.generate_latest(registry)
