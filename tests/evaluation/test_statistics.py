"""The formulas, against known values and against SciPy."""

import numpy as np
import pytest

from trimetric import Prices
from trimetric.evaluation.records import Row, Trial
from trimetric.evaluation.statistics import estimate, paired_p, share
from trimetric.evaluation.summaries import summarise

VALUES = np.random.default_rng(1).normal(0.3, 1, 40).tolist()


@pytest.fixture
def stats():
    return pytest.importorskip("scipy.stats")


def test_the_bootstrap_agrees_with_scipy(stats):
    ours, theirs = estimate(VALUES), stats.bootstrap((VALUES,), np.mean, method="percentile", rng=0)
    assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval, abs=0.02)


@pytest.mark.parametrize("kept", [0, 7, 20])
def test_wilsons_interval_agrees_with_scipy(stats, kept):
    ours, theirs = share([at < kept for at in range(20)]), stats.binomtest(kept, 20).proportion_ci(method="wilson")
    assert (ours.low / 100, ours.high / 100) == pytest.approx(theirs, abs=1e-4)


@pytest.mark.parametrize("size", [9, 40])
def test_the_paired_test_agrees_with_scipy(stats, size):
    theirs = stats.permutation_test((VALUES[:size],), np.mean, permutation_type="samples", rng=0)
    assert paired_p(VALUES[:size]) == pytest.approx(theirs.pvalue, abs=0.015)


def test_the_paired_test_is_exact_for_few_differences():
    assert paired_p([1.0] * 8 + [0.0] * 90) == 2 / 2**8
    assert paired_p([1.0, -1.0] * 4) == paired_p([0.0] * 4) == 1


def test_alignment_and_failures_are_counted_as_in_the_paper():
    def row(oracle, tokens, f1, read_ms, failure=None):
        unused = {"compress_ms": 0, "evidence": None, "answer": None}
        trial = Trial(route="neural", tokens=tokens, f1=f1, read_ms=read_ms, failure=failure, **unused)
        return Row(id="", words=1, tokens=100, band="long", oracle=oracle, trials={"paper": trial})

    rows = [row("neural", 50, 0.8, 10), row("raw", 50, 0.4, 30), row("lexical", 0, None, 0, "out of memory")]
    summary = summarise(rows, "paper", Prices())
    assert (summary.failures, summary.combined_f1.mean, summary.surviving_f1) == (33.33, 40, 60)
    assert (summary.latency_ms.mean, summary.alignment.mean, summary.tokens_saved) == (20, 33.33, 33.33)
