"""`url=` gives what the process itself would, and never loses a request."""

import json
import os
import pickle
import random
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
import urllib3
from langchain_core.documents import Document
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.schema import NodeWithScore, TextNode

import samples
from chats import agent_run, small_talk, user
from langchain_trimetric import TriMetricCompressor
from llamaindex_trimetric import TriMetricMemory, TriMetricPostprocessor
from pools import free_port, wait_until
from trimetric import BudgetError, Compressor, Policy, collect_reports

CHUNKS = samples.hidden_in_prose("The lighthouse key is kept at the bakery.")
QUESTION = "Where is the lighthouse key?"


@pytest.mark.parametrize("seed", range(25))
def test_chunks_come_back_as_the_same_bytes(pool, seed):
    generator = random.Random(seed)
    chunks = [samples.mixed_document(generator) for _ in range(4)] + ["Half of a pair \ud83d is kept. " * 3]
    settings = generator.choice([{"max_tokens": 300}, {"ratio": 0.3}, {"policy": Policy(0.5), "route": "lexical"}, {}])
    given = {"scores": [generator.random() for _ in chunks], "pinned": [4]} if seed % 2 else {}
    here, there = (
        Compressor(**settings, url=url).compress(chunks, "B-4101 ropes?", **given) for url in (None, pool.url)
    )
    assert there == here


@pytest.mark.parametrize("question", ["What was the state of B-4107?", "Thanks."])
def test_messages_come_back_as_the_same_bytes(pool, question):
    image = {"type": "image_url", "image_url": {"url": "data:,"}, "cache_control": {"type": "ephemeral"}}
    messages = [*agent_run(10), user([image]), *agent_run(10, 1)[2:], user(question)]
    here, there = (
        Compressor(max_tokens=900, url=url).compress_messages(messages, tools=[{"name": "é"}], pinned=[2])
        for url in (None, pool.url)
    )
    assert there == here


def test_every_adapter_gives_the_same_from_the_pool(pool):
    documents = [Document(text, metadata={"source": f"page {at}"}) for at, text in enumerate(CHUNKS)]
    nodes = [NodeWithScore(node=TextNode(text=each.page_content + " ", metadata=each.metadata)) for each in documents]
    history = [ChatMessage(**message) for message in small_talk(80)]

    def outputs(**settings):
        cited = TriMetricCompressor(**settings, render=lambda each: f"[{each.metadata['source']}] {each.page_content}|")
        return (
            cited.compress_documents(documents, QUESTION),
            TriMetricPostprocessor(**settings).postprocess_nodes(nodes, query_str=QUESTION),
            TriMetricMemory.from_defaults(history, **settings).get(input="Who stores the lanterns?"),
        )

    with collect_reports() as reports:
        assert outputs(max_tokens=150, url=pool.url) == outputs(max_tokens=150)
    assert [report.fallbacks for report in reports] == [[]] * 6


def test_a_render_that_rewrites_the_text_is_applied_here(pool):
    compressor = TriMetricCompressor(max_tokens=40, url=pool.url, render=lambda each: each.page_content.upper())
    with collect_reports() as reports:
        kept = compressor.compress_documents(list(map(Document, CHUNKS)), QUESTION)
    assert samples.count("\n\n".join(map(compressor.render, kept))) <= 40
    assert "render=" in reports[0].fallbacks[0]


def test_errors_come_back_as_themselves(pool):
    with pytest.raises(BudgetError, match="pinned content") as raised:
        Compressor(max_tokens=5, url=pool.url).compress(CHUNKS, pinned=[0])
    assert raised.value.needed == samples.count(CHUNKS[0])


@pytest.mark.parametrize(
    "setting",
    [{"protect": "a+"}, {"tokenizer": len}, {"reranker": "some/model"}, {"profile": "gpu"}, {"url": "ftp://a"}],
)
def test_a_setting_that_the_pool_cannot_honour_fails_at_construction(pool, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        Compressor(**{"url": pool.url} | setting)


@pytest.mark.parametrize("state", ["down", "silent"])
def test_without_the_pool_the_work_is_done_here_and_the_report_says_so(state, caplog):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        port = free_port() if state == "down" else silent.getsockname()[1]
        compressor = Compressor(max_tokens=30, url=f"http://127.0.0.1:{port}", timeout_s=0.1, token="s3cret" * 3)
        result = pickle.loads(pickle.dumps(compressor)).compress(CHUNKS, QUESTION)
        chat = compressor.with_options(max_tokens=200).compress_messages(small_talk(41))
    assert result.text == Compressor(max_tokens=30).compress(CHUNKS, QUESTION).text
    assert "could not be reached" in result.report.fallbacks[0] == chat.report.fallbacks[0]
    assert "s3cret" not in caplog.text + repr(compressor)


def test_the_workers_divide_the_cores_among_their_threads(pool):
    share = str(max(len(pool.process.cpu_affinity()) // 2, 1))
    for name in ("OMP_NUM_THREADS", "RAYON_NUM_THREADS"):
        assert [worker.environ()[name] for worker in pool.workers()] == [os.environ.get(name, share)] * 2


def test_no_request_is_lost_when_a_worker_is_killed(pool):
    compressor, expected = Compressor(max_tokens=30, url=pool.url), Compressor(max_tokens=30).compress(CHUNKS, QUESTION)
    victim = pool.workers()[0]

    def ask(number):
        if number == 50:
            victim.kill()
        return compressor.compress(CHUNKS, QUESTION).text

    with ThreadPoolExecutor(8) as threads:
        assert set(threads.map(ask, range(300))) == {expected.text}
    wait_until(lambda: len(pool.workers()) == 2 and victim not in pool.workers())


def test_metrics_are_summed_over_the_workers_and_nothing_has_the_text(pool):
    def requests():
        lines = urllib3.request("GET", f"{pool.url}/metrics").data.decode().splitlines()
        assert "bakery" not in "".join(lines) + pool.log.read_text()
        return sum(float(line.split()[-1]) for line in lines if line.startswith("trimetric_requests_total"))

    before, body = requests(), json.dumps({"chunks": CHUNKS, "settings": {"max_tokens": 30}})
    for _ in range(12):
        urllib3.request(
            "POST",
            f"{pool.url}/v1/compress",
            body=body,
            headers={"Connection": "close", "Content-Type": "application/json"},
        )
    assert requests() == before + 12


def test_no_client_learns_what_another_has_sent(pool):
    compressor = Compressor(max_tokens=30, url=pool.url)
    reports = [compressor.compress(CHUNKS, QUESTION).report for _ in range(3)]
    reports += [compressor.with_options(max_tokens=300).compress_messages(small_talk(41)).report for _ in range(3)]
    assert [(report.cache_hits, report.timings_ms, report.fallbacks) for report in reports] == [(0, {}, [])] * 6
    assert b"cache_hits" not in urllib3.request("GET", f"{pool.url}/metrics").data
