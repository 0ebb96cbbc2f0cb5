"""Token counts for a model whose tokenizer is not to be had."""

import math

from trimetric.text import cl100k
from trimetric.text.tokens import Count

_MESSAGE_OVERHEAD = 4
_MARGIN = 1.2  # other vocabularies take up to this much more for English prose


def estimate_tokens(contents: list[str], count: Count | None = None) -> int:
    """With the model's own tokenizer as `count`, no margin is needed."""
    tokens = sum(map(count, contents)) if count else math.ceil(_MARGIN * sum(cl100k.count_each(contents)))
    return tokens + _MESSAGE_OVERHEAD * (len(contents) + 1)
