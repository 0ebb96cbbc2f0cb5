"""The OpenAI-compatible engine, against a minimal server on loopback. tests/real_vllm has the real one."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import samples
from engine_checks import FACT, HUGE_PROMPT
from langchain_trimetric import ChatTriMetric
from trimetric import close_engine, get_engine

pytest.importorskip("openai")


class Echo(BaseHTTPRequestHandler):
    def do_GET(self):
        self.reply("application/json", json.dumps({"object": "list", "data": [{"id": "echo", "object": "model"}]}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":
            return self.send_error(404)
        choice = {"index": 0, "delta": {"content": body["messages"][-1]["content"]}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 5, "completion_tokens": 7, "total_tokens": 12}
        events = [json.dumps({"choices": [choice]}), json.dumps({"choices": [], "usage": usage}), "[DONE]"]
        return self.reply("text/event-stream", "".join(f"data: {event}\n\n" for event in events))

    def reply(self, kind, text):
        self.server.headers_seen.append(str(self.headers))
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.headers_seen, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        close_engine()
        server.shutdown()


def test_a_server_with_no_tokenizer_gets_a_prompt_that_fits_with_a_margin(server):
    answer = ChatTriMetric(model="echo", base_url=server.url, window=500, max_tokens=100).invoke(HUGE_PROMPT)
    assert FACT in answer.text
    assert 250 < samples.count(answer.text) < 400 / 1.15
    assert answer.usage_metadata["total_tokens"] == 12


def test_openais_credentials_are_never_picked_up(server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "from-the-environment")
    ChatTriMetric(model="echo", base_url=server.url, window=500).invoke("Hello")
    assert "from-the-environment" not in server.headers_seen[0]
    chat = ChatTriMetric(model="echo", base_url=server.url, window=500, api_key="chosen")
    chat.invoke("Hello")
    assert "Bearer chosen" in server.headers_seen[1]
    assert "chosen" not in f"{chat!r} {chat.engine.spec} {chat._identifying_params}"


def test_what_cannot_be_known_is_asked_for(server):
    with pytest.raises(ValueError, match="pass window="):
        ChatTriMetric(model="echo", base_url=server.url).invoke("Hello")
    with pytest.raises(ValueError, match=r"it has \['echo'\]"):
        ChatTriMetric(model="other", base_url=server.url).invoke("Hello")
    with pytest.raises(ValueError, match="base_url"):
        get_engine("echo", backend="openai")
