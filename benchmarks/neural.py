"""The Neural route against `llmlingua`, and the `"cpu"` profile against a plain reranker, timed side by side."""

from collections import defaultdict
from dataclasses import replace
from statistics import fmean, median

import numpy as np

from benchmarks.datasets import Task, count_tokens, data_parser, load_sets
from benchmarks.peers import reranker
from benchmarks.speed import make_tasks
from benchmarks.tables import print_table
from trimetric import Compressor, clear_cache
from trimetric.cache import Cache
from trimetric.evaluation.timing import milliseconds
from trimetric.models.loading import load
from trimetric.models.profiles import LARGE_ENCODER, SMALL_ENCODER
from trimetric.pipeline.paper import llmlingua_texts
from trimetric.pipeline.scorer.word_scores import score_pieces

WORDS = 3000


def first_words(task: Task) -> Task:
    documents, words = [], 0
    for text in task.documents:
        if words < WORDS:
            documents.append(" ".join(text.split(" ")[: WORDS - words]))
            words += len(documents[-1].split())
    return replace(task, documents=documents)


def against_llmlingua(tasks: list[Task], encoder: str, share: float) -> dict[str, float]:
    """llmlingua gets one joined text, which spares it padding each chunk. Nearly all its time is the encoder's."""
    compressor = Compressor(profile="cpu", route="neural", encoder=encoder).warm_up()
    llmlingua_texts(["A first call loads the model."], share, encoder)
    compressor.with_options(ratio=share).compress(tasks[0].documents[0], tasks[0].query)
    times, scored = defaultdict(list), []
    for task in tasks:
        text = "\n\n".join(task.documents)
        compress = compressor.with_options(max_tokens=int(share * count_tokens(text))).compress
        times["llmlingua"].append(milliseconds(llmlingua_texts, [text], share, encoder))
        times["encoder alone"].append(milliseconds(score_pieces, load("encoder", encoder), [text], Cache()))
        clear_cache()
        times["unseen text"].append(milliseconds(compress, task.documents, task.query))
        times["repeated request"].append(milliseconds(compress, task.documents, task.query))
        new_query = f"What about {' '.join(task.documents[1].split()[10:18])}?"
        times["seen chunks, new query"].append(milliseconds(compress, task.documents, new_query))
        scored.append(compress(task.documents, task.query).report.words_scored / len(text.split()))
    theirs = median(times.pop("llmlingua"))
    speedups = {f"{name}, times faster": theirs / median(values) for name, values in times.items()}
    return {"llmlingua, ms": theirs, **speedups, "words scored, %": 100 * fmean(scored)}


def cpu_profile(tasks: list[Task], peer_requests: int) -> dict[str, dict[str, float]]:
    compressor = Compressor(profile="cpu", max_tokens=tasks[0].budget).warm_up()
    compressor.compress(tasks[0].documents, tasks[0].query)
    reranker(tasks[0])
    ours = [clear_cache() or milliseconds(compressor.compress, task.documents, task.query) for task in tasks]
    theirs = [milliseconds(reranker, task) for task in tasks[:: max(len(tasks) // peer_requests, 1)]]
    return {
        name: {"requests": len(times), "median ms": median(times), "p99 ms": float(np.percentile(times, 99))}
        for name, times in (("cpu", ours), ("reranker", theirs))
    }


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--encoders", nargs="*", default=[SMALL_ENCODER, LARGE_ENCODER])
    parser.add_argument("--requests", type=int, default=3, help="for each encoder and share")
    arguments = parser.parse_args()
    tasks = [task for rows in load_sets(arguments.data).values() for task in make_tasks(rows)[:30]]
    print_table(cpu_profile(tasks, 15), "8,000 unseen tokens", mean=False)
    spaced = [task for task in tasks if " ".join(task.documents).count(" ") > 1.5 * WORDS]
    short = [first_words(task) for task in spaced[len(spaced) // 4 :: len(spaced) // 4][: arguments.requests]]
    for encoder in arguments.encoders:
        columns = {f"at {share:.0%}": against_llmlingua(short, encoder, share) for share in (0.25, 0.5)}
        print_table(columns, encoder, mean=False)


if __name__ == "__main__":
    main()
