"""Users' data files, and the measures."""

import gzip
import json

import pytest

from trimetric.evaluation.examples import Example, read_examples
from trimetric.evaluation.metrics import holds_evidence, token_f1

CONTEXT = 'The key, a "big" one,\nis at the café.'
EXPECTED = Example((CONTEXT,), "Where?", ("café",), (("café",),))
QUOTED = '"' + CONTEXT.replace('"', '""') + '"'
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
}


@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_the_same_row(tmp_path, name):
    content = FILES[name].encode()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    assert read_examples([tmp_path / name]) == [EXPECTED]


def test_a_cell_may_be_longer_than_the_csv_modules_limit(tmp_path):
    (path := tmp_path / "long.csv").write_text("context\n" + "word " * 100_000)
    assert len(read_examples([path])[0].text) == 500_000


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.jsonl", b'{"context": "a"}\n{"text": "a"}', "line 2 has no 'context'"),
        ("a.jsonl", b'{"context": "a"', "line 1 is not JSON"),
        ("a.jsonl", b'{"context": [["a"]]}', "must be text"),
        ("a.csv", b"question,context\na,b,c", "row 2 has more cells"),
        ("a.csv", b'question,context\na,"b', "not well-formed"),
        ("a.csv", "context\ncafé".encode("cp1252"), "not UTF-8"),
        ("a.jsonl.gz", gzip.compress(b'{"context": "a"}')[:-6], "not a whole gzip"),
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
