"""Each unit's estimated share of the evidence, from the query, the text's structure and any upstream scores."""

from dataclasses import dataclass

import numpy as np

from trimetric.models.choice import Fallbacks
from trimetric.pipeline.network import Features, networks
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.scorer.breadth import breadth_logits
from trimetric.pipeline.scorer.features import unit_features
from trimetric.pipeline.scorer.matches import Matches
from trimetric.pipeline.scorer.terms import TermSpace
from trimetric.text.units import Kind
from trimetric.text.words import Flags, Floats

# The features that describe the request as a whole, which the guard's estimate uses too.
REQUEST_FEATURES = ("best_coverage", "best_phrase", "found_share", "query_length", "belief")


@dataclass(frozen=True, slots=True)
class Scores:
    evidence: Floats  # sums to 1
    matches: Matches
    chunk_shares: list[float]
    overview: Features | None = None  # the request's features, if it has a question to look for
    fallbacks: Fallbacks = ()

    @property
    def has_question(self) -> bool:
        return self.overview is not None

    @property
    def is_blind(self) -> bool:
        """There is a question, and none of its words is in the text."""
        return self.has_question and not self.matches.terms


def score_units(parsed: ParsedRequest, matches: Matches, redundant: Flags) -> Scores:
    """A question is looked for by the network. A summary, or a question that matches nothing, also gets breadth."""
    query, space, barred = matches.query, TermSpace(parsed), barred_units(parsed, redundant)
    opinions, overview = [], None
    if (query.terms or parsed.request.scores) and len(parsed.words):
        features = unit_features(parsed, matches, space)
        opinions.append(networks()["scorer"].logits(features, parsed.size))
        if query.terms and not query.asks_summary:
            overview = {name: features[name] for name in REQUEST_FEATURES}
    if not (overview and matches.terms):
        opinions.append(breadth_logits(parsed, space))
    evidence = np.mean([softmax(logits, barred) for logits in opinions], axis=0)
    return Scores(evidence, matches, parsed.per_chunk(evidence).tolist(), overview)


def barred_units(parsed: ParsedRequest, redundant: Flags) -> Flags:
    """Those that hold no evidence of their own. What a heading says counts for the units under it."""
    barred = redundant | parsed.leads | parsed.of_kind(Kind.CLOSE)
    return ~barred if barred.all() else barred


def softmax(logits: Floats, barred: Flags) -> Floats:
    odds: Floats = np.exp(np.minimum(logits - logits[~barred].max(), 0)) * ~barred
    return odds / float(odds.sum())
