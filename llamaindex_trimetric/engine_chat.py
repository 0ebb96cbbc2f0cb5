"""Translates between LlamaIndex's tools and responses and Trimetric's engine."""

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from llama_index.core.base.llms.types import ChatMessage, ChatResponse, TextBlock, ToolCallBlock
from llama_index.core.llms.llm import ToolSelection
from llama_index.core.llms.utils import parse_partial_json
from llama_index.core.tools import BaseTool
from pydantic import BaseModel

from trimetric.adapters import CallPiece, Delta, usage


def tool_request(
    tools: Sequence[BaseTool],
    user_msg: str | ChatMessage | None = None,
    chat_history: Sequence[ChatMessage] | None = None,
    verbose: bool = False,
    allow_parallel_tool_calls: bool = False,
    tool_required: bool = False,
    **options: Any,
) -> dict[str, Any]:
    """Turn the arguments of `chat_with_tools` into those of `chat`."""
    asked = ChatMessage(role="user", content=user_msg) if isinstance(user_msg, str) else user_msg
    request = {
        "messages": [*(chat_history or ()), *([asked] if asked else [])],
        "tools": [tool.metadata.to_openai_tool(skip_length_check=True) for tool in tools],
        "tool_choice": "required" if tool_required else "auto",
        "parallel_tool_calls": allow_parallel_tool_calls,
    }
    return request | {name: value for name, value in options.items() if value is not None}


def schema_option(output_cls: type[BaseModel]) -> dict[str, Any]:
    described = {"name": "answer", "schema": output_cls.model_json_schema()}
    return {"response_format": {"type": "json_schema", "json_schema": described}}


def selections(response: ChatResponse, error_on_no_tool_call: bool = True, **_: Any) -> list[ToolSelection]:
    calls = [block for block in response.message.blocks if isinstance(block, ToolCallBlock)]
    if error_on_no_tool_call and not calls:
        raise ValueError("the model was expected to call a tool, and did not")
    return [
        ToolSelection(tool_id=call.tool_call_id or "", tool_name=call.tool_name, tool_kwargs=call.tool_kwargs)
        for call in calls
    ]


class GrowingResponse:
    """LlamaIndex streams the whole answer so far, where the engine streams only what is new."""

    def __init__(self, options: dict[str, Any]) -> None:
        self._text = ""
        self._calls: dict[int, CallPiece] = {}
        self._most_calls = 1 if options.get("parallel_tool_calls") is False else None  # a server may ignore the wish

    def add(self, delta: Delta) -> ChatResponse:
        self._text += delta.text
        for position, call_id, name, arguments in delta.calls:
            known = self._calls.get(position, CallPiece(position, None, None, ""))
            self._calls[position] = CallPiece(
                position, known.id or call_id, known.name or name, known.arguments + arguments
            )
        calls = [_block(call, is_whole=bool(delta.finish_reason)) for call in self._calls.values()][: self._most_calls]
        text = [TextBlock(text=self._text)] if self._text or not calls else []
        ending = usage(delta) | {"finish_reason": delta.finish_reason} if delta.finish_reason else {}
        message = ChatMessage(role="assistant", blocks=[*text, *calls])
        return ChatResponse(message=message, delta=delta.text, additional_kwargs=ending)


def _block(call: CallPiece, is_whole: bool) -> ToolCallBlock:
    """A finished call that was cut short gets no arguments, so that a tool is never run on half a value."""
    arguments = None
    with suppress(ValueError):
        arguments = json.loads(call.arguments) if is_whole else parse_partial_json(call.arguments)
    return ToolCallBlock(
        tool_call_id=call.id, tool_name=call.name or "", tool_kwargs=arguments if isinstance(arguments, dict) else {}
    )
