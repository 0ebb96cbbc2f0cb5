"""What an evaluation measured. These fields are its file format, which every later release has to read.

A field that format 2 added has a default, and stands at the end of its record.
"""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, SerializerFunctionWrapHandler, model_serializer

from trimetric.result import Route

Band = Literal["short", "medium", "long"]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_serializer(mode="wrap")
    def _as_given(self, serialize: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """A record is written with the fields that it was given, so an older file is saved as it was read."""
        return {name: value for name, value in serialize(self).items() if name in self.model_fields_set}


class Trial(Record):
    """One arm on one example."""

    route: Route | None
    """A baseline has none."""
    tokens: int
    compress_ms: float
    read_ms: float
    failure: str | None
    evidence: bool | None
    answer: str | None
    f1: float | None
    guard_estimate: float | None = None
    guard_passed: bool | None = None

    @property
    def latency_ms(self) -> float:
        return self.compress_ms + self.read_ms


class Row(Record):
    id: str
    words: int
    tokens: int
    band: Band
    oracle: Route | None
    """The fastest of the paper's three pipelines that did not fail."""
    trials: dict[str, Trial]
    chunks: int | None = None
    has_evidence: bool | None = None
    """Whether the evidence was in the row's text before any of it was dropped."""


class Estimate(Record):
    """A mean with its 95% interval."""

    mean: float
    low: float
    high: float


class Summary(Record):
    """One arm over some rows. Shares are percentages."""

    rows: int
    failures: float
    combined_f1: Estimate | None
    """A failure scores 0."""
    surviving_f1: float | None
    evidence: Estimate | None
    latency_ms: Estimate | None
    """End to end, where the arm did not fail."""
    alignment: Estimate | None
    tokens_saved: float
    net_cost_saved: float
    routes: dict[Route, int]


class Comparison(Record):
    """Trimetric's quality less another arm's, row by row."""

    against: str
    where_it_works: bool
    """Only the rows on which the other arm did not fail."""
    rows: int
    difference: Estimate
    p: float


class Loss(Record):
    """An example on which Trimetric did worse than the whole text."""

    id: str
    question: str
    answers: list[str]
    chunks: list[str]
    spans: list[list[tuple[int, int]]]
    evidence: list[list[str]] = []
    output: str | None = None
    reasons: list[list[tuple[int, str]]] = []
    """For each chunk, why the stretch at each offset was kept or dropped."""


class Recommendation(Record):
    """The setting that sent the fewest tokens within the accepted loss."""

    arm: str
    keywords: dict[str, Any]
    loss: Estimate
    """In points, against no compression."""


class GuardCheck(Record):
    """The guard's estimates for some outputs, beside how many of those outputs held the evidence."""

    outputs: int
    estimated: float
    held: Estimate


class Measurements(Record):
    format: Literal[1, 2]
    setup: dict[str, Any]
    quality: Literal["f1", "evidence"]
    arms: dict[str, Summary]
    bands: dict[Band, dict[str, Summary]]
    comparisons: list[Comparison]
    recommended_ratio: float | None
    losses: list[Loss]
    rows: list[Row]
    recommendation: Recommendation | None = None
    guard: GuardCheck | None = None
