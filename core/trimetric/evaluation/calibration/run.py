"""A whole calibration, and the sweep of GPU memory settings."""

from dataclasses import asdict, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
from tqdm import tqdm

from trimetric.compressor import Compressor
from trimetric.engines import gpu
from trimetric.engines.engine import Engine, close_engine, get_engine
from trimetric.errors import EngineError, ModelError
from trimetric.evaluation.calibration import measure
from trimetric.evaluation.calibration.corpus import graded_texts
from trimetric.evaluation.calibration.fit import Thresholds, fit_thresholds, harmful_above
from trimetric.evaluation.calibration.plot import save_plot
from trimetric.evaluation.examples import Example
from trimetric.evaluation.journal import Journal
from trimetric.evaluation.reader import Reader
from trimetric.models.backends import Backend
from trimetric.models.loading import load
from trimetric.models.profile_file import write_profile
from trimetric.models.profiles import Profile, resolve_profile

MIN_DOCUMENTS = 30
SWEEP = (0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85)
_MIN_TIMED = 5


def calibrate(
    examples: list[Example],
    engine: Engine,
    output: Path,
    plot: Path,
    documents: int = MIN_DOCUMENTS,
    encoder_name: str | None = None,
) -> tuple[Profile, Thresholds]:
    """Write a profile to `output` and a picture of the timings to `plot`."""
    texts = graded_texts(examples, documents)
    if sum(engine.count_messages(measure.uncached_prompt(text)) < engine.window for text in texts) < _MIN_TIMED:
        raise ValueError(f"a window of {engine.window} tokens holds too few of the texts to time; raise it")
    profile = _starting_profile(engine, encoder_name)
    progress = output.with_name(output.name + ".progress")
    journal = Journal(progress, (engine.spec, profile))
    engine.start()
    encoder = _encoder(profile)
    measure.time_text(min(texts, key=len), engine, encoder)  # first calls are slow

    timings = [
        journal.recall(text, partial(measure.time_text, text, engine, encoder)) for text in tqdm(texts, "timing")
    ]
    words, (encoding_ms, saved_ms) = np.array([len(text.split()) for text in texts], float), np.array(timings).T
    thresholds = fit_thresholds(words, encoding_ms, saved_ms)
    # Where it never pays, the Neural band is empty and short text stays Raw as before.
    low, crossover = thresholds.paying_range or (profile.low_words, profile.low_words - 1)
    curves = thresholds.curves
    profile = replace(
        profile,
        name="calibrated",
        low_words=low,
        crossover_words=crossover,
        encoder_ms=(curves.scale, curves.exponent, curves.constant),
        saved_ms_per_word=2 * curves.saved_per_word,
        reranker_ms_per_token=measure.reranker_ms_per_token(
            max(texts, key=len), load("reranker", profile.reranker or "")
        ),
    )
    profile, answered = _with_secondary_thresholds(profile, examples, Reader(engine, journal), documents)

    save_plot(plot, words, encoding_ms, saved_ms, thresholds)
    record = {
        "model": engine.spec.model,
        "backend": engine.backend,
        "window": engine.window,
        **asdict(thresholds),
        "answered_questions": answered,
        "timings": [
            {"words": int(length), "encoding_ms": encoding, "saved_ms": None if np.isnan(saved) else saved}
            for length, (encoding, saved) in zip(words, timings, strict=True)
        ],
    }
    write_profile(output, profile, record)
    progress.unlink()
    return profile, thresholds


def sweep_memory(examples: list[Example], engine: Engine, encoder_name: str | None = None) -> dict[float, str]:
    """Start the engine at each utilisation, and see whether a long prompt and the encoder both run (Table 1)."""
    if engine.backend != "vllm" or gpu.memory() is None:
        raise ValueError("--memory needs vLLM and a GPU that NVML can read")
    text, spec, outcomes = max(graded_texts(examples, 2), key=len), engine.spec, {}
    while engine.count_messages(measure.uncached_prompt(text)) >= engine.window:
        text = text[: len(text) * 9 // 10]
    for utilization in tqdm(SWEEP, "sweeping"):
        close_engine()
        trial = get_engine(
            spec.model, backend="vllm", window=spec.window, gpu_memory_utilization=utilization, options=spec.options
        )
        try:
            measure.time_text(text, trial.start(), _encoder(_starting_profile(trial, encoder_name)))
            outcomes[utilization] = "stable"
        except EngineError as error:
            outcomes[utilization] = f"engine: {error}"
        except ModelError as error:
            outcomes[utilization] = f"encoder: {error}"
    close_engine()
    return outcomes


def _starting_profile(engine: Engine, encoder_name: str | None) -> Profile:
    profile = resolve_profile("gpu" if gpu.has_gpu() else "cpu", beside_engine=engine.is_local)
    return replace(profile, encoder=encoder_name or profile.encoder)


def _encoder(profile: Profile) -> Backend:
    return load("encoder", profile.encoder or "", profile.device)


def _with_secondary_thresholds(
    profile: Profile, examples: list[Example], reader: Reader, most: int
) -> tuple[Profile, int]:
    """The paper's thresholds stand unless the answers show better ones."""
    asked = (each for each in examples if each.question and each.answers and reader.fits(each.text, each.question))
    if not (chosen := list(islice(asked, most))):
        return profile, 0
    neural = Compressor(profile=profile, route="neural", ratio=0.5, engine=reader.engine)
    losses = [measure.answer_loss(each, reader, neural) for each in tqdm(chosen, "answering")]
    density, variety, f1_lost = np.array(losses).T
    return replace(
        profile,
        max_keyword_density=harmful_above(density, f1_lost) or profile.max_keyword_density,
        max_type_token_ratio=harmful_above(variety, f1_lost) or profile.max_type_token_ratio,
    ), len(chosen)
