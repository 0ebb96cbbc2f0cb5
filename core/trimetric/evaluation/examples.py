"""The user's documents and questions, from text, JSON, JSON Lines, CSV or TSV files."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any

from trimetric.chat.messages import read_messages
from trimetric.chat.turns import all_text
from trimetric.evaluation.metrics import essence, holds_evidence
from trimetric.evaluation.reading import fields
from trimetric.evaluation.reading.delimited import delimited_rows
from trimetric.evaluation.reading.json_rows import json_rows
from trimetric.text.files import as_text, read_bytes
from trimetric.text.tokens import SEPARATOR

ROW_READERS = {
    ".csv": delimited_rows,
    ".tsv": delimited_rows,
    ".json": json_rows,
    ".jsonl": json_rows,
    ".ndjson": json_rows,
}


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

    @property
    def chunks(self) -> list[str]:
        """The documents, or the text of each message."""
        return message_texts(self.messages) if self.messages else list(self.documents)


def message_texts(messages: Iterable[dict[str, Any]]) -> list[str]:
    return list(map(all_text, read_messages(list(messages))))


def read_examples(paths: Iterable[str | PathLike[str]]) -> list[Example]:
    """A row has a context, and maybe a question and answers. A file that has no rows is one document."""
    return [example for path in paths for example in _read(Path(path))]


def _read(path: Path) -> list[Example]:
    text = as_text(read_bytes(path), str(path))
    reader = ROW_READERS.get(Path(path.name.lower().removesuffix(".gz")).suffix)
    examples = []
    for place, row in reader(text, str(path)) if reader else [("line 1", {"context": text})]:
        try:
            examples.append(_example(row, f"{path.name}, {place}"))
        except (TypeError, ValueError) as error:
            raise ValueError(f"{path}, {place}: {error}") from None
    return examples


def _example(row: Any, place: str) -> Example:
    row = {fields.field_name(name): value for name, value in row.items()} if isinstance(row, dict) else {}
    documents = _texts(row, fields.CONTEXT)
    messages = fields.value_of(row, fields.MESSAGES) or []
    if not isinstance(messages, list):
        raise TypeError("'messages' must be a list of messages in OpenAI's format")
    if not (documents or messages):
        raise ValueError("the row has no 'context', 'documents' or 'messages', or an empty one")
    source = SEPARATOR.join(message_texts(messages) or documents)
    answers = tuple(map(str.strip, _texts(row, fields.ANSWERS)))
    row_id = fields.value_of(row, fields.ID)
    return Example(
        documents,
        " ".join(_texts(row, fields.QUESTION)).strip(),
        answers,
        _evidence(fields.value_of(row, fields.EVIDENCE), answers, source),
        tuple(messages),
        place if row_id is None else str(row_id),
    )


def _texts(row: dict[str, Any], names: tuple[str, ...]) -> tuple[str, ...]:
    try:
        return fields.texts_of(fields.value_of(row, names))
    except TypeError as error:
        raise TypeError(f"{names[0]!r} {error}") from None


def _evidence(given: Any, answers: tuple[str, ...], source: str) -> tuple[tuple[str, ...], ...]:
    """A row that gives no evidence has as its evidence any answer that stands in its text."""
    if given is None:
        quotable = [answer for answer in answers if essence(answer) not in ("", "yes", "no")]
        return tuple((answer,) for answer in dict.fromkeys(quotable) if holds_evidence(source, [[answer]]))
    alternatives = (_texts({"evidence": each}, fields.EVIDENCE) for each in fields.listed(given))
    return tuple(filter(None, alternatives))
