"""Latency on 15 chunks of 8,000 tokens in all, for each interface and for llmslim."""

import random
from collections import defaultdict
from collections.abc import Callable
from statistics import median

from langchain_core.documents import Document
from llama_index.core.schema import NodeWithScore, TextNode

from benchmarks.datasets import ENCODING, Task, count_tokens, data_parser, load_sets
from benchmarks.peers import llmslim
from benchmarks.tables import print_table
from langchain_trimetric import TriMetricCompressor
from llamaindex_trimetric import TriMetricPostprocessor
from trimetric import Compressor, clear_cache
from trimetric.evaluation.examples import Example
from trimetric.evaluation.timing import milliseconds

CHUNKS, CHUNK_TOKENS, SHARE = 15, 533, 0.25


def make_tasks(rows: list[Example], chunks: int = CHUNKS) -> list[Task]:
    """A set's text in equal chunks, each request with a question about some of it. No text is used twice."""
    tasks, ids, seen = [], [], set()
    for row in rows:
        fresh = [text for text in row.documents if text not in seen]
        seen.update(fresh)
        ids += ENCODING.encode_ordinary("".join(text + "\n\n" for text in fresh))
        if len(ids) >= chunks * CHUNK_TOKENS:
            kept = ids[-chunks * CHUNK_TOKENS :]
            documents = [ENCODING.decode(kept[at : at + CHUNK_TOKENS]) for at in range(0, len(kept), CHUNK_TOKENS)]
            tasks.append(Task(documents, row.question, SHARE, int(SHARE * len(kept))))
            ids = []
    return tasks


def interfaces(task: Task) -> dict[str, Callable[[str], object]]:
    settings = {"max_tokens": task.budget, "profile": "lexical"}
    core, langchain, llamaindex = (
        kind(**settings) for kind in (Compressor, TriMetricCompressor, TriMetricPostprocessor)
    )
    documents = [Document(text, metadata={"source": "a.txt"}) for text in task.documents]
    nodes = [NodeWithScore(node=TextNode(text=text, metadata={"source": "a.txt"})) for text in task.documents]
    return {
        "core": lambda query: core.compress(task.documents, query),
        "LangChain": lambda query: langchain.compress_documents(documents, query),
        "LlamaIndex": lambda query: llamaindex.postprocess_nodes(nodes, query_str=query),
    }


def latencies(tasks: list[Task]) -> dict[str, float]:
    times = defaultdict(list)
    for task, other in zip(tasks, tasks[1:] + tasks[:1], strict=True):
        times["counting once"].append(milliseconds(count_tokens, "\n\n".join(task.documents)))
        times["llmslim"].append(milliseconds(llmslim, task))
        calls = list(interfaces(task).items())
        random.shuffle(calls)  # whichever runs first finds the processor's caches cold
        for name, call in calls:
            clear_cache()
            times[f"{name}, unseen"].append(milliseconds(call, task.query))
            clear_cache()
            call(other.query)
            times[f"{name}, seen"].append(milliseconds(call, task.query))
    return {name: median(values) for name, values in sorted(times.items())}


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--requests", type=int, default=30, help="the most requests to build from each set")
    arguments = parser.parse_args()
    sets = load_sets(arguments.data)
    tasks = {name: make_tasks(rows)[: arguments.requests] for name, rows in sets.items()}
    tasks = {name: each for name, each in tasks.items() if each}
    random.seed(0)
    latencies(next(iter(tasks.values()))[:2])  # loads everything
    columns = {name: latencies(each) for name, each in tasks.items()}
    print_table(columns, "median ms", mean=False, digits=2)
    speedups = {
        name: {state: column["llmslim"] / column[f"core, {state}"] for state in ("unseen", "seen")}
        for name, column in columns.items()
    }
    print_table(speedups, "times faster than llmslim", mean=False)


if __name__ == "__main__":
    main()
