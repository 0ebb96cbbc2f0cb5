"""An answer often runs on past its best unit, so the evidence is also looked at spread over what surrounds it."""

import numpy as np

from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.scorer.evidence import Scores
from trimetric.pipeline.scorer.matches import Matches
from trimetric.pipeline.scorer.signals import as_bits
from trimetric.text.units import TABULAR
from trimetric.text.words import Floats

VIEWS = ("unit", "neighbours", "paragraph", "chunk")


def spread_evidence(parsed: ParsedRequest, scores: Scores) -> Floats:
    """A row for each of the views, which sums to 1."""
    in_tables = scores.evidence * parsed.of_kind(TABULAR)
    views = _spread(parsed, scores.evidence - in_tables)
    if in_tables.any():
        views[0] += in_tables
        views[1:] += _among_like_rows(in_tables, scores.matches)
    return views


def _among_like_rows(evidence: Floats, matches: Matches) -> Floats:
    """A row says nothing about the rows around it, but much about those that have the same words of the query."""
    words = as_bits(matches.counts > 0)
    rows = ((evidence > 0) & (words > 0)).nonzero()[0]
    groups = np.unique(words[rows], return_inverse=True)[1]
    shared = evidence.copy()
    shared[rows] = (np.bincount(groups, evidence[rows]) / np.bincount(groups))[groups]
    return shared


def _spread(parsed: ParsedRequest, evidence: Floats) -> Floats:
    is_open = evidence > 0  # a unit that can hold no evidence gets none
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
    return np.array((evidence, neighbours * (evidence.sum() / (neighbours.sum() or 1)), *by_tokens))
