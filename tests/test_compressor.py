import asyncio
import doctest
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import samples
import trimetric
from trimetric import BudgetError, Compressor, Policy, collect_reports

FACT = "The lighthouse key is kept at the bakery."
QUESTION = "Where is the lighthouse key kept?"


def test_public_names():
    assert trimetric.__all__ == [
        "BudgetError",
        "ChatReport",
        "ChatResult",
        "Compressor",
        "EngineError",
        "ModelError",
        "Policy",
        "Prices",
        "Report",
        "Result",
        "clear_cache",
        "close_engine",
        "collect_reports",
        "get_engine",
    ]


def test_the_docstring_example_runs():
    assert doctest.testmod(trimetric.compressor) == (0, 1)


def test_the_lexical_path_imports_no_heavy_library():
    program = (
        "import sys, trimetric; trimetric.Compressor(max_tokens=3, profile='lexical').compress('A b c. D e f.', 'e');"
        "print([name for name in ('torch', 'langchain_core', 'llama_index') if name in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


def test_the_answer_stays_and_the_result_says_where_it_was():
    chunks = samples.hidden_in_prose(FACT)
    result = Compressor(max_tokens=10).compress(chunks, QUESTION)
    (chunk,) = result.chunks
    assert (chunk.index, chunk.text) == (1, FACT)
    assert chunk.spans == [(chunks[1].index(FACT), chunks[1].index(FACT) + len(FACT))]
    assert chunk.score > 0.75
    assert [(each.index, each.reason) for each in result.report.dropped] == [(0, "outranked"), (2, "outranked")]


def test_async_gives_the_same_result():
    compressor, chunks = Compressor(max_tokens=40), samples.hidden_in_prose(FACT)
    assert asyncio.run(compressor.acompress(chunks, QUESTION)) == compressor.compress(chunks, QUESTION)


@pytest.mark.parametrize("chunks", [[], [""], ["", " \n", "\t"], "", ["\n" * 500], ["!!! ???"] * 30])
@pytest.mark.parametrize("options", [{}, {"max_tokens": 1}, {"ratio": 0.5}])
def test_empty_input(chunks, options):
    result = Compressor(**options).compress(chunks, "anything")
    assert result.report.tokens_out == samples.count(result.text) <= options.get("max_tokens", 1000)


@pytest.mark.parametrize("query", [None, "", "  ", "zeppelin", "???", "the", "Summarise this"])
def test_without_a_useful_query_every_chunk_is_heard(query):
    result = Compressor(max_tokens=170).compress(samples.passages(6, seed=1), query)
    assert len(result.chunks) == 6


@pytest.mark.parametrize("odd", ["<|endoftext|>", "\ud83d", "\x00", "👩🏽‍🔧", "{x} {0} }"])
def test_odd_characters_stay_as_they_are(odd, tokenizer):
    fact = f"The lighthouse key is marked {odd} on its tag."
    assert (
        fact in Compressor(max_tokens=70, tokenizer=tokenizer[0]).compress(samples.hidden_in_prose(fact), QUESTION).text
    )


def test_one_huge_line():
    filler = "and then the boats came in with the tide " * 5000
    result = Compressor(max_tokens=60).compress(f"{filler}the lighthouse key is kept at the bakery {filler}", QUESTION)
    assert "the lighthouse key is kept at the bakery" in result.text


def test_upstream_scores_decide_between_like_chunks_but_hide_no_clear_answer():
    chunks = [samples.prose(1), "The lighthouse key is kept at the inn.", FACT]
    compressor = Compressor(max_tokens=11)
    assert compressor.compress(chunks, QUESTION, scores=[0.0, 0.9, 0.1]).text == chunks[1]
    assert compressor.compress(chunks, QUESTION, scores=np.array([-11, -8, 3], np.float32)).text == FACT
    many = [*samples.passages(12, 1), FACT]
    assert compressor.compress(many, QUESTION, scores=range(13, 0, -1)).text == FACT


def test_pinned_chunks_are_never_pruned():
    chunks = [" Answer in French.\n", *samples.hidden_in_prose(FACT), samples.prose(3, seed=9)]
    for options in ({"max_tokens": 70}, {"ratio": 0.01}):
        result = Compressor(**options).compress(chunks, QUESTION, pinned=[0, 4])
        assert (result.chunks[0].text, result.chunks[-1].text) == (chunks[0], chunks[4])
        assert FACT in result.text


def test_pinned_text_over_the_ceiling_says_how_much_is_needed():
    chunks = samples.passages(2)
    with pytest.raises(BudgetError, match=f"needs {samples.count(chunks[0])} tokens") as raised:
        Compressor(max_tokens=10).compress(chunks, pinned=[0])
    assert isinstance(raised.value, ValueError)
    assert pickle.loads(pickle.dumps(raised.value)).needed == samples.count(chunks[0])


def test_protected_matches_are_kept_whole_across_sentences():
    notice = "BEGIN NOTICE. Wear boots. Mind the gap. END NOTICE."
    chunks = [*samples.hidden_in_prose(FACT), f"{samples.prose(5, 7)} {notice} {samples.prose(5, 8)}"]
    compressor = Compressor(protect="BEGIN NOTICE.*?END NOTICE.")
    for ceiling in range(10, 80, 3):
        text = compressor.with_options(max_tokens=ceiling).compress(chunks, QUESTION).text
        assert FACT in text
        assert notice in text or (ceiling < 40 and "boots" not in text)  # the best evidence goes first


def test_with_options_validates_and_leaves_the_original():
    compressor = Compressor(max_tokens=100, content_type="tool_output")
    assert compressor.with_options(max_tokens=np.int64(5)) == Compressor(max_tokens=5, content_type="tool_output")
    assert compressor.max_tokens == 100
    with pytest.raises(ValueError, match="max_token"):
        compressor.with_options(max_token=5)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("max_token", 5), ("max_tokens", 0), ("max_tokens", "5"), ("max_tokens", True), ("max_tokens", 2.5),
        ("ratio", 0), ("ratio", 1.5), ("ratio", float("nan")), ("ratio", "half"), ("route", "fast"),
        ("profile", "tpu"), ("content_type", "rag"), ("cost_headroom", 2), ("policy", 0.5), ("protect", ["("]),
        ("cache", "no"), ("tokenizer", 3),
    ],
)  # fmt: skip
def test_a_wrong_setting_is_named(name, value):
    with pytest.raises(ValueError, match=name):
        Compressor(**{name: value})


