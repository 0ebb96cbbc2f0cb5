"""Gives an agent a way back to text that it is no longer shown."""

from trimetric.chat.conversation import Conversation
from trimetric.chat.excerpts import Search
from trimetric.chat.turns import Turn
from trimetric.settings import Settings

DESCRIPTION = (
    "Search the full text of this conversation. Older messages and long tool results are shortened, and … marks "
    "what was left out. Give the identifiers, names or words to look for."
)
NOTHING_FOUND = "Nothing in this conversation has those words. Try an identifier, or other words."

_MOST_TOKENS = 600
_SHARE = 0.2  # of max_tokens, since what is recalled is never compressed


def recall(settings: Settings, turns: list[Turn], query: str, tool_name: str) -> str:
    settings = settings.without_pool() if settings.url else settings
    cache = settings.open_cache()
    conversation = Conversation(turns, settings.active_tokenizer, cache, whole_tools={tool_name})
    exchanges = conversation.exchanges
    asked = conversation.newest_user(len(exchanges))
    parts = [
        part
        for at, exchange in enumerate(exchanges[:-1])  # the last one is the call itself
        for part in (exchange.bulk if at == asked or exchange.is_pinned else exchange.parts)
    ]
    if not parts:
        return NOTHING_FOUND
    search = Search(conversation, parts, query, settings, cache)
    tokens = min(_MOST_TOKENS, int(_SHARE * settings.max_tokens)) if settings.max_tokens else _MOST_TOKENS
    return (search.has_match and search.quote({}, tokens, header="")) or NOTHING_FOUND
