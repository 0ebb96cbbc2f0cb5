"""Whether the guard's estimate holds, and what the default settings save and keep. Each set is left out of the fit."""

from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.datasets import data_parser, load_sets, spaced, task_for
from benchmarks.left_out import unseen
from benchmarks.tables import print_table
from trimetric import Compressor, Report
from trimetric.evaluation.examples import Example
from trimetric.evaluation.metrics import holds_evidence

BINS = [0, 0.4, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 1.001]

Outcome = tuple[Report, bool]  # and whether the output holds the evidence


def outcome(compressor: Compressor, row: Example) -> Outcome:
    result = compressor.compress(row.documents, row.question)
    return result.report, holds_evidence(result.text, row.evidence)


def without_a_target(outcomes: list[Outcome]) -> dict[str, float]:
    return {
        "no target: saved": 100 * fmean(1 - report.tokens_out / report.tokens_in for report, _ in outcomes),
        "kept": 100 * fmean(is_kept for _, is_kept in outcomes),
    }


def at_a_quarter(outcomes: list[Outcome]) -> dict[str, float]:
    estimates = [report.guard.evidence for report, _ in outcomes if report.guard.evidence is not None]
    return {
        "a quarter: kept": 100 * fmean(is_kept for _, is_kept in outcomes),
        "mean estimate": 100 * fmean(estimates),
        "passed": 100 * fmean(report.guard.passed for report, _ in outcomes),
        "passed and kept": 100 * fmean(report.guard.passed and is_kept for report, is_kept in outcomes),
    }


def plot_reliability(outcomes: list[Outcome], path: Path) -> None:
    from matplotlib.figure import Figure

    estimates, truths = np.array([(r.guard.evidence, kept) for r, kept in outcomes if r.guard.evidence is not None]).T
    bins = np.digitize(estimates, BINS)
    points = np.array([(estimates[bins == at].mean(), truths[bins == at].mean()) for at in np.unique(bins)])
    figure = Figure(figsize=(4.5, 4.5), layout="tight")
    axes = figure.subplots()
    axes.plot([0, 100], [0, 100], ":", color="grey", label="a perfect estimate")
    axes.plot(*(100 * points.T), "o-", label=f"{len(estimates):,} outputs")
    axes.set(xlabel="the guard's estimate, %", ylabel="outputs that hold the evidence, %")
    axes.legend()
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--profile", default="lexical")
    parser.add_argument("--confidence", type=float)
    parser.add_argument("--rows", type=int, default=350, help="the most rows to take from each set")
    parser.add_argument("--plot", type=Path, help="where to save the reliability plot")
    arguments = parser.parse_args()
    compressor, measured, pooled = Compressor(profile=arguments.profile), {}, []
    for name, rows in unseen({name: spaced(rows, arguments.rows) for name, rows in load_sets(arguments.data).items()}):
        free = [outcome(compressor.with_options(confidence=arguments.confidence), row) for row in rows]
        held = [outcome(compressor.with_options(max_tokens=task_for(row, 0.25).budget), row) for row in rows]
        measured[f"{name} ({len(rows)})"] = without_a_target(free) | at_a_quarter(held)
        pooled += held
    titles = next(iter(measured.values()))
    print_table({title: {name: each[title] for name, each in measured.items()} for title in titles}, "% of rows")
    if arguments.plot:
        plot_reliability(pooled, arguments.plot)


if __name__ == "__main__":
    main()
