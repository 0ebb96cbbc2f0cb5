"""Fits the scorer and the guard on all the sets, and again without each set for the other benchmarks."""

import json
import random
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import left_out
from benchmarks.datasets import data_parser, load_sets, spaced
from benchmarks.left_out import fold_of
from benchmarks.made_up import made_up_rows
from benchmarks.retriever import affordable, retrieved
from benchmarks.samples import MADE_UP, make_samples, parse
from benchmarks.training import fit_probability, fit_ranking
from trimetric.evaluation.examples import Example
from trimetric.evaluation.metrics import holds_evidence
from trimetric.pipeline.dedup.verbatim import find_duplicates
from trimetric.pipeline.guard.checks import inspect
from trimetric.pipeline.guard.estimate import Estimate
from trimetric.pipeline.network import STEPS, WEIGHTS, Network, networks
from trimetric.pipeline.pruner.prune import fill
from trimetric.pipeline.pruner.ranking import rank_units
from trimetric.pipeline.pruner.wholes import with_wholes
from trimetric.pipeline.scorer.evidence import score_units
from trimetric.pipeline.scorer.matches import find_matches

ROWS, MADE_UP_ROWS = 350, 700
SCORER = {"hidden": 24, "steps": 600, "decay": 1e-2}
GUARD = {"hidden": 4, "steps": 600, "decay": 1e-3}
SHARES = [(0.03, 0.2), (0.2, 0.35), (0.35, 0.6), (0.6, 0.9)]  # one output is made in each range

Output = tuple[str, dict[str, float], bool]  # its set, the guard's features, and whether it holds the evidence


def outputs(set_name: str, rows: list[Example]) -> list[Output]:
    """Every other row comes in a retriever's order, and is cut down to its best chunks if those hold the evidence."""
    generator, made, ordered = random.Random(0), [], len(affordable(rows)) * (set_name != MADE_UP)
    for at, row in enumerate(rows):
        if at % 2 and at < ordered:
            chunks = retrieved(row.question, row.documents)
            best = chunks[: generator.choice([4, 10, len(chunks)])]
            row = replace(row, documents=best if holds_evidence("\n\n".join(best), row.evidence) else chunks)
        whole = parse(row)
        redundant = find_duplicates(whole).redundant
        scores = score_units(whole, find_matches(whole), redundant)
        if not (scores.has_question and holds_evidence(row.text, row.evidence)):
            continue
        for low, high in SHARES:
            target = int(generator.uniform(low, high) * whole.measured.tokens)
            parsed = with_wholes(whole, target, opens_structures=True)
            ranking = rank_units(parsed, scores, redundant, True, target)
            draft, estimate = fill(parsed, ranking, target, False, {}, lands=False), Estimate(parsed, ranking)
            features = estimate.features(estimate.held(inspect(parsed, draft).kept))
            numbers = {name: float(np.sum(value)) for name, value in features.items()}
            made.append((set_name, numbers, holds_evidence(draft.text, row.evidence)))
    return made


def fit_guard(made: list[Output]) -> Network:
    set_names, features, outcomes = zip(*made, strict=True)
    matrix = np.array([list(each.values()) for each in features], np.float32)
    return fit_probability(matrix, np.array(outcomes), list(set_names), list(features[0]), **GUARD)


def write(path: Path, **fitted: Network) -> None:
    def stored(network: Network) -> dict[str, list]:
        arrays = {key: np.rint(STEPS * getattr(network, key)).astype(int) for key in ("weights", "biases", "output")}
        return {"features": network.features} | {key: array.tolist() for key, array in arrays.items()}

    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({name: stored(each) for name, each in fitted.items()}, separators=(",", ":")) + "\n")


def main() -> None:
    sets = {name: spaced(rows, ROWS) for name, rows in load_sets(data_parser(__doc__).parse_args().data).items()}
    prose = [
        text for row in next(rows for rows in sets.values() if len(rows[0].documents) > 1) for text in row.documents
    ]
    sets[MADE_UP] = made_up_rows(prose, MADE_UP_ROWS)
    samples, names = make_samples(sets)
    scorer = fit_ranking(samples, names, **SCORER)
    folds = sorted(set(map(fold_of, sets)) - {MADE_UP})
    scorers = {
        fold: fit_ranking([each for each in samples if fold_of(each.set_name) != fold], names, **SCORER)
        for fold in folds
    }
    # The guard learns how often the scorer is wrong about text that it has not seen.
    made = []
    for name, rows in sets.items():
        networks()["scorer"] = scorers.get(fold_of(name), scorer)
        made += outputs(name, rows)
    for fold in folds:
        guard = fit_guard([each for each in made if fold_of(each[0]) != fold])
        write(left_out.FOLDER / f"{fold}.json", scorer=scorers[fold], guard=guard)
    write(Path(str(WEIGHTS)), scorer=scorer, guard=fit_guard(made))


if __name__ == "__main__":
    main()
