"""The three pipelines and two routers of arXiv 2609.17564."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from trimetric.compressor import Compressor
from trimetric.evaluation.arms import PIPELINES
from trimetric.evaluation.journal import Journal
from trimetric.evaluation.judge import Output
from trimetric.evaluation.records import Band
from trimetric.evaluation.timing import timed
from trimetric.models.profiles import PAPER
from trimetric.pipeline.router.algorithm import choose_route
from trimetric.result import Route, Signals

_ROUTERS = {"paper": PAPER, "length-only": replace(PAPER, max_keyword_density=1.0, max_type_token_ratio=1.0)}


@dataclass(frozen=True)
class PaperArms:
    arms: Sequence[str]
    journal: Journal
    encoder: str | None

    def warm_up(self) -> None:
        if {"neural", *_ROUTERS} & set(self.arms):
            self._pipeline("neural").warm_up()

    def routes(self, signals: Signals) -> dict[str, Route]:
        """Return the pipeline that each arm runs on a text with these signals."""
        routes = {arm: choose_route(signals, _ROUTERS[arm])[0] for arm in self.arms if arm in _ROUTERS}
        return routes | {route: route for route in PIPELINES if route in self.arms}

    def output(self, route: Route, text: str, question: str) -> Output:
        """The chunks come as one text, because llmlingua then pads the least."""
        if route == "raw":
            return Output(text, route=route)

        def compress() -> tuple[str, float]:
            result, milliseconds = timed(self._pipeline(route).compress, text, question)
            return result.text, milliseconds

        try:
            kept, spent = self.journal.recall((self.encoder, text), compress) if route == "neural" else compress()
        except (RuntimeError, MemoryError) as error:
            if isinstance(error, RuntimeError) and "out of memory" not in str(error):
                raise
            return Output("", route=route, failure="the compressor ran out of memory")
        return Output(kept, spent, route)

    def _pipeline(self, route: Route) -> Compressor:
        encoder = self.encoder if route == "neural" else None
        return Compressor(profile="paper", route=route, encoder=encoder, cache=False)


def band(signals: Signals) -> Band:
    return "short" if signals.words < PAPER.low_words else "long" if signals.words > PAPER.crossover_words else "medium"
