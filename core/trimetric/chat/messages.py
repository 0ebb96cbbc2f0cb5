"""OpenAI-format messages as turns, and back. LangChain's content blocks have the same shape."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from trimetric.chat.turns import Call, Turn
from trimetric.pipeline.request import as_indexes

Message = dict[str, Any]

ROLES = {
    **{role: role for role in ("system", "user", "assistant", "tool")},
    **{"developer": "system", "function": "tool", "chatbot": "assistant", "model": "assistant"},
}
_TEXT = ("text", "input_text", "output_text")
_REASONING = ("thinking", "redacted_thinking", "reasoning", "refusal")
_BREAKPOINTS = ("cache_control", "cachePoint")
_CALLS = ("tool_use", "tool_call", "function_call")  # repeated in the message's `tool_calls`


def read_messages(messages: Sequence[Mapping[str, Any]], pinned: Iterable[int] = ()) -> list[Turn]:
    if not isinstance(messages, list | tuple):
        raise TypeError(f"messages must be a list of dicts, not {type(messages).__name__}")
    turns = []
    for index, message in enumerate(messages):
        try:
            turns.append(_turn(message))
        except (TypeError, ValueError) as error:
            raise type(error)(f"messages[{index}] {error}") from None
    for index in as_indexes(pinned, len(turns), "message"):
        turns[index] = turns[index]._replace(is_pinned=True)
    return turns


def read_turn(
    role: str, content: Any, name: object, calls: tuple[Call, ...], call_id: str, extras: Mapping[str, Any]
) -> Turn:
    """`extras` are the message's other fields, where some providers keep reasoning and cache marks."""
    reasoning = own if isinstance(own := extras.get("reasoning_content") or extras.get("reasoning"), str) else ""
    is_example = role != "tool" and isinstance(name, str) and name.startswith("example_")
    has_breakpoint = "cache_control" in extras
    if isinstance(content, str) or content is None:
        return Turn(role, (content,) if content else (), calls, call_id, reasoning, is_example, False, has_breakpoint)
    if not isinstance(content, list) or not all(isinstance(block, str | dict) for block in content):
        raise TypeError("must have a str or a list of blocks as its content")
    texts, has_media = [], False
    for block in content:
        if (text := _text(block)) is not None:
            texts.append(text)
        elif (kind := block.get("type")) in _REASONING:
            reasoning += str(block.get(kind) or "")
        elif kind == "tool_result" or (kind == "tool_use" and not calls):
            raise ValueError(f"has a {kind!r} block; give tool calls and their results in OpenAI's format")
        else:
            has_media = has_media or not (kind in _CALLS or "cachePoint" in block)
        has_breakpoint = has_breakpoint or (isinstance(block, dict) and not block.keys().isdisjoint(_BREAKPOINTS))
    return Turn(role, tuple(texts), calls, call_id, reasoning, is_example, has_media, has_breakpoint)


def with_texts(content: Any, texts: Sequence[str]) -> Any:
    """A copy of the content with other text in its text blocks."""
    if isinstance(content, str):
        return texts[0]
    new = iter(texts)
    return [
        block if _text(block) is None else next(new) if isinstance(block, str) else block | {"text": next(new)}
        for block in content
    ]


def edited(message: Mapping[str, Any], texts: Sequence[str] | None) -> Message:
    return dict(message) if texts is None else {**message, "content": with_texts(message["content"], texts)}


def plain(role: str, text: str) -> Message:
    return {"role": role, "content": text}


def for_template(turns: Iterable[Turn]) -> list[Message]:
    """The turns as a chat template or a server takes them."""
    messages = []
    for turn in turns:
        messages.append(message := plain(turn.role, "\n".join(turn.texts)))
        if turn.calls:
            message["tool_calls"] = [
                {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}
                for call in turn.calls
            ]
        if turn.call_id:
            message["tool_call_id"] = turn.call_id
        if turn.reasoning:
            message["reasoning_content"] = turn.reasoning
    return messages


def as_json(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def read_calls(calls: object) -> tuple[Call, ...]:
    if not isinstance(calls, list | tuple) or not all(isinstance(call, Mapping) for call in calls):
        raise TypeError("must have a list of dicts as its tool_calls")
    return tuple(map(_call, calls))


def _call(call: Mapping[str, Any]) -> Call:
    function = call.get("function") or call.get("custom") or call
    if not isinstance(function, Mapping):
        raise TypeError("has a tool call whose function is not a dict")
    arguments = next((function[key] for key in ("arguments", "args", "input") if key in function), "")
    return Call(str(call.get("id") or ""), str(function.get("name") or ""), as_json(arguments))


def _turn(message: object) -> Turn:
    if not isinstance(message, dict | Mapping):
        raise TypeError(f"must be a dict, not {type(message).__name__}")
    if not isinstance(role := message.get("role"), str) or role not in ROLES:
        raise ValueError("must have a role of system, developer, user, assistant or tool")
    calls = message.get("tool_calls") or ([legacy] if (legacy := message.get("function_call")) else None)
    return read_turn(
        ROLES[role],
        message.get("content"),
        message.get("name"),
        read_calls(calls) if calls else (),
        str(message.get("tool_call_id") or ""),
        message,
    )


def _text(block: str | dict[str, Any]) -> str | None:
    if isinstance(block, str) or block.get("type") not in _TEXT:
        return block if isinstance(block, str) else None
    if not isinstance(text := block.get("text"), str):
        raise TypeError("has a text block with no text")
    return text
