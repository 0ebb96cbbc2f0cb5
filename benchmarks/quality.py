"""Evidence kept and latency for Trimetric and its peers, on every set in a folder."""

import time
from statistics import fmean, median

from benchmarks.datasets import data_parser, load_sets, task_for
from benchmarks.peers import MODEL_FREE, PEERS, Peer, cut_to
from benchmarks.tables import print_table
from trimetric import clear_cache
from trimetric.evaluation.examples import Example
from trimetric.evaluation.metrics import holds_evidence


def measure(peer: Peer, rows: list[Example], share: float) -> tuple[float, float]:
    """The percentage of rows whose evidence is kept, and the median milliseconds with nothing cached."""
    kept, times = [], []
    peer(task_for(rows[0], share))
    for row in rows:
        task = task_for(row, share)
        clear_cache()
        start = time.perf_counter()
        output = peer(task)
        times.append(time.perf_counter() - start)
        kept.append(holds_evidence(cut_to(output, task.budget), row.evidence))
    return 100 * fmean(kept), 1000 * median(times)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=MODEL_FREE)
    parser.add_argument("--shares", nargs="+", type=float, default=[0.25, 0.5], help="of the tokens, to keep")
    parser.add_argument("--rows", type=int, help="the most rows to take from each set")
    arguments = parser.parse_args()
    sets = {name: rows[: arguments.rows] for name, rows in load_sets(arguments.data).items()}
    for share in arguments.shares:
        kept, times = ({peer: {} for peer in arguments.peers} for _ in range(2))
        for name, rows in sets.items():
            label = f"{name} ({len(rows)})"
            for peer in arguments.peers:
                kept[peer][label], times[peer][label] = measure(PEERS[peer], rows, share)
        print_table(kept, f"evidence kept at {share:.0%}, %")
        print_table(times, "median ms")


if __name__ == "__main__":
    main()
