"""pinned messages → compacted history → later turns as they arrived → excerpts → the newest user message on."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from trimetric.cache import Cache, Value
from trimetric.chat.compaction import compact
from trimetric.chat.conversation import Conversation, Kept
from trimetric.chat.excerpts import Search
from trimetric.chat.schedule import ChatBudget, Schedule, make_schedule
from trimetric.chat.shrinking import Shrunk, shrink, shrink_exchange
from trimetric.chat.turns import Part, Turn
from trimetric.pipeline.render import ELLIPSIS
from trimetric.result import Report
from trimetric.settings import Settings

Given = TypeVar("Given")
Native = TypeVar("Native")


@dataclass(slots=True)
class Assembly:
    turns: list[Turn]
    origins: list[int | None]  # the input turn that each came from
    compacted: int = 0  # how many of the input's turns the last compaction covers
    reports: list[Report] = field(default_factory=list)
    fallbacks: list[str] = field(default_factory=list)

    @property
    def nbytes(self) -> int:
        return sum(2 * sum(map(len, turn.texts)) + 250 for turn in self.turns) + 2000

    def apply(
        self,
        turns: list[Turn],
        messages: Sequence[Given],
        edit: Callable[[Given, Sequence[str] | None], Native],
        make: Callable[[str, str], Native],
    ) -> list[Native]:
        """The same changes to the messages that `turns` were read from. `edit` gets None for text that stays."""
        return [
            make(turn.role, turn.texts[0])
            if origin is None
            else edit(messages[origin], None if turn.texts == turns[origin].texts else turn.texts)
            for turn, origin in zip(self.turns, self.origins, strict=True)
        ]


_ACKNOWLEDGEMENT = "Noted."  # after the excerpts, since many chat templates refuse two user messages in a row
_FAR_HISTORY = 0.2  # the share of the room that history keeps when the question points far back
_AMPLE = 3  # the free room is enough if it holds the likely text this many times
_MOST_QUOTED = 8000  # tokens
_LONG_IN_TOKENS = 1500  # the router leaves anything shorter alone


@dataclass(slots=True)
class _History:
    """The input's turns as they will be sent."""

    conversation: Conversation
    schedule: Schedule
    turns: dict[int, Turn] = field(default_factory=dict)
    kept: dict[Part, Kept | None] = field(default_factory=dict)
    reports: list[Report] = field(default_factory=list)
    fallbacks: tuple[str, ...] = ()

    def apply(self, shrunk: Shrunk) -> None:
        self.kept |= shrunk.kept
        self.reports += shrunk.reports
        by_turn: dict[int, dict[Part, str]] = defaultdict(dict)
        for part, kept in shrunk.kept.items():
            by_turn[part.turn][part] = kept.text
        self.turns |= {index: self.conversation.rewritten(index, texts) for index, texts in by_turn.items()}

    def tokens(self, among: Iterable[int]) -> int:
        return self.conversation.tokens([self.turns[at] for at in among if at in self.turns])


