"""The stages, in order. Each returns a value, and changes nothing that it was given."""

from functools import partial

from trimetric.pipeline.dedup.semantic import with_restatements
from trimetric.pipeline.dedup.verbatim import find_duplicates
from trimetric.pipeline.guard.relax import prune_faithfully
from trimetric.pipeline.paper import run_paper
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.pruner.prune import prune
from trimetric.pipeline.pruner.ranking import rank_units
from trimetric.pipeline.pruner.wholes import with_wholes
from trimetric.pipeline.render import unchanged
from trimetric.pipeline.reporting import Timer, make_result
from trimetric.pipeline.request import Request
from trimetric.pipeline.router.measured import MeasuredRequest
from trimetric.pipeline.router.plan import make_plan
from trimetric.pipeline.scorer.evidence import score_units
from trimetric.pipeline.scorer.matches import find_matches
from trimetric.pipeline.scorer.rerank import reranked
from trimetric.result import Result
from trimetric.settings import Settings


def compress(settings: Settings, request: Request) -> Result:
    timer = Timer()
    measured = MeasuredRequest(request, settings.active_tokenizer, settings.open_cache(), settings.protect)
    finish = partial(make_result, settings, measured, timer)
    if settings.profile == "paper":
        return finish(*run_paper(settings, measured))

    plan = make_plan(settings, measured)
    timer.lap("route")
    if plan.route == "raw":
        return finish(unchanged(measured), plan)
    if not any(map(str.strip, request.chunks)):
        return finish(unchanged(measured, only=request.pinned), plan)

    parsed = ParsedRequest(measured)
    matches = find_matches(parsed)
    timer.lap("split")
    duplicates = with_restatements(settings, parsed, matches, find_duplicates(parsed))
    timer.lap("dedup")
    scores = reranked(settings, parsed, score_units(parsed, matches, duplicates.redundant))
    timer.lap("score")
    protect_entities = settings.active_policy.protect_entities
    room = plan.limit if plan.is_automatic else plan.target
    parsed = with_wholes(parsed, room, opens_structures=not plan.is_automatic)
    ranking = rank_units(parsed, scores, duplicates.redundant, protect_entities, plan.target)
    pruner = partial(prune, settings, parsed, plan.route)
    draft, plan, verdict = prune_faithfully(parsed, ranking, plan, pruner, protect_entities)
    timer.lap("prune")
    return finish(draft or unchanged(measured), plan, verdict, duplicates, scores, parsed)
