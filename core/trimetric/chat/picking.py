"""Chooses among the units of many messages at once, by an estimate of their worth that the caller makes."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Mapping

import numpy as np

from trimetric.cache import Cache, lazy
from trimetric.chat.conversation import Conversation, Kept
from trimetric.chat.turns import Part
from trimetric.pipeline.guard.relax import keep_in_order
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.pruner.ranking import chunk_overheads
from trimetric.pipeline.render import Draft
from trimetric.pipeline.request import Request
from trimetric.pipeline.router.measured import MeasuredRequest
from trimetric.pipeline.scorer.evidence import Scores
from trimetric.pipeline.scorer.matches import find_matches
from trimetric.settings import Settings
from trimetric.text.words import Flags, Floats, Ints


class Picker:
    """Repeated text is not merged: in a conversation, when and by whom it was said is part of its meaning."""

    def __init__(
        self,
        conversation: Conversation,
        parts: list[Part],
        query: str,
        settings: Settings,
        cache: Cache,
        label: Callable[[Part], str],
        hint: Callable[[Part], str] = lambda _: "",
    ) -> None:
        self.parts = parts
        texts, labels = tuple(map(conversation.text, parts)), list(map(label, parts))
        frame = lambda index, text: labels[index] + text  # noqa: E731
        request = Request(texts, query, frame=frame, hints=tuple(map(hint, parts)))
        self.parsed = ParsedRequest(MeasuredRequest(request, settings.active_tokenizer, cache, settings.protect))
        self.matches = find_matches(self.parsed)

    def shown(self, kept: Mapping[Part, Kept | None]) -> Flags:
        """The units that the model sees already. `None` stands for a whole part."""
        parsed = self.parsed
        flags = np.array([part in kept and kept[part] is None for part in self.parts])[parsed.chunks]
        for chunk, part in enumerate(self.parts):
            if partly := kept.get(part):
                first, stop = parsed.firsts[chunk : chunk + 2]
                for start, end in partly.spans:
                    units = (
                        bisect_left(parsed.starts, start, first, stop),
                        bisect_right(parsed.ends, end, first, stop),
                    )
                    flags[slice(*units)] = True
        return flags

    @lazy
    def overheads(self) -> list[int]:
        return chunk_overheads(self.parsed)

    def scores(self, worth: Floats, has_question: bool = False) -> Scores:
        return Scores(worth / worth.sum(), self.matches, 0.0, has_question, is_blind=False)

    def pick(self, order: Ints, target: int) -> Draft:
        return keep_in_order(self.parsed, order, target)
