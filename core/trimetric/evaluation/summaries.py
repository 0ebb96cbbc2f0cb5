"""Each arm's figures, from the rows. Failures and the oracle are counted as in arXiv 2609.17564, section 5."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from trimetric.evaluation.arms import ARMS, OURS, RAW
from trimetric.evaluation.records import Comparison, Row, Summary, Trial
from trimetric.evaluation.statistics import estimate, paired_p, share
from trimetric.settings import Prices


def score(trial: Trial, quality: str) -> float | None:
    """From 0 to 100, or None if the row has nothing to judge by."""
    value = trial.f1 if quality == "f1" else trial.evidence
    return 0 if trial.failure else None if value is None else 100 * value


def tokens_sent(rows: Sequence[Row], arm: str) -> int:
    """A row that failed before it had any output saved nothing."""
    trials = ((row, row.trials[arm]) for row in rows)
    return sum(row.tokens if trial.failure and not trial.tokens else trial.tokens for row, trial in trials)


def summarise(rows: Sequence[Row], arm: str, prices: Prices) -> Summary:
    trials = [row.trials[arm] for row in rows]
    survivors = [trial for trial in trials if not trial.failure]
    f1s = [100 * trial.f1 for trial in survivors if trial.f1 is not None]
    has_reader = any(trial.f1 is not None for row in rows for trial in row.trials.values())
    sent, whole = tokens_sent(rows, arm), sum(row.tokens for row in rows) or 1
    compute = prices.compute_tokens(sum(trial.compress_ms for trial in trials))
    routed = [(row.trials[arm].route, row.oracle) for row in rows]
    return Summary(
        rows=len(rows),
        failures=round(100 - 100 * len(survivors) / len(rows), 2),
        combined_f1=estimate(f1s + [0] * (len(trials) - len(survivors))) if has_reader else None,
        surviving_f1=round(fmean(f1s), 2) if f1s else None,
        evidence=share([trial.evidence for trial in trials if trial.evidence is not None]),
        latency_ms=estimate([trial.latency_ms for trial in survivors]),
        alignment=share([route == oracle for route, oracle in routed if route and oracle]),
        tokens_saved=round(100 - 100 * sent / whole, 2),
        net_cost_saved=round(100 - 100 * (sent + compute) / whole, 2),
        routes=Counter(trial.route for trial in trials if trial.route),
    )


def compare(rows: Sequence[Row], quality: str) -> list[Comparison]:
    others = [arm for arm in ARMS if arm != OURS and {arm, OURS} <= rows[0].trials.keys()]
    cases = [(arm, False) for arm in others]
    if RAW in others and any(row.trials[RAW].failure for row in rows):
        cases.append((RAW, True))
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


def is_lost(row: Row) -> bool:
    """Whether Trimetric failed on the row, dropped its evidence, or made the reader's answer worse."""
    ours, raw = row.trials[OURS], row.trials.get(RAW)
    if ours.failure:
        return True
    has_evidence = raw.evidence if raw else row.has_evidence
    is_worse = raw is not None and raw.f1 is not None and ours.f1 is not None and ours.f1 < raw.f1
    return bool(has_evidence and not ours.evidence) or is_worse
