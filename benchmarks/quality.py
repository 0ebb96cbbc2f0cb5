"""Evidence kept by Trimetric and its peers. Each set is measured with weights that were fitted without it."""

from dataclasses import replace
from statistics import fmean

from benchmarks.datasets import data_parser, load_sets, spaced, task_for
from benchmarks.left_out import unseen
from benchmarks.peers import MODEL_FREE, PEERS, Peer, cut_to
from benchmarks.retriever import affordable, retrieved
from benchmarks.tables import print_table
from trimetric.evaluation.examples import Example
from trimetric.evaluation.metrics import holds_evidence


def percent_kept(peer: Peer, rows: list[Example], share: float) -> float:
    tasks = [task_for(row, share) for row in rows]
    texts = [cut_to(peer(task), task.budget) for task in tasks]
    return 100 * fmean(holds_evidence(text, row.evidence) for text, row in zip(texts, rows, strict=True))


def in_retrieved_order(rows: list[Example]) -> list[Example]:
    return [replace(row, documents=tuple(retrieved(row.question, row.documents))) for row in affordable(rows)]


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=MODEL_FREE)
    parser.add_argument("--sets", nargs="+", help="by default, all")
    parser.add_argument("--shares", nargs="+", type=float, default=[0.25], help="of the tokens, to keep")
    parser.add_argument("--rows", type=int, default=350, help="the most rows to take from each set")
    parser.add_argument("--ordered", action="store_true", help="put the chunks in an embedder's order")
    arguments = parser.parse_args()
    sets = {name: spaced(rows, arguments.rows) for name, rows in load_sets(arguments.data).items()}
    sets = {name: sets[name] for name in arguments.sets or sets}
    if arguments.ordered:
        sets = {name: in_retrieved_order(rows) for name, rows in sets.items()}
    for share in arguments.shares:
        kept = {peer: {} for peer in arguments.peers}
        for name, rows in unseen(sets):
            for peer in arguments.peers:
                kept[peer][f"{name} ({len(rows)})"] = percent_kept(PEERS[peer], rows, share)
        print_table(kept, f"evidence kept at {share:.0%}, %")


if __name__ == "__main__":
    main()
