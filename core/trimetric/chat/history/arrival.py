"""The form in which an exchange enters the request. It follows from what was known then, and so never changes."""

import math
import re
from collections.abc import Mapping
from types import MappingProxyType

from trimetric.chat.budget import ChatBudget
from trimetric.chat.conversation import Conversation
from trimetric.chat.edits import bulk, has_bulk, own_words, with_bulk, without_bulk
from trimetric.chat.history.steps import SHORT, Step
from trimetric.chat.results.blobs import without_blobs
from trimetric.chat.results.importance import Query
from trimetric.chat.results.kinds import is_prose, loads_guide, reads_json_file
from trimetric.chat.results.shortening import Shortened, Shortener
from trimetric.chat.results.stubs import reference
from trimetric.chat.turns import Turn

LONG = 1500  # tokens; with no settings the router leaves anything shorter alone
_KEY = re.compile(r'"\w{1,60}"\s*:')
_NONE_SHOWN: Mapping[str, int] = MappingProxyType({})


class Arrivals:
    def __init__(self, conversation: Conversation, budget: ChatBudget, shortener: Shortener) -> None:
        self._conversation, self._budget, self._shortener = conversation, budget, shortener

    def given(self, position: int) -> Step:
        turns = self._conversation.turns_at(position)
        return Step(position, tuple(turns), sum(map(self._conversation.size, turns)))

    def step(self, position: int, is_tight: bool, shown: Mapping[str, int] = _NONE_SHOWN) -> Step:
        return self.shortened(self.lossless(position, is_tight, shown))

    def most_tokens(self, position: int, is_tight: bool) -> int:
        """What `step` will take at most, which is known without shortening anything."""
        step = self.lossless(position, is_tight)
        return step.tokens - sum(max(size - self.limit(index), 0) for index, size in self._bulk_sizes(step).items())

    def lossless(self, position: int, is_tight: bool, shown: Mapping[str, int] = _NONE_SHOWN) -> Step:
        """Without what costs nothing to lose. Under a ceiling, that waits until room has run out once: `is_tight`.

        `shown` has the results that the request holds whole, each with its turn.
        """
        conversation, turns = self._conversation, self._conversation.turns_at(position)
        exchange = conversation.exchanges[position]
        for at, index in enumerate(exchange.indexes):
            if turns[at].is_result and not exchange.is_pinned and (size := self._bulk_tokens(turns[at])) > SHORT:
                is_due = is_tight or self._budget.is_automatic or size > self.limit(index)
                if is_due and not self._is_exempt(index):
                    turns[at] = self._lossless_result(index, shown.get(turns[at].text))
        return Step(position, tuple(turns), sum(map(conversation.size, turns)))

    def shortened(self, step: Step, tokens: float = math.inf, question: str = "") -> Step:
        """The step within the budget's limits and within `tokens`, as far as its results and documents go."""
        if not (sizes := self._bulk_sizes(step)):
            return step
        conversation = self._conversation
        turns = dict(zip(conversation.exchanges[step.position].indexes, step.turns, strict=True))
        wanted = {index: min(size, self.limit(index)) for index, size in sizes.items()}
        for index, share in _shares(wanted, tokens - self.frame_tokens(step)).items():
            if sizes[index] > share or self._is_pruned_unasked(index, sizes[index]):
                asked = Query(question) if question else self._query(step.position, index)
                shortened = self._shortened(index, turns[index], asked, share if sizes[index] > share else None)
                if shortened.texts != bulk(turns[index]):
                    turns[index] = with_bulk(turns[index], shortened.texts)
                    step = step._replace(lost=step.lost | {index}, reports=step.reports + shortened.reports)
        return step._replace(turns=tuple(turns.values()), tokens=sum(map(conversation.size, turns.values())))

    def frame_tokens(self, step: Step) -> int:
        """Of all that `shortened` leaves as it is."""
        return step.tokens - sum(self._bulk_sizes(step).values())

    def _bulk_sizes(self, step: Step) -> dict[int, int]:
        conversation, exchange = self._conversation, self._conversation.exchanges[step.position]
        return {
            index: self._bulk_tokens(turn)
            for index, turn in zip(exchange.indexes, step.turns, strict=True)
            if has_bulk(turn)
            and not exchange.is_pinned
            and conversation.call(index).name not in self._budget.whole_tools
        }

    def _bulk_tokens(self, turn: Turn) -> int:
        return self._conversation.size(turn) - self._conversation.size(without_bulk(turn))

    def _is_exempt(self, index: int) -> bool:
        """What the model asked to read again is shortened only by the request's own ceiling."""
        name = self._conversation.call(index).name
        return bool(name) and (name == self._budget.recall_tool or name in self._budget.whole_tools)

    def limit(self, index: int) -> int:
        turn, budget = self._conversation.turns[index], self._budget
        size = self._bulk_tokens(turn)
        if self._is_exempt(index):
            return size
        ceiling = budget.tool_ceiling(self._conversation.call(index).name) if turn.is_result else math.inf
        return int(min(max(budget.ratio * size, SHORT), ceiling))

    def _lossless_result(self, index: int, earlier: int | None) -> Turn:
        conversation = self._conversation
        turn, call = conversation.turns[index], conversation.call(index)
        if earlier is not None and not turn.documents:
            first = conversation.call(earlier)
            return with_bulk(turn, [reference(turn.text, first.id, first.name)])
        texts = [without_blobs(text, self._budget.hint(call.id)) for text in bulk(turn)]
        folded = texts if reads_json_file(call) else list(map(self._shortener.folded, texts))
        return min(with_bulk(turn, texts), with_bulk(turn, folded), key=conversation.size)

    def _is_pruned_unasked(self, index: int, size: int) -> bool:
        """With no settings only long prose is, and the documents that the user marked."""
        if not self._budget.is_automatic or size < LONG or self._is_exempt(index):
            return False
        turn = self._conversation.turns[index]
        return not turn.is_result or (is_prose(turn.text) and not loads_guide(self._conversation.call(index)))

    def _query(self, position: int, index: int) -> Query:
        conversation = self._conversation
        said = [own_words(turn) for turn in conversation.turns_at(position) if turn.role == "assistant"]
        # A call's keys are in every record of its result, and say nothing of which one is wanted.
        arguments = _KEY.sub(" ", conversation.call(index).arguments)
        return Query(" ".join([*reversed(conversation.task(position)), *said]), arguments)

    def _shortened(self, index: int, turn: Turn, query: Query, tokens: int | None) -> Shortened:
        texts, call, shortener = bulk(turn), self._conversation.call(index), self._shortener
        hint = self._budget.hint(call.id) if turn.is_result else None
        if tokens is None or hint is None or len(texts) > 1:
            return shortener.documents(texts, query.text, tokens, self._budget.is_automatic, hint)
        if loads_guide(call):
            return shortener.instructions(texts[0], tokens, hint)
        return shortener.result(texts[0], query, tokens, hint, call.name)


def _shares(sizes: dict[int, int], tokens: float) -> dict[int, int]:
    """Small results stay whole, and the large ones share what is left."""
    shares = {}
    for left, index in zip(range(len(sizes), 0, -1), sorted(sizes, key=sizes.__getitem__), strict=True):
        shares[index] = int(min(sizes[index], max(tokens, 0) / left))
        tokens -= shares[index]
    return shares
