"""Tools and structured output on an engine that can constrain decoding. The `options` fixture says which engine."""

import asyncio
import operator
from functools import reduce
from typing import Literal

import pytest
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import HumanMessage
from llama_index.core import PromptTemplate
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.tools import FunctionTool
from pydantic import BaseModel

import samples
from engine_checks import WINDOW, asking
from langchain_trimetric import ChatTriMetric, TriMetricMiddleware
from llamaindex_trimetric import TriMetricLLM

QUESTION = "What is the weather in Paris?"
FORECAST = "The weather in Paris is foggy."


def get_weather(city: Literal["Paris", "Rome"]) -> str:
    """Tell the weather."""
    return "\n\n".join([*samples.passages(8), FORECAST, *samples.passages(8, seed=1)])


class Capital(BaseModel):
    city: Literal["Paris", "Rome", "Madrid"]
    is_in_europe: bool


class ToolChecks:
    @pytest.fixture
    def chat(self, options):
        return ChatTriMetric(**options, max_tokens=60)

    @pytest.fixture
    def llm(self, options):
        return TriMetricLLM(**options, max_tokens=60)

    @pytest.mark.parametrize("choice", ["get_weather", "any"])
    def test_a_forced_call_has_valid_arguments_streamed_or_not(self, chat, choice):
        forced = chat.bind_tools([get_weather], tool_choice=choice, parallel_tool_calls=False)
        whole, chunks = forced.invoke(QUESTION), list(forced.stream(QUESTION))
        for answer in (whole, reduce(operator.add, chunks)):
            (call,) = answer.tool_calls
            assert (call["name"], call["args"]) == ("get_weather", {"city": "Paris"})
            assert call["id"]
            assert answer.response_metadata["finish_reason"] == "tool_calls"
        assert len(chunks) > 1

    def test_schemas_count_against_the_window(self, chat):
        question = [HumanMessage(QUESTION)]
        answer = chat.bind_tools([get_weather], max_tokens=1).invoke(question)
        counted = chat.get_num_tokens_from_messages(question, [get_weather])
        assert answer.usage_metadata["input_tokens"] == counted > chat.get_num_tokens_from_messages(question) + 30

    @pytest.mark.parametrize("method", ["json_schema", "function_calling"])
    def test_output_follows_a_schema(self, chat, method):
        structured = chat.with_structured_output(Capital, method=method)
        assert isinstance(structured.invoke(asking("France")), Capital)
        assert isinstance(list(structured.stream(asking("France")))[-1], Capital)

    def test_json_mode_gives_an_object(self, chat):
        answer = chat.with_structured_output(method="json_mode").invoke(f"{asking('France')} Answer in JSON.")
        assert "Paris" in answer.values()

    def test_an_agent_with_the_middleware_reads_a_result_of_several_windows(self, chat):
        shown = []

        class Tracer(BaseCallbackHandler):
            def on_chat_model_start(self, _, prompts, **__):
                shown.append(prompts[0][-1].text)

        middleware = [TriMetricMiddleware(max_tool_tokens=40, profile="lexical", recall_tool=None)]
        agent = create_agent(chat, [get_weather], middleware=middleware)
        state = agent.invoke({"messages": [QUESTION]}, {"callbacks": [Tracer()]})
        _, call, result, answer = state["messages"]
        assert call.tool_calls[0]["args"] == {"city": "Paris"}
        assert chat.get_num_tokens(result.text) > 3 * WINDOW
        assert FORECAST in shown[1]
        assert chat.get_num_tokens(shown[1]) < 60
        assert answer.text  # the small model repeats any one of the sentences that it was shown

    def test_a_llamaindex_agent_calls_its_tool_and_answers(self, llm):
        def get_weather(city: Literal["Paris", "Rome"]) -> str:
            """Tell the weather."""
            return FORECAST

        async def run():
            agent = FunctionAgent(llm=llm, tools=[get_weather], allow_parallel_tool_calls=False)
            return await agent.run(QUESTION)

        answer = asyncio.run(run())
        assert [(call.tool_name, call.tool_kwargs) for call in answer.tool_calls] == [
            ("get_weather", {"city": "Paris"})
        ]
        assert "fog" in answer.response.content.lower()

    def test_llamaindex_can_require_a_call(self, llm):
        response = llm.chat_with_tools([FunctionTool.from_defaults(get_weather)], QUESTION, tool_required=True)
        assert [call.tool_kwargs for call in llm.get_tool_calls_from_response(response)] == [{"city": "Paris"}]

    def test_llamaindex_output_follows_a_schema(self, llm):
        prompt = PromptTemplate(asking("{country}"))
        assert isinstance(llm.structured_predict(Capital, prompt, country="France"), Capital)
        streamed = list(llm.stream_structured_predict(Capital, prompt, country="France"))[-1]
        assert Capital.model_validate(streamed.model_dump())
