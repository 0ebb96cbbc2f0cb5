"""Tool results and marked context go through the ordinary pipeline. A result is made once, and then reused."""

import re
from dataclasses import dataclass

from trimetric.chat.conversation import Conversation, Kept
from trimetric.chat.turns import Part
from trimetric.pipeline import compress
from trimetric.pipeline.render import ELLIPSIS
from trimetric.pipeline.request import Request
from trimetric.result import Report
from trimetric.settings import Settings

_CODE = re.compile(r"\b[A-Za-z][A-Za-z_-]{0,40}+\d{3}\w{0,40}")
_KEY = re.compile(r'"\w{1,60}"\s*:')


@dataclass(frozen=True, slots=True)
class Shrunk:
    kept: dict[Part, Kept]  # the parts that changed
    reports: list[Report]

    @property
    def nbytes(self) -> int:
        return sum(4 * len(each.text) + 100 * len(each.spans) for each in self.kept.values()) + 2000


def shrink(
    conversation: Conversation, parts: list[Part], query: str, settings: Settings, hint: str | None = None
) -> Shrunk:
    """The parts together, within the settings' budget. One of which nothing is kept becomes a mark."""
    texts = tuple(map(conversation.text, parts))
    result = compress(settings, Request(texts, query, hints=None if hint is None else (hint,) * len(parts)))
    kept = dict.fromkeys(parts, Kept(ELLIPSIS + (hint or ""), []))
    for chunk in result.chunks:
        kept[parts[chunk.index]] = Kept(chunk.text, chunk.spans)
        if chunk.text == texts[chunk.index]:
            del kept[parts[chunk.index]]
    return Shrunk(kept, [result.report])


def shrink_exchange(
    conversation: Conversation, at: int, allowance: int | None, ceiling: float, settings: Settings, hint: str
) -> Shrunk:
    """By what was known when it arrived. With no allowance, the router and the guard decide."""
    exchange, question = conversation.exchanges[at], conversation.said(conversation.newest_user(at + 1))
    settings = settings.with_options(max_tokens=None, ratio="auto" if allowance is None else None)
    if exchange.role == "user":  # as when it was the newest message, so that it stays the same if it can
        limited = settings if allowance is None else settings.with_options(max_tokens=max(allowance, 1))
        return shrink(conversation, list(exchange.bulk), question, limited)
    sizes = exchange.bulk if allowance is None else exchange.pliable
    kept: dict[Part, Kept] = {}
    reports = []
    for part, tokens in (sizes if allowance is None else _shares(sizes, allowance, ceiling)).items():
        if allowance is not None and tokens == sizes[part]:
            continue
        options: dict[str, object] = {"max_tokens": max(tokens, 1), "content_type": "tool_output"}
        if sizes[part] / 2 < tokens < sizes[part]:  # little has to go, so let it not be a code
            options["protect"] = (*settings.protect, _CODE)
        # A call's keys are in every record of its result, and say nothing of which one is wanted.
        values = _KEY.sub(" ", call.arguments) if (call := conversation.calls.get(part.turn)) else ""
        shrunk = shrink(conversation, [part], f"{question} {values}".strip(), settings.with_options(**options), hint)
        kept |= shrunk.kept
        reports += shrunk.reports
    return Shrunk(kept, reports)


def _shares(sizes: dict[Part, int], allowance: int, ceiling: float) -> dict[Part, int]:
    """Small parts stay whole, and the large ones share what is left."""
    shares = {}
    for left, part in zip(range(len(sizes), 0, -1), sorted(sizes, key=sizes.__getitem__), strict=True):
        shares[part] = int(min(sizes[part], allowance // left, ceiling))
        allowance -= shares[part]
    return shares
