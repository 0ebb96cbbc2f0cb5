"""Both wrappers around a model of their own framework. Hosted models cannot be reached, so these are scripted."""

import asyncio

import pytest
from langchain.agents import create_agent
from langchain_core.exceptions import ContextOverflowError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from llama_index.core.base.llms.types import ChatMessage, ChatResponse, LLMMetadata
from llama_index.core.llms import MockLLM
from llama_index.core.llms.llm import ToolSelection
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.tools import FunctionTool
from pydantic import BaseModel

import samples
from chats import small_talk
from langchain_trimetric import ChatTriMetric
from llamaindex_trimetric import TriMetricLLM
from trimetric import BudgetError, Compressor

FACT = "The lighthouse key is kept at the bakery."
QUESTION = "Where is the lighthouse key kept?"
LONG = "\n\n".join([*samples.passages(20), FACT, *samples.passages(20, seed=1)])
PROMPT = f"<context>{LONG}</context>\n{QUESTION}"


def search(query: str) -> str:
    """Look something up."""
    return LONG


class Echo(BaseChatModel):
    """Calls its first tool if it has one and has not yet, and otherwise repeats the last message."""

    seen: list = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "echo"

    def bind_tools(self, tools, **kwargs):
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(self, messages, stop=None, run_manager=None, tools=(), **kwargs):
        self.seen.append(messages)
        if tools and not isinstance(messages[-1], ToolMessage):
            call = {"name": tools[0]["function"]["name"], "args": {"query": messages[-1].text}, "id": "call-1"}
            return ChatResult(generations=[ChatGeneration(message=AIMessage("", tool_calls=[call]))])
        return ChatResult(generations=[ChatGeneration(message=AIMessage(messages[-1].text))])


@pytest.fixture
def chat():
    return ChatTriMetric(llm=Echo(profile={"max_input_tokens": 800}), max_tokens=100)


def test_langchain_fits_the_window_in_every_way_of_calling(chat):
    async def streamed():
        return "".join([chunk.text async for chunk in chat.astream(PROMPT)])

    answer = chat.invoke(PROMPT)
    assert FACT in answer.text
    assert answer.text.endswith(f"</context>\n{QUESTION}")
    assert 250 < samples.count(answer.text) <= 700 / 1.7
    assert answer.response_metadata["trimetric"]["route"] == "lexical"
    assert answer.response_metadata["trimetric"]["tokens_saved"] > 4000
    assert "".join(chunk.text for chunk in chat.stream(PROMPT)) == answer.text
    assert asyncio.run(chat.ainvoke(PROMPT)).text == asyncio.run(streamed()) == answer.text


def test_langchain_keeps_everything_but_the_text(chat):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,aGk="}}
    message = HumanMessage([image, {"type": "text", "text": PROMPT, "cache_control": {"type": "ephemeral"}}], id="m1")
    chat.invoke([message])
    (sent,) = chat.llm.seen[-1]
    assert (sent.id, sent.content[0], sent.content[1]["cache_control"]) == ("m1", image, {"type": "ephemeral"})
    assert message.content[1]["text"] == PROMPT != sent.content[1]["text"]


def test_langchain_tools_pass_through_and_their_results_are_fitted(chat):
    *_, result, answer = create_agent(chat, [search]).invoke({"messages": [QUESTION]})["messages"]
    assert result.text == LONG
    assert FACT in answer.text
    assert samples.count(answer.text) < 400


def test_langchain_structured_output_passes_through(chat):
    class Lookup(BaseModel):
        query: str

    lookup = chat.with_structured_output(Lookup).invoke(PROMPT)
    assert FACT in lookup.query
    assert samples.count(lookup.query) < 400


def test_langchain_errors(chat):
    with pytest.raises(BudgetError, match="<context>") as raised:
        chat.invoke(LONG)
    assert isinstance(raised.value, ContextOverflowError)
    with pytest.raises(ValueError, match="pass window="):
        ChatTriMetric(llm=Echo())
    with pytest.raises(ValueError, match="either model="):
        ChatTriMetric()
    with pytest.raises(ValueError, match="windw"):
        ChatTriMetric(llm=Echo(), windw=5)


def test_langchain_caches_by_the_compression_settings_too():
    first, second = (ChatTriMetric(llm=Echo(), window=900, compressor=Compressor(ratio=ratio)) for ratio in (0.2, 0.3))
    assert first._get_llm_string() != second._get_llm_string()
    assert first.profile["max_input_tokens"] == 900


def test_llamaindex_fits_the_window_in_every_way_of_calling():
    llm = TriMetricLLM(llm=MockLLM(), window=600, compressor=Compressor(max_tokens=10))

    async def streamed():
        return [response async for response in await llm.astream_complete(PROMPT)][-1]

    answers = [
        llm.complete(PROMPT),
        asyncio.run(llm.acomplete(PROMPT)),
        list(llm.stream_complete(PROMPT))[-1],
        asyncio.run(streamed()),
    ]
    assert all(f"<context>{FACT}</context>\n{QUESTION}" in answer.text for answer in answers)
    assert llm.chat([ChatMessage(content=PROMPT)]).additional_kwargs["trimetric"]["route"] == "lexical"
    assert llm.metadata.context_window == 600
    with pytest.raises(ValueError, match="pass window="):
        TriMetricLLM(llm=MockLLM())


def test_llamaindex_tools_pass_through():
    class Caller(MockFunctionCallingLLM):
        @property
        def metadata(self):
            return LLMMetadata(context_window=1000, is_function_calling_model=True)

        def _prepare_chat_with_tools(self, tools, user_msg=None, **kwargs):
            return {"messages": [ChatMessage(content=user_msg)], "tools": [tool.metadata.name for tool in tools]}

        def chat(self, messages, tools):
            return ChatResponse(message=messages[-1], raw=tools)

        def get_tool_calls_from_response(self, response, **kwargs):
            return [
                ToolSelection(tool_id="1", tool_name=response.raw[0], tool_kwargs={"text": response.message.content})
            ]

    llm = TriMetricLLM(llm=Caller())
    (call,) = llm.get_tool_calls_from_response(llm.chat_with_tools([FunctionTool.from_defaults(search)], PROMPT))
    assert (call.tool_name, llm.metadata.is_function_calling_model) == ("search", True)
    assert FACT in call.tool_kwargs["text"]
    assert samples.count(call.tool_kwargs["text"]) < 350


def test_without_a_compressor_a_prompt_that_fits_is_untouched():
    assert ChatTriMetric(llm=Echo(), window=20_000).invoke(PROMPT).text == PROMPT


def test_history_leaves_room_for_context_in_the_instructions():
    model = Echo()
    history = [(message["role"], message["content"]) for message in small_talk(60)]
    chat = ChatTriMetric(llm=model, window=20_000, compressor=Compressor(max_tokens=300))
    chat.invoke([("system", f"<context>{LONG}</context>"), *history, ("user", QUESTION)])
    assert FACT in model.seen[-1][0].text
    assert sum(samples.count(message.text) for message in model.seen[-1]) < 330
