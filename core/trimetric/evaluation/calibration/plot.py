"""The picture of a calibration."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from trimetric.evaluation.calibration.fit import Thresholds
from trimetric.text.words import Floats


def save_plot(path: Path, words: Floats, encoding_ms: Floats, saved_ms: Floats, thresholds: Thresholds) -> None:
    figure = Figure(figsize=(7, 4.2), layout="constrained")
    axes, curves = figure.subplots(), thresholds.curves
    span = np.linspace(0, words.max(), 200)
    series = (
        ("encoding the text", encoding_ms, curves.encoding(span), "#c8551b", "o"),
        ("generation saved by halving it", saved_ms, curves.saved_per_word * span, "#1f6fb2", "s"),
    )
    for label, measured, fitted, colour, marker in series:
        axes.plot(words, measured / 1000, marker, color=colour, markersize=4, label=label)
        axes.plot(span, fitted / 1000, color=colour, linewidth=1)
    if paying := thresholds.paying_range:
        axes.axvspan(*paying, color="#2e8b57", alpha=0.08, label="Neural pays")
    axes.set(xlim=(0, span[-1] * 1.02), xlabel="words", ylabel="seconds", title=f"Neural {thresholds.outcome} here")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=110)
