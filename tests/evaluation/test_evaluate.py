"""Whole evaluations, and the files that they leave."""

import json
from pathlib import Path

import pytest

import samples
from chats import small_talk
from trimetric import Compressor, close_engine, get_engine
from trimetric.cli import main
from trimetric.errors import has_neural_extra
from trimetric.evaluation import Evaluation, evaluate
from trimetric.evaluation.reader import Reader

PLACES = ("bakery", "chapel", "<script>school", "forge", "dairy", "stable", "laundry", "granary")
QUESTION = "Where is the lighthouse key kept?"
NEEDS_MODELS = pytest.mark.skipif(not has_neural_extra(), reason="needs the neural extra")


def row(place, passages=8):
    documents = [*samples.passages(passages), f"The lighthouse key is kept at the {place}."]
    return {"id": place, "question": QUESTION, "answer": f"at the {place}", "documents": documents}


def saved(rows):
    (path := Path("rows.jsonl")).write_text("\n".join(map(json.dumps, rows)))
    return str(path)


def words_of(evaluation):
    return " ".join(str(evaluation).split())


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def data(folder):
    return saved(map(row, PLACES))


def test_the_command_opens_with_a_verdict_at_the_same_size(data, capsys):
    assert main(["eval", data, "-n", "60"]) == 0
    shown, evaluation = capsys.readouterr().out, Evaluation.load("trimetric-eval.json")
    assert shown.startswith("At the same size, Trimetric did better than top chunks and truncation.\n")
    assert list(evaluation.arms)[:4] == ["raw", "top-chunks", "truncate", "trimetric"]
    assert {each.trials["truncate"].tokens for each in evaluation.rows} == {60}
    assert (evaluation.arms["trimetric"].evidence.mean, evaluation.arms["truncate"].evidence.mean) == (100, 0)
    assert evaluation.recommendation.keywords == {"max_tokens": 30}
    assert "Use max_tokens=30 in place of max_tokens=60." in shown
    assert "Always-" not in shown
    assert "did better than" in Path("trimetric-eval.html").read_text(encoding="utf-8")


def test_with_no_fixed_budget_the_baselines_get_what_trimetric_used_on_each_row():
    evaluation = evaluate(saved([row("forge", 8), row("dairy", 30)]), compressor=Compressor(ratio=0.3), ratios=[])
    first, second = ([each.trials[arm].tokens for arm in ("truncate", "trimetric")] for each in evaluation.rows)
    assert first[0] == first[1] < second[0] == second[1]


def test_the_verdict_says_so_when_a_baseline_wins():
    first = "Ask at the bakery."
    rows = [{"question": QUESTION, "evidence": first, "documents": [first, f"{QUESTION} " * 3 + "Nobody knows."]}] * 8
    evaluation = evaluate(saved(rows), compressor=Compressor(max_tokens=8), ratios=[])
    assert str(evaluation).startswith("At the same size, Trimetric did worse than top chunks and truncation.")


def test_a_few_rows_prove_nothing(data):
    evaluation = evaluate(data, compressor=Compressor(max_tokens=60), rows=3, ratios=[])
    assert str(evaluation).startswith("On 3 rows, there is no clear difference")


def test_there_is_no_verdict_if_nothing_was_shortened(data):
    assert "shortened nothing" in str(evaluate(data, compressor=Compressor(max_tokens=5000), rows=1, ratios=[]))


@pytest.mark.parametrize(("accepted_loss", "budget"), [(2, 200), (50, 30)])
def test_the_recommendation_follows_the_accepted_loss(accepted_loss, budget):
    long = f"The lighthouse key is kept {'far away and ' * 20}at the mill."
    rows = [row("forge"), {"question": QUESTION, "evidence": long, "documents": [*samples.passages(8), long]}]
    evaluation = evaluate(saved(rows), budgets=[2, 30, 200, 400], accepted_loss=accepted_loss)
    assert evaluation.recommendation.keywords == {"max_tokens": budget}


def test_confidences_are_tried_beside_ratios_unless_values_are_named(data):
    assert all(f"| {setting} " in str(evaluate(data, rows=2)) for setting in ("confidence=0.9", "ratio=0.25"))
    assert "confidence=0.9" not in str(evaluate(data, rows=2, ratios=[0.25]))


def test_the_smallest_good_ratio_is_given_too(data):
    assert evaluate(data, arms=["raw", "trimetric"], rows=2, ratios=[0.5, 0.2]).recommended_ratio == 0.2


def test_every_lost_row_is_listed_as_text(data):
    evaluation = evaluate(data, compressor=Compressor(max_tokens=2), budgets=[3])
    assert [loss.id for loss in evaluation.losses] == list(PLACES)
    assert all(f"| {place} " in str(evaluation) for place in PLACES)
    assert evaluation.recommendation is None
    assert evaluation.to_html().count("<details") >= len(PLACES)
    assert "&lt;script&gt;school" in evaluation.to_html()
    assert "<script" not in evaluation.to_html() + evaluation._repr_html_()


def test_the_guard_is_checked_against_what_was_kept():
    misled = row("forge") | {"evidence": samples.passages(8)[3]}
    hopeless = row("dairy") | {"evidence": "on the moon"}
    evaluation = evaluate(
        saved([*[misled] * 9, row("mill"), hopeless]), compressor=Compressor(max_tokens=30), ratios=[]
    )
    assert (evaluation.guard.outputs, evaluation.guard.held.mean) == (10, 10)
    assert "too hopeful" in words_of(evaluation)
    assert "In 1 row the evidence is not in the context" in words_of(evaluation)
    assert len(evaluation.losses) == 9


