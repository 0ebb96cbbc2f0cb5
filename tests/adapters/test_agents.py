"""The middleware in a real agent loop, and the memory in a real chat engine. Only the model is scripted."""

import asyncio
import json
import pickle
import re

import pytest
from langchain.agents import create_agent
from langchain_core.exceptions import ContextOverflowError
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from llama_index.core.agent.workflow import ReActAgent
from llama_index.core.base.llms.types import ChatMessage, ToolCallBlock
from llama_index.core.chat_engine import SimpleChatEngine
from llama_index.core.llms import CompletionResponse, MockLLM
from llama_index.core.tools import FunctionTool

import samples
from chats import check_order, size, small_talk
from langchain_trimetric import TriMetricMiddleware
from llamaindex_trimetric import TriMetricLLM, TriMetricMemory, recall_tool
from trimetric import Compressor, collect_reports

ORDERS = json.dumps(samples.orders(400))
WANTED = json.dumps(samples.orders(400)[277])


@tool(response_format="content_and_artifact")
def list_orders():
    """Every order."""
    return ORDERS, {"rows": 400}


class Scripted(BaseChatModel):
    """Makes its calls in turn, and then repeats the last message."""

    calls: list
    seen: list = []  # noqa: RUF012

    @property
    def _llm_type(self):
        return "scripted"

    def bind_tools(self, tools, **kwargs):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        self.seen.append(messages)
        calls = [{"name": name, "args": args, "id": f"c{len(self.seen)}"} for name, args in self.calls[:1] if name]
        del self.calls[:1]
        answer = AIMessage("" if calls else messages[-1].text, tool_calls=calls)
        return ChatResult(generations=[ChatGeneration(message=answer)])


def agent(*calls, profile=None, **settings):
    model = Scripted(calls=list(calls), profile=profile)
    system = SystemMessage([{"type": "text", "text": "Help.", "cache_control": {"type": "ephemeral"}}])
    middleware = [TriMetricMiddleware(**settings)]
    return model, create_agent(
        model, [list_orders], system_prompt=system, middleware=middleware, checkpointer=InMemorySaver()
    )


def thread(name):
    return {"configurable": {"thread_id": name}}


@pytest.mark.parametrize("is_async", [False, True])
def test_an_omitted_fact_comes_back_through_recall_and_the_state_stays_whole(is_async):
    model, loop = agent(("list_orders", {}), (None, None), ("recall", {"query": "B-4377"}), max_tokens=1200)
    invoke = (lambda *given: asyncio.run(loop.ainvoke(*given))) if is_async else loop.invoke
    invoke({"messages": ["Load the orders."]}, thread("a"))
    state = invoke({"messages": ["Look at the one that I flagged."]}, thread("a"))["messages"]

    system, _, _, shown = model.seen[1]
    assert system.content[0]["cache_control"] == {"type": "ephemeral"}
    assert (shown.artifact, shown.status, shown.id) == ({"rows": 400}, "success", state[2].id)
    assert any("omitted (recall call_id=c1 items=" in row for row in json.loads(shown.text)["rows"])
    assert "B-4377" not in "".join(message.text for message in model.seen[2])
    assert WANTED in state[-1].text
    assert model.seen[3][-1] == state[-2]
    assert state[2].text == ORDERS
    for request in map(convert_to_openai_messages, model.seen):
        check_order([message | {"content": message["content"] or None} for message in request])
        assert size(request) <= 1100


def test_recall_sees_only_its_own_conversation():
    _, loop = agent(("list_orders", {}), (None, None), ("recall", {"query": "B-4377"}), max_tokens=1200)
    loop.invoke({"messages": ["Load the orders."]}, thread("a"))
    history = [HumanMessage(samples.prose(3)), AIMessage(samples.prose(3, 1)), HumanMessage("Look for it.")]
    assert loop.invoke({"messages": history}, thread("b"))["messages"][-1].text.startswith("Nothing in this")


@pytest.mark.parametrize(
    ("settings", "most", "least"),
    [
        ({"max_tool_tokens": 150}, 150, 100),
        ({"max_tool_tokens": {"list_orders": 300, "*": 150}}, 300, 200),
        ({"max_tool_tokens": 150, "exclude_tools": [list_orders]}, 20_000, samples.count(ORDERS)),
        ({"profile": {"max_input_tokens": 2000}}, 1500, 100),
    ],
)
def test_the_size_of_a_tool_result(settings, most, least):
    model, loop = agent(("list_orders", {}), **settings)
    loop.invoke({"messages": ["Load the orders."]}, thread("a"))
    assert least <= samples.count(model.seen[1][-1].text) <= most


