"""A minimal OpenAI-compatible server on loopback, which records what it is sent."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from trimetric import close_engine


class Echo(BaseHTTPRequestHandler):
    """It calls its first tool twice if it has not yet, fills a schema, and otherwise repeats the last message."""

    def do_GET(self):
        self.reply("application/json", json.dumps({"object": "list", "data": [{"id": "echo", "object": "model"}]}))

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path == "/tokenize":
            self.server.tokenized.append(body)
            status = self.server.tokenize_statuses.pop(0) if self.server.tokenize_statuses else 404
            return self.reply("application/json", '{"count": 1000}') if status == 200 else self.send_error(status)
        if body["model"] == "locked":
            refusal = {"error": {"message": f"{self.headers['Authorization']} is wrong"}}
            return self.reply("application/json", json.dumps(refusal), 401)
        self.server.bodies.append(body)
        choices = [{"index": 0, "delta": delta} for delta in self.deltas(body)]
        choices[-1]["finish_reason"] = "stop"
        usage = {"prompt_tokens": 5, "completion_tokens": 7, "total_tokens": 12}
        events = [*(json.dumps({"choices": [each]}) for each in choices), json.dumps({"choices": [], "usage": usage})]
        return self.reply("text/event-stream", "".join(f"data: {event}\n\n" for event in [*events, "[DONE]"]))

    def deltas(self, body):
        last = body["messages"][-1]
        if "tools" not in body or last["role"] == "tool":
            yield {"content": '{"number": 4}' if "response_format" in body else last["content"]}
            return
        for index in range(2):
            function = {"name": body["tools"][0]["function"]["name"], "arguments": '{"number": 1'}
            yield {"tool_calls": [{"index": index, "id": f"call-{index}", "function": function}]}
            yield {
                "tool_calls": [{"index": index, "function": {"arguments": str(index) + "}" * (body["max_tokens"] > 1)}}]
            }

    def reply(self, kind, text, status=200):
        self.server.headers_seen.append(str(self.headers))
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())


@contextmanager
def echo_server():
    with ThreadingHTTPServer(("127.0.0.1", 0), Echo) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        server.headers_seen, server.bodies, server.tokenized, server.tokenize_statuses = [], [], [], []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            close_engine()
            server.shutdown()
