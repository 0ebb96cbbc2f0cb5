"""A whole evaluation."""

from collections.abc import Iterable, Sequence
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import get_args

from tqdm.auto import tqdm

from trimetric.cache import Cache, clear_cache
from trimetric.compressor import Compressor
from trimetric.engines.engine import Engine
from trimetric.evaluation.advice import ACCEPTED_LOSS, check_guard, guarded_trials, recommend
from trimetric.evaluation.arms import ARMS, OURS, PAPER_ARMS, choose_arms
from trimetric.evaluation.baselines import DEFAULT_RERANKER
from trimetric.evaluation.examples import ROW_READERS, Example, read_examples
from trimetric.evaluation.journal import Journal
from trimetric.evaluation.judge import Judge
from trimetric.evaluation.paper_arms import PaperArms
from trimetric.evaluation.reader import Reader
from trimetric.evaluation.records import Band, Loss, Row, Summary
from trimetric.evaluation.results import FORMAT, Evaluation
from trimetric.evaluation.summaries import compare, summarise
from trimetric.evaluation.sweep import SIZE_KEYWORDS, own_setting, settings_to_try, with_setting
from trimetric.evaluation.trials import Trials
from trimetric.models.inference import CachedModel, Reranker
from trimetric.models.loading import load
from trimetric.models.profiles import PAPER
from trimetric.result import collect_reports
from trimetric.settings import Prices

File = str | PathLike[str]


def evaluate(
    data: File | Iterable[File],
    *,
    compressor: Compressor | None = None,
    engine: Engine | None = None,
    accepted_loss: float = ACCEPTED_LOSS,
    rows: int | None = None,
    arms: Sequence[str] | None = None,
    reranker: str | Reranker | None = None,
    paper: bool = False,
    paper_encoder: str | None = None,
    confidences: Sequence[float] | None = None,
    ratios: Sequence[float] | None = None,
    budgets: Sequence[int] | None = None,
    cache: File | None = None,
) -> Evaluation:
    """Compare Trimetric, at the same size, with what you would do without it, on the rows of your files.

    With an `engine`, that model answers each question. Without one, the measure is whether the evidence was kept.
    `accepted_loss` is how many points the recommended setting may lose, and `rows` takes only the first so many.
    `reranker` and `paper` add arms. `confidences`, `ratios` and `budgets` name the settings to try.
    `cache` is a file that keeps the slow work, so that a run can be resumed or repeated.
    """
    paths = [Path(path) for path in ([data] if isinstance(data, str | PathLike) else data)]
    if rows is not None and rows < 1:
        raise ValueError("rows must be at least 1")
    if not 0 <= accepted_loss <= 100:
        raise ValueError("the accepted loss must be from 0 to 100 points")
    arms = choose_arms(arms, reranker is not None, with_paper=paper or bool(paper_encoder and not arms))
    compressor = (compressor or Compressor()).with_options(**{"engine": engine} if engine else {})
    tried = settings_to_try(compressor, {"confidence": confidences, "ratio": ratios, "max_tokens": budgets})
    sweep = {arm: with_setting(compressor, setting) for arm, setting in tried.items()}
    everything = read_examples(paths)
    usable = _judgeable(everything, has_reader=engine is not None)

    settings, journal = compressor.freeze(), Journal(Path(cache) if cache else None)
    reranker = (reranker or DEFAULT_RERANKER) if "reranker" in arms else None
    judge = Judge(settings.active_tokenizer.count, Reader(engine, journal) if engine else None)
    trials = Trials(compressor, arms, sweep, judge, PaperArms(arms, journal, paper_encoder), _loaded(reranker))
    _warm_up(trials)
    with collect_reports() as reports:
        measured, losses = _measure(trials, usable[:rows])

    quality, prices = "f1" if engine else "evidence", compressor.prices or Prices()
    own = {OURS: own_setting(compressor)} if OURS in arms else {}
    tried_ratios = {arm: setting for arm, setting in tried.items() if "ratio" in setting}
    best_ratio = recommend(measured, tried_ratios, quality, accepted_loss)
    return Evaluation(
        format=FORMAT,
        setup={
            "trimetric": version("trimetric"),
            "data": [path.name for path in paths],
            "skipped_rows": len(everything) - len(usable),
            "reader": engine and {"model": engine.spec.model, "backend": engine.backend, "window": engine.window},
            "profile": settings.active_profile.name,
            **{keyword: getattr(compressor, keyword, None) for keyword in SIZE_KEYWORDS},
            "accepted_loss": accepted_loss,
            "reranker": reranker if isinstance(reranker, str | None) else type(reranker).__name__,
            "paper_encoder": paper_encoder or PAPER.encoder,
            "per_million_tokens": prices.per_million_tokens,
            "per_compute_hour": prices.per_compute_hour,
            "fallbacks": sorted({reason for report in reports for reason in report.fallbacks}),
        },
        quality=quality,
        arms={arm: summarise(measured, arm, prices) for arm in measured[0].trials},
        bands=_by_band(measured, prices) if PAPER_ARMS.keys() & arms else {},
        comparisons=compare(measured, quality),
        recommended_ratio=best_ratio.keywords["ratio"] if best_ratio else None,
        losses=losses,
        rows=measured,
        recommendation=recommend(measured, own | tried, quality, accepted_loss),
        guard=check_guard(guarded_trials(measured, own)),
    )


def _judgeable(examples: list[Example], has_reader: bool) -> list[Example]:
    if not examples:
        raise ValueError("the data has no rows")
    if not any(each.question or each.answers or each.evidence for each in examples):
        raise ValueError(
            "the data has no 'question', 'answer' or 'evidence' field "
            f"(a file is read as rows only if its name ends in {', '.join(ROW_READERS)})"
        )
    if has_reader:
        usable, need = [each for each in examples if each.question and each.answers], "a question and an answer"
    else:
        usable = [each for each in examples if each.evidence]
        need = "evidence, or an answer that stands in its context; for other answers, name a model to read"
    if not usable:
        raise ValueError(f"none of the {len(examples)} rows has {need}")
    return usable


def _loaded(reranker: str | Reranker | None) -> Reranker | None:
    return CachedModel(load("reranker", reranker), Cache()) if isinstance(reranker, str) else reranker


def _warm_up(trials: Trials) -> None:
    """No row's time should include loading a model, nor gain from an earlier run over the same text."""
    if trials.judge.reader:
        trials.judge.reader.engine.start()
    trials.paper.warm_up()
    # The word pruner is large and few requests use it, so unless it was asked for it is loaded on first use.
    route = "lexical" if trials.compressor.route == "auto" else trials.compressor.route
    trials.compressor.with_options(route=route).warm_up()
    clear_cache()


def _measure(trials: Trials, examples: list[Example]) -> tuple[list[Row], list[Loss]]:
    rows, losses = [], []
    for example in tqdm(examples, "evaluating", unit="row", leave=False, disable=None):
        try:
            row, loss = trials.measure(example)
        except ValueError as error:
            raise ValueError(f"{example.id}: {error}") from error
        rows.append(row)
        if loss:
            losses.append(loss)
    return rows, losses


def _by_band(rows: list[Row], prices: Prices) -> dict[Band, dict[str, Summary]]:
    bands = {band: own for band in get_args(Band) if (own := [row for row in rows if row.band == band])}
    arms = [arm for arm in rows[0].trials if arm in ARMS]
    return {band: {arm: summarise(own, arm, prices) for arm in arms} for band, own in bands.items()}
