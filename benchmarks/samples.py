"""Turns rows into what the scorer is fitted on: each unit's features, and the units that hold the evidence."""

import random
import re
from dataclasses import dataclass, replace
from itertools import accumulate

import numpy as np

from benchmarks.datasets import padded
from benchmarks.retriever import affordable, as_chunks, similarities
from trimetric.cache import SHARED
from trimetric.evaluation.examples import Example
from trimetric.evaluation.metrics import essence, holds_evidence
from trimetric.pipeline.network import feature_matrix
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.request import make_request
from trimetric.pipeline.router.measured import MeasuredRequest
from trimetric.pipeline.scorer.evidence import barred_units
from trimetric.pipeline.scorer.features import unit_features
from trimetric.pipeline.scorer.matches import find_matches
from trimetric.pipeline.scorer.terms import TermSpace
from trimetric.text.tokens import load_tokenizer

MADE_UP = "made up"
MAX_TARGETS = 8
HARD, EASY = 32, 32  # units kept of a sample besides its targets: the best matching ones, and some drawn at random
WIDTH = 24 + HARD + EASY
RERANKER_EDGE = 0.08  # of cosine, for the right chunk: upstream scores are mostly a reranker's, which is better


@dataclass
class Sample:
    set_name: str
    features: np.ndarray  # a row for each unit
    offsets: np.ndarray  # the log of how many units each row stands for
    targets: np.ndarray  # a row of flags for each piece of the evidence, which needs one of those units


def parse(row: Example, scores: list[float] | None = None) -> ParsedRequest:
    request = make_request(row.documents, row.question, scores)
    return ParsedRequest(MeasuredRequest(request, load_tokenizer("cl100k_base"), SHARED))


def make_samples(sets: dict[str, list[Example]]) -> tuple[list[Sample], list[str]]:
    generator, samples, names = random.Random(0), [], []
    for set_name, rows in sets.items():
        ordered = len(affordable(rows)) * (set_name != MADE_UP)
        for at, (row, longer) in enumerate(zip(rows, padded(rows), strict=True)):
            for layout, scores in [(row, None), *(layouts(row, longer, generator) if at < ordered else ())]:
                parsed = parse(layout, scores)
                matches, targets = find_matches(parsed), evidence_units(parsed, row)
                if matches.query.terms and targets:
                    features = unit_features(parsed, matches, TermSpace(parsed))
                    names = list(features)
                    matrix = feature_matrix(features, names, parsed.size).T
                    is_open = ~barred_units(parsed, np.zeros(parsed.size, bool))
                    difficulty = features["own bm25"] + features["around bm25"] + features["chunk_bm25"] / 2
                    samples.append(thinned(set_name, matrix, is_open, difficulty, targets, generator))
    return samples, names


def thinned(
    set_name: str,
    matrix: np.ndarray,
    is_open: np.ndarray,
    difficulty: np.ndarray,
    targets: list[list[int]],
    generator: random.Random,
) -> Sample:
    """Most units are plainly wrong, and a few of those can stand for all of them."""
    wanted = list(dict.fromkeys(unit for step in range(4) for target in targets for unit in target[step : step + 1]))
    every_target = {unit for target in targets for unit in target}
    others = [unit for unit in np.argsort(-difficulty).tolist() if is_open[unit] and unit not in every_target]
    easy = generator.sample(others[HARD:], min(EASY, len(others[HARD:])))
    units = [*wanted[: WIDTH - HARD - EASY], *others[:HARD], *easy]
    offsets = np.zeros(len(units), np.float32)
    offsets[len(units) - len(easy) :] = np.log(max(len(others[HARD:]), 1) / max(len(easy), 1))
    return Sample(set_name, matrix[units], offsets, np.array([np.isin(units, target) for target in targets]))


def layouts(row: Example, longer: Example, generator: random.Random) -> list[tuple[Example, list[float] | None]]:
    """The same question over other shapes and orders of the text, so that the fit does not learn one set's layout."""
    chunks = as_chunks(row.documents)
    cosines = similarities(row.question, chunks)
    best = np.argsort(-cosines, kind="stable")[: generator.choice([3, 4, 5, 10, 20, 50])]
    retrieved, scores = replace(row, documents=[chunks[at] for at in best]), None
    if generator.random() < 0.25:
        parts = [[part] for parts in row.evidence for part in parts]
        scores = [float(cosines[at]) + RERANKER_EDGE * holds_evidence(chunks[at], parts) for at in best]
    if len(row.documents) == 1:
        others = [replace(row, documents=generator.sample(chunks, len(chunks))), replace(row, documents=chunks)]
    else:
        untitled = [text.partition("\n")[2] or text for text in chunks]
        others = [longer, *(replace(row, documents=each) for each in (untitled, ["\n\n".join(chunks)]))]
        others += [
            replace(row, documents=generator.sample(retrieved.documents, len(best))),
            *lookalikes(row, generator),
        ]
    return [(retrieved, scores), (generator.choice(others), None)]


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
    """For each piece of the evidence, the units of which one has to be kept."""
    texts = [essence(parsed.text(unit)) for unit in range(parsed.size)]
    ends, whole = list(accumulate(map(len, texts))), "".join(texts)

    def pieces(part: str) -> list[set[int]]:
        places, at = [], -1
        while part and (at := whole.find(part, at + 1)) >= 0:
            units = range(np.searchsorted(ends, at, "right"), np.searchsorted(ends, at + len(part)) + 1)
            places.append(sorted(set(parsed.carriers[units].tolist())))
        return _in_step([[{unit} for unit in place] for place in places])

    alternatives = [[pieces(essence(part)) for part in parts] for parts in row.evidence]
    targets = _in_step([[piece for part in parts for piece in part] for parts in alternatives if all(parts)])
    distinct = list(dict.fromkeys(tuple(sorted(target)) for target in targets))
    return list(map(list, distinct[:: -(-len(distinct) // MAX_TARGETS) or 1]))


def _in_step(alternatives: list[list[set[int]]]) -> list[set[int]]:
    """Any alternative will do, so the first pieces of all of them make one target, and so on."""
    steps = range(min(map(len, alternatives), default=0))
    return [set().union(*(each[step * len(each) // len(steps)] for each in alternatives)) for step in steps]
