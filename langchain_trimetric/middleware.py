"""The agent middleware."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Self

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.tools import ToolRuntime
from langchain_core.tools import BaseTool, StructuredTool
from pydantic import ConfigDict, field_validator

from langchain_trimetric.messages import PromptOverflowError, assembled, to_turns, tool_schemas
from trimetric import BudgetError
from trimetric.adapters import AgentKeywords, Job, recall, run_messages, with_margin


class MiddlewareKeywords(AgentKeywords):
    model_config = ConfigDict(frozen=True)

    recall_tool: str | None = "recall"
    """The name of the tool that searches the omitted text. `None` offers no such tool."""

    @field_validator("exclude_tools", mode="before")
    @classmethod
    def _named(cls, tools: Any) -> Any:
        listed = tools if isinstance(tools, list | tuple | set | frozenset) else [tools]
        return [getattr(tool, "name", None) or getattr(tool, "__name__", tool) for tool in listed]


class TriMetricMiddleware(AgentMiddleware[Any, Any]):
    """Compresses what an agent's model sees. The stored state keeps every message whole.

    Example:
        agent = create_agent(model, tools, middleware=[TriMetricMiddleware(max_tokens=8000)])
    """

    def __init__(self, **keywords: Any) -> None:
        self.settings = MiddlewareKeywords(**keywords)

    def __getattr__(self, name: str) -> Any:
        if name in MiddlewareKeywords.model_fields:
            return getattr(self.settings, name)
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")

    @property
    def tools(self) -> Sequence[BaseTool]:  # type: ignore[override]
        if not (name := self.settings.recall_tool):
            return []

        def search(query: str, runtime: ToolRuntime[Any, Any]) -> str:
            return recall.recall(self.settings.freeze(), to_turns(runtime.state["messages"]), query, name)

        return [StructuredTool.from_function(search, name=name, description=recall.DESCRIPTION)]

    def with_options(self, **options: Any) -> Self:
        return type(self)(**dict(self.settings) | options)

    def warm_up(self) -> Self:
        self.settings.warm_up()
        return self

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._fitted(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(await asyncio.to_thread(self._fitted, request))

    def _fitted(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        settings, system = self.settings, [request.system_message] if request.system_message else []
        messages = [*system, *request.messages]
        turns = to_turns(messages)
        window = (getattr(request.model, "profile", None) or {}).get("max_input_tokens")
        job = Job(
            tools=tool_schemas([*request.tools, *_output_schemas(request.response_format)]),
            window=with_margin(window) if window and not settings.engine else None,
            max_tool_tokens=settings.max_tool_tokens,
            whole_tools=settings.exclude_tools | {settings.recall_tool or ""} - {""},
            hint=f" (use {settings.recall_tool})" if settings.recall_tool else "",
        )
        try:
            sent = assembled(run_messages(settings.freeze(), turns, job).assembly, turns, messages)
        except BudgetError as error:
            raise PromptOverflowError(*error.args) from None
        return request.override(messages=sent[len(system) :], system_message=sent[0] if system else None)


def _output_schemas(strategy: Any) -> list[dict[str, Any]]:
    """A structured answer's schema is sent too."""
    specs = getattr(strategy, "schema_specs", None) or filter(None, [getattr(strategy, "schema_spec", None)])
    return [{"type": "function", "function": {"name": spec.name, "parameters": spec.json_schema}} for spec in specs]
