"""The codes, dates and names in text that has gone, which cannot be guessed when a later call needs them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from heapq import nlargest

from trimetric.chat.turns import Turn, all_text
from trimetric.text.identifiers import find_identifiers
from trimetric.text.tokens import Count

_LEAD = "[… history shortened. Values in the omitted text: "
_MOST_VALUES = 200
_HALF_LIFE = 40  # turns; chosen on the tuning rows of benchmarks/chat.py
REACH = 4 * _HALF_LIFE
_MOST_READ = 20_000  # characters of a turn; in a longer one, each value is one of too many to be worth listing
_FIELD = re.compile(r'"(\w{1,30})": ?"([\w.@/:-]{3,80})"')
_DIGITS = re.compile(r"\d")
_AMOUNT = re.compile(r"[\d.:,]{1,8}[a-zA-Z]{0,3}")
_VARYING = re.compile(r"[A-Z0-9]{5,}|[0-9a-f]{8,}|\d+")

Values = dict[str, str]  # each with the key of the field that held it, if any did; the worthiest first


def find_values(turns: Iterable[tuple[int, Turn]]) -> Values:
    """Of turns with their ages. A value that was spoken counts once, and one in a result less for each of its kind."""
    worth, keys = Counter[str](), dict[str, str]()
    for age, turn in turns:
        text = all_text(turn)[:_MOST_READ]
        found = {
            word: ""
            for word, at in find_identifiers(text)
            if (_DIGITS.search(word) or word.isupper()) and not text.startswith('":', at + len(word))
        }
        found |= {value: key for key, value in _FIELD.findall(text)}
        kinds = {word: key or _VARYING.sub("#", word) for word, key in found.items() if not _AMOUNT.fullmatch(word)}
        crowds = Counter(kinds.values())
        for word, kind in kinds.items():
            worth[word] += 0.5 ** (age / _HALF_LIFE) / (crowds[kind] if turn.is_result else 1)
            keys[word] = keys.get(word) or found[word]
    return {word: keys[word] for word in nlargest(_MOST_VALUES, worth, key=worth.__getitem__)}


def listed(values: Values, in_sight: str, tokens: float, count: Count) -> str:
    """The worthiest of the values that are out of sight, by their fields' names."""
    groups: dict[str, list[str]] = defaultdict(list)
    tokens -= count(_LEAD) + 2
    for word, key in values.items():
        if tokens > 2 and word not in in_sight:
            cost = count(f" {word},") + (0 if key in groups else count(f" {key}:"))
            if cost <= tokens:
                groups[key].append(word)
                tokens -= cost
    lines = [f"{key}: {', '.join(words)}".removeprefix(": ") for key, words in sorted(groups.items())]
    return f"{_LEAD}{'; '.join(lines)}]" if lines else ""
