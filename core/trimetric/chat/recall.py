"""Gives an agent an exact way back to text that it is no longer shown."""

import re
from collections.abc import Iterable
from itertools import pairwise

from trimetric.chat.conversation import Conversation
from trimetric.chat.search import Index
from trimetric.chat.turns import Turn
from trimetric.settings import Settings
from trimetric.text.parse.blocks import split_units
from trimetric.text.parse.records import main_items, value_end
from trimetric.text.protected import Span
from trimetric.text.tokens import Count
from trimetric.text.units import JSON, NO_UNIT, Kind

NAME = "recall"
_PURPOSE = "Read text of this conversation that was left out where you see an omission mark."
DESCRIPTION = (
    f"{_PURPOSE} Give the mark's call_id with its lines or items, such as 12-80, or alone for all of that result. "
    "Or give a query of names or words to look for. A long answer ends with the offset of its next page."
)
NOTHING_FOUND = "Nothing in this conversation has those words. Try an identifier, or other words."

_PAGE = 2000  # tokens
_SHARE = 0.25  # of max_tokens, since a page is never shortened as it arrives
_RANGE = re.compile(r"\s*(\d{1,9})\s*(?:([-–:])\s*(\d{1,9})?)?\s*")


def is_offered(texts: Iterable[str]) -> bool:
    """Whether these schemas or instructions describe the tool."""
    return any(_PURPOSE in text for text in texts)


def recall(
    settings: Settings,
    turns: list[Turn],
    tool_name: str,
    query: str = "",
    call_id: str = "",
    lines: str = "",
    items: str = "",
    offset: int = 0,
) -> str:
    """One page of what was asked for. A mistake in the arguments is answered in words, for the model to mend."""
    settings = settings.without_pool() if settings.url else settings
    count = settings.active_tokenizer.count
    conversation = Conversation(turns, count)
    sources = [at for at, turn in enumerate(turns) if turn.role != "system" and conversation.call(at).name != tool_name]
    if call_id:
        sources = [at for at in sources if turns[at].is_result and conversation.call(at).id == call_id][-1:]
        if not sources:
            return f"No result has the call_id {call_id!r}. Copy it from an omission mark, or give a query."
    try:
        if call_id and (lines or items or not query):
            source = turns[sources[0]].text
            text = _lines(source, lines) if lines else _items(source, items) if items else source
        elif query:
            text = _matches(conversation, sources, query, tool_name) or NOTHING_FOUND
        else:
            return "Give a call_id from an omission mark, or a query."
    except ValueError as error:
        return str(error)
    tokens = min(_PAGE, int(_SHARE * settings.max_tokens)) if settings.max_tokens else _PAGE
    return _page(text, max(offset, 0), tokens, count)


def _page(text: str, offset: int, tokens: int, count: Count) -> str:
    if offset >= len(text):
        return f"There is nothing at offset {offset}, since the text has {len(text)} characters."
    size = 6 * max(tokens, 1)  # characters; more than most text has in so many tokens
    while size > 1 and (used := count(text[offset : offset + size])) > tokens:
        size = max(min(size, len(text) - offset) * tokens // used - 1, 1)
    if (end := offset + size) >= len(text):
        return text[offset:]
    breaks = (text.rfind(mark, offset + size // 2, end) + len(mark) for mark in ("\n", "},", " "))
    end = next((at for at in breaks if at > offset + size // 2 + 1), end)
    return f"{text[offset:end]}\n[… {len(text) - end} more characters: ask again with offset={end}]"


def _chosen(spans: list[Span], asked: str, noun: str) -> Span:
    if not (match := _RANGE.fullmatch(asked)):
        raise ValueError(f"Give {noun} as one number or one range, such as 12-80.")
    first = max(int(match[1]), 1)
    last = int(match[3]) if match[3] else len(spans) if match[2] else first
    if first > min(last, len(spans)):
        raise ValueError(f"That result has {noun} 1-{len(spans)}.")
    return spans[first - 1][0], spans[min(last, len(spans)) - 1][1]


def _lines(text: str, asked: str) -> str:
    ends = [match.end() for match in re.finditer(r"[^\n]*\n|[^\n]+", text)]
    start, end = _chosen(list(pairwise([0, *ends])), asked, "lines")
    return text[start:end]


def _items(text: str, asked: str) -> str:
    units = split_units(text)
    if not (items := main_items(text, units)):
        return _lines(text, asked)
    start, end = _chosen([(units.starts[unit], value_end(units, unit)) for unit in items], asked, "items")
    return f"[{text[start:end]}]" if units.kinds[items[0]] == Kind.ELEMENT else text[start:end]


def _matches(conversation: Conversation, sources: list[int], query: str, tool_name: str) -> str:
    """Every passage that has a word of the query, the best first, each under the place where it stands."""
    passages: list[tuple[str, str]] = []
    for at in sources:
        turn, call = conversation.turns[at], conversation.call(at)
        place = f"{call.name} call_id={call.id}".lstrip() if turn.is_result else f"{turn.role}, message {at + 1}"
        line, done, text = 1, 0, turn.text
        for start, end in _passages(text):
            line, done = line + text.count("\n", done, start), start
            span = f", lines {line}-{line + text.count(chr(10), start, end)}" if turn.is_result and "\n" in text else ""
            passages.append((place + span, text[start:end]))
        passages += [(f"arguments of {call.name}", call.arguments) for call in turn.calls if call.name != tool_name]
    hits = Index().extended([text for _, text in passages]).search(query, len(passages))
    scores = {at: score for at, score in enumerate(hits.scores.tolist()) if score}
    best = max(scores.values(), default=0)
    exact = {at for at in scores if query.strip().lower() in passages[at][1].lower()}
    ranked = sorted(
        (at for at in scores if at in exact or scores[at] > best / 2),
        key=lambda at: (at not in exact, -round(scores[at] / best, 1), at),
    )
    lines, last_place = [], ""
    for place, text in map(passages.__getitem__, ranked):
        lines += [text] if place == last_place else [f"[{place}]", text]
        last_place = place
    return "\n".join(lines)


def _passages(text: str) -> list[Span]:
    """The parser's units, with the members of a record as one."""
    units, spans = split_units(text), list[Span]()
    sections = set(units.sections)
    for unit, (start, end, kind) in enumerate(zip(units.starts, units.ends, units.kinds, strict=True)):
        is_member = kind == Kind.CLOSE or (kind in JSON and units.containers[unit] != NO_UNIT and unit not in sections)
        if is_member and spans:
            spans[-1] = spans[-1][0], end
        else:
            spans.append((start, end))
    return spans
