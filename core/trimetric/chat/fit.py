"""Compresses a conversation's compressible parts until the rendered prompt fits."""

from collections.abc import Callable

from trimetric.chat.parts import CLOSE, OPEN, Turn, find_parts, with_texts
from trimetric.compressor import Compressor
from trimetric.errors import BudgetError
from trimetric.render import ELLIPSIS
from trimetric.result import Report

Measure = Callable[[list[Turn]], int]


def fit(
    turns: list[Turn], measure: Measure, limit: int, compressor: Compressor, only_if_needed: bool
) -> tuple[list[Turn], Report | None]:
    """The turns, within `limit` by `measure`, and the report if anything was compressed."""
    if only_if_needed and measure(turns) <= limit:
        return turns, None
    parts, question = find_parts(turns)
    marks = [ELLIPSIS] * len(parts)  # a message may not be left empty
    fixed = measure(bare := with_texts(turns, parts, marks))
    if fixed > limit:
        advice = f"put the text that may be compressed between {OPEN} and {CLOSE}, or lower max_tokens"
        raise BudgetError(fixed, limit, "the part of the prompt that may not be compressed", advice)
    if not parts:
        return turns, None

    chunks = [turns[part.turn].texts[part.block][part.start : part.end] for part in parts]
    if compressor.max_tokens is None and compressor.ratio is None and not only_if_needed:
        compressor = compressor.with_options(ratio="auto")  # the window is then a ceiling, and not a target
    room = min(limit - fixed, compressor.max_tokens or limit)
    while room > 0:
        result = compressor.with_options(max_tokens=room).compress(chunks, question)
        texts = dict(enumerate(marks)) | {chunk.index: chunk.text for chunk in result.chunks}
        fitted = with_texts(turns, parts, list(texts.values()))
        if (tokens := measure(fitted)) <= limit:
            return fitted, result.report
        # The compressor's count and the model's can differ by a factor, so scale by what was seen.
        room = min(result.report.tokens_out * (limit - fixed) // (tokens - fixed), room - 1)
    return bare, None
