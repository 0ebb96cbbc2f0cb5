"""Latency on six kinds of text at two sizes, for each interface and for llmslim."""

import importlib
import pydoc
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median

from langchain_core.documents import Document
from llama_index.core.schema import NodeWithScore, TextNode

from benchmarks.datasets import ENCODING, Task, data_parser, load_sets
from benchmarks.peers import llmslim
from benchmarks.tables import print_table
from langchain_trimetric import TriMetricCompressor
from llamaindex_trimetric import TriMetricPostprocessor
from trimetric import Compressor, clear_cache
from trimetric.evaluation.examples import Example
from trimetric.evaluation.timing import milliseconds

CHUNK_TOKENS, SHARE = 500, 0.25
SIZES = (2000, 8000)
KINDS = {
    "prose": "evidence_inference",
    "tables": "tatqa",
    "transcripts": "qmsum",
    "code": "swe_files",
    "scripts": "xquad",
}
_DOCUMENTED = "argparse asyncio calendar codecs collections configparser decimal difflib inspect ipaddress logging os"


def make_tasks(rows: list[Example], tokens: int = 8000) -> list[Task]:
    """A set's text in equal chunks, each request with a question about some of it. No text is used twice."""
    tasks, ids, seen = [], [], set()
    for row in rows:
        fresh = [text for text in row.documents if text not in seen]
        seen.update(fresh)
        ids += ENCODING.encode_ordinary("".join(text + "\n\n" for text in fresh))
        if len(ids) >= tokens:
            kept = ids[-tokens:]
            documents = [ENCODING.decode(kept[at : at + CHUNK_TOKENS]) for at in range(0, tokens, CHUNK_TOKENS)]
            tasks.append(Task(documents, row.question, SHARE, int(SHARE * tokens)))
            ids = []
    return tasks


def kinds_of_text(data: Path) -> dict[str, list[Example]]:
    sets = load_sets(data)
    pages = [pydoc.html.docmodule(importlib.import_module(name)) for name in _DOCUMENTED.split()]
    html = [
        Example((page[at : at + 30_000],), "Which method returns a string representation of the object?")
        for page in pages
        for at in range(0, len(page), 30_000)
    ]
    return {kind: sets[name][:250] for kind, name in KINDS.items()} | {"HTML": html}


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
    """The core goes first, so that the tokenizer's memory of words has not met its text either."""
    times = defaultdict(list)
    for task, other in zip(tasks, tasks[1:] + tasks[:1], strict=True):
        times["llmslim"].append(milliseconds(llmslim, task))
        for name, call in interfaces(task).items():
            clear_cache()
            times[f"{name}, unseen"].append(milliseconds(call, task.query))
            clear_cache()
            call(other.query)
            times[f"{name}, seen"].append(milliseconds(call, task.query))
    return {name: median(values) for name, values in sorted(times.items())}


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--requests", type=int, default=20, help="the most requests for each kind and size")
    arguments = parser.parse_args()
    kinds = kinds_of_text(arguments.data)
    latencies(make_tasks(kinds["prose"][-2:]))  # loads everything
    for size, half in zip(SIZES, (slice(None, None, 2), slice(1, None, 2)), strict=True):
        columns = {kind: latencies(make_tasks(rows[half], size)[: arguments.requests]) for kind, rows in kinds.items()}
        print_table(columns, f"median ms at {size:,} tokens", mean=False, digits=2)
        speedups = {
            state: {kind: column["llmslim"] / column[f"core, {state}"] for kind, column in columns.items()}
            for state in ("unseen", "seen")
        }
        speedups = {state: each | {"median": median(each.values())} for state, each in speedups.items()}
        print_table(speedups, "times faster than llmslim", mean=False)


if __name__ == "__main__":
    main()
