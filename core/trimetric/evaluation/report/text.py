"""An evaluation as Markdown, wrapped and aligned so that it reads well in a terminal too."""

import textwrap

from trimetric.evaluation.records import Measurements
from trimetric.evaluation.report.table import Table
from trimetric.evaluation.report.tables import lost_rows, tables, what_happened
from trimetric.evaluation.report.verdict import findings, headline

_WIDTH = 100  # characters
_QUESTION_WIDTH = 50


def as_text(evaluation: Measurements) -> str:
    paragraphs = [headline(evaluation), *(f"{heading}: {text}" for heading, text in findings(evaluation).items())]
    blocks = [
        textwrap.fill(paragraph, _WIDTH, break_on_hyphens=False, break_long_words=False) for paragraph in paragraphs
    ]
    blocks += map(_markdown, tables(evaluation))
    lost = [
        {"row": _cell(row.id), "question": _cell(loss.question, _QUESTION_WIDTH) if loss else ""} | what_happened(row)
        for row, loss in lost_rows(evaluation)
    ]
    if lost:
        blocks.append(_markdown(Table.of(f"Every row that Trimetric lost ({len(lost):,})", lost)))
    return "\n\n".join(blocks) + "\n"


def _markdown(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(table.header, *table.rows, strict=True)]
    lines = [table.header, ["-" * width for width in widths], *table.rows]
    return "\n".join([table.title, "", *(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in lines)])


def _cell(text: str, width: int = _WIDTH) -> str:
    """The user's text on one line, so that it stays within its cell."""
    line = " ".join(text.split())
    return (line if len(line) <= width else line[: width - 1] + "…").replace("|", "\\|")
