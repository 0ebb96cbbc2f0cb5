"""Means with their 95% intervals, and a paired test."""

import math
from collections.abc import Sequence
from itertools import product
from statistics import NormalDist, fmean

import numpy as np

from trimetric.evaluation.records import Estimate

RESAMPLES = 10_000
SIGNIFICANCE = 0.05
_BATCH = 500  # resamples at a time, which bounds the memory


def estimate(values: Sequence[float]) -> Estimate | None:
    """The interval is the percentile bootstrap's (Efron, 1979)."""
    if not values:
        return None
    low = high = mean = fmean(values)
    if len(set(values)) > 1:
        generator, sample = np.random.default_rng(0), np.array(values)
        means = [generator.choice(sample, (_BATCH, len(sample))).mean(axis=1) for _ in range(RESAMPLES // _BATCH)]
        low, high = np.quantile(means, [SIGNIFICANCE / 2, 1 - SIGNIFICANCE / 2]).tolist()
    return _rounded(mean, low, high)


def share(outcomes: Sequence[bool]) -> Estimate | None:
    """Return the percentage that is true. Wilson's interval (1927) stays wide when a few outcomes all agree."""
    if not outcomes:
        return None
    size, mean, z = len(outcomes), fmean(outcomes), NormalDist().inv_cdf(1 - SIGNIFICANCE / 2)
    centre = (size * mean + z**2 / 2) / (size + z**2)
    margin = z * math.sqrt(size * mean * (1 - mean) + z**2 / 4) / (size + z**2)
    return _rounded(100 * mean, 100 * max(centre - margin, 0), 100 * min(centre + margin, 1))


def paired_p(differences: Sequence[float]) -> float:
    """Return the two-sided p-value of Fisher's test, which flips the differences' signs. It is exact for few rows."""
    sizes = np.array([each for each in differences if each], float)
    observed = abs(sizes.sum()) * (1 - 1e-9)  # so that rounding cannot break a tie
    if 2 ** len(sizes) <= RESAMPLES:
        every_flip = np.array(list(product((-1, 1), repeat=len(sizes))))
        return float(np.mean(abs(every_flip @ sizes) >= observed))
    generator = np.random.default_rng(0)
    sums = [generator.choice((-1, 1), (_BATCH, len(sizes))) @ sizes for _ in range(RESAMPLES // _BATCH)]
    return (int(np.sum(np.abs(sums) >= observed)) + 1) / (RESAMPLES + 1)


def _rounded(mean: float, low: float, high: float) -> Estimate:
    return Estimate(mean=round(mean, 2), low=round(low, 2), high=round(high, 2))
