"""Seeded, made-up text for tests."""

import json
import random

from trimetric.text import cl100k

ENCODING = cl100k.reference()

_SUBJECTS = [
    "The harbour office", "A visiting surveyor", "The night crew", "Our oldest supplier", "The parish council",
    "Each apprentice", "The orchard manager", "A retired pilot", "The museum shop", "The weather station",
]  # fmt: skip
_VERBS = ["inspects", "repaints", "orders", "catalogues", "measures", "stores", "replaces", "photographs", "insures"]
_OBJECTS = [
    "the copper kettles", "spare lanterns", "the wooden crates from the quay", "all the linen", "a row of beehives",
    "the tide tables", "rope and canvas for the sailing club", "the bell in the north tower", "seed potatoes",
]  # fmt: skip
_ENDINGS = [
    "", "in spring", "after the first frost", "with help from two volunteers", "before the market opens on Fridays",
    "at the start of the school year", "and writes a short report about the work", "by hand",
]  # fmt: skip


def count(text):
    return len(ENCODING.encode_ordinary(text))


def sentence(generator):
    parts = [generator.choice(words) for words in (_SUBJECTS, _VERBS, _OBJECTS, _ENDINGS)]
    return " ".join(filter(None, parts)) + "."


def prose(sentences, seed=0):
    generator = random.Random(seed)
    return " ".join(sentence(generator) for _ in range(sentences))


def passages(chunks=6, sentences=8, seed=0):
    return [prose(sentences, seed * 1000 + index) for index in range(chunks)]


def hidden_in_prose(fact, seed=0):
    """Three chunks, with the fact in the middle of the second."""
    return [prose(6, seed), f"{prose(4, seed + 1)} {fact} {prose(4, seed + 2)}", prose(6, seed + 3)]


def orders(size=60):
    return [
        {
            "id": f"B-{4100 + index}",
            "buyer": f"Shop {index}",
            "state": ["open", "paid", "sent"][index % 3],
            "sum": index,
        }
        for index in range(size)
    ]


def orders_csv(size=60, delimiter=","):
    rows = [orders(1)[0].keys(), *(order.values() for order in orders(size))]
    return "\n".join(delimiter.join(map(str, row)) for row in rows)


def orders_table(size=60):
    header, *rows = (f"| {row} |" for row in orders_csv(size, " | ").split("\n"))
    return "\n".join([header, "|---|---|---|---|", *rows])


def log(size=60):
    return "\n".join(
        f"2031-02-03 10:{line % 60:02d}:07 INFO sync job {line} copied {line * 7} files" for line in range(size)
    )


def mixed_document(generator):
    """Blocks of every structure, in a random order."""
    blocks = [
        lambda: prose(generator.randint(1, 6), generator.random()),
        lambda: f"## Part {generator.randrange(9)}",
        lambda: orders_table(generator.randint(2, 12)),
        lambda: orders_csv(generator.randint(3, 12)),
        lambda: json.dumps(orders(generator.randint(1, 8)), indent=generator.choice([None, 2])),
        lambda: log(generator.randint(1, 8)),
        lambda: "Bring these:\n" + "\n".join(f"- {sentence(generator)}" for _ in range(generator.randint(1, 5))),
        lambda: "```python\ndef area(r):\n    return 3.14 * r ** 2\n```",
        lambda: "港口每天早上六点开放。渡轮不在夜间航行。船票可以在码头购买。",
    ]
    return "\n\n".join(generator.choice(blocks)() for _ in range(generator.randint(1, 7)))
