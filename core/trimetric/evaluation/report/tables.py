"""The tables that stand behind the verdict."""

from collections.abc import Iterator
from itertools import pairwise
from statistics import fmean

from trimetric.evaluation.advice import check_guard, guarded_trials
from trimetric.evaluation.arms import ARMS, BASELINES, OURS, PAPER_ARMS
from trimetric.evaluation.records import Comparison, Loss, Measurements, Row
from trimetric.evaluation.report.paper_tables import paper_tables
from trimetric.evaluation.report.table import Table
from trimetric.evaluation.report.wording import interval, label
from trimetric.evaluation.statistics import SIGNIFICANCE
from trimetric.evaluation.summaries import is_lost, tokens_sent

_ESTIMATE_BANDS = (0, 50, 80, 90, 95, 100)  # narrower near the top, where most estimates lie


def tables(evaluation: Measurements) -> Iterator[Table]:
    if arms := [arm for arm in evaluation.arms if arm in ARMS and arm not in PAPER_ARMS]:
        yield _comparison(evaluation, arms)
    ours = [arm for arm in evaluation.arms if arm == OURS or arm not in ARMS]
    if set(ours) - {OURS}:
        yield _sweep(evaluation, ours)
    if guarded_trials(evaluation.rows, ours):
        yield _reliability(evaluation, ours)
    yield from paper_tables(evaluation)


def lost_rows(evaluation: Measurements) -> list[tuple[Row, Loss | None]]:
    """Results of format 1 hold the text of only their five worst rows."""
    rows = list(filter(is_lost, evaluation.rows)) if OURS in evaluation.arms else []
    if evaluation.format > 1:
        return list(zip(rows, evaluation.losses, strict=True))
    losses = {loss.id: loss for loss in evaluation.losses}
    return [(row, losses.get(row.id)) for row in rows]


def what_happened(row: Row) -> dict[str, str]:
    """Say how a row was lost, whether the guard saw it coming, and which baselines kept its evidence."""
    ours = row.trials[OURS]
    cause = "the evidence was dropped" if ours.evidence is False else "the answer got worse"
    verdict = {True: "passed", False: "failed", None: ""}[ours.guard_passed]
    return {
        "loss": ours.failure or cause,
        "guard": verdict if ours.guard_estimate is None else f"{verdict} at {ours.guard_estimate:.0%}",
        "kept by": ", ".join(label(arm) for arm, trial in row.trials.items() if arm in BASELINES and trial.evidence),
    }


def _comparison(evaluation: Measurements, arms: list[str]) -> Table:
    leads = {each.against: _lead(each) for each in evaluation.comparisons if each.against in BASELINES}
    rows = [
        {"": label(arm)}
        | _figures(evaluation, arm)
        | {
            "Trimetric's lead": leads.get(arm, ""),
            "ms a row": f"{fmean(row.trials[arm].compress_ms for row in evaluation.rows):,.1f}",
        }
        for arm in arms
    ]
    return Table.of("The comparison, with 95% intervals in brackets", rows)


def _lead(comparison: Comparison) -> str:
    points = f"{comparison.difference.mean:+z.1f}"
    return points if comparison.p < SIGNIFICANCE else f"{points}, which could be chance"


def _sweep(evaluation: Measurements, arms: list[str]) -> Table:
    rows = []
    for arm in arms:
        is_best = evaluation.recommendation is not None and arm == evaluation.recommendation.arm
        name = ("your settings" if arm == OURS else label(arm)) + (" (recommended)" if is_best else "")
        rows.append({"": name} | _figures(evaluation, arm))
    return Table.of("Trimetric with other settings", rows)


def _reliability(evaluation: Measurements, arms: list[str]) -> Table:
    trials, rows = guarded_trials(evaluation.rows, arms), []
    for low, high in pairwise(_ESTIMATE_BANDS):
        band = [trial for trial in trials if low <= min(100 * (trial.guard_estimate or 0), 99) < high]
        if check := check_guard(band):
            rows.append(
                {
                    "estimate": f"{low}% to {high}%",
                    "outputs": f"{check.outputs:,}",
                    "expected to hold the evidence, %": f"{check.estimated:.0f}",
                    "held it, %": f"{check.held.mean:.0f}",
                }
            )
    return Table.of("The guard's estimates, over all the settings tried", rows)


def _figures(evaluation: Measurements, arm: str) -> dict[str, str]:
    summary = evaluation.arms[arm]
    return {
        "tokens a row": f"{tokens_sent(evaluation.rows, arm) / len(evaluation.rows):,.0f}",
        "saved, %": f"{summary.tokens_saved:z.0f}",
        "evidence kept, %": interval(summary.evidence),
        "answer F1": interval(summary.combined_f1, ".1f"),
        "failed, %": f"{summary.failures:.3g}" if summary.failures else "",
    }
