"""An evaluation as HTML that needs no other file."""

from importlib.util import find_spec

from trimetric.display import pages, reasons
from trimetric.display.pages import escape
from trimetric.display.view import Marked, View
from trimetric.evaluation.arms import OURS, RAW
from trimetric.evaluation.records import Loss, Measurements, Row
from trimetric.evaluation.report.table import Table
from trimetric.evaluation.report.tables import lost_rows, tables, what_happened
from trimetric.evaluation.report.verdict import findings, headline


def render_page(evaluation: Measurements) -> str:
    return pages.page("Trimetric evaluation", render_fragment(evaluation))


def render_fragment(evaluation: Measurements) -> str:
    parts = [f"<h2>{escape(headline(evaluation))}</h2>", pages.definitions(findings(evaluation)), _chart(evaluation)]
    parts += map(_table, tables(evaluation))
    if lost := lost_rows(evaluation):
        parts.append(f"<h3>Every row that Trimetric lost ({len(lost):,})</h3>")
        parts += (_lost_row(row, loss) for row, loss in lost)
    return pages.fragment("".join(parts))


def _chart(evaluation: Measurements) -> str:
    if not find_spec("matplotlib"):
        return "<p>With Trimetric's <code>eval</code> extra, this report also has a chart.</p>"
    from trimetric.evaluation.report.plot import plot

    return plot(evaluation)


def _table(table: Table) -> str:
    lines = [("th", table.header), *(("td", row) for row in table.rows)]
    rows = ("".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) for tag, cells in lines)
    return f'<h3>{escape(table.title)}</h3><div class="wide"><table><tr>{"</tr><tr>".join(rows)}</tr></table></div>'


def _lost_row(row: Row, loss: Loss | None) -> str:
    facts = {"row": row.id} | what_happened(row)
    facts["answer given"] = row.trials[OURS].answer or ""
    facts["uncompressed"] = (row.trials[RAW].answer or "") if RAW in row.trials else ""
    if loss:
        facts["right answer"] = " or ".join(loss.answers)
        facts["evidence"] = " or ".join(" and ".join(f"“{part}”" for part in parts) for parts in loss.evidence)
    shown = {name: line for name, line in facts.items() if line}
    view = View(shown, loss.output, reasons.LEGEND, _marked(loss)) if loss else View(shown, None, "", [])
    summary = escape(loss.question if loss and loss.question else row.id)
    return f"<details><summary>{summary}</summary>{pages.explanation(view, fold=False)}</details>"


def _marked(loss: Loss) -> list[Marked]:
    return [
        Marked(f"chunk {index}", text, loss.spans[index], loss.reasons[index] if loss.reasons else ())
        for index, text in enumerate(loss.chunks)
    ]
