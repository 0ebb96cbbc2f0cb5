"""What an evaluation measured. These fields are its file format, which every later release has to read."""

from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from trimetric.result import Route

Band = Literal["short", "medium", "long"]


class Record(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Trial(Record):
    """One arm on one example."""

    route: Route
    tokens: int = 0
    compress_ms: float = 0
    read_ms: float = 0
    failure: str | None = None
    evidence: bool | None = None
    answer: str | None = None
    f1: float | None = None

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


class Estimate(Record):
    """A mean with its 95% bootstrap interval."""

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


class Measurements(Record):
    format: Literal[1] = 1
    setup: dict[str, Any]
    quality: Literal["f1", "evidence"]
    arms: dict[str, Summary]
    bands: dict[Band, dict[str, Summary]]
    comparisons: list[Comparison]
    recommended_ratio: float | None
    losses: list[Loss]
    rows: list[Row]
