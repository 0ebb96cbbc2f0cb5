"""Seeded text of any length and five kinds, none of which the scorer or the pruner was tuned on."""

import json
import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from pydoc_data.topics import topics

from benchmarks.datasets import count_tokens, load_sets

QUERIES = {
    "prose": "Which exception is raised when an attribute is not found?",
    "JSON": "What is the status of parcel PK100003?",
    "logs": "Why did job 100003 fail?",
    "Chinese": "这所大学是哪一年成立的？",
    "chat": "What did you say about the iterator protocol?",
}
_CHUNK_TOKENS = 500


def make_texts(kind: str, tokens: int, data: Path) -> list[str]:
    """Chunks of prose, one document of JSON or logs, or the messages of a chat."""
    generator = random.Random(tokens)
    if kind == "Chinese":
        documents = {
            text for rows in load_sets(data).values() for row in rows for text in row.documents if "的" in text
        }
        pieces = _babble(list("".join(sorted(documents))), "", "。", generator)
    else:
        words = " ".join(topics.values()).split()
        pieces = {"JSON": _records, "logs": _log_lines}.get(kind, lambda own: _babble(words, " ", ".", own))(generator)
    size = {"prose": _CHUNK_TOKENS, "Chinese": _CHUNK_TOKENS, "chat": 30}.get(kind, tokens)
    groups: list[list[str]] = []
    spent = used = size
    while spent < tokens + size:
        if used >= size:
            groups.append([])
            used = 0
        groups[-1].append(piece := next(pieces))
        cost = count_tokens(piece)
        spent, used = spent + cost, used + cost
    if kind == "JSON":
        return [f"[{', '.join(groups[0])}]"]
    return [{"logs": "\n", "Chinese": ""}.get(kind, " ").join(group) for group in groups]


def _babble(symbols: list[str], joint: str, stop: str, generator: random.Random) -> Iterator[str]:
    """Sentences from a Markov chain, so that a long text does not repeat itself."""
    following = defaultdict(list)
    for symbol, after in zip(symbols, symbols[1:] + symbols[:1], strict=True):
        following[symbol].append(after)
    sentence, symbol = [], symbols[0]
    while True:
        sentence.append(symbol := generator.choice(following[symbol]))
        if symbol.endswith(stop):
            yield joint.join(sentence)
            sentence = []


def _records(generator: random.Random) -> Iterator[str]:
    for number in range(100_000, 10**9):
        stops = [
            {"depot": f"D{generator.randrange(90)}", "hour": generator.randrange(24)}
            for _ in range(generator.randint(1, 9))
        ]
        status = generator.choice(["held", "moving", "delivered"])
        yield json.dumps(
            {"parcel": f"PK{number}", "status": status, "grams": generator.randrange(9000), "stops": stops}
        )


def _log_lines(generator: random.Random) -> Iterator[str]:
    for number in range(100_000, 10**9):
        event = "ERROR failed: no space left" if number % 97 == 93 else f"INFO wrote {generator.getrandbits(32):x}.bin"
        yield f"2030-05-{1 + number % 28:02}T{number % 24:02}:{number % 60:02}:00Z {event} job={number}"
