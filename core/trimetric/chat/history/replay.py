"""Builds each request from the one before it: new steps are appended, until the room runs out and all is compacted.

Every decision uses only the turns up to its own, and a compaction starts afresh from them. So a process that has never
seen a conversation starts at the last compaction, and arrives at the same bytes as one that served every request.
"""

from dataclasses import dataclass, field

import numpy as np

from trimetric.chat.budget import ChatBudget
from trimetric.chat.conversation import Conversation
from trimetric.chat.edits import own_words, without_signed_reasoning
from trimetric.chat.history.compaction import Compaction
from trimetric.chat.history.excerpts import ACKNOWLEDGEMENT, HEADER, Excerpts, look_up
from trimetric.chat.history.forms import Forms
from trimetric.chat.history.layout import Sent, as_sent, lay_out
from trimetric.chat.history.schedule import LARGEST, SMALL, Room, Schedule
from trimetric.chat.history.steps import Step
from trimetric.chat.history.values import find_values
from trimetric.chat.results.shortening import Shortener
from trimetric.chat.search import Index
from trimetric.chat.statements import Cues, Statements
from trimetric.chat.turns import Turn
from trimetric.result import Report


@dataclass(slots=True)
class History:
    """A request, and all that the next one needs of the turns so far."""

    schedule: Schedule = field(default_factory=Schedule)
    index: Index = field(default_factory=Index)  # of the first turns, if they were searched
    cues: dict[int, Cues] = field(default_factory=dict)  # of the user's messages, if they were read
    sent: list[Sent] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)  # of the turns that are sent
    previous: list[Sent] = field(default_factory=list)  # the request before, as far as it is known
    stop: int = 0  # the exchanges before this one are in it
    limit: float = 0
    in_sight: bytearray = field(default_factory=bytearray)  # whether each input turn is sent with all that it says
    shown: dict[str, int] = field(default_factory=dict)  # results that a repeat may refer to, with their turns
    partly_shown: list[str] = field(default_factory=list)  # what is sent of the other results
    reports: list[Report] = field(default_factory=list)
    compacted: int = 0  # the exchange before which the last compaction took place
    has_excerpts: bool = False
    lost_statement: bool = False
    tokens: int = 0


