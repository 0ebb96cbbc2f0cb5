"""Brings results, documents and instructions down to a number of tokens. Each is worked out once, and then cached."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial

from trimetric.cache import Cache
from trimetric.chat.results.folding import fold
from trimetric.chat.results.importance import Query, by_importance, by_place, by_substance, touching
from trimetric.chat.results.kinds import is_prose
from trimetric.chat.results.output import Output, split_output
from trimetric.chat.results.selection import Pick, keep_in_order
from trimetric.chat.results.stubs import looks_like_json, read_json, stub
from trimetric.models.inference import Reranker
from trimetric.pipeline import compress
from trimetric.pipeline.marks import ELLIPSIS
from trimetric.pipeline.request import Request
from trimetric.result import Report
from trimetric.settings import Settings
from trimetric.text.parse.blocks import split_units
from trimetric.text.protected import Span
from trimetric.text.tokens import Count


@dataclass(frozen=True, slots=True)
class Shortened:
    texts: list[str]
    reports: tuple[Report, ...] = ()

    @property
    def nbytes(self) -> int:
        return 2 * sum(map(len, self.texts)) + 2000


class Shortener:
    def __init__(self, settings: Settings, cache: Cache, count: Count) -> None:
        self._settings, self._cache, self._count = settings, cache, count
        parts = ("tokenizer", "profile", "protect")  # these are compared as objects
        others = [value for name, value in settings if name not in ("max_tokens", "ratio", *parts)]
        # A reranker object may change between calls, so what it helped to choose is not found again.
        owner = object() if isinstance(settings.reranker, Reranker) else None
        # This stands for all the settings that can change a result, but for the budget.
        self.identity: Hashable = (
            settings.active_tokenizer,
            settings.active_profile,
            settings.protect,
            repr(others),
            owner,
        )

    def documents(
        self, texts: list[str], query: str, tokens: int | None, is_guarded: bool = False, hint: str | None = None
    ) -> Shortened:
        """By the ordinary pipeline. With `is_guarded`, it takes out only what the guard finds safe."""

        def build() -> Shortened:
            # Each document of which nothing is kept still takes a token for its mark.
            ceiling = None if tokens is None else max(tokens - len(texts) + 1, 1)
            settings = self._settings.with_options(max_tokens=ceiling, ratio="auto" if is_guarded else None)
            result = compress(
                settings, Request(tuple(texts), query, hints=None if hint is None else (hint,) * len(texts))
            )
            kept = {chunk.index: chunk.text for chunk in result.chunks}
            return Shortened([kept.get(index) or ELLIPSIS for index in range(len(texts))], (result.report,))

        return self._once((*texts, query, tokens, is_guarded, hint), build)

    def result(self, text: str, query: Query, tokens: int, hint: str, tool: str) -> Shortened:
        """Where nothing of it fits, a stub. JSON stays JSON even then."""

        def build() -> Shortened:
            if is_prose(text):
                shortened = self.documents([text], query.text, tokens, hint=hint)
            else:
                shortened = self._kept(split_output(text), partial(by_importance, query=query), tokens, hint)
            has_lost_shape = read_json(shortened.texts[0]) is None and read_json(text) is not None
            if shortened.texts != [ELLIPSIS] and not has_lost_shape:
                return shortened
            if self._count(left := stub(text, tool, hint)) <= tokens:
                return Shortened([left])
            return Shortened([f'"{ELLIPSIS}"' if has_lost_shape else ELLIPSIS])

        return self._once((by_importance, text, query, tokens, hint, tool), build)

    def passages(self, text: str, spans: tuple[Span, ...], tokens: int, hint: str) -> Shortened:
        def build() -> Shortened:
            return self._kept(split_output(text), partial(by_place, spans=spans), tokens, hint)

        return self._once((by_place, text, spans, tokens, hint), build)

    def folded(self, text: str) -> str:
        return self._once((fold, text), lambda: Shortened([fold(text)])).texts[0] if looks_like_json(text) else text

    def instructions(self, text: str, tokens: int, hint: str) -> Shortened:
        def build() -> Shortened:
            return self._kept(Output(text, split_units(text), []), by_substance, tokens, hint)

        return self._once((by_substance, text, tokens, hint), build)

    def _kept(self, output: Output, order: Callable[[Output], list[Pick]], tokens: int, hint: str) -> Shortened:
        """Matches of `protect` come first."""
        if not output.units:
            return Shortened([ELLIPSIS])
        matches = (match.span() for pattern in self._settings.protect for match in pattern.finditer(output.text))
        picks = [*touching(output.units, matches), *order(output)]
        return Shortened([keep_in_order(output, picks, tokens, hint, self._count) or ELLIPSIS])

    def _once(self, key: Hashable, build: Callable[[], Shortened]) -> Shortened:
        def had_its_models(shortened: Shortened) -> bool:
            return not any(report.fallbacks for report in shortened.reports)

        return self._cache.get_many((Shortened, self.identity), [key], lambda _: [build()], keep=had_its_models)[0]
