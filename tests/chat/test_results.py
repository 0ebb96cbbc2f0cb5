"""What the model sees of one tool result, with no settings and under a budget."""

import base64
import json
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import samples
from chats import assistant, tool_use, user
from trimetric import Compressor
from trimetric.chat.results.folding import fold, unfold

PASSES = [f"tests/test_tide.py::test_level[{number}] \x1b[32mPASSED\x1b[0m" for number in range(300)]
FAILURE = "tests/test_tide.py::test_spring \x1b[31mFAILED\x1b[0m"
TEST_RUN = "\n".join(["collected 301 items", *PASSES[:170], FAILURE, *PASSES[170:], "Killed [exit code 137]"])
HUNKS = [f"@@ -{9 * n},2 +{9 * n},2 @@\n depth_{n} = {n}\n-limit_{n} = 5\n+limit_{n} = 500" for n in range(1, 120)]
DIFF = "\n".join(["diff --git a/tide.py b/tide.py", "--- a/tide.py", "+++ b/tide.py", *HUNKS])
FUNCTIONS = [f"def get_all_{name}(x):\n    y = x + 1\n    return y * 2" for name in map(chr, range(97, 123))]
SOURCE = "\n\n\n".join(FUNCTIONS)

scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=5)
keys = st.sampled_from(["id", "rows", "columns", "in_every_row", "é", ""])
values = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner), max_leaves=5)
like_records = st.sets(keys, min_size=1, max_size=3).flatmap(
    lambda names: st.lists(st.fixed_dictionaries(dict.fromkeys(sorted(names), values)) | values, min_size=3, max_size=6)
)


def seen(result, question="Go on.", arguments=None, **keywords):
    messages = [user(question), *tool_use(1, result, **arguments or {})]
    return Compressor(**keywords).compress_messages(messages).messages[-1]["content"]


@given(like_records, st.booleans())
def test_unfolding_gives_the_records_back(records, is_wrapped):
    value = {"page": 1, "items": records} if is_wrapped else records
    if (folded := fold(text := json.dumps(value))) != text:
        assert json.dumps(unfold(json.loads(folded)), sort_keys=True) == json.dumps(value, sort_keys=True)


def test_numbers_are_folded_as_they_were_written():
    assert fold('[{"a": 1.10}, {"a": 1e400}, {"a": -0}]') == '{"columns":["a"],"rows":[[1.10],[1e400],[-0]]}'


def test_with_no_settings_records_are_folded_and_none_is_lost():
    orders = samples.orders(250)
    shown = seen(json.dumps(orders, indent=2))
    assert unfold(json.loads(shown)) == orders
    assert samples.count(shown) < 0.45 * samples.count(json.dumps(orders, indent=2))


@pytest.mark.parametrize("result", [TEST_RUN, DIFF, SOURCE * 8, samples.orders_table(400), samples.log(300)], ids=len)
def test_with_no_settings_anything_but_prose_stays_whole(result):
    assert seen(result, "Which ones are not paid?") == result


def test_a_json_file_keeps_its_layout_for_edits():
    result = json.dumps(samples.orders(50), indent=2)
    assert seen(result, arguments={"path": "orders.json"}) == result


def test_a_repeated_result_refers_to_the_first():
    messages = [user("Run them."), *tool_use(1, TEST_RUN), *tool_use(2, TEST_RUN)]
    output = Compressor().compress_messages(messages).messages
    assert [output[2]["content"], output[4]["content"]] == [
        TEST_RUN,
        "… the same as the result of lookup call call-1 above",
    ]


def test_encoded_data_becomes_a_mark():
    data = base64.b64encode(random.Random(0).randbytes(3000)).decode()
    shown = json.loads(seen(json.dumps({"scan": data, "term": "30 months"})))
    assert shown == {"scan": "[… 4000 characters of encoded data omitted]", "term": "30 months"}


def test_under_a_budget_the_edges_and_the_failure_stay_and_each_gap_has_its_range():
    lines, shown = TEST_RUN.split("\n"), seen(TEST_RUN, "Do the tests pass?", max_tokens=300)
    assert {lines[0], FAILURE, lines[-1]} <= set(shown.split("\n"))
    restored = re.sub(r"… .* \((\d+)-(\d+)\).*", lambda gap: "\n".join(lines[int(gap[1]) - 1 : int(gap[2])]), shown)
    assert restored == TEST_RUN


def test_a_hunk_is_whole_or_absent():
    shown = seen(DIFF, "What became of limit_77?", max_tokens=400)
    assert HUNKS[76] in shown
    assert re.findall(r"-limit_(\d+)", shown) == re.findall(r"\+limit_(\d+)", shown)


def test_a_function_is_found_by_a_name_of_common_words():
    assert FUNCTIONS[16] in seen(SOURCE, "What does get_all_q do?", {"command": "cat x.py"}, max_tokens=150)


@pytest.mark.parametrize("write", [json.dumps, lambda _: samples.orders_csv(250), lambda _: samples.orders_table(250)])
def test_the_marks_give_the_counts_and_sums_of_what_is_omitted(write):
    orders = samples.orders(250)
    shown = seen(write(orders), "How many are open?", max_tokens=500)
    omitted = [order for order in orders if order["id"] not in shown]
    assert f"{len(omitted)} of 250 are omitted" in shown
    assert f"open ×{sum(order['state'] == 'open' for order in omitted)} of 84" in shown
    assert f"sum {sum(order['sum'] for order in omitted)} of {sum(range(250))}" in shown


def test_a_rare_value_and_the_top_level_values_stay():
    orders = samples.orders(300)
    orders[170]["state"] = "disputed"
    shown = json.loads(seen(json.dumps({"orders": orders, "notice": "Frozen", "next": "o300"}), max_tokens=400))
    assert (shown["notice"], shown["next"]) == ("Frozen", "o300")
    assert list(orders[170].values()) in shown["orders"]["rows"]


@pytest.mark.parametrize("tokens", [150, 400, 900])
def test_no_cell_of_a_row_moves_to_another_column(tokens):
    orders = [order | {"note": samples.prose(40, at), "tags": ["a", "b"]} for at, order in enumerate(samples.orders(9))]
    shown = json.loads(seen(json.dumps(orders), "Who stores the linen?", max_tokens=tokens))
    assert {len(row) for row in shown["rows"] if isinstance(row, list)} == {len(shown["columns"])}


@settings(max_examples=60)
@given(like_records, st.integers(25, 300), st.sampled_from([None, 2]))
def test_a_shortened_json_result_is_json(records, tokens, indent):
    shown = seen(json.dumps({"a": records * 8, "b": samples.prose(9)}, indent=indent), max_tokens=tokens)
    assert isinstance(json.loads(shown), dict | str)
    assert samples.count(shown) <= tokens


def test_a_result_of_many_blocks_is_one_result():
    blocks = [{"type": "text", "text": json.dumps(order)} for order in samples.orders(200)]
    (block,) = seen(blocks, "Is B-4177 paid?", max_tokens=300)
    assert '["B-4177","Shop 77","sent",77]' in block["text"]


def test_a_long_argument_gives_way_only_where_the_run_would_end():
    messages = [user("Write it."), *tool_use(1, "Written.", path="a.py", text=SOURCE * 5)]
    assert Compressor(max_tokens=5000).compress_messages([*messages, assistant("Done.")]).messages[:3] == messages
    _, call, result = Compressor(max_tokens=300).compress_messages(messages).messages
    assert json.loads(call["tool_calls"][0]["function"]["arguments"])["path"] == "a.py"
    assert result == messages[2]