class Replay:
    def __init__(self, conversation: Conversation, budget: ChatBudget, shortener: Shortener, history: History) -> None:
        self._conversation, self._budget, self._shortener, self._history = conversation, budget, shortener, history
        self._forms = Forms(conversation, budget, shortener)
        self._statements = Statements(conversation, history.cues)

    def run(self, batches: list[range]) -> None:
        """Each batch is the exchanges that come between one request and the next."""
        conversation, history = self._conversation, self._history
        rooms = [history.schedule.add(batch, conversation, self._budget, self._forms.arrivals) for batch in batches]
        last_due = max((at for at, room in enumerate(rooms) if room.is_due), default=0)
        for room in rooms[last_due:]:
            if room is rooms[-1]:
                # The request before a compaction is known only from the cache.
                is_known = history.stop == batches[-1].start and not (room.is_due and self._budget.shares_cache)
                history.previous = list(history.sent) if is_known else []
            if not room.is_due:
                self._append(room)
            if room.is_due or history.tokens > room.limit:
                self._compact(room, room.goal)
            if conversation.exchanges[room.stop - 1].role == "user" and 0 in history.in_sight:
                self._look_up(room)
            history.limit = room.limit

    def _append(self, room: Room) -> None:
        history = self._history
        for position in range(history.stop, room.stop):
            step = self._forms.arrivals.step(position, history.schedule.first_stop <= position, history.shown)
            history.in_sight += bytes(len(step.turns))
            self._send(as_sent(self._conversation, step))
            self._note(step)
        history.stop = room.stop

    def _send(self, sent: list[Sent]) -> None:
        history, sizes = self._history, [self._conversation.size(each.turn) for each in sent]
        history.sent += sent
        history.sizes += sizes
        history.tokens += sum(sizes)

    def _note(self, step: Step) -> None:
        history = self._history
        history.reports += step.reports
        for index, turn in zip(self._conversation.exchanges[step.position].indexes, step.turns, strict=False):
            history.in_sight[index] = index not in step.lost
            if turn.is_result and index in step.lost:
                history.partly_shown.append(turn.text)
            elif turn.is_result:
                history.shown.setdefault(self._conversation.turns[index].text, index)

    def _compact(self, room: Room, goal: float, asked_for: int | None = None) -> None:
        conversation, history = self._conversation, self._history
        values, excess = find_values(conversation.turns[: conversation.exchanges[room.stop - 1].indexes.stop]), 0.0
        while True:
            reduced = room._replace(ceiling=room.ceiling - excess)
            compaction = Compaction(self._forms, self._statements, reduced, goal - excess, values)
            compaction.choose(asked_for)
            sent = lay_out(
                conversation, compaction.steps, self._budget.hint(), {compaction.note_place: compaction.note}
            )
            tokens = sum(conversation.size(each.turn) for each in sent)
            if tokens <= room.ceiling or excess >= room.ceiling:
                break
            excess = 2 * excess + tokens - room.ceiling
        history.sent, history.sizes, history.tokens = [], [], 0
        history.shown, history.partly_shown, history.reports = {}, [], []
        history.in_sight = bytearray(conversation.exchanges[room.stop - 1].indexes.stop)
        history.stop = history.compacted = room.stop
        history.has_excerpts, history.lost_statement = False, compaction.lost_statement
        self._send(self._with_valid_reasoning(sent, (goal + room.limit) / 2 - tokens))
        for step in compaction.steps:
            self._note(step)

    def _with_valid_reasoning(self, sent: list[Sent], tokens: float) -> list[Sent]:
        """Signed reasoning stays where all before it is as it was when the model wrote it, for as long as it fits."""
        conversation, valid = self._conversation, list[Sent]()
        if all(turn.signed_tokens is None for turn in conversation.turns):
            return sent
        for position in range(min(self._history.stop, int(min(self._history.schedule.first_stop, 2**53)))):
            step = self._forms.arrivals.step(position, is_tight=False)
            for first, now in zip(as_sent(conversation, step), sent[len(valid) :], strict=False):
                tokens -= (more := conversation.size(first.turn) - conversation.size(now.turn))
                is_same = Sent(first.origin, without_signed_reasoning(first.turn)) == now
                # After a shortened result, a question about it may have had the history compacted out of turn.
                if not is_same or (more and tokens < 0) or first.origin in step.lost:
                    return valid + sent[len(valid) :]
                valid.append(first)
        return valid + sent[len(valid) :]

    def _index(self) -> Index:
        history = self._history
        if new := self._conversation.turns[len(history.index) :]:
            texts = [turn.text if turn.is_result else "" if turn.role == "system" else own_words(turn) for turn in new]
            history.index = history.index.extended(texts)
        return history.index

    def _look_up(self, room: Room) -> None:
        conversation, history, position = self._conversation, self._history, room.stop - 1
        asked = conversation.exchanges[position].indexes.start
        if conversation.turns[asked].continues:
            return
        in_sight = np.array(history.in_sight[:asked], np.bool_)
        found = look_up(conversation, self._index(), asked, in_sight, "\n".join(history.partly_shown))
        if found.result is not None:
            self._compact(room, max(room.goal, room.planned), conversation.position_of(found.result))
        excerpts = Excerpts(conversation, self._statements, self._shortener, position)
        free = room.limit - room.fixed
        most = (LARGEST if found.is_asked and not self._budget.is_automatic else SMALL) * free
        unseen = [index for index in found.spoken if not history.in_sight[index]]
        wanted = min(excerpts.most_tokens(unseen), most)
        if unseen and found.is_asked and found.result is None and wanted > room.limit - history.tokens:
            self._compact(room, min(room.goal, room.limit - min(excerpts.most_tokens(found.spoken), most)))
            unseen = [index for index in found.spoken if not history.in_sight[index]]
        if lines := excerpts.quoted(unseen, min(room.limit - history.tokens, most)):
            question, history.has_excerpts = history.sent.pop(), True
            history.tokens -= history.sizes.pop()
            quotation = Turn("user", (HEADER + "".join(lines.values()).rstrip(),))
            self._send([Sent(None, quotation), Sent(None, ACKNOWLEDGEMENT), question])
            for index in lines:
                history.in_sight[index] = True
