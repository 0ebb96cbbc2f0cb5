"""An evaluation's findings as sentences and tables, for any medium."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from trimetric.evaluation.arms import ARMS, OURS, TOLERANCE
from trimetric.evaluation.records import Estimate, Measurements, Summary

QUALITY = {"f1": "Combined F1", "evidence": "evidence kept, %"}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]


def findings(evaluation: Measurements) -> dict[str, str]:
    setup, reader = evaluation.setup, evaluation.setup["reader"]
    lines = {
        "data": f"{', '.join(setup['data'])}: {len(evaluation.rows):,} rows",
        "reader": f"{reader['model']}, with a window of {reader['window']:,} tokens" if reader else "none",
        "profile": setup["profile"],
    }
    if skipped := setup.get("skipped_rows"):
        lines["skipped"] = f"{skipped:,} rows with no {'question or answer' if reader else 'evidence to look for'}"
    if ours := evaluation.arms.get(OURS):
        quality = _interval(ours.combined_f1 if evaluation.quality == "f1" else ours.evidence)
        lines["Trimetric"] = (
            f"{QUALITY[evaluation.quality].removesuffix(', %')} {quality}, at {ours.net_cost_saved:.0f}% less net cost"
        )
    if evaluation.recommended_ratio:
        lines["recommended"] = f"ratio={evaluation.recommended_ratio:g}, the smallest within {TOLERANCE} points of Raw"
    elif evaluation.arms.keys() - ARMS.keys():
        lines["recommended"] = f"no ratio: none of those tried is shown to be within {TOLERANCE} points of Raw"
    return lines


def tables(evaluation: Measurements) -> Iterator[Table]:
    main = {ARMS[arm]: summary for arm, summary in evaluation.arms.items() if arm in ARMS}
    yield _summaries("Systems, with 95% intervals", main)
    if evaluation.comparisons:
        rows = [
            [
                ARMS[each.against] + ", where it works" * each.where_it_works,
                str(each.rows),
                _interval(each.difference, "+.1f"),
                f"{each.p:.3f}",
            ]
            for each in evaluation.comparisons
        ]
        yield Table(f"Trimetric's lead in {QUALITY[evaluation.quality]}", ["over", "rows", "points", "p, paired"], rows)
    if sweep := {arm: summary for arm, summary in evaluation.arms.items() if arm not in ARMS}:
        yield _summaries("Trimetric at fixed ratios, which the guard may raise", sweep)
    for band, arms in evaluation.bands.items() if len(evaluation.bands) > 1 else ():
        count = sum(row.band == band for row in evaluation.rows)
        yield _summaries(f"The {band} band: {count} of the rows", {ARMS[arm]: summary for arm, summary in arms.items()})


def as_text(evaluation: Measurements) -> str:
    """In Markdown, aligned so that it reads in a terminal too."""
    blocks = ["\n".join(f"{name}: {line}" for name, line in findings(evaluation).items())]
    for table in tables(evaluation):
        widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
        lines = [table.header, ["-" * width for width in widths], *table.rows]
        blocks += [table.title, "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)]
    return "\n\n".join(blocks) + "\n"


def _summaries(title: str, summaries: Mapping[str, Summary]) -> Table:
    rows = [
        {
            "": name,
            "failed, %": f"{each.failures:.0f}" if each.combined_f1 else "",
            "Combined F1": _interval(each.combined_f1),
            "evidence kept, %": _interval(each.evidence, ".0f"),
            "latency, ms": _interval(each.latency_ms, ",.0f"),
            "oracle, %": _interval(each.alignment, ".0f"),
            "tokens saved, %": f"{each.tokens_saved:z.0f}",
            "net cost saved, %": f"{each.net_cost_saved:z.0f}",
            "raw / neural / lexical": "/".join(
                str(each.routes.get(route, 0)) for route in ("raw", "neural", "lexical")
            ),
        }
        for name, each in summaries.items()
    ]
    header = [column for column in rows[0] if any(row[column] for row in rows)]
    return Table(title, header, [[row[column] for column in header] for row in rows])


def _interval(estimate: Estimate | None, style: str = ".1f") -> str:
    joint = " to " if "+" in style else "–"
    return f"{estimate.mean:{style}} ({estimate.low:{style}}{joint}{estimate.high:{style}})" if estimate else ""
