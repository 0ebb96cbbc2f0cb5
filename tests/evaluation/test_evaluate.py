"""Whole evaluations, and the files that they leave."""

import json
from pathlib import Path

import pytest

pytest.importorskip("scipy")

import samples
from chats import small_talk
from trimetric import Compressor, Prices, close_engine, get_engine
from trimetric.cli import main
from trimetric.errors import has_neural_extra
from trimetric.evaluation import Evaluation, evaluate, statistics
from trimetric.evaluation.reader import Reader
from trimetric.evaluation.records import Row, Trial

FORMAT_1 = Path(__file__).with_name("results-format-1.json")
PLACES = ("bakery", "chapel", "<script>school")


@pytest.fixture
def data(tmp_path):
    rows = [
        {"question": "Where is the lighthouse key kept?", "answer": f"at the {place}"}
        | {"documents": [*samples.passages(size), f"The lighthouse key is kept at the {place}."]}
        for size, place in zip((1, 24, 60), PLACES, strict=True)
    ]
    (path := tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return path


def test_the_command_measures_evidence_with_no_reader(data, tmp_path, capsys):
    output = tmp_path / "out.json"
    assert (
        main(["eval", str(data), "-o", str(output), "--arms", "raw", "lexical", "trimetric", "--ratios", "0.5", "0.2"])
        == 0
    )
    evaluation = Evaluation.load(output)
    assert (evaluation.arms["trimetric"].evidence.mean, evaluation.recommended_ratio) == (100, 0.2)
    assert 50 < evaluation.arms["trimetric"].net_cost_saved < evaluation.arms["trimetric"].tokens_saved
    assert list(evaluation.bands) == ["short", "medium", "long"]
    assert "ratio=0.2" in capsys.readouterr().out
    assert "<svg" in output.with_suffix(".html").read_text(encoding="utf-8")


def test_a_loss_is_shown_as_text(data):
    evaluation = evaluate(data, compressor=Compressor(max_tokens=2), arms=["raw", "trimetric"], ratios=[0.5])
    assert (len(evaluation.losses), evaluation.recommended_ratio) == (3, None)
    assert "&lt;script&gt;school" in evaluation.to_html()
    assert "<script" not in evaluation.to_html() + evaluation._repr_html_()


def test_conversations_are_compressed_as_conversations(tmp_path):
    messages = small_talk(100)
    messages[41]["content"] = "The lighthouse key is at the bakery."
    row = {"messages": messages, "query": "Where is the lighthouse key?", "evidence": [["at the bakery"]]}
    (path := tmp_path / "chat.jsonl").write_text(json.dumps(row))
    summary = evaluate(path, arms=["trimetric"], ratios=[0.2]).arms["ratio 0.2"]
    assert summary.evidence.mean == 100
    assert summary.tokens_saved > 75


@pytest.mark.skipif(not has_neural_extra(), reason="needs the neural extra")
def test_a_reader_fails_past_its_window_and_no_prompt_is_read_twice(data, tmp_path, monkeypatch):
    engine = get_engine("google/flan-t5-small", backend="transformers", window=600)
    options = {"engine": engine, "arms": ["raw", "trimetric"], "ratios": [], "cache": tmp_path / "cache"}
    first = evaluate(data, rows=2, **options)
    monkeypatch.setattr(Reader, "_timed_answer", lambda *_: pytest.fail("read again"))
    second = evaluate(data, rows=2, **options)
    close_engine()
    raw, ours = first.arms["raw"], first.arms["trimetric"]
    assert (raw.failures, raw.combined_f1.mean, raw.surviving_f1, ours.failures, ours.combined_f1.mean) == (
        50,
        50,
        100,
        0,
        100,
    )
    assert [row.trials["trimetric"].read_ms for row in second.rows] == [
        row.trials["trimetric"].read_ms for row in first.rows
    ]


def test_alignment_and_failures_are_counted_as_in_the_paper():
    def row(oracle, **trial):
        return Row(
            id="", words=1, tokens=100, band="long", oracle=oracle, trials={"paper": Trial(route="neural", **trial)}
        )

    rows = [
        row("neural", tokens=50, f1=0.8, read_ms=10),
        row("raw", tokens=50, f1=0.4, read_ms=30),
        row("lexical", failure="x"),
    ]
    summary = statistics.summarise(rows, "paper", Prices())
    assert (summary.failures, summary.combined_f1.mean, summary.surviving_f1) == (33.33, 40, 60)
    assert (summary.latency_ms.mean, summary.alignment.mean, summary.tokens_saved) == (20, 33.33, 33.33)


def test_the_interval_and_the_paired_test_agree_with_known_values():
    interval = statistics.estimate([0, 100] * 200)
    assert (interval.low, interval.high) == pytest.approx((45.1, 54.9), abs=0.4)
    assert statistics.paired_p([1.0] * 8) == 2 / 2**8
    assert statistics.paired_p([1.0, -1.0] * 4) == 1


def test_results_of_format_1_open_whole():
    evaluation = Evaluation.load(FORMAT_1)
    assert evaluation.model_dump(mode="json") == json.loads(FORMAT_1.read_text(encoding="utf-8"))
    assert "Always-Raw" in evaluation.to_html()


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--ratios", "2"], "at most 1"),
        (["--rows", "0"], "at least 1"),
        (["--window", "9"], "need --model"),
        (["-o", "a/b/c.json"], "no folder"),
    ],
)
def test_wrong_options_are_refused_before_any_work(data, capsys, options, complaint):
    assert main(["eval", str(data), "-o", str(data.with_name("out.json")), *options]) == 2
    assert complaint in capsys.readouterr().err
