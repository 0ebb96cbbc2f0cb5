"""The chart of quality against size, as inline SVG. It needs the `eval` extra."""

import io
import re
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from trimetric.evaluation.arms import ARMS, OURS, RAW
from trimetric.evaluation.records import Measurements
from trimetric.evaluation.report.wording import QUALITY, quality_of
from trimetric.evaluation.sweep import SIZE_KEYWORDS

_INK = "#010101"  # stands for the page's text colour, whichever theme is on
_GREEN = "#2ea043"
_MARKS = {
    RAW: ("s", "#888888"),
    "top-chunks": ("o", "#3b82f6"),
    "truncate": ("x", "#d9730d"),
    "reranker": ("P", "#a855f7"),
    "neural": ("^", "#b08800"),
    "lexical": ("v", "#0e9aa7"),
    "paper": ("D", "#db61a2"),
    "length-only": ("+", "#e5484d"),
    OURS: ("*", _GREEN),
}
_SWEEP_LINES = {"confidence": ".-", "ratio": ".:", "max_tokens": ".--"}


def plot(evaluation: Measurements) -> str:
    inked: Any = dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), _INK)
    with matplotlib.rc_context(inked | {"svg.hashsalt": OURS, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure(figsize=(7.5, 3.4), layout="constrained")
        _draw(figure.subplots(), evaluation)
        figure.legend(frameon=False, loc="outside right center")
        drawn = io.StringIO()
        no_metadata = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        figure.savefig(drawn, format="svg", transparent=True, metadata=no_metadata)
    svg = drawn.getvalue().partition("<svg")[2].replace(_INK, "currentColor")
    return '<svg role="img" aria-label="Quality against tokens sent"' + re.sub("<style.*?</style>", "", svg)


def _draw(axes: Axes, evaluation: Measurements) -> None:
    points = {
        arm: (100 - summary.tokens_saved, quality)
        for arm, summary in evaluation.arms.items()
        if (quality := quality_of(evaluation, summary))
    }
    for arm in filter(points.__contains__, ARMS):
        (sent, quality), (marker, colour) = points[arm], _MARKS[arm]
        errors = [[quality.mean - quality.low], [quality.high - quality.mean]]
        # The others are hollow, because arms of the same size often fall on the same point.
        size, fill = (13, colour) if arm == OURS else (9, "none")
        axes.errorbar(sent, quality.mean, errors, fmt=marker, color=colour, ms=size, mfc=fill, lw=0.8, label=ARMS[arm])
    for keyword in SIZE_KEYWORDS:
        if line := [(sent, quality.mean) for arm, (sent, quality) in points.items() if arm.startswith(keyword)]:
            name = f"Trimetric by {keyword}"
            axes.plot(*zip(*line, strict=True), _SWEEP_LINES[keyword], color=_GREEN, linewidth=1, label=name)
    axes.set(xlim=(0, 104), xlabel="tokens sent, %", ylabel=QUALITY[evaluation.quality])
