"""How often the client asks a pool that is failing."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pools import wait_until
from trimetric import Compressor


class FailingPool(BaseHTTPRequestHandler):
    """It answers with the server's status, breaks the connection for status 0, and stays silent for None."""

    def do_GET(self):
        self.server.is_awake.wait(30)
        self.send_response(200 if self.path == "/healthz" else 404)
        self.end_headers()

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.posts += 1
        if self.server.status is None:
            self.server.is_awake.wait(30)
        elif self.server.status:
            self.send_error(self.server.status)


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), FailingPool) as server:
        server.posts, server.is_awake = 0, threading.Event()
        server.is_awake.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        compressor = Compressor(url=f"http://127.0.0.1:{server.server_port}", timeout_s=0.5)
        server.fallbacks = lambda: compressor.compress("Otters sleep afloat.").report.fallbacks
        yield server
        server.is_awake.set()
        server.shutdown()


@pytest.mark.parametrize(("status", "tries"), [(0, 2), (502, 2), (500, 1), (503, 1), (504, 1)])
def test_only_a_broken_connection_is_tried_again(server, status, tries):
    server.status = status
    assert server.fallbacks()
    assert server.posts == tries


def test_a_silent_pool_is_asked_once_and_then_not_until_it_is_healthy(server):
    server.status = None
    server.is_awake.clear()
    assert all("could not be reached" in server.fallbacks()[0] for _ in range(10))
    wait_until(lambda: server.posts)
    assert server.posts == 1
    server.status = 503
    server.is_awake.set()
    wait_until(lambda: server.fallbacks() == ["the pool shed the request"], 30)
