"""The promises in docs/promises.md, on seeded random input."""

import copy
import json
import logging
import os
import pickle
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
from trimetric import Compressor, clear_cache
from trimetric.cache import SHARED

QUERIES = [None, "Who stores the linen?", "What is the state of B-4101?", "渡轮什么时候航行？", "zeppelin"]
GLUE = re.compile(
    r'(?:[\s,]|"…": "\d+ fields? omitted"|\[… relevant text omitted\]'
    r'|"?…(?: (?:\d+ [a-z ]+(?:, )?)+ omitted(?: \([\d-]+\))?)?"?)*'
)


def mixed_requests(trials):
    generator = random.Random(1)
    for _ in range(trials):
        chunks = [samples.mixed_document(generator) for _ in range(generator.randint(1, 5))]
        yield chunks, generator.choice(QUERIES), generator.random() ** 2


def test_the_ceiling_holds_and_the_report_counts_truly(tokenizer):
    name, count = tokenizer
    for chunks, query, share in mixed_requests(120):
        tokens = count("\n\n".join(chunks))
        ceiling = int(share * tokens) + 1
        for options in ({}, {"ratio": 0.3}, {"route": "raw"}):
            result = Compressor(max_tokens=ceiling, tokenizer=name, **options).compress(chunks, query)
            assert count(result.text) == result.report.tokens_out <= ceiling
            assert result.report.tokens_in == tokens
            assert set(result.report.guard.failures) <= {"terms", "evidence"}


def test_prose_lands_on_the_target_with_whole_sentences(tokenizer):
    name, count = tokenizer
    generator, exact, trials = random.Random(2), 0, 200
    for seed in range(trials):
        chunks = samples.passages(generator.randint(5, 9), generator.randint(6, 12), seed)
        ceiling = int(generator.uniform(0.2, 0.7) * count("\n\n".join(chunks)))
        result = Compressor(max_tokens=ceiling, tokenizer=name).compress(chunks, generator.choice(QUERIES[:2]))
        report = result.report
        assert all(chunks[chunk.index][end - 1] == "." for chunk in result.chunks for _, end in chunk.spans)
        assert 0 <= report.target_tokens - report.tokens_out < 15  # less than a sentence
        exact += report.tokens_out == report.target_tokens
    assert exact >= 0.9 * trials


def assert_verbatim(chunks, result):
    assert result.text == "\n\n".join(chunk.text for chunk in result.chunks)
    indexes = [chunk.index for chunk in result.chunks]
    assert indexes == sorted(set(indexes))
    assert sorted(indexes + [dropped.index for dropped in result.report.dropped]) == list(range(len(chunks)))
    for chunk in result.chunks:
        edges = [edge for span in chunk.spans for edge in span]
        assert edges == sorted(edges)
        slices = [re.escape(chunks[chunk.index][start:end]) for start, end in chunk.spans]
        assert re.fullmatch(GLUE.pattern.join(["", *slices, ""]), chunk.text), chunk
        assert len(chunk.spans) < 2 or "…" in chunk.text


def test_output_is_slices_and_documented_glue(tokenizer):
    name, count = tokenizer
    for chunks, query, share in mixed_requests(60):
        ceiling = int(share * count("\n\n".join(chunks))) + 1
        assert_verbatim(chunks, Compressor(max_tokens=ceiling, tokenizer=name).compress(chunks, query))


FRAGMENTS = [
    *"\n\n\n  .,:;\"'[]{}()|`$\\<>-#=\t\r/…。", "The fee is due. ", "However, ", "It ", "not ", "the ", "fee ", "1",
    "```", "- ", '{"a": ', '["b", ', "a,b,c\n", "|a|b|\n|-|-|\n", "INFO ", "def f():\n", "图书馆", "ที่ไม่", "\ud800",
    "\u0301", "\ufeff", "\u2028", "\xa0", "\x1c", "<|endoftext|>", "and so on " * 50,
    "Traceback (most recent call last):\n",
]  # fmt: skip
scraps = st.lists(st.sampled_from(FRAGMENTS), max_size=40).map("".join)


@given(st.lists(scraps | st.text(), max_size=4), st.none() | scraps, st.integers(1, 120))
def test_any_text_gives_a_verbatim_result_within_the_ceiling(chunks, query, ceiling):
    result = Compressor(max_tokens=ceiling).compress(chunks, query)
    assert samples.count(result.text) == result.report.tokens_out <= ceiling
    assert result.report.tokens_in == samples.count("\n\n".join(chunks))
    assert set(result.report.guard.failures) <= {"terms", "evidence"}
    assert_verbatim(chunks, result)


def test_input_that_fits_comes_back_byte_identical(tokenizer):
    name, count = tokenizer
    chunks = ["  One.\r\n", "", "One.", "  One.\r\n", "\t"]
    result = Compressor(max_tokens=count("\n\n".join(chunks)), tokenizer=name).compress(chunks, "one")
    assert [chunk.text for chunk in result.chunks] == chunks
    assert result.report.route == "raw"


def test_bytes_do_not_depend_on_cache_threads_or_company(tokenizer):
    compressor = Compressor(ratio=0.3, tokenizer=tokenizer[0])
    requests = [(chunks, query) for chunks, query, _ in mixed_requests(24)]
    expected = [compressor.with_options(cache=False).compress(*request) for request in requests]
    clear_cache()
    assert compressor.compress_many(requests) == expected
    assert compressor.compress_many(requests[::-1]) == expected[::-1]
    clear_cache()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda request: compressor.compress(*request), requests * 3)) == expected * 3


def test_bytes_are_the_same_in_another_process():
    requests = [(chunks, query) for chunks, query, _ in mixed_requests(20)]
    program = (
        "import json, sys, trimetric;"
        "compressor = trimetric.Compressor(ratio=0.3, profile='lexical');"
        "print(json.dumps([r.text for r in compressor.compress_many(json.load(sys.stdin))]))"
    )
    environment = os.environ | {"PYTHONHASHSEED": "77"}
    output = subprocess.check_output(
        [sys.executable, "-c", program], input=json.dumps(requests).encode(), env=environment
    )
    assert json.loads(output) == [result.text for result in Compressor(ratio=0.3).compress_many(requests)]


def test_inputs_and_global_state_are_left_alone(tokenizer, caplog):
    def state():
        root = logging.getLogger()
        return random.getstate(), np.random.get_state()[1].tolist(), dict(os.environ), root.level, list(root.handlers)

    caplog.set_level(logging.DEBUG)
    for chunks, query, _ in mixed_requests(10):
        scores = list(range(len(chunks)))
        before, inputs = state(), copy.deepcopy((chunks, scores))
        report = Compressor(max_tokens=40, tokenizer=tokenizer[0]).compress(chunks, query, scores=scores).report
        assert (state(), (chunks, scores)) == (before, inputs)
        assert not re.search("linen|B-41|渡轮|zeppelin", json.dumps(report.to_dict(), ensure_ascii=False) + caplog.text)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_compressors_and_results_can_be_copied(duplicate):
    compressor = Compressor(max_tokens=50, protect=[r"B-\d+"])
    result = compressor.compress(samples.passages(), "linen")
    assert duplicate(compressor).compress(samples.passages(), "linen") == duplicate(result) == result


def test_cache_false_leaves_nothing_behind():
    clear_cache()
    Compressor(max_tokens=50, cache=False).compress(samples.passages(), "linen")
    assert not SHARED._entries
