"""A conversation, with what became of each message."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from trimetric.display.view import Marked

Message = Mapping[str, Any]

LEGEND = "The kept messages are the request, exactly as the model gets it."

_BOOKKEEPING = ("role", "type", "id", "call_id", "tool_call_id", "tool_use_id", "cache_control", "signature")
_MEDIA = ("image", "image_url", "input_image", "input_audio", "input_file", "file")


def marked_messages(source: Sequence[Message], sent: Sequence[Message], origins: Sequence[int | None]) -> list[Marked]:
    """`origins` has, for each sent message, the index of the source message that it came from, if any."""
    gone = sorted(set(range(len(source))).difference(origins))
    placed = [(numbers[0], _dropped(source, numbers)) for numbers in _consecutive(gone)]
    position = -1
    for message, origin in zip(sent, origins, strict=True):
        if origin is None:
            placed.append((position + 1, _whole(f"{_role(message)}: added, to stand for what was dropped", message)))
        else:
            position = origin
            placed += [(origin, marked) for marked in _sent(origin, source[origin], message)]
    return [marked for _, marked in sorted(placed, key=lambda each: each[0])]


def _consecutive(numbers: list[int]) -> Iterator[list[int]]:
    for _, group in groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
        yield [number for _, number in group]


def _dropped(source: Sequence[Message], numbers: list[int]) -> Marked:
    name = f"messages {numbers[0]} to {numbers[-1]}" if len(numbers) > 1 else f"message {numbers[0]}"
    text = "\n".join(f"{_role(source[number])}: {_shown(source[number])}" for number in numbers)
    return Marked(f"{name}: dropped, to make room for newer messages", text, [])


def _sent(number: int, original: Message, message: Message) -> Iterator[Marked]:
    name = f"message {number}, {_role(message)}"
    if _shown(message) == _shown(original):
        is_instruction = _role(message) in ("system", "developer")
        yield _whole(f"{name}: kept, as instructions always are" if is_instruction else f"{name}: kept", message)
    else:
        yield _whole(f"{name}: rewritten, to fit the budget", message)
        yield Marked(f"message {number} as it was", _shown(original), [])


def _whole(title: str, message: Message) -> Marked:
    text = _shown(message)
    return Marked(title, text, [(0, len(text))])


def _role(message: Message) -> str:
    return str(message.get("role") or message.get("type"))


def _shown(value: Any) -> str:
    """Return all the text in a message of any provider's shape, without its ids and its images' bytes."""
    if isinstance(value, Mapping):
        if value.get("type") in _MEDIA:
            return f"⟨{value['type']}⟩"
        if "name" in value and (arguments := value.get("arguments", value.get("input"))) is not None:
            spelled = (
                arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False, default=str)
            )
            return f"{value['name']}({spelled})"
        value = [part for key, part in value.items() if key not in _BOOKKEEPING]
    if isinstance(value, list | tuple):
        return "\n".join(filter(None, map(_shown, value)))
    return value if isinstance(value, str) else ""
