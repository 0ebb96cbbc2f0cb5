"""Weights that were fitted without one set, so that each set is measured as text that the product has never seen."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from trimetric.pipeline.network import networks, read_networks

FOLDER = Path(".benchmarks/left-out")
_SAME_SOURCE = {"longbench_qasper": "qasper_spans", "xquad": "languages"}  # these share papers, or come from SQuAD


def fold_of(set_name: str) -> str:
    return _SAME_SOURCE.get(set_name, set_name)


def unseen[Rows](sets: Mapping[str, Rows]) -> Iterator[tuple[str, Rows]]:
    """Yields each set while the weights that never saw it are in use."""
    shipped = dict(networks())
    try:
        for name, rows in sets.items():
            file = FOLDER / f"{fold_of(name)}.json"
            if not file.exists():
                raise SystemExit(f"{file} is missing: run benchmarks.fit first")
            networks().update(read_networks(file.read_bytes()))
            yield name, rows
    finally:
        networks().update(shipped)
