"""Users' data files, and the measures."""

import csv
import gzip
import json

import pytest

from trimetric.evaluation.examples import Example, read_examples
from trimetric.evaluation.metrics import holds_evidence, token_f1

CONTEXT = 'The key, a "big" one,\nis at the café.'
EXPECTED = Example((CONTEXT,), "Where?", ("café",), (("café",),))
QUOTED = '"' + CONTEXT.replace('"', '""') + '"'
ROW = {"question": "Where?", "context": CONTEXT, "answer": "café"}
SQUAD_PARAGRAPH = {
    "context": CONTEXT,
    "qas": [{"question": "Where?", "answers": [{"text": "café", "answer_start": 32}]}],
}
FILES = {
    "own.jsonl": json.dumps({"question": "Where?", "context": CONTEXT, "answer": "café"}) + "\r\n\r\n",
    "longbench.jsonl": json.dumps({"input": "Where?", "context": CONTEXT, "answers": ["café"], "all_classes": None}),
    "shared.jsonl.gz": json.dumps(
        {"query": "Where?", "documents": [CONTEXT], "answers": ["café"], "evidence": [["café"]]}
    ),
    "list.json": json.dumps([{"question": "Where?", "contexts": [CONTEXT], "answer": "café"}], indent=1),
    "plain.csv": f"question,context,answer\nWhere?,{QUOTED},café\n",
    "EXCEL.CSV": f"\ufeffQuestion ;Context;Answer;\r\nWhere?;{QUOTED};café;\r\n;;;\r\n",
    "tabs.tsv": f"question\tcontext\tanswer\nWhere?\t{QUOTED}\tcafé",
    "declared.csv": f"sep=^\nquestion^context^answer\nWhere?^{QUOTED}^café\n",
    "titled.csv": f'Context\n"Made on Monday; by Ann, for QA\n,,\nquestion,context,answer\nWhere?,{QUOTED},café\n',
    "spaced.csv": f'"question", "context", "answer"\n"Where?", {QUOTED}, "café"\n',
    "joined.csv": f"question|context|answer\nWhere?|{QUOTED}|café\nquestion|context|answer\n",
    "lines.json": json.dumps(ROW) + "\n",
    "array.jsonl": json.dumps([ROW], indent=1),
    "wrapped.json": json.dumps({"version": 1, "rows": [ROW]}),
    "by-column.json": json.dumps({name: {"0": value} for name, value in ROW.items()}),
    "missing.jsonl": json.dumps(ROW | {"answers": float("nan"), "evidence": None}),
    "ragas.jsonl": json.dumps({"user_input": "Where?", "retrieved_contexts": [CONTEXT], "reference": "café"}),
    "objects.jsonl": json.dumps(ROW | {"context": [{"page_content": CONTEXT, "metadata": {}}]}),
    "squad.jsonl": json.dumps(ROW | {"answers": {"text": ["café"], "answer_start": [32]}}),
    "squad.json": json.dumps({"version": "1.1", "data": [{"title": "Keys", "paragraphs": [SQUAD_PARAGRAPH]}]}),
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_row(tmp_path, name):
    content = FILES[name].encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    assert read_examples([tmp_path / name]) == [EXPECTED]


def read_cells(folder, **cells):
    with (path := folder / "cells.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([cells.keys(), cells.values()])
    (example,) = read_examples([path])
    return example


@pytest.mark.parametrize(
    "cell",
    [
        """['the quay', "Ann's shed"]""",
        """["the quay", "Ann's shed"]""",
        """['the quay'\n "Ann's shed"]""",
        """{'text': array(['the quay', "Ann's shed"], dtype=object), 'answer_start': array([1, 9], dtype=int32)}""",
        """[Document(metadata={'page': 1}, page_content='the quay'), Document(page_content="Ann's shed")]""",
    ],
)
def test_a_cell_may_hold_a_list_as_pandas_writes_it(tmp_path, cell):
    assert read_cells(tmp_path, context="a", answers=cell).answers == ("the quay", "Ann's shed")


def test_a_context_may_be_a_list_of_chunks(tmp_path):
    assert read_cells(tmp_path, contexts=["One.", "Two."]).documents == ("One.", "Two.")


@pytest.mark.parametrize(
    "cell", ["[1] Smith, 2020. [2] Jones", '[{"id": 7}]', "[3, 4]", '{"id": 7, "text": "a"}', "[[1]]", "[" * 5000]
)
def test_other_cells_with_brackets_are_text(tmp_path, cell):
    assert read_cells(tmp_path, context=cell).documents == (cell,)


def test_cells_may_hold_a_conversation_and_its_evidence(tmp_path):
    messages = [{"role": "user", "content": "It is at the quay."}]
    example = read_cells(tmp_path, messages=messages, evidence=[["at", "quay"], "shed"])
    assert (example.messages, example.evidence) == (tuple(messages), (("at", "quay"), ("shed",)))


def test_a_stray_quote_in_tsv_joins_no_rows(tmp_path):
    contexts = ['"Ann signs.', '"No," she said.', 'The pipe is 12"']
    (path := tmp_path / "a.tsv").write_text("question\tcontext\n" + "".join(f"Who?\t{each}\n" for each in contexts))
    assert [example.text for example in read_examples([path])] == contexts


def test_a_row_is_named_by_its_id_or_its_line(tmp_path):
    (path := tmp_path / "a.csv").write_text('A title\nid,context\n0,"two\nlines"\n,third\n')
    assert [example.id for example in read_examples([path])] == ["0", "a.csv, line 5"]


def test_a_cell_may_be_longer_than_the_csv_modules_limit(tmp_path):
    (path := tmp_path / "long.csv").write_text("context\n" + "word " * 100_000)
    assert len(read_examples([path])[0].text) == 500_000


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.jsonl", b'{"context": "a"}\n{"text": "a"}', "line 2: the row has no 'context'"),
        ("a.jsonl", b'{"context": "a"', "line 1 is not JSON"),
        ("a.jsonl", b'{"context": [["a"]]}', "must be text"),
        ("a.csv", b"question,context\na,b,c", "line 2 has more cells"),
        ("a.csv", b'question,context\na,"b', "not well-formed"),
        ("a.csv", "context\ncafé".encode("cp1252"), "not UTF-8"),
        ("a.jsonl.gz", gzip.compress(b'{"context": "a"}')[:-6], "not a whole gzip"),
        ("a.jsonl.gz", gzip.compress(b"a" * 99)[:10] + b"\xff" * 30, "is damaged"),
        ("a.jsonl", gzip.compress(b"{}"), "is gzip data"),
        ("a.pdf", b"%PDF-1.4\n1 0 obj", "is a PDF"),
        ("a.csv", b"PK\x03\x04\x14\x00\xa3", "Word .docx. or Excel"),
        ("a.jsonl", b'{"messages": ["hi"]}', r"line 1: messages\[0\] must be a dict"),
        ("a.csv", b"question,text\na,b", "has no header"),
        ("a.csv", b"", "has no header"),
        ("a.csv", b"context,Context\na,b", "two columns named 'context'"),
    ],
)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name, content, complaint):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=complaint):
        read_examples([tmp_path / name])


