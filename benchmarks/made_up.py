"""Made-up lookups in records, tables, settings and logs, so that one scorer serves those as well as prose."""

import json
import random
import re

from trimetric.evaluation.examples import Example

FAULTS = ["connection refused", "no space left on device", "permission denied", "timed out", "checksum mismatch"]
TROUBLE = ["Why did the {} fail?", "What went wrong?", "Did the {} finish?", "Is anything wrong with the {}?"]
LOOKUPS = ["What is the {field} of {key}?", "{key}", "{key} {field}", "Show me {key}", "Which {field} does {key} have?"]


def made_up_rows(texts: list[str], count: int) -> list[Example]:
    """Their words, and the prose that stands beside some of them, come from `texts`."""
    generator = random.Random(0)
    words = sorted(set(re.findall(r"\b[a-z]{4,10}\b", " ".join(texts))))
    rows = []
    for index in range(count):
        question, block, evidence, topic = generator.choice([_lookup, _lookup, _lookup, _log])(generator, words)
        prose = generator.sample(texts, generator.choice([0, 0, 2, 5]))
        prose = [text.replace(" the ", f" the {topic} ", generator.randint(0, 2)) for text in prose]
        documents = generator.sample([block, *prose], len(prose) + 1)
        rows.append(Example(tuple(documents), question, evidence=((evidence,),), id=str(index)))
    return rows


def _lookup(generator: random.Random, words: list[str]) -> tuple[str, str, str, str]:
    fields, prefix = generator.sample(words, generator.randint(3, 6)), generator.choice(["", "K-", "ord_"])
    size = int(generator.choice([8, 30, 150]) * generator.uniform(0.6, 1.5))
    keys = [f"{prefix}{number}" for number in generator.sample(range(1000, 9999), size)]
    keys = keys if generator.random() < 0.5 else [word.title() for word in generator.sample(words, size)]
    choices = [
        generator.sample(words, generator.choice([3, 40])) if at % 2 else range(999) for at in range(len(fields))
    ]
    records = [
        {fields[0]: key} | {field: generator.choice(own) for field, own in zip(fields[1:], choices, strict=False)}
        for key in keys
    ]
    wanted, field = generator.choice(records), generator.choice(fields[1:])
    style = generator.choice(["json", "lines", "csv", "markdown", "yaml"])
    question = generator.choice(LOOKUPS[::2] if style == "yaml" else LOOKUPS).format(key=wanted[fields[0]], field=field)
    if style == "yaml":
        wanted[field] = f"{wanted[field]}7{generator.randrange(10**4)}"
        shown = [
            f"{each[fields[0]]}:" + "".join(f"\n  {name}: {each[name]}" for name in fields[1:]) for each in records
        ]
        return question, "\n".join(shown), f"{field}: {wanted[field]}", field
    if style in ("json", "lines"):
        block = json.dumps({"items": records}) if style == "json" else "\n".join(map(json.dumps, records))
        return question, block, json.dumps(wanted), field
    line = (
        (lambda cells: ",".join(map(str, cells)))
        if style == "csv"
        else lambda cells: f"| {' | '.join(map(str, cells))} |"
    )
    rule = [] if style == "csv" else ["|---" * len(fields) + "|"]
    return (
        question,
        "\n".join([line(fields), *rule, *(line(each.values()) for each in records)]),
        line(wanted.values()),
        field,
    )


def _log(generator: random.Random, words: list[str]) -> tuple[str, str, str, str]:
    job, *verbs = generator.sample(words, 5)
    lines = [
        f"2030-01-02 10:{at // 60:02}:{at % 60:02} INFO "
        f"{job} {generator.choice(verbs)} {generator.choice(words)} {7000 + at}"
        for at in range(generator.randint(15, 200))
    ]
    fault, wanted = generator.sample(range(len(lines)), 2)
    lines[fault] = f"{lines[fault][:19]} ERROR {generator.choice([job, *verbs])}: {generator.choice(FAULTS)}"
    if generator.random() < 0.5:
        return generator.choice(TROUBLE).format(job), "\n".join(lines), lines[fault], job
    return f"When was {lines[wanted][-4:]} in the {job}?", "\n".join(lines), lines[wanted], job
