"""Against real vLLM: `make test-vllm`."""

import os
import socket
import subprocess
import sys
import time

import openai
import psutil
import pytest

import samples
from engine_checks import HUGE_PROMPT, MODEL, WINDOW, EngineChecks, asking
from langchain_trimetric import ChatTriMetric
from trimetric import close_engine
from trimetric.engines import loop
from trimetric.engines.interface import Sampling

ARGUMENTS = {"dtype": "float32", "enforce_eager": True, "max_num_seqs": 8, "kv_cache_memory_bytes": 2**27}


def engine_processes():
    return [
        each
        for each in psutil.Process().children(recursive=True)
        if "resource_tracker" not in " ".join(each.cmdline()) and each.status() != psutil.STATUS_ZOMBIE
    ]


class TestInProcess(EngineChecks):
    @pytest.fixture(scope="class")
    @staticmethod
    def options():
        options = {"model": MODEL, "window": WINDOW, "engine_options": ARGUMENTS}
        engine = ChatTriMetric(**options).engine
        assert (engine.backend, engine.window) == ("vllm", WINDOW)
        environment = dict(os.environ)
        engine.start()
        assert dict(os.environ) == environment
        yield options
        close_engine()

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


class TestThroughTheServer(EngineChecks):
    @pytest.fixture(scope="class")
    @staticmethod
    def options():
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command = [sys.executable, "-m", "vllm.entrypoints.openai.api_server", "--model", MODEL, "--enforce-eager"]
        command += ["--host=127.0.0.1", f"--port={port}", f"--max-model-len={WINDOW}", "--dtype=float32"]
        command += [f"--kv-cache-memory-bytes={2**27}", "--max-num-seqs=8"]
        options = {"model": MODEL, "base_url": f"http://127.0.0.1:{port}/v1"}
        with subprocess.Popen(command) as server:
            try:
                client, deadline = openai.OpenAI(base_url=options["base_url"], api_key="none"), time.monotonic() + 400
                while server.poll() is None and time.monotonic() < deadline:
                    try:
                        client.models.list()
                        break
                    except openai.APIConnectionError:
                        time.sleep(1)
                yield options
            finally:
                close_engine()
                server.terminate()
