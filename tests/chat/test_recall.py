"""The way back to what was left out."""

import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import samples
from chats import tool_use, user
from trimetric import Compressor
from trimetric.chat.budget import Job
from trimetric.chat.fitting import fit
from trimetric.chat.messages import read_messages
from trimetric.chat.recall import recall

SETTINGS = Compressor(max_tokens=400).freeze()
NEXT_PAGE = re.compile(r"\n\[… \d+ more characters: ask again with offset=(\d+)\]\Z")


def conversation(result):
    return read_messages([user("Look."), *tool_use(1, result)])


def shown(result):
    return fit(SETTINGS, conversation(result), Job(recall_tool="recall")).assembly.turns[-1].text


def recalled(result, **asked):
    """All the pages, joined."""
    page, text = recall(SETTINGS, conversation(result), "recall", **asked), ""
    while more := NEXT_PAGE.search(page):
        assert samples.count(page[: more.start()]) <= 100
        text += page[: more.start()]
        page = recall(SETTINGS, conversation(result), "recall", offset=int(more[1]), **asked)
    return text + page


@settings(max_examples=50)
@given(st.integers(), st.text(max_size=400))
def test_paging_returns_every_character(seed, text):
    result = samples.mixed_document(random.Random(seed)) + text
    assert recalled(result, call_id="call-1") == result


@settings(max_examples=30)
@given(st.integers())
def test_the_lines_that_the_marks_name_are_all_that_is_missing(seed):
    generator = random.Random(seed)
    result = "\n".join([samples.log(generator.randint(40, 90)), "", samples.orders_table(generator.randint(9, 60))])
    mark = re.compile(r"… .* omitted \((?:recall call_id=call-1 )?lines=([\d-]+)\).*\n?")
    restored = mark.sub(lambda gap: recalled(result, call_id="call-1", lines=gap[1]), shown(result))
    assert restored.split() == result.split()


def test_the_items_that_the_marks_name_are_all_that_is_missing():
    orders, restored = samples.orders(200), []
    result = json.dumps({"orders": orders, "next": None})
    for row in json.loads(shown(result))["orders"]["rows"]:
        if isinstance(row, str):
            restored += json.loads(recalled(result, call_id="call-1", items=re.search(r"items=([\d-]+)", row)[1]))
        else:
            restored.append(dict(zip(orders[0], row, strict=True)))
    assert restored == orders


def test_a_query_finds_every_match_with_its_place():
    found = recalled(json.dumps(samples.orders(90)), query="paid")
    assert found.startswith("[lookup call_id=call-1]")
    assert all(json.dumps(order) in found for order in samples.orders(90)[1::3])


@pytest.mark.parametrize(
    ("asked", "answer"),
    [
        ({}, "Give a call_id"),
        ({"call_id": "call-9"}, "No result has"),
        ({"call_id": "call-1", "lines": "70-80"}, "has lines 1-60"),
        ({"call_id": "call-1", "lines": "the last"}, "such as 12-80"),
        ({"call_id": "call-1", "offset": 10**6}, "nothing at offset"),
    ],
)
def test_a_mistake_is_answered_in_words(asked, answer):
    assert answer in recall(SETTINGS, conversation(samples.log(60)), "recall", **asked)
