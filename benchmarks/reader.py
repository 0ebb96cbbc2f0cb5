"""Token F1 of flan-t5-base on each compressor's output. Kept evidence can flatter fragments; a reader cannot."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean

from benchmarks.datasets import data_parser, load_sets, spaced, task_for
from benchmarks.left_out import unseen
from benchmarks.peers import PEERS, cut_to
from benchmarks.tables import print_table
from trimetric import get_engine
from trimetric.evaluation.journal import Journal
from trimetric.evaluation.metrics import best_f1
from trimetric.evaluation.reader import Reader
from trimetric.evaluation.statistics import estimate

READER = "google/flan-t5-base"
PROMPT = "Answer the question from the context.\n\nContext: {context}\n\nQuestion: {question}\nAnswer:"
ANSWERS = Path("build/answers.cache")


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--sets", nargs="+", default=["hotpotqa"])
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=["lexical", "bm25", "llmslim"])
    parser.add_argument("--shares", nargs="+", type=float, default=[0.25], help="1 for `uncompressed` and `default`")
    parser.add_argument("--rows", type=int)
    parser.add_argument("--no-query", action="store_true", help="hide the question from the compressors")
    arguments = parser.parse_args()
    sets = load_sets(arguments.data)
    ANSWERS.parent.mkdir(exist_ok=True)
    engine = get_engine(READER, backend="transformers")
    reader = Reader(engine, Journal(ANSWERS), PROMPT, answer_tokens=16)
    for name, share, rows in (
        (name, share, spaced(rows, arguments.rows))
        for name, rows in unseen({name: sets[name] for name in arguments.sets})
        for share in arguments.shares
    ):
        scores, table = {}, {}
        tasks = [replace(task_for(row, share), query="" if arguments.no_query else row.question) for row in rows]
        for peer in arguments.peers:
            texts = [cut_to(PEERS[peer](task), task.budget) for task in tasks]
            answers = [reader.read(text, row.question)[0] for row, text in zip(rows, texts, strict=True)]
            scores[peer] = [100 * best_f1(answer, row.answers) for row, answer in zip(rows, answers, strict=True)]
            gap = estimate([own - first for own, first in zip(scores[peer], scores[arguments.peers[0]], strict=True)])
            table[peer] = {"F1": fmean(scores[peer]), "less the first, from": gap.low, "to": gap.high}
        print_table(table, f"{name} ({len(rows)}) at {share:.0%}", mean=False)


if __name__ == "__main__":
    main()
