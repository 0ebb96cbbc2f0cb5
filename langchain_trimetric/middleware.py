"""The agent middleware."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Self

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage
from langchain_core.tools import BaseTool, StructuredTool
from pydantic import ConfigDict

from langchain_trimetric.messages import PromptOverflowError, assembled, to_turns, tool_schemas
from langchain_trimetric.wrapped import configured, read_limits
from trimetric import BudgetError, ChatReport
from trimetric.adapters import METADATA_KEY, AgentKeywords, ToolName, recall, run_messages, with_last_mark, with_margin

_ANSWER_SHARE = 1 / 8  # of the window, where the model does not say how long its answer may be


class MiddlewareKeywords(AgentKeywords):
    model_config = ConfigDict(frozen=True)

    recall_tool: ToolName | None = recall.NAME
    """The name of the tool that reads omitted text. `None` offers no such tool."""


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

        def read(
            runtime: ToolRuntime[Any, Any],
            query: str = "",
            call_id: str = "",
            lines: str | int = "",
            items: str | int = "",
            offset: int = 0,
        ) -> str:
            turns = to_turns(runtime.state["messages"])
            return recall.recall(self.settings.freeze(), turns, name, query, call_id, str(lines), str(items), offset)

        return [StructuredTool.from_function(read, name=name, description=recall.DESCRIPTION)]

    def with_options(self, **options: Any) -> Self:
        return type(self)(**dict(self.settings) | options)

    def warm_up(self) -> Self:
        self.settings.warm_up()
        return self

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        fitted, report = self._fitted(request)
        return _noted(handler(fitted), report)

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        fitted, report = await asyncio.to_thread(self._fitted, request)
        return _noted(await handler(fitted), report)

    def _fitted(self, request: ModelRequest[Any]) -> tuple[ModelRequest[Any], ChatReport]:
        settings, system = self.settings, [request.system_message] if request.system_message else []
        messages = [*system, *request.messages]
        turns = with_last_mark(to_turns(messages), request.model_settings.get("cache_control"))
        tools = tool_schemas([*request.tools, *_output_schemas(request.response_format)])
        try:
            fitted = run_messages(settings.freeze(), turns, settings.job(tools=tools, window=self._window(request)))
        except BudgetError as error:
            raise PromptOverflowError(*error.args) from None
        sent = assembled(fitted.assembly, turns, messages)
        return request.override(messages=sent[len(system) :], system_message=sent[0] if system else None), fitted.report

    def _window(self, request: ModelRequest[Any]) -> int | None:
        """What the model's profile allows for the prompt, once there is room for the answer."""
        limits = read_limits(configured(request.model, request.model_settings)[0], None)
        if self.settings.engine or not limits.window:
            return None
        answer = limits.answer or limits.longest_answer or limits.window * _ANSWER_SHARE
        # Some models default to their longest answer, which would leave no room for a prompt.
        window = int(limits.window - min(answer, limits.window / 2))
        return window if self.settings.tokenizer else with_margin(window, limits.name)


def _noted(response: ModelResponse[Any], report: ChatReport) -> ModelResponse[Any]:
    # The state stores the note with every reply, so the list of dropped messages would grow with the square of a run.
    details = {name: value for name, value in report.to_dict().items() if name != "dropped"}
    note = {"route": report.route, "tokens_saved": report.tokens_in - report.tokens_out, "report": details}
    for message in response.result:
        if isinstance(message, AIMessage):
            message.response_metadata = {METADATA_KEY: note} | message.response_metadata
    return response


def _output_schemas(strategy: Any) -> list[dict[str, Any]]:
    """A structured answer's schema is sent too."""
    specs = getattr(strategy, "schema_specs", None) or filter(None, [getattr(strategy, "schema_spec", None)])
    return [{"type": "function", "function": {"name": spec.name, "parameters": spec.json_schema}} for spec in specs]
