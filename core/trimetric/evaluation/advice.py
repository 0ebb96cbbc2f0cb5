"""Which setting suits the user's rows, and whether the guard can be believed on them."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean

from trimetric.evaluation.arms import RAW
from trimetric.evaluation.records import Estimate, GuardCheck, Recommendation, Row, Trial
from trimetric.evaluation.statistics import estimate, share
from trimetric.evaluation.summaries import differences, tokens_sent
from trimetric.evaluation.sweep import Setting

ACCEPTED_LOSS = 2.0  # points; the quality target of the design that Trimetric follows


def recommend(
    rows: Sequence[Row], settings: Mapping[str, Setting], quality: str, accepted_loss: float
) -> Recommendation | None:
    """Choose the setting that sends the fewest tokens, of those that save some and lose no more than is accepted."""
    if RAW not in rows[0].trials:
        return None
    for arm in sorted(settings, key=lambda arm: tokens_sent(rows, arm)):
        loss = loss_of(rows, arm, quality)
        if loss and loss.mean <= accepted_loss and tokens_sent(rows, arm) < tokens_sent(rows, RAW):
            return Recommendation(arm=arm, keywords=settings[arm], loss=loss)
    return None


def loss_of(rows: Sequence[Row], arm: str, quality: str) -> Estimate | None:
    """Return the points that the arm loses against no compression, on the rows whose whole text could be read."""
    gains = differences(rows, arm, RAW, quality, where_it_works=True)
    return estimate([-gain for gain in gains]) if quality == "f1" else share([gain < 0 for gain in gains])


def guarded_trials(rows: Iterable[Row], arms: Iterable[str]) -> list[Trial]:
    """The guard is not to blame for evidence that the context never had, so such rows are left out."""
    names = list(arms)
    trials = (row.trials[arm] for row in rows if row.has_evidence for arm in names)
    return [trial for trial in trials if trial.guard_estimate is not None]


def check_guard(trials: Sequence[Trial]) -> GuardCheck | None:
    estimates = [trial.guard_estimate for trial in trials if trial.guard_estimate is not None]
    held = share([bool(trial.evidence) for trial in trials])
    return GuardCheck(outputs=len(trials), estimated=round(100 * fmean(estimates), 2), held=held) if held else None
