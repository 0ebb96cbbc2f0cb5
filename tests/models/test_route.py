"""The Neural route, on the real multilingual BERT checkpoint."""

import json
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import samples
from test_promises import assert_verbatim, mixed_requests
from trimetric import Compressor, Policy, clear_cache
from trimetric.cache import Cache
from trimetric.engines.hub import source_folder
from trimetric.models.backends import TorchBackend
from trimetric.models.loading import load
from trimetric.models.networks import Network
from trimetric.models.profiles import SMALL_ENCODER
from trimetric.pipeline.paper import load_llmlingua
from trimetric.pipeline.scorer.word_scores import score_pieces
from trimetric.text.cuts import segments

FACT = "The lighthouse key is kept at the bakery on the corner of the square."
QUESTION = "Where is the lighthouse key kept?"
NEURAL = Compressor(profile="cpu", route="neural")


def word_scores(backend, text):
    words = segments(text, (), keep_names=False)
    return score_pieces(backend, [text], Cache())[0].of(words)


def test_scores_agree_with_llmlingua():
    text = samples.prose(8).replace(".", "")
    llmlingua = load_llmlingua(SMALL_ENCODER)
    labelled = llmlingua.compress_prompt_llmlingua2([text], rate=0.5, return_word_label=True)
    theirs = np.array([word.endswith(" 1") for word in labelled["fn_labeled_original_prompt"].split("\t\t|\t\t")])
    exact = word_scores(TorchBackend(Network("encoder", source_folder(SMALL_ENCODER)), "cpu"), text)
    quantised = word_scores(load("encoder", SMALL_ENCODER), text)
    for scores, agreement in ((exact, 0.99), (quantised, 0.92)):
        ours = scores >= np.sort(scores)[-theirs.sum()]
        assert (ours == theirs).mean() >= agreement


def test_long_text_is_read_in_bounded_windows():
    encoder, lengths = load("encoder", SMALL_ENCODER), []

    class Watched:
        tokenizer = encoder.tokenizer

        def run(self, sequences):
            lengths.extend(len(ids) for ids, _ in sequences)
            return encoder.run(sequences)

    text = samples.prose(50) + " \ud800 " + "x" * 300
    assert len(word_scores(Watched(), text)) == len(text.split())
    assert len(lengths) > 4
    assert max(lengths) <= 128


def test_the_best_evidence_stays_whole_and_marginal_sentences_lose_words():
    chunks = samples.hidden_in_prose(FACT)
    result = NEURAL.with_options(max_tokens=140).compress(chunks, QUESTION)
    assert FACT in result.text
    assert (result.report.route, result.report.guard.passed) == ("neural", True)
    assert 125 < result.report.tokens_out <= 140  # less than a sentence short
    assert 0 < result.report.words_scored < len(" ".join(chunks).split())
    assert sum(len(chunk.spans) for chunk in result.chunks) > 8


def test_the_promises_hold_on_mixed_text():
    for chunks, query, share in mixed_requests(40):
        ceiling = int(share * samples.count("\n\n".join(chunks))) + 1
        result = NEURAL.with_options(max_tokens=ceiling).compress(chunks, query)
        assert samples.count(result.text) == result.report.tokens_out <= ceiling
        assert set(result.report.guard.failures) <= {"terms", "evidence"}
        assert_verbatim(chunks, result)


def test_prose_lands_within_a_sentence_of_the_target_and_mostly_on_it():
    chunks = samples.passages(5, 6)
    reports = [NEURAL.with_options(ratio=ratio / 20).compress(chunks).report for ratio in range(3, 20)]
    assert all(report.target_tokens - report.tokens_out < 15 for report in reports)  # less than a sentence
    assert sum(report.target_tokens == report.tokens_out for report in reports) > len(reports) / 2


def test_negations_and_values_survive_thinning():
    generator, thinned = random.Random(0), 0
    essentials = ["isn't paid for", "$1,250.75", "unless it is raining", "12 March 2031"]
    endings = [lead + essential for lead, essential in zip(["and it ", "for ", "", "on "], essentials, strict=True)]
    sentences = [f"{samples.sentence(generator)[:-1]} {endings[index % 4]}." for index in range(24)]
    text = " ".join(sentences)
    for ceiling in range(150, 450, 30):
        (chunk,) = NEURAL.with_options(max_tokens=ceiling).compress(text).chunks
        for index, sentence in enumerate(sentences):
            start = text.index(sentence)
            parts = [text[left:right] for left, right in chunk.spans if left < start + len(sentence) and start < right]
            if len(parts) > 1:
                thinned += 1
                assert any(essentials[index % 4] in part for part in parts)
    assert thinned > 10


def test_words_are_not_dropped_from_data_or_unlisted_languages():
    turkish = " ".join(f"Bu sigorta {n} numaralı binada sel nedeniyle oluşan hasarları karşılamaz." for n in range(20))
    for text in (
        turkish,
        "咖啡角在大厅的东侧，饮料是免费的，座位在窗户的旁边。" * 20,
        json.dumps(samples.orders()),
        samples.log(),
    ):
        assert NEURAL.with_options(ratio=0.5).compress(text).report.words_scored == 0


def test_the_same_bytes_cold_warm_batched_and_threaded():
    compressor = NEURAL.with_options(ratio=0.4)
    requests = [
        (samples.passages(4, 5, seed % 3), query) for seed, query in enumerate(["linen", None, "Who insures?"] * 2)
    ]
    requests += [(chunks[1:], "crates") for chunks, _ in requests[:2]]
    cold = [clear_cache() or compressor.compress(*request) for request in requests]
    assert compressor.compress_many(requests) == cold
    assert compressor.compress_many(requests) == cold
    clear_cache()
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda request: compressor.compress(*request), requests)) == cold


def test_with_no_query_short_text_goes_neural():
    compressor = Compressor(profile="cpu", max_tokens=100)
    assert [compressor.compress(samples.passages(), query).report.route for query in (None, "linen")] == [
        "neural",
        "lexical",
    ]


@pytest.mark.parametrize(("latency", "route"), [(50, "lexical"), (5000, "neural")])
def test_a_neural_verdict_stands_only_under_the_latency_ceiling(latency, route):
    report = Compressor(profile="cpu", policy=Policy(0.25, latency)).compress(samples.passages(15, 10)).report
    assert report.route == route
    assert ("predicted" in report.reason) == (route == "lexical")
