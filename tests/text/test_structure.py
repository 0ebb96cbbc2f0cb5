"""Structured text stays well formed, and says what it lost."""

import ast
import csv
import datetime
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import samples
from trimetric import Compressor

QUERY = "What is the state of B-4131?"


def compress(text, ceiling, query=QUERY):
    return Compressor(max_tokens=ceiling).compress(text, query).text


def omitted(text, noun):
    return sum(map(int, re.findall(rf"(\d+) {noun}s?\b", text)))


@pytest.mark.parametrize("table", [samples.orders_table(), *(samples.orders_csv(60, mark) for mark in ",;\t")])
@pytest.mark.parametrize("ceiling", [60, 150, 400])
def test_a_row_keeps_its_header_and_lost_rows_are_counted(table, ceiling):
    lines, output = table.split("\n"), compress(table, ceiling)
    rows = [line for line in output.split("\n") if "B-4" in line]
    assert output.startswith(lines[0])
    assert set(rows) <= set(lines)
    assert "B-4131" in output
    assert len(rows) + omitted(output, "row") == 60


@pytest.mark.parametrize("above", ["Stock report,,,\n,,,\n", "Order,,Money,\n", "sep=,\n", "# exported today\n"])
@pytest.mark.parametrize("below", ["", "\n,,,(EUR)"])
def test_a_spreadsheets_extra_rows_do_not_displace_the_header(above, below):
    header, body = samples.orders_csv().split("\n", 1)
    output = compress(f"{above}{header}{below}\n{body}", 60)
    assert header + below in output
    assert "B-4131,Shop 31,paid,31" in output


def test_a_quoted_cell_with_line_breaks_stays_in_its_row():
    table = "id,note\n" + "\n".join(f'B-{4100 + index},"Left at door.\nSigned, {index}"' for index in range(60))
    assert ["B-4131", "Left at door.\nSigned, 31"] in csv.reader(compress(table, 50).splitlines(keepends=True))


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array_keeps_the_record_and_counts_the_rest(indent):
    output = compress(json.dumps({"count": 60, "orders": samples.orders()}, indent=indent), 200)
    records = [item for item in json.loads(output)["orders"] if isinstance(item, dict)]
    assert samples.orders()[31] in records
    assert len(records) + omitted(output, "item") == 60


@pytest.mark.parametrize("opening", ["[1e+16, ", "[-Infinity ,", "[true\n,", "\n[\n\n"])
def test_json_is_recognised_however_it_opens(opening):
    assert samples.orders()[31] in json.loads(compress(opening + json.dumps(samples.orders())[1:], 80))


def test_numbers_stay_as_written():
    text = (
        "[" + ", ".join(f'{{"id": "B-{4100 + n}", "sum": 1.10, "big": 1E+400, "zero": -0.0}}' for n in range(60)) + "]"
    )
    assert '{"id": "B-4131", "sum": 1.10, "big": 1E+400, "zero": -0.0}' in compress(text, 80)


def test_a_value_stays_with_the_fields_that_identify_its_record():
    people = [{"bio": samples.prose(5, n), "user_id": n, "pet": f"cat {n}", "name": f"Person {n}"} for n in range(20)]
    people[7]["pet"] = "axolotl"
    (kept,) = (
        each for each in json.loads(compress(json.dumps(people), 55, "Who has an axolotl?")) if isinstance(each, dict)
    )
    assert kept == {"…": "1 field omitted", "user_id": 7, "pet": "axolotl", "name": "Person 7"}


def test_prose_inside_a_json_string_is_pruned_by_sentence():
    body = f'{samples.prose(20)}\nThe "vault" code in Zürich is 4471.\n{samples.prose(20, 1)}'
    kept = json.loads(compress(json.dumps({"url": "https://example.org", "body": body}), 50, "vault code Zürich"))
    assert kept["url"] == "https://example.org"
    assert 'The "vault" code in Zürich is 4471.' in kept["body"]


def test_every_line_of_json_lines_still_parses():
    output = compress("\n".join(map(json.dumps, samples.orders())), 120)
    records = [record for record in map(json.loads, output.split("\n")) if isinstance(record, dict)]
    assert samples.orders()[31] in records
    assert len(records) + omitted(output, "record") == 60


def test_a_python_repr_with_dates_still_parses():
    records = [order | {"due": datetime.date(2031, 2, 3), "note": "it's [ok]"} for order in samples.orders()]
    output = compress(repr(records), 150)
    assert repr(records[31]) in output
    assert isinstance(ast.parse(output, mode="eval").body, ast.List)


