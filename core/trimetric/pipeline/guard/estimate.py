"""The probability that an output holds the evidence. Its network is fitted on sets that the scorer never saw."""

import numpy as np

from trimetric.pipeline.network import Features, networks
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.pruner.ranking import Ranking
from trimetric.pipeline.scorer.surroundings import VIEWS
from trimetric.text.words import Floats

_STAKES = (*VIEWS, "sharp", "flat", "tokens")
_FITTED_TOKENS = 20_000  # few rows in the fit have more
_LEAST_LOSS = 1e-3  # the scorer's smaller shares mean nothing


class Estimate:
    def __init__(self, parsed: ParsedRequest, ranking: Ranking) -> None:
        scores, evidence = ranking.scores, ranking.scores.evidence
        stakes = np.array((*ranking.views, evidence**2, np.sqrt(evidence), np.array(parsed.costs) * (evidence > 0)))
        self.stakes: Floats = stakes / stakes.sum(axis=1, keepdims=True)  # what each unit counts for, in several ways
        self._request = {
            **(scores.overview or {}),
            "input_size": np.log1p(min(parsed.measured.tokens, _FITTED_TOKENS)) / 8,
            "names_asked": np.log1p(sum(term.is_entity for term in scores.matches.query.terms)) / 2,
            "best_share": evidence.max(),
            "entropy": -(evidence * np.log(evidence + 1e-12)).sum() / 5,
        }

    def features(self, held: Floats) -> Features:
        """`held` has a row for each kind of stake and a column for each output: the share that it keeps."""
        odds = np.log((held + _LEAST_LOSS) / (np.maximum(1 - held, 0) + _LEAST_LOSS)) / 4
        return dict(zip(_STAKES, odds, strict=True)) | self._request

    def probabilities(self, held: Floats) -> Floats:
        odds_against: Floats = np.exp(-networks()["guard"].logits(self.features(held), held.shape[1]))
        return 1 / (1 + odds_against)

    def held(self, kept: Floats) -> Floats:
        """The column for one output, which keeps this much of each unit."""
        column: Floats = (self.stakes * kept).sum(axis=1, keepdims=True)
        return column
