"""One large step: everything before an exchange is pruned to a target, by what was known at that exchange."""

from itertools import chain

from trimetric.cache import Cache
from trimetric.chat.conversation import Conversation, Kept
from trimetric.chat.identifiers import Identifiers
from trimetric.chat.layout import Compacted, Layout
from trimetric.chat.picking import Picker
from trimetric.chat.salience import by_salience
from trimetric.chat.schedule import Step
from trimetric.chat.turns import Part
from trimetric.settings import Settings
from trimetric.text.words import Ints

_TOPIC_TURNS = 3  # the user's last messages, which say what the task is now
_LEDGER_SHARE, _MOST_LEDGER = 0.25, 200  # for identifiers whose own text finds no room
_TRIES = 4
_FULL = 0.94  # of the target; what messages add to their text is known only by trying


def compact(conversation: Conversation, step: Step, settings: Settings, cache: Cache, hint: str) -> Compacted:
    fixed, parts, allowed = _scope(conversation, step)
    layout = Layout(conversation, step.stop, fixed, parts, hint)
    bare = layout.of({})
    parts = [part for part in parts if part != layout.replaced]
    if not parts or bare.tokens >= allowed:
        return bare if bare.tokens <= allowed else layout.of({}, with_note=False)
    asked = [at for at, exchange in enumerate(conversation.exchanges[: step.stop + 1]) if exchange.role == "user"]
    topic = " ".join(map(conversation.said, asked[-_TOPIC_TURNS:]))

    def label(part: Part) -> str:
        """About what the message costs by being there."""
        call = conversation.calls.get(part.turn)
        return f"<|assistant|>{call.arguments}<|tool|>" if call else f"<|{conversation.turns[part.turn].role}|> "

    picker = Picker(conversation, parts, topic, settings, cache, label, layout.mark)
    identifiers = Identifiers(conversation.turns, conversation.ages(step.stop))
    free = allowed - bare.tokens
    order = by_salience(
        conversation, picker, step.stop, identifiers.words, identifiers.besides(bare.turns.values()), free
    )
    chosen, compacted = _filled(picker, layout, order, bare, allowed - min(int(_LEDGER_SHARE * free), _MOST_LEDGER))
    in_sight = [
        *compacted.turns.values(),
        *(conversation.turns[at] for at in conversation.exchanges[step.stop].turns[:1]),
    ]
    ledger = identifiers.ledger(in_sight, min(allowed - compacted.tokens, _MOST_LEDGER), conversation.count)
    listed = layout.of(chosen, ledger)
    return listed if listed.tokens <= allowed else compacted


def _scope(conversation: Conversation, step: Step) -> tuple[set[int], list[Part], int]:
    """The exchanges that stay in any case, the text to choose from, and the tokens for all of it."""
    earlier = conversation.exchanges[: step.stop]
    fixed = {*step.whole, *(at for at, exchange in enumerate(earlier) if exchange.is_pinned)}
    parts = {at: exchange.parts for at, exchange in enumerate(earlier) if not (at in fixed or exchange.is_whole)}
    allowed = step.tokens + sum(exchange.tokens for exchange in earlier if exchange.is_pinned)
    asked = conversation.newest_user(step.stop + 1)
    if asked is not None and asked < step.stop and not earlier[asked].is_pinned:
        allowed += earlier[asked].tokens - sum(earlier[asked].bulk.values())
        if asked in parts:
            fixed.add(asked)
            parts[asked] = earlier[asked].bulk
    return fixed, list(chain(*parts.values())), allowed


def _filled(
    picker: Picker, layout: Layout, order: Ints, bare: Compacted, allowed: int
) -> tuple[dict[Part, Kept], Compacted]:
    best: tuple[dict[Part, Kept], Compacted] = {}, bare
    target, fits, too_large = allowed - bare.tokens, 0, 2 * (allowed - bare.tokens)
    for _ in range(_TRIES):
        if not fits < target < too_large or best[1].tokens - bare.tokens >= _FULL * (allowed - bare.tokens):
            break
        chosen = {picker.parts[each.index]: Kept(each.text, each.spans) for each in picker.pick(order, target).chunks}
        compacted = layout.of(chosen)
        if best[1].tokens < compacted.tokens <= allowed:
            best = chosen, compacted
        fits, too_large = (target, too_large) if compacted.tokens <= allowed else (fits, target)
        target += allowed - compacted.tokens - int((1 - _FULL) / 2 * (allowed - bare.tokens))
        target = target if fits < target < too_large else (fits + too_large) // 2
    return best
