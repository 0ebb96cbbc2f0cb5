"""How often the output lands on its target, on whole rows and on a few sentences, and how often it cuts a sentence."""

import random
from statistics import fmean

from benchmarks.datasets import Task, count_tokens, data_parser, load_sets, spaced, task_for
from benchmarks.tables import print_table
from trimetric import Compressor, Result
from trimetric.text.parse.blocks import split_units
from trimetric.text.units import Kind

ROWS = 100


def short_task(task: Task, generator: random.Random) -> Task:
    documents = task.documents[:3] if len(task.documents) > 1 else [task.documents[0][:2500]]
    tokens = count_tokens("\n\n".join(documents))
    budget = generator.randint(20, tokens - 1)
    return Task(documents, task.query, budget / tokens, budget)


def stops_in_a_sentence(result: Result, documents: list[str]) -> bool:
    """Whether a kept passage ends inside a sentence, or between two pieces of text that has no sentence ends."""
    for chunk in result.chunks:
        units, stops = split_units(documents[chunk.index]), {end for _, end in chunk.spans}
        for start, end, kind, following in zip(
            units.starts, units.ends, units.kinds, [*units.kinds[1:], ""], strict=True
        ):
            is_cut = kind in (Kind.SENTENCE, Kind.PIECE) and any(start < stop < end for stop in stops)
            if is_cut or (kind == following == Kind.PIECE and end in stops):
                return True
    return False


def main() -> None:
    generator, table = random.Random(0), {}
    for name, rows in load_sets(data_parser(__doc__).parse_args().data).items():
        whole = [task_for(row, 0.25) for row in spaced(rows, ROWS)]
        for size, tasks in (("whole", whole), ("short", [short_task(task, generator) for task in whole])):
            runs = [
                (task, Compressor(max_tokens=task.budget, profile="lexical").compress(task.documents, task.query))
                for task in tasks
            ]
            misses = [(task.budget - count_tokens(result.text), max(3, task.budget / 100)) for task, result in runs]
            table.setdefault(f"{size}: exact", {})[name] = 100 * fmean(miss == 0 for miss, _ in misses)
            table.setdefault(f"{size}: near", {})[name] = 100 * fmean(miss <= near for miss, near in misses)
            cuts = [stops_in_a_sentence(result, task.documents) for task, result in runs]
            table.setdefault(f"{size}: cut", {})[name] = 100 * fmean(cuts)
    print_table(table, "% of rows")


if __name__ == "__main__":
    main()
