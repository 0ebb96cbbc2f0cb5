"""Messages of OpenAI's Chat Completions, Anthropic's Messages and OpenAI's Responses as turns, and back."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any

from trimetric.chat.assembly import Assembly
from trimetric.chat.blocks import read_calls, read_turn, rewritten, with_arguments
from trimetric.chat.turns import OBSERVATION, Role, Turn
from trimetric.pipeline.request import as_indexes

Message = dict[str, Any]

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "assistant": "assistant",
    "chatbot": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}


class Messages:
    """Anthropic puts several tool results in one message, so a message is read as pieces, each of which is a turn."""

    def __init__(self, messages: Sequence[Mapping[str, Any]], pinned: Iterable[int] = ()) -> None:
        if not isinstance(messages, list | tuple):
            raise TypeError(f"messages must be a list of dicts, not {type(messages).__name__}")
        kept = as_indexes(pinned, len(messages), "message")
        self.messages: list[Message] = []
        self.turns: list[Turn] = []
        self._pieces: list[tuple[int, Message]] = []
        for index, message in enumerate(messages):
            try:
                self.messages.append(_as_dict(message))
                for position, piece in enumerate(_pieces(self.messages[-1])):
                    turn = _turn(piece)
                    if position or index in kept:
                        turn = turn._replace(continues=position > 0, is_pinned=turn.is_pinned or index in kept)
                    self.turns.append(turn)
                    self._pieces.append((index, piece))
            except (TypeError, ValueError) as error:
                raise type(error)(f"messages[{index}] {error}") from None
            except RecursionError:
                raise ValueError(f"messages[{index}] is nested too deeply") from None

    def assembled(self, assembly: Assembly) -> tuple[list[Message], list[int | None]]:
        """The request in the shape that the messages were given in, and the message that each of its own came from."""
        messages: list[Message] = []
        origins: list[int | None] = []
        for origin, new in zip(assembly.origins, assembly.turns, strict=True):
            if origin is None:
                messages.append(plain(new.role, new.text))
                origins.append(None)
                continue
            index, given = self._pieces[origin]
            *added, piece = _edited(given, self.turns[origin], new)
            if origins[-1:] == [index]:
                messages[-1]["content"] = [*messages[-1]["content"], *piece["content"]]
            else:
                messages += [*added, dict(piece)]
                origins += [*[None] * len(added), index]
        return messages, origins


def read_messages(messages: Sequence[Mapping[str, Any]], pinned: Iterable[int] = ()) -> list[Turn]:
    return Messages(messages, pinned).turns


def plain(role: str, text: str) -> Message:
    return {"role": role, "content": text}


def for_template(turns: Iterable[Turn]) -> list[Message]:
    """The turns as a chat template or a server takes them."""
    messages = []
    for turn in turns:
        text = "\n".join(filter(None, [*turn.texts, turn.fixed]))
        messages.append(
            message := plain("user", OBSERVATION + text) if turn.role == "observation" else plain(turn.role, text)
        )
        if turn.calls:
            message["tool_calls"] = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
                for call in turn.calls
            ]
        if turn.call_id and turn.role == "tool":
            message["tool_call_id"] = turn.call_id
        if turn.reasoning:
            message["reasoning_content"] = turn.reasoning
    return messages


def _as_dict(message: Any) -> Message:
    """The providers' clients return their own objects, which applications append to the history as they are."""
    if not isinstance(message, dict):
        if not (isinstance(message, Mapping) or hasattr(message, "model_dump")):
            raise TypeError(f"must be a dict, not {type(message).__name__}")
        message = _dumped(message)
    for key in ("content", "tool_calls"):
        if isinstance(parts := message.get(key), list) and any(hasattr(part, "model_dump") for part in parts):
            message = message | {key: list(map(_dumped, parts))}
    return dict(message)


def _dumped(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(exclude_none=True, by_alias=True)
    return dict(value) if isinstance(value, Mapping) else value


def _pieces(message: Message) -> Iterator[Message]:
    content = message.get("content")
    if not (isinstance(content, list) and any(map(_is_tool_result, content))):
        yield message
        return
    for are_results, blocks in groupby(content, _is_tool_result):
        for own in ([block] for block in blocks) if are_results else [list(blocks)]:
            yield message | {"content": own}


def _is_tool_result(block: object) -> bool:
    return isinstance(block, dict) and block.get("type") == "tool_result"


def _tool_result(piece: Message) -> Message | None:
    content = piece.get("content")
    return content[0] if isinstance(content, list) and content and _is_tool_result(content[0]) else None


def _is_item(piece: Message) -> bool:
    """Whether this is an item of the Responses API other than a message."""
    return "role" not in piece and isinstance(piece.get("type"), str)


def _is_output(item: Message) -> bool:
    return bool(item["type"].endswith("_output"))


def _turn(piece: Message) -> Turn:
    if _is_item(piece):
        return _item_turn(piece)
    if not isinstance(role := piece.get("role"), str) or role not in ROLES:
        raise ValueError("must have a role of system, developer, user, assistant or tool")
    if result := _tool_result(piece):
        return read_turn("tool", result.get("content"), None, (), str(result.get("tool_use_id") or ""), result)
    if "parts" in piece:
        raise ValueError("has 'parts', which cannot be read; give OpenAI's or Anthropic's format")
    calls = piece.get("tool_calls") or ([legacy] if (legacy := piece.get("function_call")) else None)
    call_id = str(piece.get("tool_call_id") or "")
    return read_turn(
        ROLES[role], piece.get("content"), piece.get("name"), read_calls(calls) if calls else (), call_id, piece
    )


def _item_turn(item: Message) -> Turn:
    if item["type"] == "item_reference":
        raise ValueError("is an 'item_reference', whose text cannot be counted; give the item itself")
    if not _is_output(item):
        return read_turn("assistant", [item], None, (), "", {})
    output, call_id = item.get("output"), str(item.get("call_id") or "")
    if isinstance(output, str | list):
        return read_turn("tool", output, None, (), call_id, item)
    # A screenshot or another object has to stay as it is.
    turn = read_turn("tool", [output] if output else None, None, (), call_id, item)
    return Turn(
        "tool", (), (), call_id, fixed=turn.text + turn.fixed, hidden_tokens=sum(turn.media) + turn.hidden_tokens
    )


def _edited(piece: Message, old: Turn, new: Turn) -> list[Message]:
    if new is old or new._replace(mark=old.mark) == old:
        return [piece]
    if _is_item(piece):
        if _is_output(piece):
            return [piece | {"output": rewritten(piece["output"], old, new, "input_text")}]
        *added, item = rewritten([piece], old, new)
        return [*(plain("assistant", block["text"]) for block in added), item]
    if result := _tool_result(piece):
        return [piece | {"content": [result | {"content": rewritten(result.get("content"), old, new)}]}]
    changed = piece | {"content": rewritten(piece.get("content"), old, new, _text_type(piece))}
    if arguments := {call.id: call.arguments for call in new.calls if call not in old.calls}:
        if piece.get("tool_calls"):
            changed["tool_calls"] = [with_arguments(call, arguments) for call in piece["tool_calls"]]
        elif piece.get("function_call"):
            changed["function_call"] = with_arguments(piece["function_call"], arguments)
    return [changed]


def _text_type(message: Message) -> str:
    """The Responses API has its own names for a text block."""
    content = message.get("content")
    kinds = (
        [str(block.get("type")) for block in content if isinstance(block, dict)] if isinstance(content, list) else []
    )
    return "input_text" if {"input_text", "input_image", "input_file"} & set(kinds) else "text"
