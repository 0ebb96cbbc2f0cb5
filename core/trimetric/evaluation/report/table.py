"""A table of the report, for any medium."""

from collections.abc import Sequence
from typing import NamedTuple, Self


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]

    @classmethod
    def of(cls, title: str, rows: Sequence[dict[str, str]]) -> Self:
        """Each row maps the columns to its cells. A column that is empty in every row is left out."""
        header = [column for column in rows[0] if any(row[column] for row in rows)]
        return cls(title, header, [[row[column] for column in header] for row in rows])
