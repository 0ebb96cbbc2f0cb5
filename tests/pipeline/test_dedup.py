import random

import pytest
from langchain_text_splitters import RecursiveCharacterTextSplitter

import samples
from trimetric import Compressor


def numbered(size):
    return [f"Crate number {index} holds {index * 13 + 1007} jars of honey." for index in range(size)]


def just_under(chunks, query=None, **arguments):
    return Compressor(max_tokens=samples.count("\n\n".join(chunks)) - 1).compress(chunks, query, **arguments)


def test_an_exact_copy_goes_and_is_recorded():
    first, second = samples.passages(2)
    result = just_under([first, second, first + "\n"])
    assert result.text == f"{first}\n\n{second}"
    assert [(each.index, each.reason, each.duplicate_of) for each in result.report.dropped] == [(2, "duplicate", 0)]


def test_the_copy_with_the_higher_upstream_score_stays():
    text = samples.prose(5)
    assert [chunk.index for chunk in just_under([text, text], scores=[1, 2]).chunks] == [1]


def test_a_chunk_inside_another_goes():
    sentences = numbered(8)
    result = just_under([" ".join(sentences[2:5]), " ".join(sentences)])
    assert result.text == " ".join(sentences)
    assert result.report.dropped[0].duplicate_of == 1


def test_chunks_that_differ_in_one_number_are_not_merged():
    chunks = [f"{samples.prose(3)} Model Z-{model} weighs {model * 2} kg." for model in (10, 20, 30)]
    result = Compressor(max_tokens=45).compress(chunks, "What does each model weigh?")
    assert all(f"Z-{model} weighs {model * 2} kg" in result.text for model in (10, 20, 30))


@pytest.mark.parametrize("separators", [[" "], [""]], ids=["at words", "inside words"])
@pytest.mark.parametrize("seed", range(5))
def test_overlapping_chunks_give_each_sentence_once_and_no_fragment(separators, seed):
    sentences = numbered(40)
    splitter = RecursiveCharacterTextSplitter(separators, chunk_size=400 + 7 * seed, chunk_overlap=120)
    chunks = splitter.split_text(" ".join(sentences))
    random.Random(seed).shuffle(chunks)
    text = just_under(chunks).text
    assert [text.count(sentence) for sentence in sentences] == [1] * 40
    assert samples.count(text) <= samples.count(" ".join(sentences)) + 2 * len(chunks)
