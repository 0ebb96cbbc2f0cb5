"""Token counts for a model whose tokenizer is not to be had, and for what no tokenizer can count."""

import base64
import json
import math
import re
import struct
from collections.abc import Sequence
from typing import Any

from trimetric.text import cl100k

MESSAGE_TOKENS = 4
# What a provider adds to explain tools. Anthropic's one-tool example takes 403 of its tokens, and 80 of ours.
TOOLS_TOKENS = 200

_MARGIN = 1.7  # Claude takes up to 1.5 times as many tokens as `cl100k_base` for prose, and 1.6 times for code
_OPENAI_MARGIN = 1.05  # `o200k_base` is within 1% on English and code, and takes fewer in other scripts
_OPENAI_MODEL = re.compile(r"(?:^|[/:.])(?:gpt-|chatgpt-|o\d\b)")

# Claude's price for an image, and the size to which it scales a large one down. OpenAI's prices are lower.
_PIXELS_PER_TOKEN, _LARGE_IMAGE, _SMALL_IMAGE = 750, 1600, 85
_TINY_FILE = 1000  # characters of Base64, which no photograph or page fits in
_PNG_HEADER = re.compile(r"iVBORw0KGgo[A-Za-z0-9+/]{21}")
_CHARACTERS_PER_ENCRYPTED_TOKEN = 5  # four characters of text, and a third more for Base64


def estimate_tokens(messages: list[dict[str, Any]], tools: Sequence[Any] = ()) -> int:
    calls = [call for message in messages for call in message.get("tool_calls", ())]
    texts = [message["content"] for message in messages] + [json.dumps(each, default=str) for each in (*calls, *tools)]
    tokens = sum(map(cl100k.count, texts)) + TOOLS_TOKENS * bool(tools)
    return math.ceil(_MARGIN * tokens) + MESSAGE_TOKENS * (len(messages) + 1)


def with_margin(window: int, model: str = "") -> int:
    """The `cl100k_base` count that is safe to put in a window. An unnamed model gets the widest margin."""
    return max(int((window - MESSAGE_TOKENS) / (_OPENAI_MARGIN if _OPENAI_MODEL.search(model) else _MARGIN)), 1)


def media_tokens(block: object) -> int:
    """An estimate for an image or a file: that of a large image, unless the block shows it to be smaller."""
    described = str(block)
    if "'detail': 'low'" in described or _is_tiny(described):
        return _SMALL_IMAGE
    if not (header := _PNG_HEADER.search(described)):
        return _LARGE_IMAGE
    width, height = struct.unpack(">II", base64.b64decode(header[0])[16:24])
    return int(min(max(width * height // _PIXELS_PER_TOKEN, _SMALL_IMAGE), _LARGE_IMAGE))


def _is_tiny(described: str) -> bool:
    return "base64" in described and len(described) < _TINY_FILE and not _PNG_HEADER.search(described)


def encrypted_tokens(data: object) -> int:
    """An estimate for text that the provider alone can decrypt."""
    return len(str(data)) // _CHARACTERS_PER_ENCRYPTED_TOKEN
