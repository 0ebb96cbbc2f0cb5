"""Runs every arm on one example."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from trimetric.cache import Cache
from trimetric.chat.identifiers import all_text
from trimetric.chat.messages import read_messages
from trimetric.compressor import Compressor
from trimetric.errors import BudgetError
from trimetric.evaluation.arms import ARMS, OURS, PIPELINES, sweep_arm
from trimetric.evaluation.examples import Example
from trimetric.evaluation.journal import Journal
from trimetric.evaluation.metrics import best_f1, holds_evidence
from trimetric.evaluation.reader import Reader
from trimetric.evaluation.records import Band, Row, Trial
from trimetric.evaluation.timing import timed
from trimetric.models.profiles import PAPER
from trimetric.pipeline.request import make_request
from trimetric.pipeline.router.algorithm import choose_route
from trimetric.pipeline.router.measured import MeasuredRequest
from trimetric.result import Route, Signals
from trimetric.text import cl100k
from trimetric.text.tokens import SEPARATOR, load_tokenizer

# A router's output is that of the pipeline which it picks, so it shares that pipeline's trial.
_ROUTERS = {"paper": PAPER, "length-only": replace(PAPER, max_keyword_density=1.0, max_type_token_ratio=1.0)}

Output = tuple[str, Route]


@dataclass(frozen=True)
class Trials:
    compressor: Compressor
    arms: Sequence[str]
    ratios: Sequence[float]
    reader: Reader | None
    journal: Journal
    paper_encoder: str | None = None

    def warm_up(self) -> None:
        """So that no example's time includes loading a model."""
        if OURS in self.arms or self.ratios:
            self.compressor.warm_up()
        if {"neural", *_ROUTERS} & set(self.arms):
            self._pipeline("neural").warm_up()

    def row(self, example: Example) -> Row:
        chunks = _chunks(example)
        source = MeasuredRequest(make_request(chunks, example.question), load_tokenizer(cl100k.NAME), Cache())
        routes = {arm: choose_route(source.signals, _ROUTERS[arm])[0] for arm in self.arms if arm in _ROUTERS}
        routes |= {route: route for route in PIPELINES if route in self.arms}
        pipelines = {
            route: self._paper_trial(example, chunks, route) for route in PIPELINES if route in routes.values()
        }
        trials = {arm: pipelines[routes[arm]] for arm in ARMS if arm in routes}
        if OURS in self.arms:
            trials[OURS] = self._our_trial(example, self.compressor)
        for ratio in self.ratios:
            trials[sweep_arm(ratio)] = self._our_trial(example, self.compressor.with_options(ratio=ratio))
        survivors = {route: trial.latency_ms for route, trial in pipelines.items() if not trial.failure}
        has_oracle = self.reader and len(pipelines) == len(PIPELINES)
        return Row(
            id=example.id,
            words=source.signals.words,
            tokens=source.tokens,
            band=_band(source.signals),
            oracle=min(survivors, key=survivors.__getitem__, default=None) if has_oracle else None,
            trials=trials,
        )

    def _pipeline(self, route: Route) -> Compressor:
        return Compressor(
            profile="paper", route=route, encoder=self.paper_encoder if route == "neural" else None, cache=False
        )

    def _paper_trial(self, example: Example, chunks: list[str], route: Route) -> Trial:
        if route == "raw":
            return self._judged(example, (SEPARATOR.join(chunks), route), 0.0)
        # Given one text, llmlingua pads the least.
        compress = partial(timed, _output, self._pipeline(route), [SEPARATOR.join(chunks)], example.question)
        try:
            subject = self.paper_encoder, chunks
            return self._judged(example, *(self.journal.recall(subject, compress) if route == "neural" else compress()))
        except (RuntimeError, MemoryError) as error:
            if isinstance(error, RuntimeError) and "out of memory" not in str(error):
                raise
            return Trial(route=route, failure="the compressor ran out of memory")

    def _our_trial(self, example: Example, compressor: Compressor) -> Trial:
        compressor = compressor.with_options(cache=False)  # or each arm would be timed on the one before's work
        try:
            if example.messages:
                return self._judged(example, *timed(_chat_output, compressor, example))
            return self._judged(example, *timed(_output, compressor, example.documents, example.question))
        except BudgetError:
            return Trial(route="raw", failure="what may not be compressed is over the budget")

    def _judged(self, example: Example, output: Output, compress_ms: float) -> Trial:
        text, route = output
        trial = Trial(route=route, tokens=cl100k.count_each([text])[0], compress_ms=round(compress_ms, 3))
        if example.evidence:
            trial.evidence = holds_evidence(text, example.evidence)
        if self.reader and example.answers:
            if not self.reader.fits(text, example.question):
                trial.failure = "the prompt is longer than the reader's window"
            else:
                trial.answer, trial.read_ms = self.reader.read(text, example.question)
                trial.f1 = best_f1(trial.answer, example.answers)
        return trial


def _band(signals: Signals) -> Band:
    return "short" if signals.words < PAPER.low_words else "long" if signals.words > PAPER.crossover_words else "medium"


def _chunks(example: Example) -> list[str]:
    return _texts(example.messages) if example.messages else list(example.documents)


def _texts(messages: Sequence[dict[str, Any]]) -> list[str]:
    return list(map(all_text, read_messages(messages)))


def _output(compressor: Compressor, chunks: Sequence[str], question: str) -> Output:
    result = compressor.compress(chunks, question)
    return result.text, result.report.route


def _chat_output(compressor: Compressor, example: Example) -> Output:
    asked = [{"role": "user", "content": example.question}] if example.question else []
    result = compressor.compress_messages([*example.messages, *asked])
    return SEPARATOR.join(_texts(result.messages[: len(result.messages) - len(asked)])), result.report.route
