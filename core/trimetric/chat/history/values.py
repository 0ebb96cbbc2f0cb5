"""The codes, dates and names in text that has gone, which cannot be guessed when a later call needs them."""

import re
from collections import Counter, defaultdict
from heapq import nlargest

from trimetric.chat.results.stubs import looks_like_json
from trimetric.chat.turns import Turn, all_text
from trimetric.text.identifiers import find_identifiers
from trimetric.text.tokens import Count

# Chosen on the tuning rows of benchmarks/chat.py.
_HALF_LIFE = 40  # turns
_LEAST_WORTH = 0.1  # under that, a value is one of too many of its kind to be the one that is wanted
_SERIAL_WORTH, _WORD_WORTH = 3, 0.2  # of a long number or code, and of a name or a choice, where a date has 1

_LEAD = "[… history shortened. Values in the omitted text: "
_REACH = 2 * _HALF_LIFE
_MOST_VALUES = 200
_MOST_READ = 20_000  # characters of a turn
_FIELD = re.compile(r'"(\w{1,30})": ?"([\w.@/:-]{3,80})"')
_CODE = re.compile(r"\d{3}|@|^[A-Z]+\d[A-Z\d]*$")
_AMOUNT = re.compile(r"[\d.:,]{1,8}[a-zA-Z]{0,3}|0x[0-9a-f]+|\d+:.*|[\d-]+T[\d:.]+Z?")
_SERIAL = re.compile(r"[A-Za-z_-]*\d{5,}|(?![A-Z]{2,3}\d+$)[A-Z\d]{6,}")
_VARYING = re.compile(r"[A-Z0-9]{5,}|[0-9a-f]{8,}|\d+")

Values = dict[str, str]  # each with the key of the field that held it, if any did; the worthiest first


def find_values(turns: list[Turn]) -> Values:
    """A value that was spoken counts once, and one in a result less for each of its kind."""
    worth, keys = Counter[str](), dict[str, str]()
    for age, turn in enumerate(reversed(turns[-_REACH:])):
        found = _found(turn)
        kinds = {word: key or _VARYING.sub("#", word) for word, key in found.items()}
        crowds = Counter(kinds.values())
        for word, kind in kinds.items():
            share = crowds[kind] ** -0.5 if turn.is_result else 1
            worth[word] += share * 0.5 ** (age / _HALF_LIFE) * _worth(word)
            keys[word] = keys.get(word) or found[word]
    worthy = (word for word in worth if worth[word] >= _LEAST_WORTH)
    return {word: keys[word] for word in nlargest(_MOST_VALUES, worthy, key=worth.__getitem__)}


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


def _worth(word: str) -> float:
    if _SERIAL.fullmatch(word):
        return _SERIAL_WORTH
    return 1 if "@" not in word and any(map(str.isdigit, word)) else _WORD_WORTH


def _found(turn: Turn) -> Values:
    """Any short string of a JSON result is a value. Elsewhere only what looks like a code is."""
    text = "" if turn.role == "system" else all_text(turn)[:_MOST_READ]
    is_json = turn.is_result and looks_like_json(text)
    words = (word for word, at in find_identifiers(text) if not text.startswith('":', at + len(word)))
    found = {word: "" for word in words if _CODE.search(word) or (is_json and word.isupper())}
    found |= {value: key for key, value in _FIELD.findall(text) if is_json or value in found}
    return {word: key for word, key in found.items() if not _AMOUNT.fullmatch(word)}
