"""The measures of arXiv 2609.17564, section 5, from the rows of an evaluation."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

import numpy as np
from scipy import stats

from trimetric.evaluation.arms import ARMS, OURS, TOLERANCE, sweep_arm
from trimetric.evaluation.records import Comparison, Estimate, Row, Summary, Trial
from trimetric.settings import Prices

RESAMPLES = 10_000
_BATCH = 500  # resamples at a time, which bounds the memory


def estimate(values: Sequence[float]) -> Estimate | None:
    if not values:
        return None
    low = high = mean = fmean(values)
    if len(set(values)) > 1:
        options = {"n_resamples": RESAMPLES, "batch": _BATCH, "method": "percentile", "rng": 0}
        low, high = stats.bootstrap((values,), np.mean, **options).confidence_interval
    return Estimate(mean=round(mean, 2), low=round(low, 2), high=round(high, 2))


def paired_p(differences: Sequence[float]) -> float:
    """Two-sided, by permuting the signs."""
    if len(differences) < 2:
        return 1.0
    options = {"n_resamples": RESAMPLES, "batch": _BATCH, "permutation_type": "samples", "rng": 0}
    return float(stats.permutation_test((differences,), np.mean, **options).pvalue)


def score(trial: Trial, quality: str) -> float | None:
    """From 0 to 100, or None if the row has nothing to judge by."""
    value = trial.f1 if quality == "f1" else trial.evidence
    return 0 if trial.failure else None if value is None else 100 * value


def summarise(rows: Sequence[Row], arm: str, prices: Prices) -> Summary:
    trials = [row.trials[arm] for row in rows]
    survivors = [trial for trial in trials if not trial.failure]
    f1s = [100 * trial.f1 for trial in survivors if trial.f1 is not None]
    has_reader = any(trial.f1 is not None for row in rows for trial in row.trials.values())
    # A row that failed before it had any output saved nothing.
    sent = sum(row.trials[arm].tokens or row.tokens * bool(row.trials[arm].failure) for row in rows)
    scorer, whole = prices.compute_tokens(sum(trial.compress_ms for trial in trials)), sum(row.tokens for row in rows)
    return Summary(
        rows=len(rows),
        failures=round(100 - 100 * len(survivors) / len(rows), 2),
        combined_f1=estimate(f1s + [0] * (len(trials) - len(survivors))) if has_reader else None,
        surviving_f1=round(fmean(f1s), 2) if f1s else None,
        evidence=estimate([100 * trial.evidence for trial in trials if trial.evidence is not None]),
        latency_ms=estimate([trial.latency_ms for trial in survivors]),
        alignment=estimate([100 * (row.trials[arm].route == row.oracle) for row in rows if row.oracle]),
        tokens_saved=round(100 - 100 * sent / (whole or 1), 2),
        net_cost_saved=round(100 - 100 * (sent + scorer) / (whole or 1), 2),
        routes=Counter(trial.route for trial in trials),
    )


def compare(rows: Sequence[Row], quality: str) -> list[Comparison]:
    others = [arm for arm in ARMS if arm != OURS and {arm, OURS} <= rows[0].trials.keys()]
    cases = [(arm, False) for arm in others]
    cases += [("raw", True)] * ("raw" in others and any(row.trials["raw"].failure for row in rows))
    comparisons = []
    for arm, where_it_works in cases:
        gains = differences(rows, OURS, arm, quality, where_it_works)
        if difference := estimate(gains):
            p = round(paired_p(gains), 4)
            comparisons.append(
                Comparison(against=arm, where_it_works=where_it_works, rows=len(gains), difference=difference, p=p)
            )
    return comparisons


def differences(rows: Sequence[Row], arm: str, other: str, quality: str, where_it_works: bool) -> list[float]:
    pairs = (
        (score(row.trials[arm], quality), score(row.trials[other], quality))
        for row in rows
        if not (where_it_works and row.trials[other].failure)
    )
    return [own - theirs for own, theirs in pairs if own is not None and theirs is not None]


def recommend(rows: Sequence[Row], ratios: Sequence[float], quality: str) -> float | None:
    """The smallest ratio that is within the tolerance of Raw, on the rows that Raw could read."""
    if "raw" not in rows[0].trials:
        return None
    gains = {ratio: differences(rows, sweep_arm(ratio), "raw", quality, where_it_works=True) for ratio in ratios}
    return min((ratio for ratio, each in gains.items() if each and fmean(each) >= -TOLERANCE), default=None)
