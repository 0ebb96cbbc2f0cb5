"""The OpenAI-compatible engine, against a minimal server on loopback. tests/real_vllm has the real one."""

import asyncio
import gc
import subprocess
import sys
import traceback
import weakref

import pytest
from langchain.agents import create_agent
from langchain_core.callbacks import BaseCallbackHandler
from llama_index.core import PromptTemplate
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.tools import FunctionTool
from pydantic import BaseModel

import samples
from echo_server import echo_server
from engine_checks import FACT, HUGE_PROMPT
from langchain_trimetric import ChatTriMetric
from llamaindex_trimetric import TriMetricLLM
from trimetric import BudgetError, Compressor, EngineError, close_engine, get_engine
from trimetric.text.estimate import with_margin

pytest.importorskip("openai")

SECRET = "my-own-test-secret"
HELLO = [{"role": "user", "content": "Hello"}]


def double(number: int) -> str:
    """Double a number."""
    return f"It is {2 * number}."


class Count(BaseModel):
    number: int


@pytest.fixture
def server():
    with echo_server() as server:
        server.keywords = {"model": "echo", "base_url": server.url, "window": 2000}
        yield server


def test_a_server_with_no_tokenizer_gets_a_prompt_that_fits_with_a_margin(server):
    answer = ChatTriMetric(model="echo", base_url=server.url, window=500, max_tokens=100).invoke(HUGE_PROMPT)
    assert FACT in answer.text
    assert 150 < samples.count(answer.text) <= with_margin(400)
    assert answer.usage_metadata["total_tokens"] == 12


def test_openais_credentials_are_never_picked_up(server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "from-the-environment")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: from-the-environment\nX-Key: from-the-environment")
    ChatTriMetric(model="echo", base_url=server.url, window=500).invoke("Hello")
    assert "from-the-environment" not in server.headers_seen[0]
    chat = ChatTriMetric(model="echo", base_url=server.url, window=500, api_key="chosen\n")
    chat.invoke("Hello")
    assert "Bearer chosen" in server.headers_seen[1]
    ChatTriMetric(**server.keywords, engine_options={"default_headers": {"x-key": "given"}}).invoke("Hello")
    assert "x-key: given" in server.headers_seen[2]
    assert "from-the-environment" not in "".join(server.headers_seen)


@pytest.mark.parametrize(
    "secret",
    [
        {"api_key": SECRET},
        {"engine_options": {"api_key": SECRET}},
        {"engine_options": {"default_headers": {"Authorization": f"Bearer {SECRET}"}}},
    ],
)
def test_no_repr_tracer_or_error_shows_a_key(server, secret):
    shown = []

    class Tracer(BaseCallbackHandler):
        def on_chat_model_start(self, *arguments, **keywords):
            shown.append((arguments, keywords))

    keywords = server.keywords | {"model": "locked"} | secret
    chat, llm = ChatTriMetric(**keywords), TriMetricLLM(**keywords)
    with pytest.raises(EngineError, match=r"Bearer \*+ is wrong") as refused:
        chat.invoke("Hello", {"callbacks": [Tracer()]})
    with pytest.raises(ValueError, match="windw") as misspelt:
        ChatTriMetric(**keywords, windw=1)
    assert shown
    shown += [chat, llm, llm.to_dict(), llm.to_json(), chat.engine.spec]
    shown += [traceback.format_exception(raised.value) for raised in (refused, misspelt)]
    assert SECRET not in repr(shown)


def test_a_key_in_the_wrong_place_is_refused_without_being_quoted():
    for keywords in ({"base_url": f"http://me:{SECRET}@127.0.0.1:1/v1"}, {"token": SECRET}):
        with pytest.raises(ValueError, match=next(iter(keywords))) as raised:
            get_engine("echo", **keywords)
        assert SECRET not in str(raised.value)


def test_a_closed_engine_is_forgotten_with_its_key(server):
    chat = ChatTriMetric(**server.keywords, api_key=SECRET)
    chat.invoke(HUGE_PROMPT)
    Compressor(engine=chat.engine, profile="lexical").compress_messages(HELLO)
    spec = weakref.ref(chat.engine.spec)
    del chat
    close_engine()
    gc.collect()
    assert spec() is None


@pytest.mark.parametrize("status", [400, 403, 404, 422])
def test_one_refused_count_does_not_end_exact_counting(server, status):
    server.tokenize_statuses = [200, status, 200]
    engine, thought = get_engine(**server.keywords), {"role": "assistant", "content": "", "reasoning_content": "Hm."}
    assert [engine.count_messages([*HELLO, thought]) == 1000 for _ in range(3)] == [True, False, True]
    assert server.tokenized[0]["messages"][1]["reasoning"] == "Hm."


