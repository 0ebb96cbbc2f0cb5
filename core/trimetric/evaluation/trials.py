"""Runs every arm on one example."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from trimetric.cache import Cache
from trimetric.compressor import Compressor
from trimetric.evaluation.arms import ARMS, OURS, PIPELINES
from trimetric.evaluation.baselines import Baselines
from trimetric.evaluation.examples import Example, message_texts
from trimetric.evaluation.judge import Judge, Output
from trimetric.evaluation.metrics import holds_evidence
from trimetric.evaluation.paper_arms import PaperArms, band
from trimetric.evaluation.records import Loss, Row, Trial
from trimetric.evaluation.summaries import is_lost
from trimetric.evaluation.timing import timed
from trimetric.models.inference import Reranker
from trimetric.pipeline.request import make_request
from trimetric.pipeline.router.measured import MeasuredRequest
from trimetric.result import Result, Route
from trimetric.text.tokens import SEPARATOR, load_tokenizer


@dataclass(frozen=True)
class Trials:
    compressor: Compressor
    arms: Sequence[str]
    sweep: Mapping[str, Compressor]
    judge: Judge
    paper: PaperArms
    reranker: Reranker | None

    def measure(self, example: Example) -> tuple[Row, Loss | None]:
        """Return the row, and what Trimetric kept of it if it was lost."""
        chunks, judged = example.chunks, partial(self.judge.trial, example)
        text = SEPARATOR.join(chunks)
        signals = MeasuredRequest(make_request(chunks, None), load_tokenizer(self.judge.count), Cache()).signals
        output, result = _compressed(self.compressor, example)

        # A router's output is that of the pipeline which it picks, so it shares that pipeline's trial.
        routes = self.paper.routes(signals)
        pipelines = {route: judged(self.paper.output(route, text, example.question)) for route in set(routes.values())}
        trials = {arm: pipelines[route] for arm, route in routes.items()}
        for arm, shorten in self._baselines(example, chunks, text if output.failure else output.text).items():
            trials[arm] = judged(Output(*timed(shorten)))
        if OURS in self.arms:
            trials[OURS] = judged(output)
        swept = {arm: judged(_compressed(compressor, example)[0]) for arm, compressor in self.sweep.items()}

        row = Row(
            id=example.id,
            words=signals.words,
            tokens=self.judge.count(text),
            band=band(signals),
            oracle=_fastest(pipelines) if self.judge.reader and len(pipelines) == len(PIPELINES) else None,
            trials={arm: trials[arm] for arm in ARMS if arm in trials} | swept,
            chunks=len(chunks),
            has_evidence=holds_evidence(text, example.evidence) if example.evidence else None,
        )
        return row, _loss(example, output, result) if OURS in self.arms and is_lost(row) else None

    def _baselines(self, example: Example, chunks: list[str], ours: str) -> dict[str, Callable[[], str]]:
        """They get the user's fixed budget if there is one, and otherwise as many tokens as Trimetric used here."""
        fixed_budget = self.compressor.max_tokens if self.compressor.ratio is None else None
        baselines = Baselines(chunks, bool(example.messages), fixed_budget or self.judge.count(ours), self.judge.count)
        ways: dict[str, Callable[[], str]] = {"top-chunks": baselines.top_chunks, "truncate": baselines.truncated}
        if self.reranker:
            ways["reranker"] = partial(baselines.reranked, self.reranker, example.question)
        return {arm: shorten for arm, shorten in ways.items() if arm in self.arms}


def _fastest(pipelines: Mapping[Route, Trial]) -> Route | None:
    survivors = [route for route in PIPELINES if not pipelines[route].failure]
    return min(survivors, key=lambda route: pipelines[route].latency_ms, default=None)


def _compressed(compressor: Compressor, example: Example) -> tuple[Output, Result | None]:
    """A row that the compressor refuses is a failure of that row, and the evaluation goes on."""
    try:
        if example.messages:
            return _compressed_conversation(compressor, example), None
        result, milliseconds = timed(compressor.compress, example.documents, example.question)
        return Output(result.text, milliseconds, result.report.route, result.report.guard), result
    except ValueError as error:
        return Output("", failure=str(error)), None


def _compressed_conversation(compressor: Compressor, example: Example) -> Output:
    """The question is asked as the last message, and is left out of the output as it is of every other arm's."""
    asked = [{"role": "user", "content": example.question}] if example.question else []
    result, milliseconds = timed(compressor.compress_messages, [*example.messages, *asked])
    text = SEPARATOR.join(message_texts(result.messages)).removesuffix(example.question).rstrip()
    return Output(text, milliseconds, result.report.route, result.report.guard)


def _loss(example: Example, output: Output, result: Result | None) -> Loss:
    texts = result.view().texts if result else []
    return Loss(
        id=example.id,
        question=example.question,
        answers=list(example.answers),
        chunks=[each.text for each in texts],
        spans=[list(each.spans) for each in texts],
        evidence=list(map(list, example.evidence)),
        output=output.text,
        reasons=[list(each.reasons) for each in texts],
    )
