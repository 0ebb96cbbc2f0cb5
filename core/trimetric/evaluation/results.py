"""An evaluation's record, in memory and on disk. Every later release has to read what any earlier one wrote."""

from os import PathLike
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from trimetric.evaluation.tables import as_text
from trimetric.router.algorithm import Route
from trimetric.stored import first_fault, read_json, write_json

FORMAT = 1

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


class Evaluation(Record):
    format: Literal[1] = 1
    setup: dict[str, Any]
    quality: Literal["f1", "evidence"]
    arms: dict[str, Summary]
    bands: dict[Band, dict[str, Summary]]
    comparisons: list[Comparison]
    recommended_ratio: float | None
    losses: list[Loss]
    rows: list[Row]

    def save(self, path: str | PathLike[str]) -> None:
        write_json(Path(path), self.model_dump())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        content = read_json(Path(path), "eval", FORMAT, "rows")
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise ValueError(f"{path}: {first_fault(error.errors())}") from None

    def to_html(self) -> str:
        """One self-contained page."""
        from trimetric.evaluation.page import render_page

        return render_page(self)

    def __str__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        from trimetric.evaluation.page import render_fragment

        return render_fragment(self)