def test_an_excluded_result_is_whole_or_gone_and_one_that_cannot_fit_is_an_error():
    model, loop = agent(
        *[("list_orders", {})] * 3, max_tokens=int(2.9 * samples.count(ORDERS)), exclude_tools="list_orders"
    )
    loop.invoke({"messages": ["Load the orders."]}, thread("a"))
    assert {message.text for message in model.seen[-1] if message.type == "tool"} == {ORDERS}
    with pytest.raises(ContextOverflowError):
        agent(("list_orders", {}), max_tokens=900, exclude_tools=["list_orders"])[1].invoke(
            {"messages": ["Go."]}, thread("a")
        )


def test_the_middleware_takes_the_compressors_keywords():
    middleware = pickle.loads(pickle.dumps(TriMetricMiddleware(max_tokens=50).with_options(recall_tool=None)))
    assert (middleware.max_tokens, middleware.tools) == (50, [])
    with pytest.raises(ValueError, match="max_tool_token"):
        TriMetricMiddleware(max_tool_token=5)


def test_the_memory_stores_all_and_shows_what_the_question_needs():
    history = [ChatMessage(**message) for message in small_talk(200)]
    history[91] = ChatMessage(role="assistant", content="The lighthouse key is kept at the bakery.")
    memory = TriMetricMemory.from_defaults(history, max_tokens=600)
    asked_early = memory.get(input="Where is the lighthouse key?")
    assert "bakery" in "".join(message.content for message in asked_early)
    assert asyncio.run(memory.aget(input="Where is the lighthouse key?")) == asked_early

    prompt = SimpleChatEngine.from_defaults(llm=MockLLM(), memory=memory).chat("Where is the lighthouse key?").response
    assert "bakery" in prompt
    assert samples.count(prompt) < 600
    assert memory.get_all()[:200] == history
    assert pickle.loads(pickle.dumps(memory)).get_all() == memory.get_all()


def test_the_memory_keeps_a_call_with_its_result():
    call = ToolCallBlock(tool_call_id="c1", tool_name="orders", tool_kwargs={"id": "B-4377"})
    result = ChatMessage(role="tool", content=ORDERS, additional_kwargs={"tool_call_id": "c1"})
    history = [ChatMessage(content="Look it up."), ChatMessage(role="assistant", blocks=[call]), result]
    *before, shown = TriMetricMemory.from_defaults(history, max_tool_tokens=100).get()
    assert (before, shown.additional_kwargs) == (history[:2], {"tool_call_id": "c1"})
    assert ["B-4377", "Shop 277", "paid", 277] in json.loads(shown.content)["rows"]
    assert samples.count(shown.content) <= 100


def test_the_memory_counts_the_engines_system_prompt():
    memory = TriMetricMemory.from_defaults([ChatMessage(**message) for message in small_talk(60)], max_tokens=1200)
    engine = SimpleChatEngine.from_defaults(llm=MockLLM(), memory=memory, system_prompt=samples.prose(60))
    assert samples.count(engine.chat("Go on.").response) <= 1200


def test_the_memory_is_saved_and_loaded():
    memory = TriMetricMemory.from_defaults([ChatMessage(content="Hello.")], max_tokens=600)
    loaded = TriMetricMemory.from_dict(memory.to_dict())
    assert (loaded.max_tokens, loaded.get_all()) == (600, memory.get_all())


def test_the_middlewares_report_is_in_the_reply_and_can_be_collected():
    _, loop = agent(("list_orders", {}), max_tokens=1200)
    with collect_reports() as reports:
        note = loop.invoke({"messages": ["Load them."]}, thread("a"))["messages"][-1].response_metadata["trimetric"]
    assert len(reports) == 2
    assert note["tokens_saved"] == reports[-1].tokens_in - note["report"]["tokens_out"] > 0


async def test_a_react_agent_sees_a_shortened_observation_and_recalls_the_rest():
    prompts = []

    class Reasoner(MockLLM):
        def complete(self, prompt, formatted=False, **_):
            prompts.append(prompt)
            if len(prompts) == 1:
                return CompletionResponse(text="Thought: Look.\nAction: orders\nAction Input: {}")
            if len(prompts) == 2:
                asked = json.dumps({"call_id": re.search(r"recall call_id=(\w+)", prompt)[1], "items": "278"})
                return CompletionResponse(text=f"Thought: More.\nAction: recall\nAction Input: {asked}")
            return CompletionResponse(text="Thought: Done.\nAnswer: Paid.")

    compressor = Compressor(max_tokens=800)
    tools = [FunctionTool.from_defaults(lambda: ORDERS, "orders", "Every order."), recall_tool(compressor)]
    llm = TriMetricLLM(llm=Reasoner(), window=20_000, compressor=compressor)
    await ReActAgent(tools=tools, llm=llm, streaming=False).run("Load the orders.")
    assert "B-4377" not in prompts[1]
    assert WANTED in prompts[2]
