"""Turns the steps that stay into messages that providers and chat templates accept, with a mark at each gap."""

from typing import NamedTuple

from trimetric.chat.conversation import Conversation
from trimetric.chat.history.steps import Step
from trimetric.chat.turns import Turn
from trimetric.pipeline.marks import ELLIPSIS, aside


class Sent(NamedTuple):
    origin: int | None  # the input turn that it came from
    turn: Turn


_FILLER = Sent(None, Turn("user", (ELLIPSIS,)))  # many chat templates refuse two messages in a row from one side


def as_sent(conversation: Conversation, step: Step) -> list[Sent]:
    return list(map(Sent, conversation.exchanges[step.position].indexes, step.turns))


def lay_out(conversation: Conversation, steps: list[Step], hint: str, notes: dict[int, str]) -> list[Sent]:
    """`notes` go before the steps at their positions. Like the records and the marks, they are the assistant's."""
    sent: list[Sent] = []
    lines: list[str] = []
    gap, position, awaits_reply = f"[{ELLIPSIS} history shortened{aside(hint)}]", 0, False
    for step in steps:
        if step.position > position:
            lines.append(gap)
            gap = f"[{ELLIPSIS}]"
        position = step.position + 1
        lines += filter(None, [notes.get(step.position), step.record])
        if not (own := as_sent(conversation, step)):
            continue
        exchange = conversation.exchanges[step.position]
        if exchange.role == "system":
            # Anthropic takes a later system message only where a reply could stand.
            if lines and not awaits_reply and conversation.exchanges[step.position - 1].role != "assistant":
                sent.append(_FILLER)
                awaits_reply = True
            sent += own
            continue
        if lines and sent and exchange.role == "user" and _can_take_note(sent[-1].turn):
            origin, last = sent.pop()
            texts = (*last.texts[:-1], "\n".join([last.texts[-1], *lines]))
            sent.append(Sent(origin, last._replace(texts=texts)))
        elif lines:
            sent += [] if awaits_reply else [_FILLER]
            own = _with_note(own, "\n".join(lines), exchange.is_pinned)
        sent += own
        lines = []
        awaits_reply = own[-1].turn.role != "assistant"
    return sent


def _can_take_note(turn: Turn) -> bool:
    is_reply = turn.role == "assistant" and not (turn.calls or turn.documents or turn.is_pinned)
    return is_reply and bool(turn.texts and turn.texts[-1])


def _with_note(own: list[Sent], text: str, is_pinned: bool) -> list[Sent]:
    (origin, first), note = own[0], Sent(None, Turn("assistant", (text,)))
    if first.role != "assistant":
        return [note, *own]
    if is_pinned:
        return [note, _FILLER, *own]
    if first.texts and 0 not in first.documents and first.texts[0]:
        texts = (f"{text}\n\n{first.texts[0]}", *first.texts[1:])
    else:
        texts = (text, *first.texts)
    return [Sent(origin, first._replace(texts=texts)), *own[1:]]
