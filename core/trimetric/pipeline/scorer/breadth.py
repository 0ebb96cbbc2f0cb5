"""Scores for when there is no question, or one that says little: something from everywhere."""

import numpy as np

from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.scorer.terms import TermSpace
from trimetric.text.units import JSON, Kind
from trimetric.text.words import Floats

_STRETCH = 12  # units; a long section counts as several, so that its end is heard too
_DECISIVE = 3  # as much as the three other merits can give: errors go first, and what comes with its text last
_CROWDING = 1.5  # how fast a stretch's second and third units lose worth


def breadth_logits(parsed: ParsedRequest, space: TermSpace) -> Floats:
    """Central, novel and early units first, taking turns between the stretches of the text."""
    units = np.arange(parsed.size)
    introduced = np.zeros(len(space.counts), np.intp)
    introduced[space.terms[::-1]] = parsed.word_units[::-1]
    novelty = np.bincount(introduced, space.rarity, parsed.size) / (space.total(space.rarity) + 1)
    centrality = space.centrality()

    opens_stretch = parsed.opens_section & ~parsed.of_kind(JSON)
    opens_stretch[[first for first in parsed.firsts if first < parsed.size]] = True
    depth = units - np.maximum.accumulate(units * opens_stretch)
    merit = centrality / (centrality.max() or 1) + novelty + 1 / (1 + depth)
    merit += _DECISIVE * (parsed.alerts * 1.0 - (parsed.leads | parsed.of_kind(Kind.HEADING + Kind.CLOSE)))

    stretches = (depth % _STRETCH == 0).cumsum()
    rank = np.empty(parsed.size)
    rank[np.lexsort((-merit, stretches))] = depth % _STRETCH
    logits: Floats = merit / 2 + np.log(space.lengths) / 2 - _CROWDING * np.log1p(rank)
    return logits
