import pytest
from llama_index.core.schema import NodeWithScore, TextNode

import samples
from llamaindex_trimetric import TriMetricPostprocessor
from trimetric import Compressor

SHARED = samples.prose(4)
ORIGINAL = "The ferry to Arran leaves from the north quay at 9:15, and tickets are sold on board."
RESTATED = "The ferry to Arran departs from the north quay at 9:15, and tickets can be bought on board."


def dropped(second, first=ORIGINAL, query=None, **arguments):
    chunks = [f"{SHARED} {first}", f"{SHARED} {second}"]
    compressor = Compressor(max_tokens=samples.count("\n\n".join(chunks)) - 1, profile="cpu")
    return [(each.index, each.duplicate_of) for each in compressor.compress(chunks, query, **arguments).report.dropped]


def test_the_higher_ranked_copy_stays_and_the_merge_is_recorded():
    assert dropped(RESTATED) == [(1, 0)]
    assert dropped(RESTATED, scores=[0.1, 0.9]) == [(0, 1)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("9:15", "9:45"), ("Arran", "Islay"), ("are sold", "are not sold"), ("are sold", "aren't sold"),
        ("are sold", "are only sold"), ("at 9:15", "before 9:15"), ("north", "south"), ("tickets", "two tickets"),
        ("leaves from", "arrives at"), ("tickets", "drinks"), ("sold on board.", "sold aboard. Dogs travel free."),
    ],
)  # fmt: skip
def test_chunks_that_differ_in_a_fact_are_kept_apart(old, new):
    assert dropped(ORIGINAL.replace(old, new)) == []


def test_a_name_that_opens_a_sentence_is_a_fact():
    assert dropped("Marek signed the lease for the shed.", first="Marta signed the lease for the shed.") == []


def test_a_copy_with_a_word_of_the_query_is_kept():
    assert dropped(RESTATED, query="When does it depart?") == []


def test_metadata_that_the_model_sees_keeps_them_apart():
    def kept(*years):
        texts = (f"{SHARED} {ORIGINAL}", f"{SHARED} {RESTATED}")
        nodes = [
            NodeWithScore(node=TextNode(text=text, metadata={"year": year}))
            for text, year in zip(texts, years, strict=True)
        ]
        return len(TriMetricPostprocessor(ratio=0.9, profile="cpu").postprocess_nodes(nodes))

    assert (kept(2030, 2030), kept(2030, 2031)) == (1, 2)
