"""Coarse to fine."""

from collections.abc import Callable

from trimetric.context import Context
from trimetric.pruner.coarse import select
from trimetric.pruner.fine import land
from trimetric.pruner.ranking import Ranking
from trimetric.pruner.selection import Selection
from trimetric.pruner.thinning import Thinned
from trimetric.render import Draft

Thin = Callable[[Ranking, int], dict[int, Thinned]]


def prune(
    context: Context, ranking: Ranking, target: int, with_note: bool, keep_names: bool, thin: Thin | None = None
) -> Draft:
    selection = Selection(context, ranking.overheads, with_note, thin(ranking, target) if thin else {})
    draft = select(selection, ranking, target)
    return land(selection, ranking, draft, target, keep_names)
