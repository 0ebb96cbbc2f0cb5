"""Reads the evaluation sets."""

import argparse
import random
from dataclasses import dataclass, replace
from pathlib import Path

from trimetric.evaluation.examples import Example, read_examples
from trimetric.text import cl100k

ENCODING = cl100k.reference()


@dataclass(frozen=True)
class Task:
    documents: list[str]
    query: str
    share: float
    budget: int


def task_for(row: Example, share: float) -> Task:
    return Task(list(row.documents), row.question, share, int(share * count_tokens(row.text)))


def count_tokens(text: str) -> int:
    return len(ENCODING.encode_ordinary(text))


def data_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="a folder of NAME.jsonl.gz files")
    return parser


def load_sets(folder: Path) -> dict[str, list[Example]]:
    """The document sets in a folder, with only the rows that have evidence."""
    sets = {}
    for path in sorted(folder.glob("*.jsonl.gz")):
        rows = [row for row in read_examples([path]) if row.documents and row.evidence]
        if rows:
            sets[path.name.removesuffix(".jsonl.gz")] = rows
    if not sets:
        raise SystemExit(f"{folder} holds no NAME.jsonl.gz file with documents and evidence")
    return sets


def spaced(rows: list[Example], count: int | None) -> list[Example]:
    """At most this many rows, from all over the set."""
    return rows[:: -(-len(rows) // count)] if count else rows


def padded(rows: list[Example], others: int = 3) -> list[Example]:
    """Each row with the passages of some other rows shuffled in, to make short multi-hop rows long."""
    generator = random.Random(0)
    result = []
    for row in rows:
        extra = [text for other in generator.sample(rows, min(others, len(rows))) for text in other.documents]
        documents = list(dict.fromkeys([*row.documents, *extra]))
        generator.shuffle(documents)
        result.append(replace(row, documents=tuple(documents)))
    return result
