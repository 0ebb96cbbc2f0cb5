"""Coarse to fine."""

from trimetric.context import Context
from trimetric.pruner.coarse import select
from trimetric.pruner.fine import land
from trimetric.pruner.ranking import Ranking
from trimetric.pruner.selection import Selection
from trimetric.render import Draft


def prune(context: Context, ranking: Ranking, target: int, with_note: bool, keep_names: bool) -> Draft:
    selection = Selection(context, ranking.overheads, with_note)
    draft = select(selection, ranking, target)
    return land(selection, ranking, draft, target, keep_names)
