"""The user's documents and questions, from text, JSON, JSON Lines or CSV files."""

import csv
import gzip
import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import IO, Any

from trimetric.evaluation.metrics import essence, holds_evidence
from trimetric.pipeline.request import MAX_BYTES
from trimetric.text.tokens import SEPARATOR

_CONTEXT = ("context", "contexts", "documents")
_QUESTION = ("question", "query", "input")
_ANSWERS = ("answers", "answer")

Rows = Iterator[tuple[str, Any]]  # each with its place in the file


@dataclass(frozen=True)
class Example:
    documents: tuple[str, ...]
    question: str = ""
    answers: tuple[str, ...] = ()
    evidence: tuple[tuple[str, ...], ...] = ()  # alternatives; one is kept when all its strings are
    messages: tuple[dict[str, Any], ...] = ()  # a conversation, in place of documents
    id: str = field(default="", compare=False)

    @property
    def text(self) -> str:
        return SEPARATOR.join(self.documents)


def read_examples(paths: Iterable[str | PathLike[str]]) -> list[Example]:
    """A row has a context, and maybe a question and answers. Any other kind of file is one document."""
    return [example for path in paths for example in _read(Path(path))]


def _read(path: Path) -> list[Example]:
    name = path.name.lower()
    readers = {".jsonl": _json_lines, ".ndjson": _json_lines, ".json": _json_list, ".csv": _table, ".tsv": _table}
    rows = readers.get(Path(name.removesuffix(".gz")).suffix, _plain)
    try:
        with (gzip.open if name.endswith(".gz") else open)(path, "rt", encoding="utf-8-sig") as file:
            return [_example(row, place) for place, row in rows(file, str(path))]
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text ({error.reason}); save it as UTF-8") from None
    except (EOFError, gzip.BadGzipFile) as error:
        raise ValueError(f"{path} is not a whole gzip file ({error})") from None


def _plain(file: IO[str], name: str) -> Rows:
    yield name, {"context": file.read()}


def _json_lines(file: IO[str], name: str) -> Rows:
    for number, line in enumerate(file, 1):
        if line.strip():
            yield f"{name}, line {number}", _parsed(line, f"{name}, line {number}")


def _json_list(file: IO[str], name: str) -> Rows:
    rows = _parsed(file.read(), name)
    for number, row in enumerate(rows if isinstance(rows, list) else [rows], 1):
        yield f"{name}, row {number}", row


def _table(file: IO[str], name: str) -> Rows:
    header = next((line for line in file if line.strip()), "")
    delimiter = max(",;\t", key=header.count)
    limit = csv.field_size_limit(MAX_BYTES)  # process-wide, so it is put back
    try:
        columns, *rows = csv.reader([header, *file], delimiter=delimiter, strict=True)
    except csv.Error as error:
        raise ValueError(f"{name} is not well-formed CSV ({error})") from None
    finally:
        csv.field_size_limit(limit)
    if {column.strip().lower() for column in columns}.isdisjoint(_CONTEXT):
        raise ValueError(f"{name}: its first line must name the columns, and one of them 'context'")
    for number, row in enumerate(rows, 2):
        if any(map(str.strip, row[len(columns) :])):
            raise ValueError(f"{name}, row {number} has more cells than the header; quote text that has {delimiter!r}")
        if any(map(str.strip, row)):
            yield f"{name}, row {number}", dict(zip(columns, row, strict=False))


def _parsed(text: str, place: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{place} is not JSON ({error})") from None


def _example(row: Any, place: str) -> Example:
    row = {key.strip().lower(): value for key, value in row.items()} if isinstance(row, dict) else {}
    documents, question, answers = (
        _strings(next((row[key] for key in keys if row.get(key) is not None), []), f"{place}: {keys[0]}")
        for keys in (_CONTEXT, _QUESTION, _ANSWERS)
    )
    messages = row.get("messages") or []
    if not isinstance(messages, list) or not (documents or messages):
        raise ValueError(f"{place} has no 'context', 'documents' or 'messages', or an empty one")
    # Without evidence of its own, a row's evidence is an answer that stands in its context.
    quoted = (
        each
        for each in answers
        if essence(each) not in ("", "yes", "no") and holds_evidence(" ".join(documents), [[each]])
    )
    evidence = row["evidence"] or [] if "evidence" in row else list(map(str.strip, quoted))
    alternatives = [_strings(each, f"{place}: evidence") for each in _listed(evidence)]
    return Example(
        documents,
        " ".join(question).strip(),
        tuple(map(str.strip, answers)),
        tuple(filter(None, alternatives)),
        tuple(messages),
        str(row.get("id") or row.get("_id") or place.rpartition(", ")[2]),
    )


def _strings(value: Any, what: str) -> tuple[str, ...]:
    if not all(isinstance(each, str | int | float) for each in _listed(value)):
        raise ValueError(f"{what} must be text or a list of texts")
    return tuple(text for text in map(str, _listed(value)) if text.strip())


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
