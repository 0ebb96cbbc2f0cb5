"""LangChain messages as turns, and back. Changes are made in copies, so that nothing else is lost."""

from collections.abc import Sequence
from typing import Any

from langchain_core.exceptions import ContextOverflowError
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool

from trimetric import BudgetError
from trimetric.adapters import ROLES, Assembly, Role, Turn, read_calls, read_turn, rewritten, with_arguments

_ROLES: dict[type, Role] = {HumanMessage: "user", AIMessage: "assistant", ToolMessage: "tool", SystemMessage: "system"}


class PromptOverflowError(BudgetError, ContextOverflowError):
    """A `BudgetError` that LangChain's own middleware recognises too."""


def to_turns(messages: Sequence[BaseMessage]) -> list[Turn]:
    return list(map(_turn, messages))


def assembled(assembly: Assembly, turns: list[Turn], messages: Sequence[BaseMessage]) -> list[Any]:
    return assembly.apply(turns, messages, _edited, _plain)


def tool_schemas(tools: Sequence[Any]) -> list[dict[str, Any]]:
    return [tool if isinstance(tool, dict) else convert_to_openai_tool(tool) for tool in tools]


def _turn(message: BaseMessage) -> Turn:
    role = _ROLES.get(type(message)) or next((role for kind, role in _ROLES.items() if isinstance(message, kind)), None)
    calls = [*message.tool_calls, *message.invalid_tool_calls] if isinstance(message, AIMessage) else None
    return read_turn(
        role or ROLES.get(getattr(message, "role", "tool"), "user"),
        message.content,
        message.name,
        read_calls(calls) if calls else (),
        message.tool_call_id if isinstance(message, ToolMessage) else "",
        message.additional_kwargs | {"status": message.status}
        if isinstance(message, ToolMessage)
        else message.additional_kwargs,
    )


def _edited(message: BaseMessage, old: Turn, new: Turn) -> BaseMessage:
    changes: dict[str, Any] = {"content": rewritten(message.content, old, new)}
    arguments = {call.id: call.arguments for call in new.calls if call not in old.calls}
    if arguments and isinstance(message, AIMessage):
        for name in ("tool_calls", "invalid_tool_calls"):
            changes[name] = [with_arguments(call, arguments) for call in getattr(message, name)]
        # Integrations keep their provider's own copy of the calls here, and prefer `tool_calls` to it.
        copies = ("tool_calls", "function_call")
        changes["additional_kwargs"] = {
            key: value for key, value in message.additional_kwargs.items() if key not in copies
        }
    return message.model_copy(update=changes)


def _plain(role: str, text: str) -> BaseMessage:
    return HumanMessage(text) if role == "user" else AIMessage(text)
