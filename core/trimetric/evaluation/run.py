"""A whole evaluation."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import get_args

from tqdm.auto import tqdm

from trimetric.compressor import Compressor
from trimetric.engines.engine import Engine
from trimetric.errors import has_neural_extra
from trimetric.evaluation import statistics
from trimetric.evaluation.arms import ARMS, OURS
from trimetric.evaluation.examples import Example, read_examples
from trimetric.evaluation.journal import Journal
from trimetric.evaluation.reader import Reader
from trimetric.evaluation.records import Band, Loss, Row
from trimetric.evaluation.results import Evaluation
from trimetric.evaluation.trials import Trials
from trimetric.models.profiles import PAPER
from trimetric.settings import Prices

File = str | PathLike[str]

RATIOS = (0.1, 0.15, 0.25, 0.35, 0.5, 0.7)
_MODEL_FREE_ARMS = ("raw", "lexical", OURS)
_LOSSES = 5


def evaluate(
    data: File | Iterable[File],
    *,
    engine: Engine | None = None,
    compressor: Compressor | None = None,
    arms: Sequence[str] | None = None,
    ratios: Sequence[float] = RATIOS,
    rows: int | None = None,
    paper_encoder: str | None = None,
    cache: File | None = None,
) -> Evaluation:
    """Compare Trimetric with the paper's systems on your files.

    `engine` answers the questions; without one, only the evidence kept is measured. `rows` takes the first so many.
    `cache` is a file that keeps the slow work, so that a run can be resumed or repeated.
    """
    paths = [data] if isinstance(data, str | PathLike) else list(data)
    arms = list(arms or (ARMS if has_neural_extra() else _MODEL_FREE_ARMS))
    if unknown := [arm for arm in arms if arm not in ARMS]:
        raise ValueError(f"there is no arm {unknown[0]!r}; choose from {', '.join(ARMS)}")
    if rows is not None and rows < 1:
        raise ValueError("rows must be at least 1")
    compressor = (compressor or Compressor()).with_options(**{"engine": engine} if engine else {})
    ratios = sorted(set(map(float, ratios)))
    if not all(0 < ratio <= 1 for ratio in ratios):
        raise ValueError("ratios must be above 0 and at most 1")
    usable = _judgeable(everything := read_examples(paths), has_reader=engine is not None)
    examples = usable[:rows]
    journal = Journal(Path(cache) if cache else None)
    trials = Trials(compressor, arms, ratios, Reader(engine, journal) if engine else None, journal, paper_encoder)
    if engine:
        engine.start()
    trials.warm_up()
    measured = [trials.row(example) for example in tqdm(examples, "evaluating", unit="row")]

    quality, prices = "f1" if engine else "evidence", compressor.prices or Prices()
    bands = {band: own for band in get_args(Band) if (own := [row for row in measured if row.band == band])}
    names = list(measured[0].trials)
    return Evaluation(
        setup={
            "trimetric": version("trimetric"),
            "data": [Path(path).name for path in paths],
            "skipped_rows": len(everything) - len(usable),
            "reader": engine and {"model": engine.spec.model, "backend": engine.backend, "window": engine.window},
            "profile": compressor.freeze().active_profile.name,
            "max_tokens": compressor.max_tokens,
            "ratio": compressor.ratio,
            "paper_encoder": paper_encoder or PAPER.encoder,
            "per_million_tokens": prices.per_million_tokens,
            "per_compute_hour": prices.per_compute_hour,
        },
        quality=quality,
        arms={arm: statistics.summarise(measured, arm, prices) for arm in names},
        bands={
            band: {arm: statistics.summarise(own, arm, prices) for arm in names if arm in ARMS}
            for band, own in bands.items()
        },
        comparisons=statistics.compare(measured, quality),
        recommended_ratio=statistics.recommend(measured, ratios, quality),
        losses=_losses(examples, measured, compressor, quality),
        rows=measured,
    )


def _judgeable(examples: list[Example], has_reader: bool) -> list[Example]:
    if has_reader:
        usable, need = [each for each in examples if each.question and each.answers], "a question and an answer"
    else:
        usable = [each for each in examples if each.evidence]
        need = "evidence, or an answer that stands in its context; for other answers, name a model to read"
    if not usable:
        raise ValueError(f"none of the {len(examples)} rows has {need}")
    return usable


def _losses(examples: list[Example], rows: list[Row], compressor: Compressor, quality: str) -> list[Loss]:
    if not {"raw", OURS} <= rows[0].trials.keys():
        return []
    gains = [sum(statistics.differences([row], OURS, "raw", quality, where_it_works=True)) for row in rows]
    worst = [at for at in sorted(range(len(rows)), key=gains.__getitem__) if gains[at] < 0 and examples[at].documents]
    losses = []
    for example in (examples[at] for at in worst[:_LOSSES] if not rows[at].trials[OURS].failure):
        kept = {chunk.index: chunk.spans for chunk in compressor.compress(example.documents, example.question).chunks}
        spans = [kept.get(index, []) for index in range(len(example.documents))]
        answers = list(example.answers or example.evidence[0])
        losses.append(
            Loss(id=example.id, question=example.question, answers=answers, chunks=list(example.documents), spans=spans)
        )
    return losses
