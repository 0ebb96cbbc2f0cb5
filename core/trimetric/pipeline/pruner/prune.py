"""Coarse to fine."""

from dataclasses import replace
from functools import partial

from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.pruner.coarse import select, shed_to_fit
from trimetric.pipeline.pruner.fine import land
from trimetric.pipeline.pruner.ranking import Ranking
from trimetric.pipeline.pruner.selection import Selection
from trimetric.pipeline.pruner.thinning import Thinned, thin_margin
from trimetric.pipeline.render import Draft, Renderer
from trimetric.result import Route
from trimetric.settings import Settings
from trimetric.text.units import Kind

_LIKELY = 0.1  # of the evidence


def prune(
    settings: Settings, parsed: ParsedRequest, route: Route, ranking: Ranking, target: int, with_note: bool
) -> Draft:
    keep_names = settings.active_policy.protect_entities
    thin = partial(thin_margin, parsed, ranking, target, keep_names)
    thinning, fallbacks = settings.models.use("encoder", thin) if route == "neural" else (None, ())
    thinned, words_scored = thinning or ({}, 0)
    draft = fill(parsed, ranking, target, with_note, thinned, lands=True)
    return replace(draft, words_scored=words_scored, fallbacks=fallbacks)


def fill(
    parsed: ParsedRequest, ranking: Ranking, target: int, with_note: bool, thinned: dict[int, Thinned], lands: bool
) -> Draft:
    """Marks say what they stand for, unless that alone would cost the best unit or a likely row its place."""

    def attempt(is_terse: bool) -> tuple[Selection, Draft]:
        selection = Selection(parsed, ranking.overheads, with_note, thinned, is_terse)
        draft = select(selection, ranking, target)
        return selection, land(selection, ranking, draft, target) if lands else shed_to_fit(selection, draft, target)

    selection, draft = attempt(is_terse=False)
    best = ranking.order[:1].tolist()
    likely_rows = [unit for unit in (ranking.worth > _LIKELY).nonzero()[0].tolist() if parsed.kinds[unit] == Kind.ROW]
    wanted = best + likely_rows if all(selection.kept[unit] for unit in best) else best
    needed = {member for unit in wanted for member in selection.bundle(unit)}
    if not all(selection.kept[unit] for unit in wanted) and sum(parsed.costs[unit] for unit in needed) < target:
        terse, terse_draft = attempt(is_terse=True)
        if all(terse.kept[unit] for unit in wanted):
            draft = terse_draft
    return draft if draft.chunks else _only_a_mark(parsed, best[0] if best else 0, target)


def _only_a_mark(parsed: ParsedRequest, unit: int, target: int) -> Draft:
    """An empty output would read as "nothing was found"."""
    for is_terse in (False, True):
        renderer = Renderer(parsed, with_note=False, is_terse=is_terse)
        if (draft := renderer.render(bytearray(parsed.size), {}, {parsed.chunk_of[unit]})).tokens <= target:
            return draft
    return Draft([], "", 0)
