"""Against real vLLM: `make test-vllm`."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace

import psutil
import pytest
import urllib3
from langchain_tests.integration_tests import ChatModelIntegrationTests

import samples
from engine_checks import HUGE_PROMPT, MODEL, TOOL_TEMPLATE, WINDOW, EngineChecks, asking
from langchain_trimetric import ChatTriMetric
from pools import free_port, wait_until
from real_vllm.tool_checks import QUESTION, ToolChecks, get_weather
from trimetric import close_engine
from trimetric.engines import loop
from trimetric.engines.interface import Sampling
from trimetric.engines.local_model import LocalModel
from trimetric.engines.vllm_parsers import Parsers

ARGUMENTS = {"dtype": "float32", "enforce_eager": True, "max_num_seqs": 8, "kv_cache_memory_bytes": 2**27}
FILES = {"revision": "main", "tokenizer": MODEL, "chat_template": str(TOOL_TEMPLATE), "max_model_len": WINDOW}

in_process_only = pytest.mark.parametrize("options", ["in process"], indirect=True)


@contextmanager
def in_process():
    options = {"model": MODEL, "engine_options": ARGUMENTS | FILES}
    engine = ChatTriMetric(**options).engine
    assert (engine.backend, engine.window) == ("vllm", WINDOW)
    environment = dict(os.environ)
    engine.start()
    assert dict(os.environ) == environment
    yield options


@contextmanager
def on_a_server():
    port = free_port()
    command = [sys.executable, "-m", "vllm.entrypoints.openai.api_server", "--model", MODEL, "--enforce-eager"]
    command += ["--host=127.0.0.1", f"--port={port}", f"--max-model-len={WINDOW}", "--dtype=float32"]
    command += [f"--kv-cache-memory-bytes={2**27}", "--max-num-seqs=8", f"--chat-template={TOOL_TEMPLATE}"]
    command += ["--enable-auto-tool-choice", "--tool-call-parser=hermes", "--tool-strict-level=parameter"]

    def is_ready():
        assert server.poll() is None
        try:
            return urllib3.request("GET", f"http://127.0.0.1:{port}/health", retries=False).status == 200
        except urllib3.exceptions.HTTPError:
            return False

    with subprocess.Popen(command) as server:
        try:
            wait_until(is_ready, 400)
            yield {"model": MODEL, "base_url": f"http://127.0.0.1:{port}/v1"}
        finally:
            server.terminate()


@pytest.fixture(scope="module", params=["in process", "on a server"])
def options(request):
    with in_process() if request.param == "in process" else on_a_server() as keywords:
        yield keywords
        close_engine()


def engine_processes():
    return [
        each
        for each in psutil.Process().children(recursive=True)
        if "resource_tracker" not in " ".join(each.cmdline()) and each.status() != psutil.STATUS_ZOMBIE
    ]


class TestText(EngineChecks):
    pass


class TestTools(ToolChecks):
    pass


class TestLangChainSuite(ChatModelIntegrationTests):
    chat_model_class = ChatTriMetric
    standard_chat_model_params = {"temperature": 0, "max_tokens": 100}  # noqa: RUF012
    supports_model_override = False
    supports_json_mode = False  # that test needs a model that follows the field names in a prompt

    @pytest.fixture(autouse=True)
    def keywords(self, options):
        self.options = options

    @property
    def chat_model_params(self):
        return self.options


@in_process_only
class TestInProcess:
    @pytest.fixture
    def chat(self, options):
        return ChatTriMetric(**options, max_tokens=12)

    def test_a_template_with_no_tools_can_still_be_forced_to_call_one(self, chat, monkeypatch):
        generator, stock = chat.engine._startup.result(), LocalModel(replace(chat.engine.spec, options={}))
        monkeypatch.setattr(generator, "_model", stock)
        monkeypatch.setattr(generator, "_parsers", Parsers(stock, generator._llm))
        for choice in ("get_weather", "any"):
            forced = chat.bind_tools([get_weather], tool_choice=choice, parallel_tool_calls=False, max_tokens=60)
            (call,) = forced.invoke(QUESTION).tool_calls
            assert call["name"] == "get_weather"
            assert call["args"]["city"] in ("Paris", "Rome")
        with pytest.raises(NotImplementedError, match="tool_call_parser"):
            chat.bind_tools([get_weather]).invoke(QUESTION)

    def test_vllm_itself_refuses_the_long_request(self, chat):
        async def ask_directly():
            generator = chat.engine._startup.result()
            return [each async for each in generator.generate([{"role": "user", "content": HUGE_PROMPT}], Sampling())]

        with pytest.raises(Exception, match="maximum model length"):
            loop.submit(ask_directly()).result()

    def test_the_prefix_cache_is_hit(self, chat):
        answers = [chat.invoke([("system", samples.prose(18, 5)), ("user", asking(each))]) for each in ("Peru", "Mali")]
        first, second = (answer.usage_metadata["input_token_details"]["cache_read"] for answer in answers)
        assert first < 128 <= second

    def test_it_listens_on_loopback_only(self, chat):
        connections = [
            each for process in [psutil.Process(), *engine_processes()] for each in process.net_connections()
        ]
        assert {each.laddr.ip for each in connections if each.status == psutil.CONN_LISTEN} <= {
            "127.0.0.1",
            "::1",
            "::ffff:127.0.0.1",
        }

    def test_a_dead_engine_is_replaced_and_close_leaves_no_process(self, chat):
        victims = engine_processes()
        assert victims
        for process in victims:
            process.kill()
        deadline = time.monotonic() + 60
        while chat.engine._startup.result().is_alive and time.monotonic() < deadline:
            time.sleep(0.2)
        assert "Paris" in chat.invoke(asking("France")).text
        replacements = engine_processes()
        close_engine()
        assert psutil.wait_procs(replacements, timeout=20)[1] == []
