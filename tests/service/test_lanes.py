"""Large requests hold up no small ones, work is dropped with its client, and no process outlives the pool."""

import asyncio
import http.client
import json
import signal
import threading
from contextlib import closing

import psutil
import pytest
import urllib3

import samples
from pools import running_pool, wait_until
from trimetric import Compressor
from trimetric.service.app import create_app
from trimetric.service.gate import LARGE_BYTES

LARGE = [f"Copy {number}. {samples.prose(60, number)}" for number in range(100)]
LARGE_BODY = json.dumps({"chunks": LARGE, "settings": {"max_tokens": 50}})


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with running_pool(
        "--max-body-bytes", str(len(LARGE_BODY) + 1000), log=tmp_path_factory.mktemp("pool") / "log"
    ) as one:
        yield one


def ask(pool, chunks):
    return Compressor(max_tokens=50, url=pool.url, timeout_s=60).compress(chunks, "Who stores rope?")


@pytest.fixture
def stuck_child(pool):
    """The worker's process for large requests, suspended as if it were deep in one."""
    assert not ask(pool, LARGE).report.fallbacks
    (child,) = pool.workers()[0].children()
    child.suspend()
    return child


def send_large(pool):
    connection = http.client.HTTPConnection(pool.url.removeprefix("http://"), timeout=60)
    connection.request("POST", "/v1/compress", LARGE_BODY, {"Content-Type": "application/json"})
    return closing(connection)


def test_a_large_request_gives_the_same_bytes(pool):
    assert len(LARGE_BODY) > LARGE_BYTES
    assert ask(pool, LARGE) == Compressor(max_tokens=50).compress(LARGE, "Who stores rope?")


def test_behind_large_requests_small_ones_are_served_and_further_large_ones_refused(pool, stuck_child):
    with send_large(pool), send_large(pool):
        assert not ask(pool, LARGE[:2]).report.fallbacks
        assert ask(pool, LARGE).report.fallbacks == ["the pool shed the request"]
    wait_until(lambda: not stuck_child.is_running())  # its client has gone
    wait_until(lambda: not ask(pool, LARGE).report.fallbacks)


def test_a_request_that_kills_its_process_costs_no_worker(pool, stuck_child):
    workers = pool.workers()
    with send_large(pool) as connection:
        assert not ask(pool, LARGE[:2]).report.fallbacks
        stuck_child.kill()
        assert connection.getresponse().status in (200, 500)  # 200 if the request had not yet reached the child
    assert not ask(pool, LARGE).report.fallbacks
    assert pool.workers() == workers


def test_workers_end_with_a_killed_supervisor(pool):
    ask(pool, LARGE)
    family = pool.process.children(recursive=True)
    assert len(family) >= 2
    pool.process.send_signal(signal.SIGKILL)
    wait_until(lambda: not any(map(is_alive, family)), 30)
    with pytest.raises(urllib3.exceptions.HTTPError):
        urllib3.request("GET", f"{pool.url}/healthz", retries=False)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class HeldApp:
    """An app in this process, whose work on the text "held" lasts until it is released."""

    def __init__(self):
        self.counted, self.release = [], threading.Event()
        self.app = create_app(Compressor(tokenizer=self.count))

    def count(self, text):
        self.counted.append(text)
        if "held" in text:
            self.release.wait(30)
        return len(text)

    async def hold(self):
        request = asyncio.create_task(self.post("held"))
        await asyncio.to_thread(wait_until, lambda: "held" in "".join(self.counted))
        return request

    async def post(self, text, leaves=False):
        events, answers = asyncio.Queue(), asyncio.Queue()
        events.put_nowait({"type": "http.request", "body": json.dumps({"chunks": text}).encode()})
        if leaves:
            events.put_nowait({"type": "http.disconnect"})
        headers = [(b"host", b"localhost"), (b"content-type", b"application/json")]
        scope = {"type": "http", "method": "POST", "path": "/v1/compress", "query_string": b"", "headers": headers}
        await self.app(scope | {"client": ("127.0.0.1", 1)}, events.get, answers.put)
        return answers.get_nowait()["status"]


async def test_a_small_request_that_is_slow_holds_up_no_other():
    app = HeldApp()
    held = await app.hold()
    assert await app.post("next") == 200
    assert not held.done()
    app.release.set()
    assert await held == 200


async def test_a_waiting_request_whose_client_has_gone_is_never_begun(monkeypatch):
    monkeypatch.setattr("trimetric.service.lanes.TURN_S", 30)
    app = HeldApp()
    held = await app.hold()
    await app.post("abandoned", leaves=True)
    app.release.set()
    assert (await held, await app.post("last")) == (200, 200)
    assert "last" in "".join(app.counted)
    assert "abandoned" not in "".join(app.counted)
