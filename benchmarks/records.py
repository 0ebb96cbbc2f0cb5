"""Large API responses as tool results: their size with no settings, and what a tenth of their tokens still answers."""

import json
import random
import uuid
from collections import Counter, defaultdict
from collections.abc import Callable
from decimal import Decimal
from itertools import product
from statistics import fmean

from benchmarks.datasets import count_tokens
from benchmarks.tables import print_table
from trimetric import Compressor
from trimetric.chat.results.folding import unfold

TRIALS, RECORDS = 100, 250
FIRST = [
    "Ana", "Bo", "Chen", "Dara", "Eli", "Farid", "Gus", "Hana", "Ivo", "Jo", "Kemi", "Lars", "Mei", "Noor", "Omar",
    "Pia", "Quin", "Rosa", "Sven", "Tariq", "José", "Zoë",
]  # fmt: skip
LAST = [
    "Abara", "Brandt", "Costa", "Dubois", "Endo", "Fox", "Gill", "Haas", "Ito", "Joshi", "Kaya", "Lund", "Müller",
    "Novak", "Okoro", "Park", "Reyes", "Shah",
]  # fmt: skip
WORDS = [
    "order", "customer", "refund", "parcel", "delay", "invoice", "address", "courier", "status", "payment", "item",
    "stock", "note", "total", "email",
]  # fmt: skip


def make_record(generator: random.Random, index: int, name: str, nested: bool) -> dict:
    record = {
        "id": 1000 + index,
        "reference": f"ORD-{generator.randrange(10**5):05d}",
        "uuid": str(uuid.UUID(int=generator.getrandbits(128))),
        "customer": name,
        "status": generator.choice(["packed", "shipped", "delivered", "returned"]),
        "total": round(generator.uniform(5, 2000), 2),
    }
    if nested:
        record["address"] = {"street": f"{generator.randrange(1, 1500)} {generator.choice(LAST)} Road", "floor": index}
        record["items"] = [{"sku": f"K-{generator.randrange(2000)}", "quantity": line + 1} for line in range(3)]
        record["note"] = " ".join(generator.choices(WORDS, k=14))
    return record


SHAPES = {
    "array": json.dumps,
    "wrapped and indented": lambda records: json.dumps(
        {"ok": True, "data": {"orders": records}, "next": None}, indent=2
    ),
    "compact": lambda records: json.dumps(records, separators=(",", ":"), ensure_ascii=False),
    "keyed by reference": lambda records: json.dumps({record["uuid"]: record for record in records}),
}
QUESTIONS = (
    "What is the status of order {id}?",
    "What was the total for {reference}?",
    "Show me the order with uuid {uuid}",
    "has the order of {customer} been delivered?",
)


def seen(result: str, question: str, tokens: int | None) -> str:
    """What the model sees of the result, if that may take so many tokens."""
    call = {"id": "call-1", "type": "function", "function": {"name": "list_orders", "arguments": "{}"}}
    messages = [
        {"role": "user", "content": question},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "call-1", "content": result},
    ]
    return Compressor(max_tokens=tokens, profile="lexical").compress_messages(messages).messages[-1]["content"]


def holds(value: object, record: dict) -> bool:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value == record or any(holds(child, record) for child in children)


def sums_are_right(shown: str, records: list[dict]) -> bool:
    omitted = [record for record in records if record["uuid"] not in shown]
    counts = Counter(record["status"] for record in omitted)
    total = sum(Decimal(str(record["total"])) for record in omitted)
    wanted = [f"{len(omitted)} of {len(records)} are omitted", f"sum {total} of"]
    return all(part in shown for part in [*wanted, *(f"{status} ×{count} of" for status, count in counts.items())])


def trial(generator: random.Random, dump: Callable[[list[dict]], str], nested: bool, question: str) -> dict[str, float]:
    names = generator.sample([f"{first} {last}" for first in FIRST for last in LAST], RECORDS)
    records = [make_record(generator, index, name, nested) for index, name in enumerate(names)]
    wanted, text = generator.choice(records), dump(records)
    folded = seen(text, question.format(**wanted), None)
    shown = seen(text, question.format(**wanted), count_tokens(text) // 10)
    return {
        "no settings: tokens, %": 100 * count_tokens(folded) / count_tokens(text),
        "no settings: none lost, %": 100 * (unfold(json.loads(folded)) == json.loads(text)),
        "a tenth: record whole, %": 100 * holds(unfold(json.loads(shown)), wanted),
        "a tenth: counts and sums right, %": 100 * sums_are_right(shown, records),
    }


def main() -> None:
    generator = random.Random(0)
    table: dict[str, dict[str, float]] = defaultdict(dict)
    for nested, (shape, dump) in product((False, True), SHAPES.items()):
        trials = [trial(generator, dump, nested, QUESTIONS[at % len(QUESTIONS)]) for at in range(TRIALS)]
        for column in trials[0]:
            table[column][f"{shape}, {'nested' if nested else 'flat'}"] = fmean(each[column] for each in trials)
    print_table(table, mean=False)


if __name__ == "__main__":
    main()
