"""Puts a row's chunks in the order in which a real embedder would return them. Vectors are kept between runs."""

import re
import sqlite3
from functools import cache
from pathlib import Path

import numpy as np

from trimetric.cache import Cache
from trimetric.evaluation.examples import Example
from trimetric.models.inference import CachedModel
from trimetric.models.loading import load

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
STORE = Path(".benchmarks/vectors.sqlite")
_PIECE = 1000  # characters
_MAX_CHARACTERS = 1_500_000
_BREAK = re.compile(r"\n|(?<=[.!?])\s")


def as_chunks(documents: tuple[str, ...] | list[str]) -> list[str]:
    """A lone document is split as a splitter would: at the first line or sentence end after a thousand characters."""
    if len(documents) > 1:
        return list(documents)
    text, pieces, start = documents[0], [], 0
    while start < len(text):
        stop = found.end() if (found := _BREAK.search(text, start + _PIECE)) else len(text)
        pieces.append(text[start:stop].strip())
        start = stop
    return [piece for piece in pieces if piece]


def affordable(rows: list[Example]) -> list[Example]:
    """The first rows of a set, as far as embedding their text takes about a minute."""
    chunks: set[str] = set()
    for at, row in enumerate(rows):
        chunks.update(as_chunks(row.documents))
        if sum(min(len(chunk), _PIECE) for chunk in chunks) > _MAX_CHARACTERS:
            return rows[:at]
    return rows


def similarities(query: str, chunks: list[str]) -> np.ndarray:
    vectors = np.stack([_vector(text) for text in (query, *chunks)]).astype(np.float32)
    return vectors[1:] @ vectors[0]


def retrieved(query: str, documents: tuple[str, ...] | list[str]) -> list[str]:
    chunks = as_chunks(documents)
    return [chunks[at] for at in np.argsort(-similarities(query, chunks), kind="stable")]


def _vector(text: str) -> np.ndarray:
    if stored := _store().execute("SELECT vector FROM vectors WHERE text = ?", (text,)).fetchone():
        return np.frombuffer(stored[0], np.float16)
    vector = _model().embed([text])[0].astype(np.float16)
    _store().execute("INSERT INTO vectors VALUES (?, ?)", (text, vector.tobytes()))
    return vector


@cache
def _store() -> sqlite3.Connection:
    STORE.parent.mkdir(exist_ok=True)
    store = sqlite3.connect(STORE, isolation_level=None)
    store.execute("PRAGMA synchronous = OFF")
    store.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)")
    return store


def _model() -> CachedModel:
    """In int8, which is three times as fast."""
    return CachedModel(load("embedder", EMBEDDER, "cpu", is_patient=True), Cache())
