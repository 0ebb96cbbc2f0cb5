"""Fits the lexical scorer's weights, and says how well they carry over to rows and sets left out of the fit."""

import json
import random
import re
import zlib
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

import numpy as np
import torch

import trimetric.pipeline.scorer
from benchmarks.datasets import data_parser, essence, load_sets, padded, task_for
from benchmarks.peers import lexical
from benchmarks.tables import print_table
from trimetric.cache import SHARED
from trimetric.evaluation.examples import Example
from trimetric.evaluation.metrics import holds_evidence
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.request import make_request
from trimetric.pipeline.router.measured import MeasuredRequest
from trimetric.pipeline.scorer.features import unit_features
from trimetric.pipeline.scorer.fusion import feature_matrix, load_weights
from trimetric.pipeline.scorer.matches import find_matches
from trimetric.pipeline.scorer.terms import TermSpace
from trimetric.text.tokens import load_tokenizer

WEIGHTS = Path(trimetric.pipeline.scorer.__file__).with_name("weights.json")
HIDDEN, STEPS, DECAY, FOLDS = 12, 200, 1.5e-2, 4
SET_SIZE_POWER = 0.5  # a set's weight in the loss grows with the root of its rows


@dataclass
class Sample:
    set_name: str
    fold: int
    features: np.ndarray
    targets: list[list[int]]  # each needs one of its units


def fold_of(row: Example) -> int:
    """By document, so that two questions about one contract stay on the same side."""
    return zlib.crc32(row.documents[0].encode()) % FOLDS


def layouts(row: Example, longer: Example, generator: random.Random) -> list[Example]:
    """The same question over other shapes of the text, so that the fit does not learn one set's layout."""
    if len(row.documents) == 1:
        text, size = row.documents[0], generator.choice([800, 2000])
        cuts = [0, *sorted({text.find(". ", at) + 2 for at in range(size, len(text), size)} - {1}), len(text)]
        chunks = [text[start:end] for start, end in zip(cuts, cuts[1:], strict=False)]  # noqa: RUF007
        generator.shuffle(chunks)
        return [replace(row, documents=chunks)]
    untitled = [text.partition("\n")[2] or text for text in row.documents]
    return [
        longer,
        *lookalikes(row, generator),
        replace(row, documents=untitled if generator.random() < 0.6 else ["\n\n".join(untitled)]),
    ]


def lookalikes(row: Example, generator: random.Random) -> list[Example]:
    """The answer's passage among copies that differ in one query word, as in a catalogue or an FAQ."""
    answer = row.evidence[0][0]
    passage = next((text for text in row.documents if answer in text), "").rpartition("\n")[2]
    sentence = next((text for text in passage.split(". ") if answer in text), "")
    keys = [word for word in re.findall(r"\w{4,}", sentence) if word.lower() in row.question.lower().split()]
    others = sorted(set(re.findall(r"\w{4,}", " ".join(row.documents))) - set(keys))
    if len(row.evidence[0]) > 1 or not keys or generator.random() < 0.5:
        return []
    original, key = generator.choice([passage, sentence + "."]), generator.choice(keys)
    copies = [
        re.sub(key, generator.choice(others), original.replace(answer, generator.choice(others)), flags=re.IGNORECASE)
        for _ in range(generator.randint(5, 30))
    ]
    copies.insert(generator.randrange(len(copies)), original)
    return [replace(row, documents=copies)]


def evidence_units(parsed: ParsedRequest, row: Example) -> list[list[int]]:
    texts = [essence(parsed.text(unit)) for unit in range(parsed.size)]
    ends, whole = list(accumulate(map(len, texts))), "".join(texts)

    def places(part: str) -> list[range]:
        found, at = [], -1
        while part and (at := whole.find(part, at + 1)) >= 0:
            found.append(range(np.searchsorted(ends, at, "right"), np.searchsorted(ends, at + len(part)) + 1))
        return found

    alternatives = [[places(essence(part)) for part in parts] for parts in row.evidence]
    alternatives = [parts for parts in alternatives if all(parts)]
    if not alternatives:
        return []
    shortest = min(alternatives, key=len)
    if len(shortest) == 1:
        shortest = [[place for parts in alternatives if len(parts) == 1 for place in parts[0]]]
    return [
        sorted({place[min(step, len(place) - 1)] for place in part})
        for part in shortest
        for step in range(min(map(len, part)))
    ]


