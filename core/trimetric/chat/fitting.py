"""From the caller's settings to a request that fits by the real count, and its report."""

import math
import time
from dataclasses import dataclass, replace
from itertools import accumulate, takewhile

from trimetric.chat.assembly import Assembly
from trimetric.chat.blocks import as_json
from trimetric.chat.budget import ChatBudget, Job, make_budget
from trimetric.chat.context import CLOSE, OPEN
from trimetric.chat.conversation import Conversation
from trimetric.chat.costs import price
from trimetric.chat.history.replay import History
from trimetric.chat.instructions import Instructions
from trimetric.chat.messages import for_template
from trimetric.chat.recall import NAME, is_offered
from trimetric.chat.results.shortening import Shortener
from trimetric.chat.resume import replay
from trimetric.chat.templates import template_counter
from trimetric.chat.turns import Turn
from trimetric.errors import BudgetError
from trimetric.pipeline.request import check_size
from trimetric.result import ChatReport, Cost, Dropped, Report, Verdict
from trimetric.settings import Prices, Settings
from trimetric.text.estimate import TOOLS_TOKENS

__all__ = ["Fitted", "Job", "fit"]

_GRID = 50  # a corrected ceiling moves in fiftieths, so that it seldom moves at all
_ADVICE = f"put the text that may be compressed between {OPEN} and {CLOSE}, or make more room"


@dataclass(frozen=True, slots=True)
class Fitted:
    assembly: Assembly
    report: ChatReport


@dataclass(frozen=True, slots=True)
class _Request:
    assembly: Assembly
    conversation: Conversation
    history: History
    known: int  # how many of the turns had been seen before
    sizes: list[int]  # of the turns that are sent
    given_sizes: list[int]
    reports: list[Report]
    pruned: list[int]  # the places of the pinned turns whose context was shortened


def fit(settings: Settings, turns: list[Turn], job: Job) -> Fitted:
    started = time.perf_counter()
    texts = [text for turn in turns for text in (*turn.texts, turn.fixed, turn.reasoning)]
    check_size([*texts, *(call.arguments for turn in turns for call in turn.calls), job.system], len(turns), "messages")
    fitter = _Fitter(settings, turns, job)
    request, tokens = fitter.fitted()
    return Fitted(request.assembly, fitter.report(request, tokens, started))


