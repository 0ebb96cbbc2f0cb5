"""The user's documents, and the text of graded lengths that is timed."""

import gzip
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

SHORTEST, LONGEST = 500, 8000  # words


@dataclass(frozen=True)
class Example:
    text: str
    question: str = ""
    answers: tuple[str, ...] = ()


def read_examples(paths: Sequence[Path]) -> list[Example]:
    """A text file is one document. A JSON Lines row has `context` or `documents`, and maybe a question and answers."""
    return [example for path in paths for example in _read(path) if example.text.strip()]


def graded_texts(examples: list[Example], count: int) -> list[str]:
    """Texts of 500 to 8,000 words, from different places in the corpus, in an order that mixes the lengths."""
    words = " ".join(example.text for example in examples).split()
    if len(words) < LONGEST:
        raise ValueError(f"calibration needs {LONGEST:,} words of text, and the files have {len(words):,}")
    generator = np.random.default_rng(0)
    lengths = generator.permutation(np.geomspace(SHORTEST, LONGEST, count).round().astype(int))
    starts = generator.integers(0, len(words) - lengths + 1)
    return [" ".join(words[start : start + length]) for start, length in zip(starts, lengths, strict=True)]


def _read(path: Path) -> Iterator[Example]:
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as file:
            if ".jsonl" not in map(str.lower, path.suffixes):
                yield Example(file.read())
                return
            for number, line in enumerate(file, 1):
                if line.strip():
                    yield _example(line, f"{path}, line {number}")
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} is not UTF-8 text ({error.reason}); save it as UTF-8") from None


def _example(line: str, place: str) -> Example:
    try:
        row = json.loads(line)
    except ValueError as error:
        raise ValueError(f"{place} is not JSON ({error})") from None
    if not isinstance(row, dict) or not row.keys() & {"context", "documents"}:
        raise ValueError(f"{place} has no 'context' or 'documents'")
    text, question, answers = (
        _strings(row, keys)
        for keys in (("context", "documents"), ("question", "query", "input"), ("answers", "answer"))
    )
    return Example("\n\n".join(text), " ".join(question), answers)


def _strings(row: dict[str, Any], keys: tuple[str, ...]) -> tuple[str, ...]:
    value: Any = next((row[key] for key in keys if row.get(key) is not None), [])
    return tuple(map(str, value if isinstance(value, list) else [value]))
