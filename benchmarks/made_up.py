"""Made-up questions about records, tables, logs and procedures, so that one scorer serves those as well as prose."""

import json
import random
import re
from collections.abc import Iterable

from trimetric.evaluation.examples import Example

FAULTS = ["connection refused", "no space left on device", "permission denied", "timed out", "checksum mismatch"]
TROUBLE = ["Why did the {} fail?", "What went wrong?", "Did the {} finish?", "Is anything wrong with the {}?"]
LOOKUPS = ["What is the {field} of {key}?", "{key}", "{key} {field}", "Show me {key}", "Which {field} does {key} have?"]
LISTS = ["Which {key} has {value}?", "{key} with {field} {value}", "Where is the {field} {value}?"]
HOW_TO = ["How do I {verb} the {noun}?", "how to {verb} a {noun}", "What are the steps to {verb} the {noun}?"]

Made = tuple[str, list[str], list[str], str]  # the question, its chunks, the parts of its evidence, and a word of it


def made_up_rows(texts: list[str], count: int) -> list[Example]:
    """Their words, and the prose that stands beside some of them, come from `texts`."""
    generator = random.Random(0)
    words = sorted(set(re.findall(r"\b[a-z]{4,10}\b", " ".join(texts))))
    rows = []
    for index in range(count):
        make = generator.choice([_lookup, _lookup, _lookup, _lookup, _log, _list, _procedure])
        question, chunks, evidence, topic = make(generator, words)
        prose = generator.sample(texts, generator.choice([0, 0, 2, 5]))
        prose = [text.replace(" the ", f" the {topic} ", generator.randint(0, 2)) for text in prose]
        documents = generator.sample([*chunks, *prose], len(prose) + len(chunks))
        rows.append(Example(tuple(documents), question, evidence=(tuple(evidence),), id=str(index)))
    return rows


def _lookup(generator: random.Random, words: list[str]) -> Made:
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
        return question, ["\n".join(shown)], [f"{field}: {wanted[field]}"], field
    if style in ("json", "lines"):
        block = json.dumps({"items": records}) if style == "json" else "\n".join(map(json.dumps, records))
        return question, [block], [json.dumps(wanted)], field
    line = _csv_line if style == "csv" else _markdown_line
    rule = [] if style == "csv" else [_markdown_line(["---"] * len(fields))]
    table = "\n".join([line(fields), *rule, *(line(each.values()) for each in records)])
    return question, [table], [line(wanted.values())], field


def _csv_line(cells: Iterable[object]) -> str:
    return ",".join(map(str, cells))


def _markdown_line(cells: Iterable[object]) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def _list(generator: random.Random, words: list[str]) -> Made:
    """Several rows answer, and a splitter has left the header with only the first of them."""
    fields, size = generator.sample(words, 3), generator.randint(6, 40)
    value, *others = (" ".join(generator.sample(words, generator.randint(1, 2))) for _ in range(6))
    wanted = generator.sample(range(size), generator.randint(2, 5))
    lines = [
        _markdown_line([key.title(), value if at in wanted else generator.choice(others), generator.choice(words)])
        for at, key in enumerate(generator.sample(words, size))
    ]
    table, step = [_markdown_line(fields), _markdown_line(["---"] * 3), *lines], generator.choice([4, 10, 50])
    chunks = ["\n".join(table[at : at + step]) for at in range(0, len(table), step)]
    question = generator.choice(LISTS).format(key=fields[0], field=fields[1], value=value)
    return question, chunks, [lines[at] for at in wanted], fields[0]


def _procedure(generator: random.Random, words: list[str]) -> Made:
    """Its steps hardly share a word with the question, and remarks that are no answer share them all."""

    def sentence(*included: str) -> str:
        chosen = [*generator.sample(words, generator.randint(3, 10)), "the", *included]
        return " ".join(generator.sample(chosen, len(chosen))).capitalize() + "."

    verb, noun = generator.sample(words, 2)
    steps = [f"{at + 1}. {sentence(*[noun] * (generator.random() < 0.2))}" for at in range(generator.randint(3, 7))]
    opening = generator.choice([f"To {verb} the {noun}:", f"## {verb.title()} a {noun}", sentence(verb, noun)])
    remarks = [
        " ".join(sentence(*generator.sample([verb, noun], generator.randint(0, 2))) for _ in range(5))
        for _ in range(generator.randint(1, 4))
    ]
    question = generator.choice(HOW_TO).format(verb=verb, noun=noun)
    return question, [f"{opening}\n\n" + "\n".join(steps), *remarks], steps, noun


def _log(generator: random.Random, words: list[str]) -> Made:
    job, *verbs = generator.sample(words, 5)
    lines = [
        f"2030-01-02 10:{at // 60:02}:{at % 60:02} INFO "
        f"{job} {generator.choice(verbs)} {generator.choice(words)} {7000 + at}"
        for at in range(generator.randint(15, 200))
    ]
    fault, wanted = generator.sample(range(len(lines)), 2)
    lines[fault] = f"{lines[fault][:19]} ERROR {generator.choice([job, *verbs])}: {generator.choice(FAULTS)}"
    if generator.random() < 0.5:
        return generator.choice(TROUBLE).format(job), ["\n".join(lines)], [lines[fault]], job
    return f"When was {lines[wanted][-4:]} in the {job}?", ["\n".join(lines)], [lines[wanted]], job
