"""An evaluation as HTML, with its plot inline."""

import io
import re
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from trimetric import display
from trimetric.display import Marked
from trimetric.evaluation.arms import ARMS, OURS
from trimetric.evaluation.records import Loss, Measurements
from trimetric.evaluation.tables import QUALITY, Table, findings, tables

_INK = "#010101"  # stands for the page's text colour, whichever theme is on
_GREEN = "#2ea043"
_MARKS = {
    "raw": ("s", "#888888"),
    "neural": ("^", "#d9730d"),
    "lexical": ("v", "#3b82f6"),
    "paper": ("D", "#a855f7"),
    "length-only": ("x", "#e5484d"),
    OURS: ("*", _GREEN),
}


def render_fragment(evaluation: Measurements) -> str:
    parts = [display.definitions(findings(evaluation)), _plot(evaluation), *map(_table, tables(evaluation))]
    if evaluation.losses:
        parts += ["<h3>Where Trimetric lost most against the whole text</h3>", *map(_loss, evaluation.losses)]
    return display.fragment("".join(parts))


def render_page(evaluation: Measurements) -> str:
    title = "Trimetric evaluation"
    return display.page(
        title, f'<h1 style="font-family: system-ui, sans-serif">{title}</h1>{render_fragment(evaluation)}'
    )


def _table(table: Table) -> str:
    title = display.escape(table.title)
    lines = [("th", table.header), *(("td", row) for row in table.rows)]
    rows = ("".join(f"<{tag}>{display.escape(cell)}</{tag}>" for cell in cells) for tag, cells in lines)
    return f'<h3>{title}</h3><div class="wide"><table><tr>{"</tr><tr>".join(rows)}</tr></table></div>'


def _loss(loss: Loss) -> str:
    marked = (Marked(f"chunk {index}", *pair) for index, pair in enumerate(zip(loss.chunks, loss.spans, strict=True)))
    body = display.explanation({"row": loss.id, "answer": " | ".join(loss.answers)}, marked, fold=False)
    return f"<details><summary>{display.escape(loss.question or loss.id)}</summary>{body}</details>"


def _plot(evaluation: Measurements) -> str:
    points = {
        arm: (100 - each.tokens_saved, quality)
        for arm, each in evaluation.arms.items()
        if (quality := each.combined_f1 if evaluation.quality == "f1" else each.evidence)
    }
    inked: Any = dict.fromkeys(("text.color", "axes.labelcolor", "axes.edgecolor", "xtick.color", "ytick.color"), _INK)
    with matplotlib.rc_context(inked | {"svg.hashsalt": OURS, "axes.spines.top": False, "axes.spines.right": False}):
        figure = Figure(figsize=(7.5, 3.6), layout="constrained")
        axes = figure.subplots()
        if sweep := [(kept, quality.mean) for arm, (kept, quality) in points.items() if arm not in ARMS]:
            axes.plot(*zip(*sweep, strict=True), ".-", color=_GREEN, linewidth=1, label="Trimetric at fixed ratios")
        for arm in filter(points.__contains__, ARMS):
            (kept, quality), (marker, colour) = points[arm], _MARKS[arm]
            errors = [[quality.mean - quality.low], [quality.high - quality.mean]]
            size = 13 if arm == OURS else 7
            axes.errorbar(kept, quality.mean, errors, fmt=marker, color=colour, ms=size, lw=0.8, label=ARMS[arm])
        axes.set(xlim=(0, 104), xlabel="tokens kept, %", ylabel=QUALITY[evaluation.quality])
        figure.legend(frameon=False, loc="outside right center")
        drawn = io.StringIO()
        figure.savefig(
            drawn, format="svg", transparent=True, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type"))
        )
    svg = drawn.getvalue().partition("<svg")[2].replace(_INK, "currentColor")
    return '<svg role="img" aria-label="Quality against tokens kept"' + re.sub("<style.*?</style>", "", svg)
