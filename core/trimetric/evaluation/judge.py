"""Measures one arm's output for one row: its size, its evidence, and the reader's answer from it."""

from dataclasses import dataclass

from trimetric.evaluation.examples import Example
from trimetric.evaluation.metrics import best_f1, holds_evidence
from trimetric.evaluation.reader import Reader
from trimetric.evaluation.records import Trial
from trimetric.result import Route, Verdict
from trimetric.text.tokens import Count


@dataclass(frozen=True)
class Output:
    text: str
    milliseconds: float = 0
    route: Route | None = None
    guard: Verdict | None = None
    failure: str | None = None  # why there is no text


@dataclass(frozen=True)
class Judge:
    count: Count
    reader: Reader | None

    def trial(self, example: Example, output: Output) -> Trial:
        failure, answer, read_ms = output.failure, None, 0.0
        if self.reader and not failure:
            if self.reader.fits(output.text, example.question):
                answer, read_ms = self.reader.read(output.text, example.question)
            else:
                failure = "the prompt is longer than the reader's window"
        return Trial(
            route=output.route,
            tokens=self.count(output.text),
            compress_ms=round(output.milliseconds, 3),
            read_ms=read_ms,
            failure=failure,
            evidence=holds_evidence(output.text, example.evidence) if example.evidence else None,
            answer=answer,
            f1=None if answer is None else best_f1(answer, example.answers),
            guard_estimate=output.guard.evidence if output.guard else None,
            guard_passed=output.guard.passed if output.guard else None,
        )