def test_a_missing_extra_names_its_install_command(monkeypatch):
    monkeypatch.setattr("trimetric.settings.has_neural_extra", lambda: False)
    with pytest.raises(ImportError, match=r'pip install ".\[neural\]"'):
        Compressor(profile="cpu")


def test_a_wrong_policy_or_tokenizer_is_named(tmp_path):
    with pytest.raises(ValueError, match="ratio"):
        Policy(ratio=2)
    with pytest.raises(ValueError, match="could not be loaded"):
        Compressor(tokenizer=tmp_path)
    with pytest.raises(TypeError, match="tokenizer must return a token count"):
        Compressor(tokenizer=str.split).compress("a b")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"chunks": None}, "chunks must be"),
        ({"chunks": b"text"}, "not bytes"),
        ({"chunks": {"a": "b"}}, "not dict"),
        ({"chunks": ["a", 1]}, r"chunks\[1\]"),
        ({"chunks": "a", "query": ["b"]}, "query must be"),
        ({"chunks": "a", "scores": [1, 2]}, "2 values for 1 chunks"),
        ({"chunks": "a", "scores": [None]}, r"scores\[0\]"),
        ({"chunks": "a", "scores": [float("nan")]}, "finite"),
        ({"chunks": "a", "pinned": [1]}, "pinned names chunk 1"),
        ({"chunks": ["a", "b"], "pinned": [False, True]}, "indexes"),
        ({"chunks": [""] * 100_001}, "100,000"),
        ({"chunks": "é" * (2**24 + 1)}, "32 MB"),
    ],
)
def test_wrong_input_is_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Compressor(max_tokens=5).compress(**arguments)


def test_each_thread_collects_only_its_own_reports():
    def targets(ceiling):
        with collect_reports() as reports:
            for _ in range(5):
                Compressor(max_tokens=ceiling).compress(samples.passages(), "linen")
        return [report.target_tokens for report in reports]

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(targets, range(30, 38))) == [[ceiling] * 5 for ceiling in range(30, 38)]
