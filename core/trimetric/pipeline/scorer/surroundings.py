"""An answer often runs on past its best unit, so the evidence is also looked at spread over what surrounds it."""

import numpy as np

from trimetric.pipeline.parsed import ParsedRequest
from trimetric.text.words import Floats

VIEWS = ("unit", "neighbours", "paragraph", "chunk")


def spread_evidence(parsed: ParsedRequest, evidence: Floats) -> Floats:
    """A row for each of the views, which sums to 1. A unit that can hold no evidence gets none."""
    is_open = evidence > 0
    costs = np.array(parsed.costs) * is_open
    same_chunk = parsed.chunks[1:] == parsed.chunks[:-1]
    neighbours = evidence.copy()
    neighbours[1:] += evidence[:-1] * same_chunk
    neighbours[:-1] += evidence[1:] * same_chunk
    neighbours *= is_open
    by_tokens = [
        (np.bincount(groups, evidence) / np.maximum(np.bincount(groups, costs), 1))[groups] * costs
        for groups in (parsed.paragraphs, parsed.chunks)
    ]
    return np.array((evidence, neighbours / neighbours.sum(), *by_tokens))