class _Fitter:
    def __init__(self, settings: Settings, turns: list[Turn], job: Job) -> None:
        self._settings, self._turns, self._job = settings, turns, job
        self._cache = settings.open_cache()
        self._count = settings.active_tokenizer.count
        self._shortener = Shortener(settings, self._cache, self._count)
        self._template = template_counter(settings)
        schemas = list(map(as_json, job.tools))
        is_estimated = bool(schemas) and not self._template
        self._lead = sum(map(self._count, [*schemas, job.system])) + TOOLS_TOKENS * is_estimated
        self._budget = make_budget(settings, job)
        if not job.recall_tool and is_offered([*schemas, *(turn.text for turn in turns[:1])]):
            self._budget = replace(self._budget, recall_tool=NAME)

    def fitted(self) -> tuple[_Request, int]:
        """The request, and its real count."""
        limit = self._budget.ceiling
        ceiling, steps = limit - self._lead, 1
        if self._template and self._turns and self._measure(self._turns, []) <= limit:
            ceiling = math.inf
        while True:
            request = self._assembled(replace(self._budget, ceiling=max(ceiling, 0)))
            if (tokens := self._measure(request.assembly.turns, request.sizes)) <= limit:
                return request, tokens
            if ceiling <= 0:
                raise BudgetError(tokens, int(limit), "the part of the prompt that may not be compressed", _ADVICE)
            # Templates add tokens, and a server's tokenizer may count more than ours: scale by what was seen.
            step = max(int(limit) // _GRID, 1)
            ceiling = min(sum(request.sizes) * limit // tokens, min(ceiling, limit) - steps * step) // step * step
            steps *= 2

    def report(self, request: _Request, tokens_out: int, started: float) -> ChatReport:
        turns, assembly, history, inner = self._turns, request.assembly, request.history, request.reports
        is_raw = assembly.turns == turns
        prices = self._settings.prices or Prices(breakpoints=any(turn.mark in ("5m", "1h") for turn in turns))
        answered, repeated = _repeated(request)
        sent = price(assembly.turns, request.sizes, repeated, len(history.previous), self._lead, prices)
        whole = price(turns, request.given_sizes, answered, answered, self._lead, prices)
        tokens_in = tokens_out if is_raw else self._measure(turns, request.given_sizes)
        numbers = list(accumulate((not turn.continues for turn in turns), initial=-1))[1:]
        gone = sorted(set(numbers) - {numbers[origin] for origin in assembly.origins if origin is not None})
        failures = {why for report in inner for why in report.guard.failures} | (
            {"statements"} if history.lost_statement else set()
        )
        elapsed = 1000 * (time.perf_counter() - started)
        return ChatReport(
            route="raw" if is_raw else "neural" if any(report.route == "neural" for report in inner) else "lexical",
            reason=self._reason(request, is_raw),
            profile=self._settings.active_profile.name,
            policy=self._settings.active_policy,
            signals=None,
            tokens_in=tokens_in,
            target_tokens=int(min(self._budget.ceiling, tokens_in, max(self._lead + history.limit, tokens_out))),
            tokens_out=tokens_out,
            guard=Verdict(not failures, sorted(failures)),
            dropped=[Dropped(number, "outranked") for number in gone],
            words_scored=sum(report.words_scored for report in inner),
            fallbacks=list(dict.fromkeys(why for report in inner for why in report.fallbacks)),
            timings_ms={"assemble": round(elapsed, 3)},
            cache_hits=request.known,
            stable_messages=sum(not turn.continues for turn in assembly.turns[:repeated]),
            stable_tokens=self._lead + sum(request.sizes[:repeated]) if repeated else 0,
            cost=Cost(round(whole, 1), round(sent, 1), round(prices.compute_tokens(elapsed), 3)),
        )

    def _assembled(self, budget: ChatBudget) -> _Request:
        instructions = Instructions(self._turns, budget, self._count)
        conversation = Conversation(instructions.bare_turns, self._count)
        history, known = replay(conversation, instructions.budget, self._shortener, self._cache)
        sent, sizes, given_sizes, reports = history.sent, history.sizes, history.schedule.sizes, history.reports
        if instructions.holders:
            sent, own_reports = instructions.filled(conversation, history, self._shortener)
            sizes, reports = [conversation.size(each.turn) for each in sent], own_reports + reports
            given_sizes = list(given_sizes)
            for index in instructions.holders:
                given_sizes[index] = conversation.size(self._turns[index])
        turns, origins = [each.turn for each in sent], [each.origin for each in sent]
        for at, origin in enumerate(origins if conversation.marked else ()):
            if origin is not None and (mark := self._turns[origin].mark):
                turns[at] = turns[at]._replace(mark=mark)
        pruned = [origins.index(index) for index in instructions.holders if self._turns[index] not in turns]
        return _Request(Assembly(turns, origins), conversation, history, known, sizes, given_sizes, reports, pruned)

    def _measure(self, turns: list[Turn], sizes: list[int]) -> int:
        if not (self._template and turns):
            return self._lead + sum(sizes)
        estimates = sum(turn.estimated_tokens for turn in turns)
        return self._template(for_template(turns), list(self._job.tools)) + self._count(self._job.system) + estimates

    def _reason(self, request: _Request, is_raw: bool) -> str:
        if is_raw:
            return "nothing can be left out safely yet" if self._budget.is_automatic else "the messages fit"
        history = request.history
        done = []
        if history.compacted:
            turns = self._turns[: request.conversation.exchanges[history.compacted - 1].indexes.stop]
            done.append(f"the history was compacted at message {sum(not turn.continues for turn in turns)}")
        done += ["excerpts precede a question"] * history.has_excerpts
        return "; ".join(done) or "results or context were made smaller"


def _repeated(request: _Request) -> tuple[int, int]:
    """How many leading turns repeat the previous request: of those that were given, and of those that are sent."""
    conversation, history = request.conversation, request.history
    answered = next((each.indexes.start for each in reversed(conversation.exchanges) if each.role == "assistant"), 0)
    if history.previous:
        previous = [each.turn for each in history.previous]
    elif history.schedule.first_stop == history.stop:
        previous = conversation.turns[:answered]
    else:  # another process served it, and only what is never changed is known to repeat
        previous = list(takewhile(lambda turn: turn.is_pinned or turn.role == "system", conversation.turns[:answered]))
    pairs = enumerate(zip(history.sent, previous, strict=False))
    repeated = next((at for at, (now, then) in pairs if now.turn != then), min(len(history.sent), len(previous)))
    # Context that was chosen for this question is not what was chosen for the one before.
    return answered, min([repeated, *request.pruned])
