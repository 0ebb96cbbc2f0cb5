import pytest
from sentence_transformers import CrossEncoder

import samples
from trimetric import Compressor, Policy
from trimetric.cache import Cache
from trimetric.models.inference import CachedModel
from trimetric.models.loading import load
from trimetric.models.profiles import CPU

FACT = "Physicians treat ill passengers in the clinic on deck two."
QUESTION = "Where can I see a doctor if I get sick?"
CHUNKS = [*samples.passages(3, 4), FACT, *samples.passages(2, 4, seed=1)]


class Prefers:
    def __init__(self, word):
        self.word, self.pairs = word, []

    def predict(self, pairs):
        self.pairs += pairs
        return [float(self.word in passage) for _, passage in pairs]


def test_int8_scores_follow_sentence_transformers():
    pairs = [(QUESTION, text) for text in [*CHUNKS, "See the doctor in cabin nine if you get sick."]]
    ours = CachedModel(load("reranker", CPU.reranker), Cache()).predict(pairs)
    assert ours == pytest.approx(CrossEncoder(CPU.reranker).predict(pairs), abs=0.6)


def test_an_answer_in_other_words_is_found():
    assert FACT not in Compressor(max_tokens=14, profile="lexical").compress(CHUNKS, QUESTION).text
    assert FACT in Compressor(max_tokens=14, profile="cpu").compress(CHUNKS, QUESTION).text


@pytest.mark.parametrize(
    ("chunks", "query"),
    [
        (
            [f"Die Fähre {n} fährt um {n} Uhr. Der Hafen ist alt und das Café ist neu." for n in range(9)],
            "Wann fährt Fähre 3?",
        ),
        ([f"第{n}号渡轮在早上开。港口很老。" for n in range(9)], "渡轮什么时候开？"),
        (CHUNKS, samples.prose(9)),
    ],
    ids=["german", "chinese", "long question"],
)
def test_other_languages_and_long_questions_are_left_to_the_lexical_score(chunks, query):
    cpu, lexical = (Compressor(max_tokens=50, profile=name).compress(chunks, query) for name in ("cpu", "lexical"))
    assert cpu.chunks == lexical.chunks


def test_a_scorer_of_ones_own_reads_what_the_latency_ceiling_allows():
    read = []
    for latency in (20, 200):
        scorer = Prefers("clinic")
        compressor = Compressor(max_tokens=14, profile="lexical", reranker=scorer, policy=Policy(0.25, latency))
        text = compressor.compress(CHUNKS + samples.passages(6, 6, seed=2), QUESTION).text
        read.append(len(scorer.pairs))
    assert FACT in text
    assert 0 < read[0] < read[1] / 4


def test_a_scorer_that_miscounts_is_an_error():
    class Short:
        def predict(self, pairs):
            return [1.0]

    with pytest.raises(ValueError, match="a finite score for each"):
        Compressor(max_tokens=14, reranker=Short()).compress(CHUNKS, QUESTION)
