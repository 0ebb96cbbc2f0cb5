import json
from pathlib import Path

import numpy as np
import pytest

import samples
from engine_checks import MODEL
from trimetric import Compressor, close_engine, get_engine
from trimetric.cli import main
from trimetric.errors import EngineError, ModelError
from trimetric.evaluation.calibration import measure, run
from trimetric.evaluation.calibration.fit import fit_thresholds, harmful_above
from trimetric.evaluation.examples import Example

WORDS = np.linspace(500, 8000, 40)
EQUATION_6 = 3.39e-2 * WORDS**1.31
SAVED = WORDS * 1980 / 4332


@pytest.mark.parametrize("seed", range(3))
def test_the_papers_crossover_comes_out_of_its_equation(seed):
    encoding, saved = np.random.default_rng(seed).normal(1, 0.015, (2, len(WORDS))) * [EQUATION_6, SAVED]
    thresholds = fit_thresholds(WORDS, encoding, saved)
    assert thresholds.paying_range[1] == pytest.approx(4332, abs=185)
    assert thresholds.crossover_interval[0] < thresholds.paying_range[1] < thresholds.crossover_interval[1]


def test_a_constant_cost_gives_the_lower_threshold():
    low, _ = fit_thresholds(WORDS, 0.5 * EQUATION_6 + 400, SAVED).paying_range
    assert 0.5 * 3.39e-2 * low**1.31 + 400 == pytest.approx(low * 1980 / 4332, rel=0.01)


@pytest.mark.parametrize(("cost", "outcome"), [(9.0, "never pays"), (0.1, "always pays")])
def test_no_crossover_is_a_result(cost, outcome):
    assert fit_thresholds(WORDS, cost * WORDS, SAVED).outcome == outcome


def test_the_tree_finds_a_real_threshold_and_not_one_in_noise():
    generator = np.random.default_rng(0)
    density, noise = generator.uniform(0, 0.2, 40), generator.normal(0, 0.1, 40)
    assert harmful_above(density, noise + 0.5 * (density > 0.08)) == pytest.approx(0.08, abs=0.015)
    assert harmful_above(density, noise) is None


def test_a_real_run_resumes_and_writes_a_profile_that_routes(tiny_encoder, tmp_path, monkeypatch):
    close_engine()
    engine, output, timed = get_engine(MODEL, backend="transformers", window=900), tmp_path / "profile.json", []
    examples = [
        Example((samples.prose(800),)),
        Example(("The key is at the bakery. " + samples.prose(5),), "Where is the key?", ("bakery",)),
    ]
    time_text = measure.time_text

    def interrupted(text, *arguments):
        timed.append(text)
        if len(timed) == 7:
            raise KeyboardInterrupt
        return time_text(text, *arguments)

    monkeypatch.setattr(measure, "time_text", interrupted)
    monkeypatch.setattr(run, "_MIN_TIMED", 1)
    with pytest.raises(KeyboardInterrupt):
        run.calibrate(examples, engine, output, tmp_path / "profile.png", 12, str(tiny_encoder))
    profile, _ = run.calibrate(examples, engine, output, tmp_path / "profile.png", 12, str(tiny_encoder))
    close_engine()
    assert len(timed) == 12 + 2 + 1  # each text, a warm-up for each run, and the one that was interrupted
    assert sorted(path.name for path in tmp_path.iterdir()) == ["profile.json", "profile.png"]
    assert json.loads(output.read_text())["calibration"]["answered_questions"] == 1
    compressor = Compressor(profile=output, max_tokens=50)
    assert compressor.profile == profile
    assert compressor.compress(samples.passages(), "linen").report.profile == "calibrated"


def test_the_memory_sweep_tells_the_two_failures_apart(monkeypatch):
    def trial(text, engine, encoder):
        if engine.spec.gpu_memory_utilization < 0.5:
            raise EngineError("no KV cache")
        if engine.spec.gpu_memory_utilization > 0.8:
            raise ModelError("OutOfMemoryError")

    monkeypatch.setattr("trimetric.errors.find_spec", lambda name: True)
    engine = get_engine(MODEL, backend="vllm", window=900)
    with pytest.raises(ValueError, match="needs vLLM and a GPU"):
        monkeypatch.setattr(run.gpu, "memory", lambda: None) or run.sweep_memory([], engine)
    monkeypatch.setattr(run.gpu, "memory", lambda: "a GPU")
    monkeypatch.setattr(type(engine), "start", lambda self: self)
    monkeypatch.setattr(measure, "time_text", trial)
    outcomes = run.sweep_memory([Example((samples.prose(800),))], engine)
    assert [outcome.split(":")[0] for outcome in outcomes.values()] == ["engine", *["stable"] * 7, "encoder"]


def test_a_format_1_profile_opens_whole():
    path = Path(__file__).with_name("profile-format-1.json")
    stored, profile = json.loads(path.read_text())["profile"], Compressor(profile=path).profile
    assert {name: getattr(profile, name) for name in stored} == stored | {"encoder_ms": tuple(stored["encoder_ms"])}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "is not JSON"),
        ("[]", "not written by"),
        ('{"format": 2, "profile": {}}', "upgrade"),
        ('{"format": 1, "profile": {"name": "x", "low_words": "many"}}', "low_words"),
        ('{"format": 1, "profile": {"name": "x", "low_word": 5}}', "low_word"),
    ],
)
def test_a_bad_profile_names_the_cause(tmp_path, content, message):
    (tmp_path / "profile.json").write_text(content)
    with pytest.raises(ValueError, match=message):
        Compressor(profile=tmp_path / "profile.json")


def test_data_files(tmp_path, capsys):
    path = tmp_path / "rows.jsonl"
    path.write_bytes('\ufeff{"context": "a", "input": "b?", "answer": 3}\r\n\r\n{"documents": ["c", "d"]}'.encode())
    assert main(["calibrate", str(path), "--model", MODEL, "-o", str(tmp_path / "out.json")]) == 2
    assert "needs 8,000 words" in capsys.readouterr().err
