"""What Trimetric is compared with. Sizes here are in words."""

import pytest

from trimetric.evaluation.baselines import Baselines

CHUNKS = ["one two", "three four five six", "seven", "eight nine"]


def baselines(budget, chunks=CHUNKS, is_conversation=False):
    return Baselines(chunks, is_conversation, budget, lambda text: len(text.split()))


class ByKeyword:
    def predict(self, pairs):
        return [question in passage for question, passage in pairs]


@pytest.mark.parametrize(("is_conversation", "kept"), [(False, "one two three"), (True, "seven eight nine")])
def test_truncation_keeps_the_start_of_documents_and_the_end_of_a_conversation(is_conversation, kept):
    assert baselines(3, is_conversation=is_conversation).truncated().split() == kept.split()


@pytest.mark.parametrize(("is_conversation", "kept"), [(False, "one two\n\nseven"), (True, "seven\n\neight nine")])
def test_top_chunks_takes_every_chunk_that_still_fits(is_conversation, kept):
    assert baselines(3, is_conversation=is_conversation).top_chunks() == kept


def test_a_best_chunk_that_is_too_long_is_cut():
    assert baselines(1).top_chunks().split() == ["one"]


def test_a_reranker_chooses_whole_chunks():
    assert baselines(4).reranked(ByKeyword(), "four") == "three four five six"


def test_a_reranker_reads_one_long_text_in_passages():
    kept = baselines(150, ["filler " * 500 + "needle" + " filler" * 500]).reranked(ByKeyword(), "needle").split()
    assert set(kept) == {"filler", "needle"}
    assert len(kept) <= 150