def test_a_server_with_no_tokenizer_is_not_asked_for_each_count(server):
    ChatTriMetric(**server.keywords).invoke(HUGE_PROMPT)
    assert len(server.tokenized) == 1


def test_a_forked_child_has_connections_of_its_own(server):
    program = f"""
import os, sys, trimetric
from trimetric.engines.interface import Sampling
engine = trimetric.get_engine(**{server.keywords})
ask = lambda: print(next(engine.stream({HELLO}, Sampling())).text, flush=True)
ask()
if os.fork():
    os.wait()
ask()
"""
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60, check=True)
    assert (finished.stdout.split(), "Traceback" in finished.stderr) == (["Hello"] * 3, False)


def test_a_langchain_agent_runs_on_the_server(server):
    *_, call, _, _, answer = create_agent(ChatTriMetric(**server.keywords), [double]).invoke({"messages": "Go"})[
        "messages"
    ]
    assert [(each["id"], each["args"]["number"]) for each in call.tool_calls] == [("call-0", 10), ("call-1", 11)]
    assert (call.response_metadata["finish_reason"], answer.text) == ("tool_calls", "It is 22.")
    assert [message.get("tool_call_id") for message in server.bodies[1]["messages"][-2:]] == ["call-0", "call-1"]


@pytest.mark.parametrize(
    ("choice", "sent"),
    [(None, "auto"), ("any", "required"), ("double", {"type": "function", "function": {"name": "double"}})],
)
def test_the_choice_of_tool_is_passed_on(server, choice, sent):
    ChatTriMetric(**server.keywords).bind_tools([double], tool_choice=choice).invoke("Go")
    assert server.bodies[0]["tool_choice"] == sent


def test_tools_that_cannot_work_are_refused(server):
    chat = ChatTriMetric(**server.keywords)
    with pytest.raises(ValueError, match=r"the tools are \['double'\]"):
        chat.bind_tools([double], tool_choice="halve").invoke("Go")
    with pytest.raises(BudgetError):
        chat.bind_tools([{"name": "long", "description": HUGE_PROMPT, "parameters": {}}]).invoke("Go")
    assert not server.bodies


def test_structured_output_is_held_to_its_schema(server):
    chat, llm = ChatTriMetric(**server.keywords, max_tokens=9), TriMetricLLM(**server.keywords, max_tokens=9)
    assert chat.with_structured_output(Count).invoke("Go") == Count(number=4)
    assert chat.with_structured_output(Count.model_json_schema(), include_raw=True).invoke("Go")["parsed"] == {
        "number": 4
    }
    assert llm.structured_predict(Count, PromptTemplate("Go")) == Count(number=4)
    assert list(llm.stream_structured_predict(Count, PromptTemplate("Go")))[-1].number == 4
    for body in server.bodies:
        assert (body["max_tokens"], body["response_format"]["json_schema"]["schema"]["required"]) == (9, ["number"])
    assert chat.with_structured_output(Count, method="function_calling").invoke("Go") == Count(number=10)


@pytest.mark.parametrize("streaming", [True, False])
def test_a_llamaindex_agent_runs_on_the_server(server, streaming):
    async def run():
        return await FunctionAgent(llm=TriMetricLLM(**server.keywords), tools=[double], streaming=streaming).run("Go")

    answer = asyncio.run(run())
    assert sorted(call.tool_kwargs["number"] for call in answer.tool_calls) == [10, 11]
    assert answer.response.content in ("It is 20.", "It is 22.")


def test_llamaindex_runs_no_tool_on_arguments_that_were_cut_short(server):
    llm = TriMetricLLM(**server.keywords, max_tokens=1)
    response = llm.chat_with_tools([FunctionTool.from_defaults(double)], "Go", tool_required=True)
    assert [call.tool_kwargs for call in llm.get_tool_calls_from_response(response)] == [{}]
    assert server.bodies[0]["tool_choice"] == "required"


def test_what_cannot_be_known_is_asked_for(server):
    with pytest.raises(ValueError, match="pass window="):
        ChatTriMetric(model="echo", base_url=server.url).invoke("Hello")
    with pytest.raises(ValueError, match=r"it has \['echo'\]"):
        ChatTriMetric(model="other", base_url=server.url).invoke("Hello")
    with pytest.raises(ValueError, match="base_url"):
        get_engine("echo", backend="openai")
