"""What a call returns: the text, where each piece came from, and why."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from trimetric.display import messages, reasons
from trimetric.display.pages import Viewable
from trimetric.display.reasons import Grounds, Reasons
from trimetric.display.view import Marked, View
from trimetric.settings import Policy

Route = Literal["raw", "neural", "lexical"]


@dataclass(frozen=True, slots=True)
class Signals:
    words: int
    keyword_density: float
    type_token_ratio: float


@dataclass(frozen=True, slots=True)
class Chunk:
    index: int
    """Its position in the input."""
    text: str
    spans: list[tuple[int, int]]
    """The slices of the input chunk that `text` holds, in order. The rest of `text` is omission marks and glue."""
    score: float = 0.0
    """The input chunk's estimated share of the evidence, from 0 to 1. Raw scores nothing, so its shares are equal."""


@dataclass(frozen=True, slots=True)
class Dropped:
    index: int
    reason: Literal["blank", "duplicate", "outranked"]
    duplicate_of: int | None = None


@dataclass(frozen=True, slots=True)
class Verdict:
    passed: bool = True
    failures: list[str] = field(default_factory=list)
    """The checks that the output fails: `verbatim`, `spans`, `meaning`, `structure`, `terms` or `evidence`."""
    evidence: float | None = None
    """The probability that the output holds the evidence, when there is a question to estimate it for."""
    relaxations: int = 0
    """How many steps the target was raised by."""


@dataclass(frozen=True, slots=True)
class Report:
    route: Route
    reason: str
    profile: str
    policy: Policy
    signals: Signals
    tokens_in: int
    target_tokens: int
    tokens_out: int
    guard: Verdict
    dropped: list[Dropped]
    words_scored: int
    """How many words the Neural route's encoder scored."""
    fallbacks: list[str]
    """Why the request went without a model that it would have used."""
    timings_ms: dict[str, float] = field(compare=False)
    cache_hits: int = field(compare=False)
    """How many of the chunks or messages had been seen before."""

    def to_dict(self) -> dict[str, Any]:
        """JSON-safe, and free of the user's text."""
        return asdict(self)

    def __str__(self) -> str:
        guard = "passed" if self.guard.passed else f"failed on {', '.join(self.guard.failures)}"
        return (
            f"{self.tokens_in:,} -> {self.tokens_out:,} tokens (target {self.target_tokens:,}), "
            f"guard {guard}, {self.route}: {self.reason}"
        )


@dataclass(frozen=True, slots=True)
class Result(Viewable):
    text: str
    """The kept chunks, joined by blank lines. This is what the budget counts."""
    chunks: list[Chunk]
    report: Report
    source: tuple[str, ...] = field(default=(), repr=False)
    """The input chunks, which the spans refer to."""
    query: str = field(default="", repr=False)
    grounds: Grounds | None = field(default=None, repr=False, compare=False)
    """What the view's reasons are drawn from. A pool does not send it."""

    def view(self, names: Sequence[str] = ()) -> View:
        """`names` are what to call the chunks, such as their files."""
        texts = list(_marked_chunks(self, names or [f"chunk {index}" for index in range(len(self.source))]))
        is_unchanged = all(each.spans == [(0, len(each.text))] for each in texts) and self.report.route == "raw"
        legend = "Nothing was dropped." if is_unchanged else reasons.LEGEND if self.grounds else ""
        return View(_facts(self.report, self.query), None if is_unchanged else self.text, legend, texts)


@dataclass(frozen=True, slots=True)
class Cost:
    """In ordinary input tokens, after the provider's prices for cache reads and writes."""

    uncompressed: float
    compressed: float
    scorer: float = field(compare=False)

    @property
    def saved(self) -> float:
        return self.uncompressed - self.compressed - self.scorer


@dataclass(frozen=True, slots=True)
class ChatReport(Report):
    signals: None  # type: ignore[assignment]
    """A conversation is not routed, so none are measured."""
    stable_messages: int = field(compare=False)
    """How many leading messages are the same as in the request before this one."""
    stable_tokens: int = field(compare=False)
    cost: Cost = field(compare=False)


@dataclass(frozen=True, slots=True)
class ChatResult(Viewable):
    messages: list[dict[str, Any]]
    report: ChatReport
    source: Sequence[Mapping[str, Any]] = field(default=(), repr=False)
    """The input messages."""
    origins: Sequence[int | None] = field(default=(), repr=False)
    """For each of `messages`, the index of the input message that it came from, or None if Trimetric wrote it."""

    def view(self) -> View:
        report = self.report
        stable = f"{report.stable_tokens:,} tokens at the start are the same as in the previous request"
        texts = messages.marked_messages(self.source, self.messages, self.origins)
        return View(_facts(report) | {"stable prefix": stable}, None, messages.LEGEND, texts)


def _marked_chunks(result: Result, names: Sequence[str]) -> Iterator[Marked]:
    kept = {chunk.index: chunk for chunk in result.chunks}
    dropped = {each.index: each for each in result.report.dropped}
    spans = [kept[index].spans if index in kept else [] for index in range(len(result.source))]
    why = Reasons(result.grounds, spans) if result.grounds else None
    for index, text in enumerate(result.source):
        if index in dropped:
            fate = _why_dropped(dropped[index], names)
        elif spans[index]:
            fate = "kept whole" if spans[index] == [(0, len(text))] else "kept in part"
        else:
            fate = "replaced by a mark or by other words"
        yield Marked(f"{names[index]}: {fate}", text, spans[index], list(why.of_chunk(index, len(text))) if why else [])


def _why_dropped(dropped: Dropped, names: Sequence[str]) -> str:
    if dropped.duplicate_of is not None:
        return f"dropped, because it repeats {names[dropped.duplicate_of]}"
    return "dropped, because " + ("it is blank" if dropped.reason == "blank" else "other text scored higher")


def _facts(report: Report, query: str = "") -> dict[str, str]:
    guard = report.guard
    verdict = ["passed" if guard.passed else f"failed on {', '.join(guard.failures)}"]
    if guard.evidence is not None:
        verdict.append(f"the output is {guard.evidence:.0%} likely to hold the evidence")
    if guard.relaxations:
        verdict.append("it raised the target to keep more")
    lines = {
        "query": query,
        "tokens": f"{report.tokens_in:,} → {report.tokens_out:,} (target {report.target_tokens:,})",
        "route": f"{report.route}: {report.reason}",
        "guard": "; ".join(verdict),
        "fallbacks": "; ".join(report.fallbacks),
    }
    return {name: line for name, line in lines.items() if line}


_collectors: ContextVar[tuple[list[Report], ...]] = ContextVar("trimetric_reports", default=())


@contextmanager
def collect_reports() -> Iterator[list[Report]]:
    """Gather the reports of the compressions that this thread or task starts, however deep in a chain they run."""
    reports: list[Report] = []
    token = _collectors.set((*_collectors.get(), reports))
    try:
        yield reports
    finally:
        _collectors.reset(token)


def publish(report: Report) -> None:
    for reports in _collectors.get():
        reports.append(report)
