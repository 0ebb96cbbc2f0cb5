"""What a call returns: the text, where each piece came from, and why."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from trimetric import display
from trimetric.display import Marked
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
class Result:
    text: str
    """The kept chunks, joined by blank lines. This is what the budget counts."""
    chunks: list[Chunk]
    report: Report
    source: tuple[str, ...] = field(default=(), repr=False)
    """The input chunks, which the spans refer to."""
    query: str = field(default="", repr=False)

    def _repr_html_(self) -> str:
        return display.explanation(facts(self.report, self.query), marked_chunks(self), fold=True)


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
    stable_messages: int
    """How many leading messages are the same as in the request before this one."""
    stable_tokens: int
    cost: Cost


@dataclass(frozen=True, slots=True)
class ChatResult:
    messages: list[dict[str, Any]]
    report: ChatReport

    def _repr_html_(self) -> str:
        stable = f"{self.report.stable_messages} messages, {self.report.stable_tokens:,} tokens"
        texts = (
            (message["role"], str(message.get("content") or message.get("tool_calls") or ""))
            for message in self.messages
        )
        sent = (Marked(role, text, [(0, len(text))]) for role, text in texts)
        return display.fragment(
            display.definitions(facts(self.report) | {"stable prefix": stable}) + display.figures(sent, fold=True)
        )


def marked_chunks(result: Result, names: Sequence[str] = ()) -> Iterator[Marked]:
    kept = {chunk.index: chunk for chunk in result.chunks}
    dropped = {each.index: each for each in result.report.dropped}
    for index, text in enumerate(result.source):
        name = names[index] if names else f"chunk {index}"
        if chunk := kept.get(index):
            if chunk.spans or not chunk.text:
                yield Marked(name, text, chunk.spans)
            else:
                yield Marked(f"{name}, replaced by this", chunk.text, [(0, len(chunk.text))])
        else:
            original = dropped[index].duplicate_of
            yield Marked(
                f"{name}, {dropped[index].reason}{'' if original is None else f' of chunk {original}'}", text, []
            )


def facts(report: Report, query: str = "") -> dict[str, str]:
    signals, guard = report.signals, report.guard
    verdict = ["passed" if guard.passed else f"failed on {', '.join(guard.failures)}"]
    verdict += [f"{guard.evidence:.0%} likely to hold the evidence"] if guard.evidence is not None else []
    verdict += [f"target raised {guard.relaxations} time{'s' * (guard.relaxations > 1)}"] if guard.relaxations else []
    lines = {
        "query": query,
        "tokens": f"{report.tokens_in:,} → {report.tokens_out:,} (target {report.target_tokens:,})",
        "route": f"{report.route}: {report.reason}",
        "signals": f"{signals.words:,} words, keyword density {signals.keyword_density:.3f}, "
        f"type-token ratio {signals.type_token_ratio:.2f}" * bool(signals.words),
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
