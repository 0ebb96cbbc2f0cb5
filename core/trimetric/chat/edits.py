"""The parts of one turn that can be changed apart: its data, its sender's own words, its images and its reasoning."""

from trimetric.chat.blocks import MEDIA_MARK
from trimetric.chat.context import OPEN, context_spans
from trimetric.chat.turns import Turn
from trimetric.pipeline.marks import ELLIPSIS


def has_bulk(turn: Turn) -> bool:
    return bool((turn.is_result or turn.documents or OPEN in turn.text) and bulk(turn))


def bulk(turn: Turn) -> list[str]:
    """The text that is data, and not the sender's own words: a result, documents, and marked context."""
    if turn.is_result and not turn.documents:
        return [turn.text] if turn.texts else []  # a result of many blocks is one result
    return [turn.texts[block][start:end] for block, start, end in _bulk_spans(turn)]


def with_bulk(turn: Turn, texts: list[str]) -> Turn:
    """The turn with other text in the places that `bulk` lists."""
    if texts == bulk(turn):
        return turn
    if turn.is_result and not turn.documents:
        return turn._replace(texts=("",) * (len(turn.texts) - 1) + (texts[0],))
    blocks = list(turn.texts)
    for (block, start, end), text in reversed(list(zip(_bulk_spans(turn), texts, strict=True))):
        blocks[block] = blocks[block][:start] + text + blocks[block][end:]
    return turn._replace(texts=tuple(blocks))


def without_bulk(turn: Turn) -> Turn:
    return with_bulk(turn, [""] * len(bulk(turn))) if has_bulk(turn) else turn


def own_words(turn: Turn) -> str:
    return without_bulk(turn).text.strip()


def with_words(turn: Turn, words: str) -> Turn:
    """The words go in the turn's last block of its own text. Its documents have to remain, as marks."""
    own = [block for block in range(len(turn.texts)) if block not in turn.documents] or [len(turn.texts) - 1]
    texts = [ELLIPSIS if block in turn.documents else "" for block in range(len(turn.texts))]
    texts[own[-1]] = words
    return turn._replace(texts=tuple(texts))


def without_media(turn: Turn) -> Turn:
    return turn._replace(media=(), fixed=turn.fixed + f" {MEDIA_MARK}" * len(turn.media)) if turn.media else turn


def without_signed_reasoning(turn: Turn) -> Turn:
    if turn.signed_tokens is None:
        return turn
    is_empty = not (turn.calls or turn.fixed or any(turn.texts))
    return turn._replace(reasoning="", signed_tokens=None, texts=(ELLIPSIS,) if is_empty else turn.texts)


def _bulk_spans(turn: Turn) -> list[tuple[int, int, int]]:
    spans = []
    for block, text in enumerate(turn.texts):
        if turn.is_result or block in turn.documents:
            spans.append((block, 0, len(text)))
        elif turn.role != "assistant":
            spans += [(block, start, end) for start, end in context_spans(text)]
    return spans
