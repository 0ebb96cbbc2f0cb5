import numpy as np
import pytest
from rank_bm25 import BM25Plus

import samples
from trimetric import Compressor
from trimetric.cache import Cache
from trimetric.pipeline.network import networks
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.request import make_request
from trimetric.pipeline.router.measured import MeasuredRequest
from trimetric.pipeline.scorer.bm25 import K1, B, bm25
from trimetric.pipeline.scorer.features import unit_features
from trimetric.pipeline.scorer.matches import find_matches
from trimetric.pipeline.scorer.terms import TermSpace
from trimetric.text.tokens import load_tokenizer


def test_indexing_only_the_matches_equals_indexing_everything():
    corpus, query = [text.split() for text in samples.passages(30, 1)], ["the", "stores", "spare"]
    hits = np.array([(row, query.index(word)) for row, words in enumerate(corpus) for word in words if word in query])
    scores = bm25(hits[:, 0], hits[:, 1], np.array([len(words) for words in corpus], float), [1, 1, 1])
    assert scores == pytest.approx(BM25Plus(corpus, k1=K1, b=B, delta=0).get_scores(query))


def test_the_weights_belong_to_todays_features():
    parsed = ParsedRequest(
        MeasuredRequest(make_request(samples.passages(), "linen"), load_tokenizer("cl100k_base"), Cache())
    )
    features = unit_features(parsed, find_matches(parsed), TermSpace(parsed))
    assert list(features) == networks()["scorer"].features


@pytest.mark.parametrize(
    ("query", "fact"),
    [
        ("Who studied closing?", "Mara studies why pubs close."),
        ("cafe zurich", "The best Café in Zürich is Odeon."),
        ("phosphate", "Much phos-\nphate was found in the stream."),
        ("What about the US?", "Exports to the US doubled."),
        ("When did the poet die?", "Keats died in 1821."),
        ("Wo ist der Schlüssel?", "Der Hausschlüssel liegt im Keller."),
        ("Где находится библиотека?", "Адрес библиотеки указан на двери."),
    ],
)
def test_other_forms_of_a_word_match(query, fact):
    assert fact in Compressor(max_tokens=samples.count(fact) + 4).compress(samples.hidden_in_prose(fact), query).text


@pytest.mark.parametrize(
    ("query", "fact", "filler"),
    [
        ("船票多少钱？", "每张船票售价十八元。", "港口早上六点开放。游客可以参观灯塔。"),
        ("ตั๋วเรือราคาเท่าไร", "ตั๋วเรือราคา 80 บาท", "ตลาดเปิดทุกเช้าและมีผลไม้มากมาย นักเรียนเดินไปโรงเรียน"),
        ("ما سعر التذكرة؟", "سعر التذكرة عشرة دنانير.", "يفتح السوق في الصباح. يزور الناس المنارة."),
        ("टिकट की कीमत क्या है?", "एक टिकट की कीमत पचास रुपये है।", "बाज़ार सुबह खुलता है। लोग मंदिर जाते हैं।"),
    ],
)
def test_any_script(query, fact, filler):
    chunks = [f"{index} {filler}" for index in range(5)]
    chunks.insert(3, fact)
    assert fact in Compressor(max_tokens=samples.count(fact) + 5).compress(chunks, query).text


def test_a_second_hop_is_found_through_the_first():
    chunks = [f"Town {chr(65 + index) * 3}\n{text}" for index, text in enumerate(samples.passages(8, 3))]
    chunks.insert(2, "Salt Winter\nSalt Winter is a novel written by Ines Varga.")
    chunks.insert(7, "Ines Varga\nInes Varga grew up in Szeged.")
    result = Compressor(max_tokens=45).compress(chunks, "Which city is the author of the novel Salt Winter from?")
    assert "Szeged" in result.text


@pytest.mark.parametrize(
    ("query", "fact"),
    [
        ("lighthuose kye", "The lighthouse key is at the bakery."),
        ("Who is the CHSO?", "Mara Lind is our chief health and safety officer."),
        (
            f"Lighthouse key is missing\n{'It was gone when we came in, and nobody had seen it. ' * 40}",
            "The lighthouse key is at the bakery.",
        ),
    ],
    ids=["typo", "acronym", "pasted report"],
)
def test_questions_as_people_write_them(query, fact):
    assert fact in Compressor(max_tokens=samples.count(fact) + 4).compress(samples.hidden_in_prose(fact), query).text


def test_the_retrievers_first_chunk_stays_although_it_has_other_words():
    first = "Fares are final. Nothing is repaid for a crossing that you miss."
    others = [
        "You can cancel a table at the café by phone. The café can get busy at noon.",
        "Dogs can travel on the back deck. A late ferry is announced on the pier.",
    ]
    query = "can I get my money back if I am late"
    assert first in Compressor(max_tokens=38).compress([first, *others], query).text


@pytest.mark.parametrize("place", range(9))
def test_an_order_that_means_nothing_does_no_harm(place):
    fact, chunks = "The lighthouse key is kept at the bakery.", samples.passages(8, 2)
    chunks.insert(place, fact)
    assert fact in Compressor(max_tokens=14).compress(chunks, "Where is the lighthouse key?").text


def test_every_row_that_answers_stays_when_a_splitter_has_parted_the_table():
    header = "| Boat | Trade | Home port |\n|---|---|---|\n"
    rows = [
        f"| {name} | {'Salmon farming' if at % 3 == 0 else 'Day trips'} | Pier {at} |"
        for at, name in enumerate(
            ["Auk", "Brant", "Coot", "Diver", "Eider", "Fulmar", "Gannet", "Heron", "Ibis", "Jaeger"]
        )
    ]
    chunks = [header + "\n".join(rows[:4]), "\n".join(rows[4:8]), "\n".join(rows[8:])]
    text = Compressor(max_tokens=85).compress(chunks, "Which boats do salmon farming?").text
    assert all(row in text for row in rows[::3])
