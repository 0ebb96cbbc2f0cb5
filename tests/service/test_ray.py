"""The pool on a real local Ray."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec

import psutil
import pytest
import urllib3

import samples
from pools import running_pool, wait_until
from trimetric import Compressor
from trimetric.service.gate import is_loopback

pytestmark = pytest.mark.skipif(not find_spec("ray"), reason="needs the ray extra")

CHUNKS = samples.passages(40)
EXPECTED = Compressor(max_tokens=200, profile="lexical").compress(CHUNKS, "Who stores rope?")


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    options = "--ray", "--workers", "1", "--max-workers", "2", "--queue", "8"
    with running_pool(*options, log=tmp_path_factory.mktemp("ray") / "log") as started:
        yield started


def ask(pool):
    return Compressor(max_tokens=200, url=pool.url).compress(CHUNKS, "Who stores rope?")


def test_it_gives_the_same_bytes_and_every_socket_is_on_loopback(pool):
    assert ask(pool) == EXPECTED
    addresses = set()
    for process in pool.process.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            addresses |= {end.ip for each in process.net_connections() for end in (each.laddr, each.raddr) if end}
    assert addresses
    assert all(map(is_loopback, addresses))


def test_overload_is_shed_cleanly_and_adds_a_replica(pool):
    body, answers = {"chunks": CHUNKS, "settings": {"max_tokens": 200}}, set()

    def burst():
        with ThreadPoolExecutor(40) as threads:
            responses = threads.map(
                lambda _: urllib3.request("POST", f"{pool.url}/v1/compress", json=body, retries=False, timeout=30),
                range(120),
            )
            answers.update((response.status, response.headers.get("Retry-After")) for response in responses)
        return len(pool.workers()) == 2

    wait_until(burst)
    assert answers == {(200, None), (503, "1")}


def test_no_request_is_lost_when_a_replica_is_killed(pool):
    victims = pool.workers()
    with ThreadPoolExecutor(4) as threads:
        results = [threads.submit(ask, pool) for _ in range(60)]
        results[10].result()
        victims[0].kill()
        assert {result.result().text for result in results} == {EXPECTED.text}
    wait_until(lambda: ask(pool) == EXPECTED)


def test_a_replica_may_ask_for_part_of_a_gpu():
    from trimetric.service.ray_serve import application

    assert application(replicas=4, gpus=0.25)._bound_deployment.ray_actor_options == {"num_cpus": 1, "num_gpus": 0.25}
