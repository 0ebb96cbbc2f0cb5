"""Coarse to fine."""

from collections.abc import Callable

from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.pruner.coarse import select
from trimetric.pipeline.pruner.fine import land
from trimetric.pipeline.pruner.ranking import Ranking
from trimetric.pipeline.pruner.selection import Selection
from trimetric.pipeline.pruner.thinning import Thinned
from trimetric.pipeline.render import Draft

Thin = Callable[[Ranking, int], dict[int, Thinned]]


def prune(
    parsed: ParsedRequest, ranking: Ranking, target: int, with_note: bool, keep_names: bool, thin: Thin | None = None
) -> Draft:
    selection = Selection(parsed, ranking.overheads, with_note, thin(ranking, target) if thin else {})
    draft = select(selection, ranking, target)
    return land(selection, ranking, draft, target, keep_names)
