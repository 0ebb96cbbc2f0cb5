"""Documents as loaders deliver them never show a model a wrong picture, at any budget."""

import base64
import json
import textwrap

import pytest

import samples
from trimetric import Compressor

REGIONS = ["Alder", "Birch", "Cedar", "Elm", "Fir", "Hazel", "Larch", "Maple"]
FIGURES = {name: (f"{at + 2},1{at}5", f"{at + 3},4{at}0") for at, name in enumerate(REGIONS)}
CAPTION = "Sales by region were these (in thousands):"


def outputs(chunks, query, ceilings=None):
    """Every distinct output, over the budgets from almost nothing to almost everything."""
    size = samples.count(chunks if isinstance(chunks, str) else "\n\n".join(chunks))
    texts = set()
    for ceiling in ceilings or range(4, size, max(size // 40, 1)):
        result = Compressor(max_tokens=ceiling).compress(chunks, query)
        assert set(result.report.guard.failures) <= {"terms", "evidence"}
        texts.add(result.text)
    return texts


def assert_comes_with(texts, trigger, *needed):
    holding = [text for text in texts if trigger in text]
    assert holding
    assert all(part in text for text in holding for part in needed)


def table(header, row):
    return "\n".join([header, *(row.format(name, *figures) for name, figures in FIGURES.items())])


TABLES = {
    "pypdf": table("Year ended June 30,\n2031 2030", "{} $ {} $ {} "),
    "aligned": table("Region        2031     2030\n------        ----     ----", "{:<10}   {}    {}"),
    "PyMuPDF": table("Year ended\nJune 30,\n2031\nJune 30,\n2030", "{}\n$\n{} \n$\n{} "),
    "BeautifulSoup": table("Region\n\n2031\n\n2030\n", "{}\n\n{}\n\n{}\n"),
    "Markdown": table("|  |  |  |\n|---|---|---|\n|  |  |  |\n|  | Year |  |\n|  | 2031 | 2030 |", "| {} | {} | {} |"),
    "HTML": table("<table><tr><td></td><td>2031</td><td>2030</td></tr>", "<tr><td>{}</td><td>{}</td><td>{}</td></tr>")
    + "</table>",
}


@pytest.mark.parametrize("form", TABLES)
def test_a_figure_comes_with_its_label_headers_and_units(form):
    texts = outputs(f"{samples.prose(3)}\n\n{CAPTION}\n{TABLES[form]}\n\n{samples.prose(3, 1)}", "Sales of Hazel")
    assert_comes_with(texts, FIGURES["Hazel"][1], "Hazel", FIGURES["Hazel"][0], "2031", "2030", "(in thousands)")
    assert any("Hazel" in text and "rows omitted" in text for text in texts)


def test_a_row_comes_with_the_part_of_the_table_and_the_years_that_it_stands_under():
    rows = [
        "2031 2030",
        "Assets:",
        "Cash 110 120",
        "Boats 130 140",
        "2029 2028",
        "Debts:",
        "Loans 150 160",
        "Tax 170 180",
    ]
    texts = outputs("\n".join([*rows, "", samples.prose(3)]), "tax")
    assert_comes_with(texts, "Tax 170", "2029 2028", "Debts:")


def test_a_table_whose_rows_cannot_be_found_stays_whole():
    cells = "\n".join(f"{name}\nopen daily\n{at + 2}00\nAsk at the\nfront desk." for at, name in enumerate(REGIONS))
    texts = outputs(f"place\nhours\nsize\nnote\n{cells}\nWalnut\nclosed\n950\n\n{samples.prose(9)}", "size of Hazel")
    assert_comes_with(texts, "700", cells)


STEPS = [
    "1. Stop the server.",
    "2. Copy the data folder somewhere safe. It may hold the only copy.\n\n   ```sh\n   cp -r data safe\n   ```\n",
    "3. Remove all existing files.",
    "4. Unpack the archive.",
]


def test_a_step_brings_the_steps_before_it_and_a_list_says_that_it_lost_its_end():
    texts = outputs(f"{samples.prose(4)}\n\nTo restore, do this:\n\n" + "\n".join(STEPS), "remove existing files")
    assert_comes_with(texts, "3. Remove", "do this:", "1. Stop", "only copy", "cp -r data safe")
    assert_comes_with(texts, "do this:", "1. Stop")
    assert all(
        "4. Unpack" in text or text.removesuffix("\n[… relevant text omitted]").endswith(("omitted", "…"))
        for text in texts
        if "1. Stop" in text
    )


def test_a_how_to_question_prefers_the_whole_procedure():
    procedure = "To restore a backup:\n\n" + "\n".join(STEPS)
    chatter = "You can restore a backup at any time. A backup takes space. Test that each backup will restore. " * 2
    assert procedure in Compressor(max_tokens=75).compress([chatter, procedure], "How do I restore a backup?").text


NESTED = {
    "YAML": ("{}:\n  db:\n    host: h{at}\n    note: Set by hand.\n  replicas: {at}", "  replicas: 5", "Hazel:"),
    "INI": ("[{}]\nhost = h{at}.example.org\nreplicas = {at}\n", "replicas = 5", "[Hazel]"),
    "XML": ("<site>\n  <name>{}</name>\n  <host/>\n  <replicas>{at}</replicas>\n</site>", "  <replicas>5", "Hazel"),
    "tree": ("├── {}\n│   ├── host{at}.txt\n│   └── replicas{at}.txt", "│   └── replicas5", "Hazel"),
    "list": ("- {}\n  - host {at}\n  - replicas {at}", "  - replicas 5", "Hazel"),
}  # fmt: skip


@pytest.mark.parametrize("form", NESTED)
def test_unknown_text_is_cut_at_line_ends_and_a_line_brings_its_parents(form):
    block, line, parent = NESTED[form]
    source = "\n".join(block.format(name, at=at) for at, name in enumerate(REGIONS))
    texts = outputs(source, "Hazel replicas")
    assert_comes_with(texts, line.strip(), line, parent)
    assert all(row in source.split("\n") or row.startswith(("…", "[…")) for text in texts for row in text.split("\n"))


def test_a_sentence_holds_together_across_a_page_break():
    broken = "The hall is safe to enter when the\n\nFerry Co. | Safety manual | 17\n\fChapter 2\n\nred lamp is off."
    source = "\n".join(textwrap.wrap(samples.prose(5), 60)) + f"\n{broken} {samples.prose(4, 1)}"
    assert_comes_with(outputs(source, "Is the hall safe to enter?", range(35, 90, 5)), "safe to enter", "lamp is off")


def test_a_sentence_keeps_its_numbered_titles_where_no_blank_line_sets_them_apart():
    page = """4.1. The cellar
4.1.1. Purpose
Wine is stored here for as long as the owner likes, and the door is locked. 7
4.2. The porch and its shelves
4.2.1. Purpose
Parcels are left in this place by the couriers who call during the day. Everything in this
place is thrown away on Fridays. A shelf holds at most
3.5 Metric Tons of goods, whatever their
Kind may be."""
    texts = outputs(page, "When is wine thrown away?")
    beside_other_text = [text for text in texts if "4.1." in text or "Parcels" in text]
    assert_comes_with(beside_other_text, "thrown away", "4.2. The porch and its shelves\n4.2.1. Purpose")
    assert_comes_with(texts, "3.5 Metric", "A shelf holds at most", "Kind may be.")


def test_a_sentence_holds_together_across_ragged_lines_of_capitals():
    page = f"""{samples.prose(3)}

    It is served with RED WINE, WHITE
    WINE, DARK
    BEER, LIGHT
    BEER and WATER.
    The kitchen closes at ten, and the guests are then asked to move to the terrace."""
    assert_comes_with(outputs(page, "Is it served with red wine?"), "It is served with RED WINE", "BEER and WATER.")


def test_a_few_words_of_another_chunk_never_fill_the_budget():
    rule = "Dates can be moved once. The office opens at eight. If you cancel in time, the deposit is refunded in full."
    weather = "The harbour master closes the bay when the wind passes force 6. We then offer another."
    assert not any(
        text.endswith("\n\nWe then offer another.") for text in outputs([rule, weather], "Is the deposit refunded?")
    )


def test_no_sentence_is_cut_to_fill_the_budget():
    source = "The lab opens at nine. The reactor hall is safe to enter when the red lamp is off."
    assert outputs(source, "When does the lab open?", range(6, 13)) == {"The lab opens at nine."}


@pytest.mark.parametrize("label", ["{}: ", "[10:32] {}: ", "**{}:** ", "{}:\n"])
def test_a_turn_keeps_its_speaker(label):
    turns = [label.format(["Agent", "Ms Lind"][at % 2]) + samples.prose(3, at) for at in range(6)]
    turns[3] = label.format("Caller") + f"{samples.prose(2)} I will rent the crane myself."
    assert_comes_with(outputs("\n".join(turns), "Who rents the crane?", range(16, 80, 4)), "the crane", "Caller")


def method(name):
    body = f"        if not key:\n            return None\n\n        return self.{name.lower()}[key]"
    return f"    def open_{name.lower()}(self, key):\n{body}"


SOURCE = "import os\n\n\nclass Sites:\n" + "\n\n".join(map(method, REGIONS))


def test_a_class_opens_into_whole_functions_with_line_ranges():
    texts = outputs(SOURCE, "open_hazel")
    assert_comes_with(texts, "hazel", "class Sites:", method("Hazel"))
    assert f"class Sites:\n… 29 lines omitted (5-33)\n{method('Hazel')}\n… 11 lines omitted (41-51)" in "".join(texts)


def test_code_with_line_numbers_is_code_and_its_marks_use_them():
    numbered = "\n".join(f"{number:6}\t{row}" for number, row in enumerate(SOURCE.split("\n"), 101))
    texts = outputs(numbered, "open_hazel")
    assert_comes_with(texts, "hazel", "class Sites:", "\n".join(numbered.split("\n")[34:39]))
    assert any("omitted (141-151)" in text for text in texts)


def test_a_long_function_is_opened_only_by_a_budget_that_it_does_not_fit():
    function = "def total(row):\n" + "\n".join(f"    sum_{at} = row.column_{at} * rate({at})" for at in range(60))
    source, size = f"{function}\n\n\n{SOURCE}", samples.count(function)
    assert function in Compressor(max_tokens=size + 30).compress(source, "column_41").text
    assert_comes_with(outputs(source, "column_41", [size // 2]), "column_41", "def total(row):", "lines omitted")


def test_a_list_in_source_code_gets_no_mark_that_reads_as_a_value():
    source = "NAMES = [\n" + "".join(f'    "name_{at}",\n' for at in range(150)) + "]\n"
    assert not any('"…' in text for text in outputs(source, "name_70"))


@pytest.mark.parametrize(("language", "data"), [("json", json.dumps(samples.orders())), ("csv", samples.orders_csv())])
def test_fenced_data_is_data(language, data):
    text = Compressor(max_tokens=90).compress(f"Orders:\n```{language}\n{data}\n```", "B-4131").text
    inside = text.removeprefix(f"Orders:\n```{language}\n").removesuffix("\n```")
    assert samples.orders()[31] in json.loads(inside) if language == "json" else inside.startswith("id,buyer")
    assert "B-4131" in inside


def test_json_that_is_nested_too_deeply_is_one_unit():
    deep = "[" * 500 + "1" + "]" * 500
    assert Compressor(max_tokens=20).compress([deep, "The fee is $3."], "fee").text == "The fee is $3."


@pytest.mark.parametrize("ceiling", [1, 30])
def test_an_output_is_never_empty_without_a_mark_and_a_failed_guard(ceiling):
    result = Compressor(max_tokens=ceiling).compress(base64.b64encode(bytes(range(256)) * 4).decode())
    assert result.text.startswith("…")
    assert not result.report.guard.passed


@pytest.mark.parametrize("query", ["What is the total amount?", "Shop 7", "linen", None])
@pytest.mark.parametrize("block", [samples.orders_csv(90), json.dumps(samples.orders()), samples.log(), SOURCE])
def test_with_no_settings_nothing_is_sampled(block, query):
    text = Compressor().compress([*samples.passages(20), f"{samples.prose(2)}\n\n{block}"], query).text
    assert block in text or not any(row in text for row in block.split("\n") if len(row) > 12)


def test_with_no_settings_a_table_that_a_splitter_spread_over_chunks_is_not_sampled_either():
    rows = samples.orders_csv(120).split("\n")
    parts = ["\n".join(rows[at : at + 20]) for at in range(0, len(rows), 20)]
    text = Compressor().compress([*samples.passages(20), *parts[:-1]], "What did Shop 7 order?").text
    assert all(part in text for part in parts[:-1])


@pytest.mark.parametrize("size", [12_000, 12_005])
def test_a_very_long_series_is_cut_in_runs_whose_marks_count_its_items(size):
    kept = json.loads(Compressor(max_tokens=300).compress(json.dumps(list(range(size))), "Is 7345 there?").text)
    assert {7345, 7346} <= set(kept) or {7344, 7345} <= set(kept)
    position = 0
    for item in kept:
        assert isinstance(item, str) or item == position
        position += int(item.split()[1]) if isinstance(item, str) else 1
    assert position == size
