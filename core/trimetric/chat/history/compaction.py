"""Chooses what a compacted history keeps: the order of loss, read backwards, for as long as there is room."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from itertools import chain

from trimetric.chat.history.forms import Form, Forms
from trimetric.chat.history.schedule import LARGEST, SMALL, Room
from trimetric.chat.history.steps import BRIEF, SHORT, Step, total
from trimetric.chat.history.values import Values, listed
from trimetric.chat.history.working_set import Passage, passages_in_use
from trimetric.chat.results.kinds import loads_guide
from trimetric.chat.results.selection import MARK_TOKENS
from trimetric.chat.statements import Statements
from trimetric.chat.turns import all_text

# Shares of the room for old exchanges, chosen on the tuning rows of benchmarks/chat.py.
_NEWEST = 0.25  # for those that stay whole because they are new
_GUIDES = 0.35  # for instructions that a tool gave, if they do not fit whole
_VALUES = 0.35  # for the list of codes and names in what has gone
_MARK_TOKENS = 5  # for the message that holds a record or the mark of a gap


class Compaction:
    def __init__(self, forms: Forms, statements: Statements, room: Room, goal: float, values: Values) -> None:
        self._forms, self._room, self._conversation = forms, room, forms.conversation
        self._requests = forms.conversation.requests[: bisect_right(forms.conversation.requests, room.stop - 1)]
        self._kept: dict[int, Step] = {}
        self._whole: set[int] = set()  # positions whose form is final
        self._shown: set[str] = set()  # the long results among them
        self._statements = statements
        self._values, self.note = values, ""
        self._left = goal
        self._first_new = room.stop - 1
        self.lost_statement = False
        self._keep_required()
        self._share = max(self._left, 0)  # the room for old exchanges

    @property
    def steps(self) -> list[Step]:
        return [self._kept[position] for position in sorted(self._kept)]

    @property
    def note_place(self) -> int:
        """A reply can take a note into its own message."""
        exchanges, newest = self._conversation.exchanges, range(self._first_new, self._room.stop)
        return next((at for at in newest if at in self._kept and exchanges[at].role == "assistant"), self._first_new)

    def choose(self, asked_for: int | None) -> None:
        """`asked_for` is an old exchange that the user's newest message is about."""
        self._keep_essentials(asked_for)
        self._keep_rest()
        self._keep_marked()

    def _keep_essentials(self, asked_for: int | None) -> None:
        """The task, the newest steps, and the user's messages with their outcomes."""
        self._keep_task()
        # The values give way to the user's messages, as long as that saves them all.
        spare = self._left - self._room.spoken
        self._reserve_values(min(_VALUES * self._left, max(spare, SMALL * self._left) if spare > 0 else math.inf))
        self._keep_newest(SMALL * self._share, self._room.spared)
        guides = self._keep_guides()
        self._keep_rounds()
        if asked_for is not None:
            self._keep_asked_for(asked_for)
        self._keep_newest(_NEWEST * self._share, 0)
        for position in [*guides, *reversed(self._requests)]:
            if position in self._kept or position in guides:
                self._keep_whole(position)
        self._whole.update(position for position in guides if position in self._kept)
        self._reserve_values(_VALUES * self._share)

    def _keep_rest(self) -> None:
        """Records of old calls, the source code in use, the calls, the assistant's prose, and last the results."""
        forms = self._forms
        self._keep_run(sorted(self._replies(), key=self._only_reads), forms.recorded, SMALL * self._share)
        self._keep_in_use(self._left)
        positions: Iterable[int] = self._replies()
        for form in (forms.recorded, forms.terse, forms.stubbed):
            positions = self._keep_run(positions, form)
        for position in positions:
            if not self._keep_whole(position) and not self._is_repeat(position):
                break
        self._reserve_values(_VALUES * self._share)

    def _reserve_values(self, tokens: float) -> None:
        """List the values that are out of sight. The list is written anew as more comes into sight."""
        count = self._conversation.count
        self._left += count(self.note)
        texts = (text for step in self._kept.values() for text in (step.record, *map(all_text, step.turns)))
        self.note = listed(self._values, "\n".join(texts), min(tokens, self._left), count)
        self._left -= count(self.note)

    def _keep_marked(self) -> None:
        """A cache mark is where the provider looks for its entry, so its message stays, even at the cost of others."""
        self._left += self._room.ceiling - self._room.goal + SMALL * self._share
        for position in self._conversation.marked:
            if position < self._room.stop and not (position in self._kept and self._kept[position].turns):
                is_request = self._conversation.exchanges[position].role == "user"
                self._keep([(self._forms.abridged if is_request else self._forms.terse)(position)])

    def _keep_required(self) -> None:
        """What is pinned, the user's newest message and the newest exchange."""
        forms, stop = self._forms, self._room.stop
        for position, exchange in enumerate(self._conversation.exchanges[:stop]):
            if exchange.is_pinned:
                self._put(forms.lossless(position))
        free = self._room.ceiling - total(self._kept.values())
        asked = self._requests[-1] if self._requests and self._requests[-1] < stop - 1 else None
        question = 0 if asked is None else forms.arrivals.frame_tokens(forms.lossless(asked))
        if stop - 1 not in self._kept:
            self._put(self._newest(free - question, question))
        if asked is not None:
            self._put(self._within(asked, max(self._left / 2, question)))

    def _newest(self, free: float, question: int) -> Step:
        """Whole if the user's messages still find room, and otherwise held to its share."""
        forms, position = self._forms, self._room.stop - 1
        step, is_question = forms.lossless(position), position in self._requests[-1:]
        others = min(self._room.spoken, free / 2)
        most = free - others
        if forms.arrivals.most_tokens(position, is_tight=True) > most and not is_question:
            most = min(most, LARGEST * free)
        least = min(step.tokens - forms.arrivals.frame_tokens(step), SMALL * free)
        for loss in () if is_question else (forms.losses.terse, forms.losses.without_media):
            if forms.arrivals.frame_tokens(step) + least > free:
                step = loss(step)
        # Arguments give way only to the request's own ceiling, where the alternative is an error.
        slack = forms.budget.ceiling - self._room.ceiling if self._room.ceiling < math.inf else 0
        if forms.arrivals.frame_tokens(step) + min(least, BRIEF) > free + slack:
            step = forms.losses.without_long_arguments(step)
        return forms.arrivals.shortened(step, max(most, min(forms.arrivals.frame_tokens(step) + least, free)))

    def _within(self, position: int, tokens: float) -> Step:
        return self._forms.arrivals.shortened(self._forms.lossless(position), tokens)

    def _keep_task(self) -> None:
        forms = self._forms
        for position in self._conversation.task(self._room.stop - 1).values():
            if position not in self._kept and not self._keep(self._round(position, forms.stubbed(position))):
                tokens = int(LARGEST * self._left)
                self._keep([forms.losses.abridged(forms.stubbed(position), tokens)] if tokens > BRIEF else [])

    def _keep_newest(self, tokens: float, spared: int) -> None:
        spent = 0
        for position in reversed(range(self._room.stop - 1)):
            if not self._conversation.exchanges[position].is_pinned and not self._is_repeat(position):
                spent += self._forms.arrivals.most_tokens(position, is_tight=True)
                if (spent > tokens and position < self._room.stop - spared) or not self._keep_whole(position):
                    return
                self._first_new = min(self._first_new, position)

    def _keep_guides(self) -> list[int]:
        """Instructions that a tool gave rank with the user's own, and so do results that may not be shortened."""
        forms, guides, tokens = self._forms, [], _GUIDES * self._share
        for position in reversed(range(self._room.stop - 1)):
            calls = [call for turn in self._conversation.turns_at(position) for call in turn.calls]
            if calls and position not in self._whole:
                if any(call.name in forms.budget.whole_tools for call in calls):
                    guides.append(position)
                elif any(map(loads_guide, calls)) and not self._is_repeat(position):
                    guides.append(position)
                    if tokens > 0:
                        step = forms.losses.abridged(forms.lossless(position), max(int(tokens), SHORT))
                        tokens -= self._keep([step]) * (step.tokens - SHORT / 2)
        return guides

    def _keep_rounds(self) -> None:
        """Rules, other statements, and then questions. Each kind newest first, so none outlasts what may change it."""
        requests = self._requests
        is_crowded = self._room.spoken > self._left / 2
        rules = self._statements.standing_rules(requests) if is_crowded else []
        statements = filter(self._statements.is_statement, reversed(requests))
        self.lost_statement = not all(map(self._keep_round, chain(reversed(rules), statements)))
        for position in () if self.lost_statement else reversed(requests):
            if not self._keep_round(position):
                break

    def _keep_round(self, position: int) -> bool:
        return self._keep(self._round(position, self._forms.abridged(position)))

    def _round(self, position: int, request: Step) -> list[Step]:
        """A request with its outcome: how the reply opens if tools were used, and else that it was answered."""
        following = bisect_right(self._requests, position)
        last = (self._requests[following] if following < len(self._requests) else self._room.stop) - 1
        if last == position or last in self._kept:
            return [request]
        used_tools = last > position + 1 and not self._conversation.turns_at(last)[-1].is_result
        return [request, (self._forms.terse if used_tools else self._forms.recorded)(last)]

    def _keep_asked_for(self, position: int) -> None:
        """A result that the user's newest message is about is shortened anew, for that message."""
        forms, question = self._forms, next(iter(self._conversation.task(self._room.stop - 1)))
        step = forms.arrivals.shortened(forms.lossless(position), LARGEST * self._left, question)
        if self._cost(step) <= self._left:
            self._put(step)

    def _keep_in_use(self, tokens: float) -> None:
        forms, chosen = self._forms, dict[int, list[Passage]]()
        may_cut = self._room.limit == self._room.ceiling or not forms.budget.is_automatic
        steps = (forms.lossless(position) for position in self._replies() if not self._is_repeat(position))
        for passage in passages_in_use(self._conversation, steps, self._room.stop, tokens) if tokens > SHORT else ():
            cost = passage.tokens + MARK_TOKENS if may_cut else 0
            if passage.position not in chosen:
                cost += self._cost(forms.terse(passage.position) if may_cut else forms.lossless(passage.position))
            if cost <= tokens:
                chosen.setdefault(passage.position, []).append(passage)
                tokens -= cost
        for position, passages in sorted(chosen.items(), reverse=True):
            step = forms.in_part(position, passages) if may_cut else forms.whole(position)
            if self._cost(step) <= self._left and not self._is_repeat(position):
                self._put(step)

    def _keep_run(self, positions: Iterable[int], form: Form, tokens: float = math.inf) -> list[int]:
        """Give the form to each exchange in turn, until one does not fit. Returns those that have it."""
        run, least = [], self._left - tokens
        for position in positions:
            if self._left <= least or not self._keep([form(position)]):
                break
            run.append(position)
        return run

    def _replies(self) -> Iterator[int]:
        """The assistant's exchanges that follow a request which is kept, the newest first."""
        stop = self._room.stop
        for request in [*reversed(self._requests), -1]:
            if request < 0 or request in self._kept:
                yield from (position for position in range(stop - 1, request, -1) if position not in self._whole)
            stop = request

    def _only_reads(self, position: int) -> bool:
        """A call that changes something has a short result, such as "Sent", and must not be made a second time."""
        turns = self._conversation.turns_at(position)
        return not any(turn.is_result and self._conversation.size(turn) <= 2 * BRIEF for turn in turns)

    def _is_repeat(self, position: int) -> bool:
        """Whether a newer step shows the same result."""
        return position not in self._whole and not self._shown.isdisjoint(self._long_results(position))

    def _long_results(self, position: int) -> list[str]:
        conversation = self._conversation
        turns = conversation.turns_at(position)
        if any(call.name in self._forms.budget.whole_tools for turn in turns for call in turn.calls):
            return []
        return [turn.text for turn in turns if turn.is_result and conversation.size(turn) > SHORT]

    def _keep_whole(self, position: int) -> bool:
        if position in self._whole:
            return True
        forms, known = self._forms, self._kept[position].tokens if position in self._kept else 0
        if self._is_repeat(position) or forms.arrivals.most_tokens(position, is_tight=True) - known > self._left:
            return False
        self._put(forms.whole(position))
        return True

    def _keep(self, steps: list[Step]) -> bool:
        """All of the steps or none. No exchange goes back to a lesser form."""
        gains = [step for step in steps if step.position not in self._whole and self._cost(step) > 0]
        if (cost := sum(map(self._cost, gains))) > max(self._left, 0):
            return False
        self._left -= cost
        self._kept.update((step.position, step) for step in gains)
        return True

    def _put(self, step: Step) -> None:
        self._left -= self._cost(step)
        self._kept[step.position] = step
        self._settle(step.position)

    def _settle(self, position: int) -> None:
        self._whole.add(position)
        self._shown.update(self._long_results(position))

    def _cost(self, step: Step) -> int:
        known = self._kept.get(step.position)
        return _price(step) - (_price(known) if known else 0)


def _price(step: Step) -> int:
    return step.tokens + _MARK_TOKENS * (step.record.startswith("[…"))