def test_json_among_prose_stays_valid():
    output = compress(f"{samples.prose(5)}\nResult: {json.dumps(samples.orders())}\n{samples.prose(5, 1)}", 120)
    assert samples.orders()[31] in json.loads(re.search(r"Result: (\[.*\])", output)[1])


texts = st.text(max_size=12) | st.sampled_from([samples.prose(12), 'a "b". C\\n [d], {e}\n' * 30, "图书馆开放。" * 90])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | texts,
    lambda inner: (
        st.lists(inner, max_size=8) | st.dictionaries(st.sampled_from(["id", "", "a b"]) | texts, inner, max_size=6)
    ),
    max_leaves=40,
)


def unique_keys(pairs):
    assert len(dict(pairs)) == len(pairs)


@given(
    st.lists(values) | st.dictionaries(texts.filter(lambda key: key != "…"), values),
    st.sampled_from([{}, {"indent": 1}, {"separators": (",", ":")}, {"ensure_ascii": False}]),
    st.floats(0, 1),
    st.sampled_from([None, "who stores the linen"]),
)
def test_any_json_stays_valid(value, style, share, query):
    text = json.dumps(value, **style)
    result = Compressor(max_tokens=int(share * samples.count(text)) + 1).compress(text, query)
    assert set(result.report.guard.failures) <= {"terms", "evidence"}
    assert result.text or result.report.target_tokens < 15 or isinstance(value, dict)
    json.loads(result.text or "null", object_pairs_hook=unique_keys)


def test_a_log_gives_its_error_and_counts_the_other_lines():
    error = "2031-02-03 10:30:09 ERROR disk quota reached on /srv/a"
    lines = samples.log().split("\n")
    for query in ("Why did the sync job stop?", None):
        output = compress("\n".join([*lines[:30], error, *lines[30:]]), 100, query)
        assert error in output.split("\n")
        assert output.count("2031-") + omitted(output, "line") == 61


def test_a_traceback_keeps_its_error():
    frames = "".join(f'  File "app/step{n}.py", line {n}, in run\n    step{n + 1}.run()\n' for n in range(30))
    text = f"{samples.log(20)}\nTraceback (most recent call last):\n{frames}KeyError: 'tenant'\n{samples.log(20)}"
    output = compress(text, 90, "What went wrong in step12?")
    assert re.search(r"Traceback.*step12.py.*\n    step13.run\(\).*KeyError: 'tenant'", output, re.DOTALL)


def test_list_items_keep_their_lead_in_and_are_counted():
    items = [
        f"- damage by {cause}"
        for cause in ["frost", "moths", "mould", "floods", "rot", "rust", "smoke", "hail", "mice", "wear"]
    ]
    output = compress("The policy does not cover:\n" + "\n".join(items), 28, "Is smoke damage covered?")
    assert output.startswith("The policy does not cover:")
    assert "- damage by smoke" in output
    assert output.count("- damage") + omitted(output, "item") == 10


def test_the_block_that_a_matching_line_announces_comes_with_it():
    block = "Install the agent like this:\n\n```sh\ncurl -O x.sh && sh x.sh --yes\n```"
    text = f"{samples.prose(8)}\n\n{block}\n\n{samples.prose(8, 1)}"
    assert block in compress(text, 30, "How do I install the agent?")


def test_a_sentence_keeps_its_headings():
    text = "\n\n".join(
        f"# Plan {plan}\n\n{samples.prose(5)}\n\n## Price\n\nThe fee is {len(plan)} euros."
        for plan in ("Oak", "Willow")
    )
    assert re.search("# Plan Willow.*## Price.*The fee is 6 euros", compress(text, 45, "Willow fee"), re.DOTALL)


@pytest.mark.parametrize("fence", ["```", ""])
def test_code_is_whole_or_a_mark(fence):
    code = "\n".join(["def backoff(attempt):", *(f"    attempt += {step}" for step in range(12)), "    return attempt"])
    block = f"{fence}\n{code}\n{fence}".strip()
    for ceiling in range(8, 140, 6):
        output = compress(f"{samples.prose(6)}\n\n{block}\n\n{samples.prose(6, 1)}", ceiling, "How does backoff work?")
        assert block in output or ("attempt" not in output and "1 code block omitted" in output)
    assert block in output
