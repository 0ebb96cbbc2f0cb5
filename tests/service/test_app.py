"""What the app lets in, and what it answers."""

import json
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import schemathesis
import urllib3
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, given, settings

import samples
from chats import agent_run, requests
from pools import running_pool, wait_until
from trimetric import Compressor, clear_cache
from trimetric.cli import main
from trimetric.service.app import create_app
from trimetric.service.gate import Limits

TOKEN = "a-long-enough-secret"
BODY = {"chunks": samples.passages(3), "query": "Who stores rope?", "settings": {"max_tokens": 30}}


def client(compressor=None, peer="127.0.0.1", **limits):
    """In process: the peer's address is only a label, and no socket is opened."""
    return TestClient(create_app(compressor, Limits(**limits)), "http://localhost", client=(peer, 1))


def test_a_batch_is_its_requests_in_order_with_the_pools_defaults():
    tasks = [{"chunks": samples.passages(3, seed=seed), "query": "rope"} for seed in range(3)]
    answers = client(Compressor(max_tokens=25)).post("/v1/batch", json={"requests": tasks}).json()
    assert [each["text"] for each in answers] == [Compressor(max_tokens=25).compress(**task).text for task in tasks]


@pytest.mark.parametrize(
    "setting",
    [
        {"tokenizer": "/etc"},
        {"profile": "profile.json"},
        {"reranker": "a/b"},
        {"protect": ["(a+)+$"]},
        {"url": "http://a"},
    ],
)
def test_a_request_can_name_nothing_to_load_or_match(setting):
    response = client().post("/v1/compress", json=BODY | {"settings": setting})
    assert response.status_code == 422
    assert next(iter(setting)) in response.json()["detail"]
    assert "rope" not in response.text


def test_without_a_token_only_this_machine_is_served(capsys):
    assert client().post("/v1/compress", json=BODY).status_code == 200
    assert client(peer="192.0.2.7").post("/v1/compress", json=BODY).status_code == 403
    assert client().post("/v1/compress", json=BODY, headers={"Host": "pool.example"}).status_code == 403
    assert client(peer="192.0.2.7").get("/healthz").status_code == 200
    assert main(["serve", "--host", "192.0.2.7"]) == 2
    assert "TRIMETRIC_TOKEN" in capsys.readouterr().err


def test_with_a_token_everyone_needs_it(tmp_path):
    with running_pool(log=tmp_path / "log", token=f"{TOKEN}\n") as pool:
        assert not Compressor(max_tokens=30, url=pool.url, token=f"{TOKEN}\n").compress(BODY["chunks"]).report.fallbacks
        for wrong in (None, TOKEN + "x"):
            with pytest.raises(ValueError, match="needs its token") as raised:
                Compressor(url=pool.url, token=wrong)
            assert TOKEN not in str(raised.value)
    assert client(token=TOKEN).get("/metrics").status_code == 401


@pytest.mark.parametrize("token", [f"{TOKEN}\nmore", f"{TOKEN}é"])
def test_a_token_that_cannot_be_sent_is_refused_without_being_quoted(token):
    for construct in (Limits, partial(Compressor, url="http://127.0.0.1:1")):
        with pytest.raises(ValueError, match="one line of ASCII") as raised:
            construct(token=token)
        assert TOKEN not in "".join(traceback.format_exception(raised.value))


def test_an_answer_does_not_tell_whether_the_conversation_so_far_was_sent_before():
    pool, bodies = client(), [{"messages": each, "settings": {"max_tokens": 600}} for each in requests(agent_run(10))]
    in_turn = [pool.post("/v1/messages", json=body).json() for body in bodies]
    assert "compacted" in in_turn[-1]["report"]["reason"]
    for body, answer in zip(bodies, in_turn, strict=True):
        clear_cache()
        assert pool.post("/v1/messages", json=body).json() == answer


def test_our_own_error_is_a_500_that_quotes_nothing(caplog):
    def count(text):
        if "rope" in text:
            raise ValueError(text)
        return len(text)

    response = client(Compressor(tokenizer=count)).post("/v1/compress", json=BODY)
    assert (response.status_code, response.json()["detail"]) == (500, "the pool failed (ValueError)")
    assert "ValueError in the pool" in caplog.text
    assert "stores" not in caplog.text


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b'{"chunks": [1, 2]}', 422),
        (b'{"chunks": [' + b"1," * 250_000 + b"1]}", 413),
        (json.dumps(dict.fromkeys(range(250_000))).encode(), 413),
        (b"[" * 200_000, 422),
        (b"\xff", 422),
    ],
    ids=["numbers", "too many numbers", "too many fields", "too deep", "not text"],
)
def test_a_body_of_the_wrong_shape_gets_a_short_refusal(pool, body, status):
    response = urllib3.request(
        "POST", f"{pool.url}/v1/compress", body=body, headers={"Content-Type": "application/json"}, timeout=60
    )
    assert response.status == status
    assert len(response.data) < 200


def test_a_web_pages_plain_post_is_refused():
    assert (
        client().post("/v1/compress", content=json.dumps(BODY), headers={"Content-Type": "text/plain"}).is_client_error
    )


def test_a_large_body_is_refused_whether_or_not_it_says_its_size():
    small = client(max_body_bytes=100)
    assert small.post("/v1/compress", json=BODY).status_code == 413
    assert small.post("/v1/compress", content=iter([b" " * 60] * 2)).status_code == 413


def test_a_full_queue_answers_503_at_once_and_recovers():
    entered, release = threading.Event(), threading.Event()

    def slow_count(text):
        if "rope" in text:
            entered.set()
            release.wait(30)
        return len(text.split())

    with client(Compressor(tokenizer=slow_count), queue=1) as pool, ThreadPoolExecutor(1) as thread:
        held = thread.submit(pool.post, "/v1/compress", json=BODY)
        wait_until(entered.is_set)
        shed, health = pool.post("/v1/compress", json=BODY), pool.get("/healthz")
        release.set()
        assert (shed.status_code, shed.headers["Retry-After"], health.status_code) == (503, "1", 200)
        assert held.result().status_code == pool.post("/v1/compress", json=BODY).status_code == 200
        assert 'trimetric_refusals_total{status="503"} 1.0' in pool.get("/metrics").text


@pytest.mark.parametrize("mode", list(schemathesis.GenerationMode))
@pytest.mark.parametrize("path", ["/v1/compress", "/v1/messages", "/v1/batch"])
def test_no_generated_request_gets_a_server_error(pool, path, mode):
    operation = schemathesis.openapi.from_url(f"{pool.url}/openapi.json")[path]["POST"]

    @given(operation.as_strategy(generation_mode=mode))
    @settings(max_examples=settings().max_examples // 6, suppress_health_check=list(HealthCheck))
    def check(case):
        assert case.call().status_code < 500

    check()
