"""LlamaIndex messages as turns, and back. Only text is replaced, in copies, so that nothing else is lost."""

from collections.abc import Sequence

from llama_index.core.base.llms.types import CachePoint, ChatMessage, TextBlock, ThinkingBlock, ToolCallBlock

from trimetric.adapters import ROLES, Assembly, Call, Turn, as_json, read_calls, read_turn


def to_turns(messages: Sequence[ChatMessage]) -> list[Turn]:
    return list(map(_turn, messages))


def assembled(assembly: Assembly, turns: list[Turn], messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    return assembly.apply(turns, messages, _edited, lambda role, text: ChatMessage(role=role, content=text))


def _turn(message: ChatMessage) -> Turn:
    extras, blocks, calls = message.additional_kwargs, list[object](), []
    for block in message.blocks:
        if isinstance(block, TextBlock):
            blocks.append(block.text)
        elif isinstance(block, ToolCallBlock):
            calls.append(Call(block.tool_call_id or "", block.tool_name, as_json(block.tool_kwargs)))
        elif isinstance(block, ThinkingBlock):
            blocks.append({"type": "thinking", "thinking": block.content})
        else:
            blocks.append({"cachePoint": {}} if isinstance(block, CachePoint) else {"type": "media"})
    if not calls:  # older integrations keep their client's own objects here
        listed = extras.get("tool_calls") or ()
        calls += read_calls([call.model_dump() if hasattr(call, "model_dump") else call for call in listed])
    call_id = str(extras.get("tool_call_id") or "")
    return read_turn(ROLES[message.role.value], blocks, extras.get("name"), tuple(calls), call_id, extras)


def _edited(message: ChatMessage, texts: Sequence[str] | None) -> ChatMessage:
    if texts is None:
        return message
    new = iter(texts)
    blocks = [TextBlock(text=next(new)) if isinstance(block, TextBlock) else block for block in message.blocks]
    return message.model_copy(update={"blocks": blocks})
