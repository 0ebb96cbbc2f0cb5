"""An evaluation that can be saved, loaded and shown."""

from os import PathLike
from pathlib import Path
from typing import Final, Self

from pydantic import ValidationError

from trimetric.evaluation.records import Measurements
from trimetric.evaluation.report.page import render_fragment, render_page
from trimetric.evaluation.report.text import as_text
from trimetric.stored import first_fault, read_json, write_json

FORMAT: Final = 2


class Evaluation(Measurements):
    def save(self, path: str | PathLike[str]) -> None:
        write_json(Path(path), self.model_dump())

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        content = read_json(Path(path), "eval", FORMAT, "rows")
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise ValueError(f"{path}: {first_fault(error.errors())}") from None

    def to_html(self) -> str:
        """One self-contained page."""
        return render_page(self)

    def __str__(self) -> str:
        return as_text(self)

    def _repr_html_(self) -> str:
        return render_fragment(self)
