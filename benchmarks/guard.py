"""What the default settings save and keep on long rows, and whether the guard beats a fixed ratio of the same size."""

from statistics import fmean

from benchmarks.datasets import data_parser, load_sets, padded, task_for
from benchmarks.peers import lexical
from benchmarks.tables import print_table
from trimetric import Compressor
from trimetric.evaluation.examples import Example
from trimetric.evaluation.metrics import holds_evidence

MIN_WORDS = 1500


def measure(rows: list[Example], compressor: Compressor) -> dict[str, float]:
    results = [compressor.compress(row.documents, row.question) for row in rows]
    share = fmean(result.report.tokens_out / result.report.tokens_in for result in results)
    return {
        "rows": len(rows),
        "tokens saved, %": 100 * (1 - share),
        "evidence kept, %": 100
        * fmean(holds_evidence(result.text, row.evidence) for row, result in zip(rows, results, strict=True)),
        "kept by a fixed ratio, %": 100
        * fmean(holds_evidence(lexical(task_for(row, share)), row.evidence) for row in rows),
    }


def long_rows(sets: dict[str, list[Example]]) -> dict[str, list[Example]]:
    def is_long(row: Example) -> bool:
        return sum(len(text.split()) for text in row.documents) >= MIN_WORDS

    groups = {name: kept for name, rows in sets.items() if (kept := list(filter(is_long, rows)))}
    groups["all of the above"] = [row for rows in groups.values() for row in rows]
    if "hotpotqa" in sets:
        groups["hotpotqa, padded"] = list(filter(is_long, padded(sets["hotpotqa"])))
    return groups


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--profile", default="lexical")
    arguments = parser.parse_args()
    compressor = Compressor(profile=arguments.profile)
    measured = {name: measure(rows, compressor) for name, rows in long_rows(load_sets(arguments.data)).items()}
    titles = next(iter(measured.values()))
    print_table({title: {name: each[title] for name, each in measured.items()} for title in titles}, mean=False)


if __name__ == "__main__":
    main()
