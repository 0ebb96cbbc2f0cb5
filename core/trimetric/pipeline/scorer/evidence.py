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
_FITTED_UNITS = 500  # few rows in the fit have more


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
    """The network looks for what the query asks. A summary, or a query that matches nothing, needs breadth too."""
    query, space, barred = matches.query, TermSpace(parsed), barred_units(parsed, redundant)
    logits, overview = np.zeros(parsed.size), None
    if (query.terms or parsed.request.scores) and len(parsed.words):
        features = unit_features(parsed, matches, space)
        logits = networks()["scorer"].logits(features, parsed.size)
        if query.terms and not query.asks_summary:
            overview = {name: features[name] for name in REQUEST_FEATURES}
    if not matches.terms:  # the network then knows only which chunks the retriever prefers
        preference = parsed.per_chunk(logits)[parsed.chunks] / np.diff(parsed.firsts)[parsed.chunks]
        evidence = softmax(preference + breadth_logits(parsed, space), barred)
    elif query.asks_summary:
        evidence = (softmax(logits, barred) + softmax(breadth_logits(parsed, space), barred)) / 2
    else:
        evidence = softmax(logits, barred)
    return Scores(evidence, matches, parsed.per_chunk(evidence).tolist(), overview)


def barred_units(parsed: ParsedRequest, redundant: Flags) -> Flags:
    """Those that hold no evidence of their own. What a heading says counts for the units under it."""
    barred = redundant | parsed.leads | parsed.of_kind(Kind.CLOSE)
    return ~barred if barred.all() else barred


def softmax(logits: Floats, barred: Flags) -> Floats:
    odds: Floats = np.exp(np.minimum(logits - logits[~barred].max(), 0)) * ~barred
    if len(odds) > _FITTED_UNITS:  # or in a huge input, countless weak units would outweigh the one that matches
        odds[np.argsort(-odds, kind="stable")] *= np.minimum(_FITTED_UNITS / np.arange(1, len(odds) + 1), 1) ** 2
    return odds / float(odds.sum())
