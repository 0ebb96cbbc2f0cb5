"""LlamaIndex messages as turns, and back. Changes are made in copies, so that nothing else is lost."""

import re
from collections.abc import Sequence
from typing import Any

from llama_index.core.base.llms.types import (
    CachePoint,
    ChatMessage,
    CitableBlock,
    CitationBlock,
    TextBlock,
    ThinkingBlock,
    ToolCallBlock,
)

from trimetric.adapters import (
    OBSERVATION,
    ROLES,
    Assembly,
    Turn,
    read_calls,
    read_turn,
    rewritten,
    with_arguments,
)

_ACTION = re.compile(r"^Action: *(\S+)", re.MULTILINE)
_SOURCE = "id"  # the key under which a described block holds its position; the core never reads it


def to_turns(messages: Sequence[ChatMessage]) -> list[Turn]:
    turns = list(map(_turn, messages))
    for at, turn in enumerate(turns[1:], 1):
        # A ReAct agent sends each tool result as a user message.
        if turn.role == "user" and len(turn.texts) == 1 and turn.text.startswith(OBSERVATION):
            before = turns[at - 1]
            if before.role == "assistant" and (action := _ACTION.search(before.text)):
                turns[at] = turn._replace(
                    role="observation", texts=(turn.text.removeprefix(OBSERVATION),), tool=action[1]
                )
    return turns


def assembled(assembly: Assembly, turns: list[Turn], messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    return assembly.apply(turns, messages, _edited, lambda role, text: ChatMessage(role=role, content=text))


def _turn(message: ChatMessage) -> Turn:
    extras = message.additional_kwargs
    has_calls = any(isinstance(block, ToolCallBlock) for block in message.blocks)
    calls = () if has_calls else read_calls(_listed_calls(message))
    call_id = str(extras.get("tool_call_id") or "")
    return read_turn(ROLES[message.role.value], _described(message.blocks), extras.get("name"), calls, call_id, extras)


def _listed_calls(message: ChatMessage) -> list[Any]:
    """Older integrations keep their client's own objects among the message's other fields."""
    listed = message.additional_kwargs.get("tool_calls") or ()
    return [call.model_dump() if hasattr(call, "model_dump") else call for call in listed]


def _described(blocks: Sequence[Any]) -> list[dict[str, Any]]:
    """The blocks in the shapes that the core reads."""
    return [_description(block) | {_SOURCE: position} for position, block in enumerate(blocks)]


def _description(block: Any) -> dict[str, Any]:
    if isinstance(block, TextBlock):
        return {"type": "text", "text": block.text}
    if isinstance(block, ToolCallBlock):
        function = {"name": block.tool_name, "arguments": block.tool_kwargs}
        return {"type": "tool_call", "call_id": block.tool_call_id, "function": function}
    if isinstance(block, ThinkingBlock):
        signature = block.additional_information.get("signature")
        return {"type": "reasoning", "reasoning": block.content} | (
            {"extras": {"signature": signature}} if signature else {}
        )
    if isinstance(block, CitableBlock):
        return {
            "type": "search_result",
            "title": block.title,
            "source": block.source,
            "content": _described(block.content),
        }
    if isinstance(block, CitationBlock):
        return {"type": "citation", "title": block.title, "cited": getattr(block.cited_content, "text", "")}
    if isinstance(block, CachePoint):
        return {"cachePoint": {"ttl": block.cache_control.ttl}}
    return {"type": "media"}


def _edited(message: ChatMessage, old: Turn, new: Turn) -> ChatMessage:
    if new.role == "observation":
        new = new._replace(texts=(OBSERVATION + new.text,))
    changes: dict[str, Any] = {"blocks": _restored(rewritten(_described(message.blocks), old, new), message.blocks)}
    arguments = {call.id: call.arguments for call in new.calls if call not in old.calls}
    if arguments and (listed := _listed_calls(message)):
        calls = [with_arguments(call, arguments) for call in listed]
        changes["additional_kwargs"] = message.additional_kwargs | {"tool_calls": calls}
    return message.model_copy(update=changes)


def _restored(descriptions: list[dict[str, Any]], blocks: Sequence[Any]) -> list[Any]:
    restored = []
    for description in descriptions:
        if description.get("type") == "text":
            restored.append(TextBlock(text=description["text"]))
            continue
        block = blocks[description[_SOURCE]]
        if isinstance(block, ToolCallBlock):
            block = block.model_copy(update={"tool_kwargs": description["function"]["arguments"]})
        elif isinstance(block, CitableBlock):
            block = block.model_copy(update={"content": _restored(description["content"], block.content)})
        restored.append(block)
    return restored
