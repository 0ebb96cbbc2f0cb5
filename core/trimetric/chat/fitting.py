"""From the caller's settings to a request that fits by the real count, and its report."""

import math
import time
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, StrictBool

from trimetric.chat.assembler import Assembler, Assembly
from trimetric.chat.conversation import Conversation
from trimetric.chat.costs import request_cost
from trimetric.chat.messages import as_json, for_template
from trimetric.chat.schedule import ChatBudget
from trimetric.chat.templates import template_counter
from trimetric.chat.turns import CLOSE, OPEN, Turn
from trimetric.errors import BudgetError
from trimetric.models.inference import Reranker
from trimetric.result import ChatReport, Cost, Dropped, Signals, Verdict
from trimetric.settings import ANTHROPIC, POLICIES, Prices, Settings, TokenCount, under_headroom

_LEAST_HISTORY = 4000  # tokens; with no settings, history is left alone until its budget would be this large
_SCORER_MARGIN = 0.95  # of what the cached history costs; the rest pays for compressing
_GRID = 50  # a corrected ceiling moves in fiftieths, so that it seldom moves at all
_ADVICE = f"put the text that may be compressed between {OPEN} and {CLOSE}, or make more room"


class Job(BaseModel):
    """What a caller knows of one request besides its messages and the settings. A pool takes these fields too."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    tools: Sequence[Any] = Field((), description="Tool schemas, which count and are never changed")
    window: TokenCount | None = Field(None, description="A further ceiling, which is no target")
    only_to_fit: StrictBool = Field(False, description="Compress only as far as the ceilings demand")
    caps_text_only: StrictBool = Field(False, description="max_tokens leaves out what may not be compressed")
    max_tool_tokens: TokenCount | None = Field(None, description="A ceiling for each tool result")
    whole_tools: frozenset[str] = Field(frozenset(), description="Tools whose results are never shortened")
    hint: str = Field("", description="Added to omission marks", max_length=200, pattern=r'^[^"\\\x00-\x1f]*$')


@dataclass(frozen=True, slots=True)
class Fitted:
    assembly: Assembly
    report: ChatReport


def fit(settings: Settings, turns: list[Turn], job: Job) -> Fitted:
    started = time.perf_counter()
    fitter = _Fitter(settings, turns, job)
    assembly, tokens = fitter.fitted(len(fitter.conversation.exchanges))
    return Fitted(assembly, fitter.report(assembly, tokens, started))


def _identity(settings: Settings) -> Hashable:
    """Stands for the settings that can change a result, but for those that a `Budget` has."""
    parts = ("tokenizer", "profile", "protect")  # these are compared as objects
    others = [value for name, value in settings if name not in ("max_tokens", "ratio", *parts)]
    # A reranker object may change between calls, so what it helped to choose is not found again.
    owner = object() if isinstance(settings.reranker, Reranker) else None
    return settings.active_tokenizer, settings.active_profile, settings.protect, repr(others), owner


class _Fitter:
    def __init__(self, settings: Settings, turns: list[Turn], job: Job) -> None:
        self._settings, self._job = settings, job
        cache = settings.open_cache()
        self.conversation = Conversation(turns, settings.active_tokenizer, cache, job.whole_tools)
        self._schema_tokens = sum(self.conversation.count(as_json(tool)) for tool in job.tools)
        self._template = template_counter(settings)
        self._prices = settings.prices or (ANTHROPIC if any(turn.has_breakpoint for turn in turns) else Prices())
        self._policy = under_headroom(settings.policy or POLICIES["chat_history"], settings.cost_headroom)
        self._budget = self._make_budget()
        key = _identity(settings), job.hint, frozenset(job.whole_tools)
        self._assembler = Assembler(self.conversation, settings, cache, job.hint, key)

    def fitted(self, stop: int) -> tuple[Assembly, int]:
        """The request that ends before the exchange `stop`, and its real count."""
        conversation, budget = self.conversation, self._budget
        turns = conversation.turns[: conversation.exchanges[stop - 1].turns[-1] + 1 if stop else 0]
        is_optional = budget != ChatBudget(ceiling=budget.ceiling)
        if not (is_optional and stop) and (tokens := self._measure(turns)) <= budget.ceiling:
            return Assembly(turns, list(range(len(turns)))), tokens
        ceiling, steps = budget.ceiling - self._schema_tokens, 1
        while stop:
            assembly = self._assembler.assemble(stop, replace(budget, ceiling=max(ceiling, 0)))
            if (tokens := self._measure(assembly.turns)) <= budget.ceiling:
                return assembly, tokens
            if ceiling <= 0:
                break
            # Templates add tokens, and a server's tokenizer may count more than ours: scale by what was seen.
            own, step = conversation.tokens(assembly.turns), max(int(budget.ceiling) // _GRID, 1)
            ceiling = min(own * budget.ceiling // tokens, ceiling - steps * step) // step * step
            steps += steps // 2 + 1
        raise BudgetError(tokens, int(budget.ceiling), "the part of the prompt that may not be compressed", _ADVICE)

    def report(self, assembly: Assembly, tokens_out: int, started: float) -> ChatReport:
        conversation, turns = self.conversation, self.conversation.turns
        is_raw = assembly.turns == turns
        answered = max((at for at, each in enumerate(conversation.exchanges) if each.role == "assistant"), default=0)
        before = earlier = turns[: conversation.exchanges[answered].turns[0]] if answered else []
        if answered and not is_raw:
            earlier = []
            with suppress(BudgetError):
                earlier = self.fitted(answered)[0].turns
        repeated, cost = request_cost(assembly.turns, self._totals(assembly.turns), earlier, self._prices)
        _, full_cost = request_cost(turns, self._totals(turns), before, self._prices)
        elapsed = 1000 * (time.perf_counter() - started)
        tokens_in = tokens_out if is_raw else self._measure(turns)
        inner = assembly.reports
        return ChatReport(
            route="raw" if is_raw else "neural" if any(each.route == "neural" for each in inner) else "lexical",
            reason=self._reason(assembly, is_raw),
            profile=self._settings.active_profile.name,
            policy=self._policy,
            signals=inner[-1].signals if inner else Signals(0, 0.0, 0.0),
            tokens_in=tokens_in,
            target_tokens=int(min(self._budget.ceiling, tokens_in)),
            tokens_out=tokens_out,
            guard=Verdict(
                all(each.guard.passed for each in inner), sorted({why for each in inner for why in each.guard.failures})
            ),
            dropped=[Dropped(index, "outranked") for index in sorted(set(range(len(turns))) - set(assembly.origins))],
            words_scored=sum(each.words_scored for each in inner),
            fallbacks=list(assembly.fallbacks),
            timings_ms={"assemble": round(elapsed, 3)},
            cache_hits=conversation.cache_hits,
            stable_messages=repeated,
            stable_tokens=self._totals(assembly.turns)[repeated] if repeated else 0,
            cost=Cost(round(full_cost, 1), round(cost, 1), round(self._prices.compute_tokens(elapsed), 3)),
        )

    def _make_budget(self) -> ChatBudget:
        settings, job = self._settings, self._job
        asked = settings.budget()
        limits = [job.window, None if job.caps_text_only else asked.ceiling]
        budget = ChatBudget(
            ceiling=min(filter(None, limits), default=math.inf),
            text_ceiling=(job.caps_text_only and settings.max_tokens) or math.inf,
            tool_ceiling=job.max_tool_tokens or math.inf,
        )
        if job.only_to_fit or (asked.share == 1 and not asked.is_automatic):
            return budget
        if not asked.is_automatic:
            return replace(budget, ratio=asked.share, past_ratio=asked.share)
        # Sent afresh, this share of the history still costs less than all of it from the cache.
        prices = self._prices
        paying = _SCORER_MARGIN * prices.cache_read / prices.cache_write
        return replace(budget, past_ratio=min(self._policy.ratio, paying), least_past=_LEAST_HISTORY)

    def _measure(self, turns: list[Turn]) -> int:
        if self._template and turns:
            return self._template(for_template(turns), list(self._job.tools))
        return self._schema_tokens + self.conversation.tokens(turns)

    def _totals(self, turns: list[Turn]) -> list[int]:
        return list(accumulate(self.conversation.sizes(turns), initial=self._schema_tokens))

    def _reason(self, assembly: Assembly, is_raw: bool) -> str:
        if is_raw:
            return "compressing would not pay yet" if self._budget.is_automatic else "the messages fit"
        done = [f"the first {assembly.compacted} messages are compacted"] * bool(assembly.compacted)
        done += [
            f"{each.tokens_in:,} tokens of results or context became {each.tokens_out:,}"
            for each in assembly.reports[-1:]
        ]
        done += ["excerpts for the question precede it"] * (None in assembly.origins)
        return "; ".join(done)