@pytest.mark.parametrize(
    ("answer", "truth", "f1"),
    [
        ("north quay!", "the North Quay", 1),
        ("a quay", "the North Quay", 2 / 3),
        ("quay quay quay", "north quay", 0.4),
        ("BERT-base and GloVe", "bertbase, word2vec", 0.4),
        ("pier", "quay", 0),
        ("the", "a", 0),
        ("北码头。", "码头", 0.8),
    ],
)
def test_token_f1_by_longbenchs_definition(answer, truth, f1):
    assert token_f1(answer, truth) == pytest.approx(f1)


def test_evidence_ignores_spacing_but_not_a_decimal_point():
    assert holds_evidence("It costs $ 3.50, today", [["nothing"], ["costs $3.50 TODAY"]])
    assert not holds_evidence("It costs 350", [["3.50"]])


@pytest.mark.parametrize(
    ("text", "evidence", "is_held"),
    [
        ("because it rains", "US", False),
        ("because the U.S. pays", "US", True),
        ("in 2012", "12", False),
        ("12.5 metres", "12", False),
        ("1,200 boats", "200", False),
        ("1,200 boats", "1200", True),
        ("7,200,open", "200", True),
        ("in 2012, on day 12.", "12", True),
        ("often days late", "ten days", False),
        ("钥匙在北码头附近", "码头", True),
        ("서울에서 만나요", "서울", True),
        ("at the cafe\u0301", "café", True),
    ],
)
def test_evidence_matches_whole_words(text, evidence, is_held):
    assert holds_evidence(text, [[evidence]]) == is_held
