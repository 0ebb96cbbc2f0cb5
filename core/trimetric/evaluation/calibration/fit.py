"""From timings to thresholds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import nnls
from sklearn.tree import DecisionTreeRegressor

from trimetric.evaluation.calibration.corpus import SHORTEST
from trimetric.text.words import Floats

NO_CROSSOVER = 100_000  # words; the curves are not trusted any further out
_EXPONENTS = np.arange(0.5, 2.505, 0.01)
_RESAMPLES = 200
_MIN_LEAF = 4


@dataclass(frozen=True)
class Curves:
    """Encoding takes scale·words^exponent + constant, and halving the text saves saved_per_word·words. In ms."""

    scale: float
    exponent: float
    constant: float
    saved_per_word: float

    def encoding(self, words: Floats) -> Floats:
        return self.scale * words**self.exponent + self.constant

    def paying_range(self) -> tuple[int, int] | None:
        """The lengths at which encoding takes less than it saves."""
        words = np.arange(SHORTEST, NO_CROSSOVER + 1, dtype=np.float64)
        paying = words[self.encoding(words) < self.saved_per_word * words]
        return (int(paying[0]), int(paying[-1])) if len(paying) else None


@dataclass(frozen=True)
class Thresholds:
    outcome: Literal["never pays", "always pays", "pays in a band"]
    curves: Curves
    paying_range: tuple[int, int] | None
    low_interval: tuple[int, int] | None  # 95%, over the resamples in which it pays at all
    crossover_interval: tuple[int, int] | None
    paying_resamples: float


def fit_curves(words: Floats, encoding_ms: Floats, saved_ms: Floats) -> Curves:
    """`saved_ms` is NaN for a text that was too long for the engine's window.

    For a given exponent the fit is linear, so trying each one finds the best with no starting guess to go wrong.
    """
    fits = [nnls(np.stack([(words / 1000) ** power, np.ones(len(words))], axis=1), encoding_ms) for power in _EXPONENTS]
    best = int(np.argmin([residual for _, residual in fits]))
    (scale, constant), exponent = fits[best][0], round(float(_EXPONENTS[best]), 2)
    timed = ~np.isnan(saved_ms)
    slope = words[timed] @ saved_ms[timed] / (words[timed] @ words[timed] or 1)
    return Curves(float(scale / 1000**exponent), exponent, float(constant), max(float(slope), 0.0))


def fit_thresholds(words: Floats, encoding_ms: Floats, saved_ms: Floats) -> Thresholds:
    curves = fit_curves(words, encoding_ms, saved_ms)
    paying = curves.paying_range()
    draws = np.random.default_rng(0).integers(len(words), size=(_RESAMPLES, len(words)))
    ranges = [
        each for rows in draws if (each := fit_curves(words[rows], encoding_ms[rows], saved_ms[rows]).paying_range())
    ]
    low, crossover = (_interval([each[side] for each in ranges]) if paying and ranges else None for side in (0, 1))
    return Thresholds(
        "never pays" if not paying else "always pays" if paying == (SHORTEST, NO_CROSSOVER) else "pays in a band",
        curves,
        paying,
        low,
        crossover,
        len(ranges) / _RESAMPLES,
    )


def harmful_above(signal: Floats, f1_lost: Floats) -> float | None:
    """Where a one-split decision tree finds that Neural starts to cost answers, if it finds that at all."""
    if len(signal) < 2 * _MIN_LEAF:
        return None
    tree = DecisionTreeRegressor(max_depth=1, min_samples_leaf=_MIN_LEAF, random_state=0).fit(signal[:, None], f1_lost)
    if tree.get_depth() == 0:
        return None
    threshold = float(tree.tree_.threshold[0])
    below, above = f1_lost[signal <= threshold], f1_lost[signal > threshold]
    # The best of many splits always shows some gap, so it has to be well clear of the noise.
    noise = np.sqrt(below.var() / len(below) + above.var() / len(above))
    return threshold if above.mean() > max(below.mean() + 3 * noise, 0) else None


def _interval(values: list[int]) -> tuple[int, int]:
    low, high = np.percentile(values, [2.5, 97.5])
    return round(low), round(high)
