"""Coarse to fine."""

from dataclasses import replace
from functools import partial

from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.pruner.coarse import select
from trimetric.pipeline.pruner.fine import land
from trimetric.pipeline.pruner.ranking import Ranking
from trimetric.pipeline.pruner.selection import Selection
from trimetric.pipeline.pruner.thinning import thin_margin
from trimetric.pipeline.render import Draft
from trimetric.result import Route
from trimetric.settings import Settings


def prune(
    settings: Settings, parsed: ParsedRequest, route: Route, ranking: Ranking, target: int, with_note: bool
) -> Draft:
    keep_names = settings.active_policy.protect_entities
    thin = partial(thin_margin, parsed, ranking, target, keep_names)
    thinning, fallbacks = settings.models.use("encoder", thin) if route == "neural" else (None, ())
    thinned, words_scored = thinning or ({}, 0)
    selection = Selection(parsed, ranking.overheads, with_note, thinned)
    draft = land(selection, ranking, select(selection, ranking, target), target, keep_names)
    return replace(draft, words_scored=words_scored, fallbacks=fallbacks)
