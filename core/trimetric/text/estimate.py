"""Token counts for a model whose tokenizer is not to be had."""

import json
import math
from collections.abc import Sequence
from typing import Any

from trimetric.text import cl100k

MESSAGE_TOKENS = 4
_MARGIN = 1.2  # other vocabularies take up to this much more for English prose


def estimate_tokens(messages: list[dict[str, Any]], tools: Sequence[Any] = ()) -> int:
    calls = [call for message in messages for call in message.get("tool_calls", ())]
    texts = [message["content"] for message in messages] + [json.dumps(each, default=str) for each in (*calls, *tools)]
    return math.ceil(_MARGIN * sum(map(cl100k.count, texts))) + MESSAGE_TOKENS * (len(messages) + 1)


def with_margin(window: int) -> int:
    """The `cl100k_base` count that is safe to put in a window."""
    return max(int((window - MESSAGE_TOKENS) / _MARGIN), 1)