def make_samples(sets: dict[str, list[Example]]) -> tuple[list[Sample], list[str]]:
    generator, samples, names = random.Random(0), [], []
    for set_name, rows in sets.items():
        for row, longer in zip(rows, padded(rows), strict=True):
            for layout in [row, *layouts(row, longer, generator)]:
                source = MeasuredRequest(
                    make_request(layout.documents, row.question), load_tokenizer("cl100k_base"), SHARED
                )
                parsed = ParsedRequest(source)
                matches, targets = find_matches(parsed), evidence_units(parsed, row)
                if matches.terms and targets:
                    features = unit_features(parsed, matches, TermSpace(parsed))
                    names = list(features)
                    matrix = feature_matrix(features, parsed.size).T
                    samples.append(Sample(set_name, fold_of(row), matrix, targets))
    return samples, names


def fit(samples: list[Sample]) -> dict[str, np.ndarray]:
    """Maximises the share that a softmax over each row's units gives to each piece of its evidence."""
    features = torch.from_numpy(np.concatenate([sample.features for sample in samples]))
    sizes = [len(sample.features) for sample in samples]
    unit_rows = torch.arange(len(samples)).repeat_interleave(torch.tensor(sizes))
    set_sizes = defaultdict(int)
    for sample in samples:
        set_sizes[sample.set_name] += 1
    units, unit_targets, target_rows, target_weights = [], [], [], []
    for index, (sample, first) in enumerate(zip(samples, accumulate([0, *sizes]), strict=False)):
        for target in sample.targets:
            units += [first + unit for unit in target]
            unit_targets += [len(target_rows)] * len(target)
            target_rows.append(index)
            target_weights.append(set_sizes[sample.set_name] ** (SET_SIZE_POWER - 1) / len(sample.targets))
    units, unit_targets, target_rows, target_weights = map(
        torch.tensor, (units, unit_targets, target_rows, target_weights)
    )

    torch.manual_seed(0)
    mean, spread = features.mean(0), features.std(0) + 0.1
    features = (features - mean) / spread
    width = features.shape[1]
    hidden, bias = (0.1 * torch.randn(HIDDEN, width)).requires_grad_(), torch.zeros(HIDDEN, requires_grad=True)
    output, direct = (0.1 * torch.randn(HIDDEN)).requires_grad_(), torch.zeros(width, requires_grad=True)
    optimiser = torch.optim.Adam([hidden, bias, output, direct], lr=0.03)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
    for _ in range(STEPS):
        odds = (torch.relu(features @ hidden.T + bias) @ output + features @ direct).exp()
        row_odds = torch.zeros(len(samples)).index_add(0, unit_rows, odds)
        target_odds = torch.zeros(len(target_rows)).index_add(0, unit_targets, odds[units])
        loss = (target_weights * (row_odds[target_rows] / target_odds).log()).sum() / target_weights.sum()
        optimiser.zero_grad()
        (loss + DECAY * sum(weights.square().sum() for weights in (hidden, output, direct))).backward()
        optimiser.step()
        schedule.step()
    fitted = {"hidden": hidden / spread, "bias": bias - hidden @ (mean / spread), "output": output}
    return {name: values.detach().numpy() for name, values in (fitted | {"direct": direct / spread}).items()}


def use(weights: dict[str, np.ndarray]) -> None:
    load_weights().update(weights)


def held_out_scores(sets: dict[str, list[Example]], samples: list[Sample], by_set: bool) -> dict[str, float]:
    """Evidence kept at a quarter of the tokens, each row compressed with weights that never saw it, or its set."""
    kept = defaultdict(list)
    for left_out in sets if by_set else range(FOLDS):
        use(fit([sample for sample in samples if left_out != (sample.set_name if by_set else sample.fold)]))
        for name, rows in sets.items():
            held_out = [row for row in rows if left_out == (name if by_set else fold_of(row))]
            kept[name] += [holds_evidence(lexical(task_for(row, 0.25)), row.evidence) for row in held_out]
    return {name: 100 * float(np.mean(values)) for name, values in kept.items()}


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--validate", action="store_true", help="cross-validate instead of writing the weights")
    arguments = parser.parse_args()
    sets = load_sets(arguments.data)
    samples, names = make_samples(sets)
    if arguments.validate:
        columns = {"rows left out": False, "set left out": True}
        print_table({title: held_out_scores(sets, samples, by_set) for title, by_set in columns.items()})
        return
    weights = {name: values.astype(float).round(4).tolist() for name, values in fit(samples).items()}
    WEIGHTS.write_text(json.dumps({"features": names} | weights) + "\n", encoding="utf-8")
    print(f"fitted {len(names)} features on {len(samples)} samples")


if __name__ == "__main__":
    main()
