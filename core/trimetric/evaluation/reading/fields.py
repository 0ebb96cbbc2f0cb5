"""The names that a row's fields go by, and the texts in their values."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

Rows = Iterator[tuple[str, Any]]  # each row with its place in the file, such as "line 3"

# Where a row has several names for one field, the earlier name wins.
CONTEXT = ("context", "contexts", "documents", "retrieved_contexts", "chunks", "passages")
QUESTION = ("question", "query", "input", "user_input")
ANSWERS = ("answers", "answer", "ground_truth", "reference")
EVIDENCE = ("evidence",)
MESSAGES = ("messages",)
ID = ("id", "_id")
CONTENT = (*CONTEXT, *MESSAGES)
KNOWN = (*CONTENT, *QUESTION, *ANSWERS, *EVIDENCE, *ID)

_TEXT_KEYS = ("text", "page_content", "content")


def field_name(name: str) -> str:
    return "_".join(name.lower().split())


def value_of(row: Mapping[str, Any], names: tuple[str, ...]) -> Any:
    """Return the first of these fields that is filled in, or None."""
    return next((row[name] for name in names if not _is_blank(row.get(name))), None)


def listed(value: Any) -> list[Any]:
    """An object stands for its text, as a SQuAD answer or a LangChain document does."""
    if isinstance(value, dict):
        value = next((value[key] for key in _TEXT_KEYS if key in value), value)
    return value if isinstance(value, list) else [value]


def texts_of(value: Any) -> tuple[str, ...]:
    """Return the texts that are not blank. It raises a TypeError if the value holds anything else."""
    items = [each for item in listed(value) for each in (listed(item) if isinstance(item, dict) else [item])]
    filled = [item for item in items if not _is_blank(item)]
    if not all(isinstance(item, str | int | float) for item in filled):
        raise TypeError("must be text or a list of texts")
    return tuple(map(str, filled))


def _is_blank(value: Any) -> bool:
    if isinstance(value, float):
        return math.isnan(value)  # how pandas marks a missing value
    return not value.strip() if isinstance(value, str) else value is None
