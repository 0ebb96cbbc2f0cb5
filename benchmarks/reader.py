"""Token F1 of flan-t5-base on each compressor's output. Kept evidence can flatter fragments; a reader cannot."""

import hashlib
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from statistics import fmean

from benchmarks.datasets import Row, data_parser, load_sets
from benchmarks.peers import PEERS, cut_to, uncompressed
from benchmarks.tables import print_table
from trimetric.metrics import token_f1

READER = "google/flan-t5-base"
PROMPT = "Answer the question from the context.\n\nContext: {context}\n\nQuestion: {query}\nAnswer:"
ANSWERS = Path("build/answers")


@cache
def _reader():
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    return AutoTokenizer.from_pretrained(READER), AutoModelForSeq2SeqLM.from_pretrained(READER, dtype="bfloat16")


def read(row: Row, context: str) -> float:
    prompt = PROMPT.format(context=context, query=row.query)
    answer = ANSWERS / hashlib.sha256(prompt.encode()).hexdigest()
    if not answer.exists():
        tokenizer, model = _reader()
        output = model.generate(**tokenizer(prompt, return_tensors="pt", verbose=False), max_new_tokens=16)
        answer.write_text(tokenizer.decode(output[0], skip_special_tokens=True), encoding="utf-8")
    return max(token_f1(answer.read_text(encoding="utf-8"), truth) for truth in row.answers)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=["hotpotqa"])
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=["lexical", "bm25", "llmslim"])
    parser.add_argument("--shares", nargs="+", type=float, default=[0.25], help="1 is the uncompressed text")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--no-query", action="store_true", help="hide the question from the compressors")
    arguments = parser.parse_args()
    sets = load_sets(arguments.data)
    table = {peer: {} for peer in arguments.peers}
    ANSWERS.mkdir(parents=True, exist_ok=True)
    for name, share, peer in product(arguments.sets, arguments.shares, arguments.peers):
        rows, compress = sets[name][: arguments.rows], PEERS[peer] if share < 1 else uncompressed
        tasks = [replace(row.task(share), query="" if arguments.no_query else row.query) for row in rows]
        scores = [read(row, cut_to(compress(task), task.budget)) for row, task in zip(rows, tasks, strict=True)]
        table[peer][f"{name} ({len(rows)}) at {share:.0%}"] = 100 * fmean(scores)
    print_table(table, "reader F1", mean=False)


if __name__ == "__main__":
    main()