def test_a_row_that_the_compressor_refuses_is_named_and_the_run_goes_on():
    rigid = {"id": "forge", "evidence": "key", "messages": [{"role": "system", "content": "Find the key. " * 30}]}
    evaluation = evaluate(saved([rigid, row("mill")]), compressor=Compressor(max_tokens=30), ratios=[])
    assert [bool(each.trials["trimetric"].failure) for each in evaluation.rows] == [True, False]
    assert [loss.id for loss in evaluation.losses] == ["forge"]
    assert "there is room for" in str(evaluation)


def test_a_reranker_is_added_on_request(data):
    class ByKeyword:
        def predict(self, pairs):
            return ["lighthouse" in passage for _, passage in pairs]

    evaluation = evaluate(data, compressor=Compressor(max_tokens=60), reranker=ByKeyword(), ratios=[])
    assert evaluation.arms["reranker"].evidence.mean == 100
    assert "The difference from a reranker could be chance." in words_of(evaluation)


def test_the_papers_arms_and_tables_are_behind_an_option(monkeypatch, capsys):
    monkeypatch.setattr("trimetric.evaluation.arms.has_neural_extra", lambda: False)
    data = saved([row("forge", 1), row("mill", 24), row("dairy", 60)])
    assert main(["eval", data, "--paper", "--ratios"]) == 0
    assert list(Evaluation.load("trimetric-eval.json").bands) == ["short", "medium", "long"]
    assert "Always-Lexical" in capsys.readouterr().out


def test_conversations_are_compressed_as_conversations():
    messages = small_talk(100)
    messages[41]["content"] = "The lighthouse key is at the bakery."
    data = saved([{"messages": messages, "query": "Where is the lighthouse key?", "evidence": [["at the bakery"]]}])
    arms = evaluate(data, compressor=Compressor(ratio=0.2), ratios=[]).arms
    assert (arms["trimetric"].evidence.mean, arms["truncate"].evidence.mean) == (100, 0)
    assert arms["trimetric"].tokens_saved > 75


@NEEDS_MODELS
def test_a_reader_fails_past_its_window_and_no_prompt_is_read_twice(monkeypatch):
    data = saved([row("bakery", 1), row("chapel", 24)])
    engine = get_engine("google/flan-t5-small", backend="transformers", window=600)
    options = {"engine": engine, "arms": ["raw", "trimetric"], "ratios": [], "cache": "cache"}
    first = evaluate(data, **options)
    monkeypatch.setattr(Reader, "_timed_answer", lambda *_: pytest.fail("read again"))
    second = evaluate(data, **options)
    close_engine()
    raw, ours = first.arms["raw"], first.arms["trimetric"]
    assert (raw.failures, raw.combined_f1.mean, raw.surviving_f1) == (50, 50, 100)
    assert (ours.failures, ours.combined_f1.mean) == (0, 100)
    assert second.rows[1].trials["trimetric"].read_ms == first.rows[1].trials["trimetric"].read_ms


@pytest.mark.parametrize("name", ["results-format-1.json", "results-format-1-with-reader.json"])
def test_results_of_format_1_open_whole(name):
    stored = Path(__file__).with_name(name)
    evaluation = Evaluation.load(stored)
    evaluation.save("again.json")
    assert json.loads(Path("again.json").read_bytes()) == json.loads(stored.read_bytes())
    assert "Always-Raw" in str(evaluation)
    assert evaluation.losses[0].question in evaluation.to_html()


def test_new_results_open_as_they_were_saved_and_later_ones_are_refused(data):
    evaluation = evaluate(data, compressor=Compressor(max_tokens=8), rows=2, budgets=[60])
    evaluation.save(path := Path("out.json"))
    assert Evaluation.load(path) == evaluation
    path.write_text(path.read_text().replace('"format": 2', '"format": 3'))
    with pytest.raises(ValueError, match="upgrade Trimetric"):
        Evaluation.load(path)


def test_no_file_is_overwritten_that_the_user_did_not_name(data, folder):
    names = ["index.html", "index.json.partial", "trimetric-eval.json", "trimetric-eval.html"]
    for name in names:
        Path(name).write_text("mine")
    for options in ([], ["-o", "index.json"]):
        assert main(["eval", data, "--rows", "1", "--ratios", *options]) == 0
    assert {Path(name).read_text() for name in names} == {"mine"}
    written = {path.name for path in folder.iterdir()} - {data, *names}
    assert written == {"index.json", "index-2.html", "trimetric-eval-2.json", "trimetric-eval-2.html"}


def test_named_results_are_replaced_with_their_report_unless_it_was_edited(data):
    command, report = ["eval", data, "--ratios", "-o", "out.json", "--rows"], Path("out.html")
    main([*command, "1"])
    main([*command, "2"])
    assert "This is 2 rows" in report.read_text(encoding="utf-8")
    report.write_bytes(edited := report.read_bytes() + b"My notes")
    main([*command, "3"])
    assert report.read_bytes() == edited


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--ratios", "2"], "--ratio"),
        (["--rows", "0"], "at least 1"),
        (["--accepted-loss", "-1"], "from 0 to 100"),
        (["--window", "9"], "need --model"),
        (["-o", "a/b/c.json"], "no folder"),
    ],
)
def test_wrong_options_are_refused_before_any_work(data, capsys, options, complaint):
    assert main(["eval", data, *options]) == 2
    assert complaint in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "content", "complaint"),
    [
        ("a.csv", "question,context\n", "has no rows"),
        ("a.txt", "question\tcontext\nWho?\tAnn", "only if its name ends in .csv"),
        ("a.csv", "question,answer,context\nWhere?,US,It left because of rain.", "none of the 1 rows has evidence"),
    ],
)
def test_data_with_nothing_to_measure_is_refused(name, content, complaint):
    Path(name).write_text(content)
    with pytest.raises(ValueError, match=complaint):
        evaluate(name)
