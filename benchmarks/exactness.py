"""How often the output lands on its target, on whole rows and on a few sentences with a random budget."""

import random
from statistics import fmean

from benchmarks.datasets import Task, count_tokens, data_parser, load_sets, task_for
from benchmarks.peers import lexical
from benchmarks.tables import print_table


def short_task(task: Task, generator: random.Random) -> Task:
    documents = task.documents[:3] if len(task.documents) > 1 else [task.documents[0][:2500]]
    tokens = count_tokens("\n\n".join(documents))
    budget = generator.randint(20, tokens - 1)
    return Task(documents, task.query, budget / tokens, budget)


def main() -> None:
    generator, table = random.Random(0), {}
    for name, rows in load_sets(data_parser(__doc__).parse_args().data).items():
        whole = [task_for(row, 0.25) for row in rows]
        for size, tasks in (("whole", whole), ("short", [short_task(task, generator) for task in whole])):
            misses = [(task.budget - count_tokens(lexical(task)), max(3, task.budget / 100)) for task in tasks]
            table.setdefault(f"{size}: exact", {})[name] = 100 * fmean(miss == 0 for miss, _ in misses)
            table.setdefault(f"{size}: near", {})[name] = 100 * fmean(miss <= near for miss, near in misses)
    print_table(table, "% of rows")


if __name__ == "__main__":
    main()