class Assembler:
    def __init__(self, conversation: Conversation, settings: Settings, cache: Cache, hint: str, key: Hashable) -> None:
        """`key` stands for all the settings that can change a result."""
        self._conversation, self._settings, self._hint = conversation, settings, hint
        self._cache, self._key = cache, key

    def assemble(self, stop: int, budget: ChatBudget) -> Assembly:
        """The request that ends before the exchange `stop`."""
        return self._once(budget, stop, lambda: self._assemble(stop, budget))

    def _assemble(self, stop: int, budget: ChatBudget) -> Assembly:
        conversation, exchanges = self._conversation, self._conversation.exchanges[:stop]
        asked = conversation.newest_user(stop)
        # Context in the instructions or the newest message is chosen by the question, so it is never frozen.
        live = [
            part for at, each in enumerate(exchanges) if each.is_pinned or at == asked == stop - 1 for part in each.bulk
        ]
        history, quoted = self._history(stop, budget, live), ""
        if asked:
            history, quoted = self._looked_up(asked, stop, budget, live, history)
        inserted = _excerpt_turns(quoted) if quoted else []
        if live:
            self._fit_live(history, live, conversation.said(asked), conversation.tokens(inserted), budget)

        origins: list[int | None] = list(history.turns)
        turns = list(history.turns.values())
        if asked:
            at = origins.index(exchanges[asked].turns[0])
            turns[at:at], origins[at:at] = inserted, [None] * len(inserted)
        compacted = exchanges[step].turns[0] if (step := history.schedule.step.stop) else 0
        fallbacks = [*history.fallbacks, *(why for each in history.reports for why in each.fallbacks)]
        return Assembly(turns, origins, compacted, history.reports, list(dict.fromkeys(fallbacks)))

    def _history(self, stop: int, budget: ChatBudget, live: list[Part]) -> _History:
        conversation = self._conversation
        schedule = make_schedule(conversation.exchanges[:stop], budget)
        step, history = schedule.step, _History(conversation, schedule)
        if step.stop:
            compacted = self._once(
                step, step.stop + 1, lambda: compact(conversation, step, self._settings, self._cache, self._hint)
            )
            history.turns |= compacted.turns
            history.kept |= compacted.kept
        for at, exchange in enumerate(conversation.exchanges[step.stop : stop], step.stop):
            for index in exchange.turns:
                history.turns[index] = conversation.turns[index]
            history.kept |= dict.fromkeys(exchange.parts)
            allowance = schedule.allowances.get(at)
            is_long = budget.is_automatic and sum(exchange.bulk.values()) >= _LONG_IN_TOKENS
            if (allowance is not None or is_long) and not (exchange.is_pinned or (live and live[-1] in exchange.bulk)):
                history.apply(self._frozen(at, allowance, budget.tool_ceiling))
        return history

    def _frozen(self, at: int, allowance: int | None, ceiling: float) -> Shrunk:
        return self._once(
            (allowance, ceiling),
            at + 1,
            lambda: shrink_exchange(self._conversation, at, allowance, ceiling, self._settings, self._hint),
        )

    def _looked_up(
        self, asked: int, stop: int, budget: ChatBudget, live: list[Part], history: _History
    ) -> tuple[_History, str]:
        """Excerpts for the newest user message, and the history that leaves room for them."""
        conversation, earlier = self._conversation, self._conversation.exchanges[:asked]
        parts = [part for exchange in earlier if not exchange.is_pinned for part in exchange.parts]
        if all(history.kept.get(part, part) is None for part in parts) or not (question := conversation.said(asked)):
            return history, ""
        search = Search(conversation, parts, question, self._settings, self._cache)
        if not (reach := search.reach(history.kept, recent=earlier[-2:][0].turns[0])):
            return history, ""
        history.fallbacks = search.scores.fallbacks
        glue = conversation.tokens(_excerpt_turns(""))
        old = [at for exchange in earlier if not exchange.is_pinned for at in exchange.turns]
        in_place, most = history.tokens(old), float(_MOST_QUOTED)
        if budget.is_automatic and budget.past_ratio:  # no more than the omitted text would cost from the cache
            omitted = conversation.tokens([conversation.turns[at] for at in old]) - in_place
            most = min(most, budget.past_ratio * omitted - glue)
        if reach == "near" or live or asked < stop - 1:
            # By the room as it was when asked, so that the excerpts stay the same while tools are called.
            then = make_schedule(conversation.exchanges[: max(asked, history.schedule.step.stop) + 1], budget)
            return history, search.quote(history.kept, int(min(then.reserve - glue, most)))
        room = history.schedule.room - glue
        needs_room = min(_AMPLE * search.wanted_tokens(history.kept), most) > room - in_place
        if needs_room:
            history = replace(
                self._history(stop, replace(budget, scale=_FAR_HISTORY), live), fallbacks=history.fallbacks
            )
        return history, search.quote(history.kept, int(min(room - history.tokens(old), most)), fill=needs_room)

    def _fit_live(self, history: _History, live: list[Part], question: str, reserved: int, budget: ChatBudget) -> None:
        """It gets all the room that is left."""
        marks = Shrunk(dict.fromkeys(live, Kept(ELLIPSIS, [])), [])
        bare = _History(self._conversation, history.schedule, dict(history.turns))
        bare.apply(marks)
        left = budget.ceiling - bare.tokens(bare.turns) - reserved + len(live)
        room = min(left, budget.text_ceiling - history.schedule.carried)
        # Instructions under a cache mark are cheaper to read from the cache than to prune for each question.
        holders = [history.turns[part.turn] for part in live]
        is_cached = any(turn.has_breakpoint and turn.role == "system" for turn in holders)
        ratio = (None if is_cached else "auto") if budget.is_automatic else budget.past_ratio
        if room < 1:
            history.apply(marks)
        elif ratio or room < math.inf:
            settings = self._settings.with_options(max_tokens=None if room == math.inf else int(room), ratio=ratio)
            history.apply(shrink(self._conversation, live, question, settings))

    def _once(self, what: Hashable, stop: int, build: Callable[[], Value]) -> Value:
        """For work that depends on the exchanges before `stop` alone."""
        key = what, self._conversation.fingerprint(stop)
        return self._cache.get_many(self._key, [key], lambda _: [build()], keep=_had_its_models)[0]


def _excerpt_turns(quoted: str) -> list[Turn]:
    return [Turn("user", (quoted,)), Turn("assistant", (_ACKNOWLEDGEMENT,))]


def _had_its_models(value: object) -> bool:
    return not any(getattr(each, "fallbacks", None) for each in (value, *getattr(value, "reports", ())))
