"""The tables of arXiv 2609.17564, in its own terms."""

from collections.abc import Iterator, Mapping

from trimetric.evaluation.arms import ARMS, PAPER_ARMS, PIPELINES, RAW
from trimetric.evaluation.records import Measurements, Summary
from trimetric.evaluation.report.table import Table
from trimetric.evaluation.report.wording import interval

_NAMES = ARMS | {RAW: "Always-Raw"}


def paper_tables(evaluation: Measurements) -> Iterator[Table]:
    """They are shown when the paper's arms ran, and for results of format 1, whose report they were."""
    if evaluation.format > 1 and PAPER_ARMS.keys().isdisjoint(evaluation.arms):
        return
    yield _summaries("The paper's measures", evaluation.arms)
    if evaluation.comparisons:
        rows = [
            {
                "over": _NAMES[each.against] + (", where it works" if each.where_it_works else ""),
                "rows": str(each.rows),
                "points": interval(each.difference, "+z.1f"),
                "p, paired": f"{each.p:.3f}",
            }
            for each in evaluation.comparisons
        ]
        yield Table.of("Trimetric's lead over each arm, whatever its size", rows)
    if len(evaluation.bands) > 1:
        for band, arms in evaluation.bands.items():
            count = sum(row.band == band for row in evaluation.rows)
            yield _summaries(f"The {band} band: {count} of the rows", arms)


def _summaries(title: str, summaries: Mapping[str, Summary]) -> Table:
    rows = [
        {
            "": _NAMES[arm],
            "failed, %": f"{each.failures:.0f}" if each.combined_f1 else "",
            "Combined F1": interval(each.combined_f1, ".1f"),
            "evidence kept, %": interval(each.evidence),
            "latency, ms": interval(each.latency_ms, ",.0f"),
            "oracle, %": interval(each.alignment),
            "tokens saved, %": f"{each.tokens_saved:z.0f}",
            "net cost saved, %": f"{each.net_cost_saved:z.0f}",
            "raw / neural / lexical": "/".join(str(each.routes.get(route, 0)) for route in PIPELINES if each.routes),
        }
        for arm, each in summaries.items()
        if arm in _NAMES
    ]
    return Table.of(title, rows)
