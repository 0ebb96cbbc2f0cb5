"""How often a question about one record of a large API response keeps that record, at a tenth of the tokens."""

import json
import random
import time
import uuid
from statistics import fmean, median

from benchmarks.datasets import count_tokens
from benchmarks.tables import print_table
from trimetric import Compressor

TRIALS = 100
FIRST = [
    "Ana",
    "Bo",
    "Chen",
    "Dara",
    "Eli",
    "Farid",
    "Gus",
    "Hana",
    "Ivo",
    "Jo",
    "Kemi",
    "Lars",
    "Mei",
    "Noor",
    "Omar",
    "Pia",
    "Quin",
    "Rosa",
    "Sven",
    "Tariq",
    "José",
    "Zoë",
]
LAST = [
    "Abara",
    "Brandt",
    "Costa",
    "Dubois",
    "Endo",
    "Fox",
    "Gill",
    "Haas",
    "Ito",
    "Joshi",
    "Kaya",
    "Lund",
    "Müller",
    "Novak",
    "Okoro",
    "Park",
    "Reyes",
    "Shah",
]
WORDS = [
    "order",
    "customer",
    "refund",
    "parcel",
    "delay",
    "invoice",
    "address",
    "courier",
    "status",
    "payment",
    "item",
    "stock",
    "note",
    "total",
    "email",
]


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


def holds(value: object, record: dict) -> bool:
    children = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value == record or any(holds(child, record) for child in children)


def main() -> None:
    generator = random.Random(0)
    table = {"record kept whole, %": {}, "median ms": {}, "median tokens": {}}
    for nested in (False, True):
        for shape, dump in SHAPES.items():
            kept, times, sizes = [], [], []
            for trial in range(TRIALS):
                names = generator.sample(
                    [f"{first} {last}" for first in FIRST for last in LAST], generator.randint(50, 300)
                )
                records = [make_record(generator, index, name, nested) for index, name in enumerate(names)]
                wanted, text = generator.choice(records), dump(records)
                sizes.append(count_tokens(text))
                compressor = Compressor(max_tokens=sizes[-1] // 10, content_type="tool_output", profile="lexical")
                start = time.perf_counter()
                result = compressor.compress(text, QUESTIONS[trial % len(QUESTIONS)].format(**wanted))
                times.append(1000 * (time.perf_counter() - start))
                kept.append(holds(json.loads(result.text), wanted))
            for column, value in zip(table.values(), (100 * fmean(kept), median(times), median(sizes)), strict=True):
                column[f"{shape}, {'nested' if nested else 'flat'}"] = value
    print_table(table)


if __name__ == "__main__":
    main()
