"""Codes, dates and amounts in a conversation, and how likely each is to be needed again."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from heapq import nlargest
from operator import itemgetter

from trimetric.chat.turns import Turn
from trimetric.text.identifiers import find_identifiers
from trimetric.text.tokens import Count

_LETTERS = re.compile(r"\b[^\W\d_]{4,30}+\b")
_NUMBERED = re.compile(r"\d{3}")
_DATE = re.compile(r"\d+[-/.]\d+[-/.]\d+")
_AMOUNT = re.compile(r"[\d.:/-]+(?:T[\d:.]+Z?|[a-zA-Z]{1,3})?")
_FIELD = re.compile(r'"(\w{1,30})": ?"([\w.@/:-]{4,80})"')
_LEDGER_LEAD = ". Values in the omitted text:"
_PLAIN = re.compile(r"[^\W\dA-Z]+")
_VARYING = re.compile(r"[A-Z0-9]{5,}|[0-9a-f]{8,}|\d+")

# Chosen on benchmarks/chat.py.
HALF_LIFE = 6.0  # exchanges
_LASTING = 0.6  # the part of an identifier's worth that does not fade
_REPEATED = 0.5  # for each doubling of the messages that use it
_LISTED = 1.3  # for being in a tool result, divided among those of its form there
_LEAST_LISTED = 0.15
_WORD_WORTH = 0.35
_DATE_WORTH, _AMOUNT_WORTH = 1.0, 0.05  # a code cannot be guessed or worked out again, as these often can


def all_text(turn: Turn) -> str:
    return " ".join([*turn.texts, *(call.arguments for call in turn.calls)])


def find_names(text: str, values: Collection[str]) -> Iterator[tuple[str, int]]:
    """Identifiers and the plain lower-case words in `values`, each with its offset."""
    for word, start in find_identifiers(text):
        if not text.startswith('":', start + len(word)) or _NUMBERED.search(word):  # a field's name is no value
            yield word, start
    for match in _LETTERS.finditer(text) if values else ():
        if (word := match[0].lower()) in values:
            yield word, match.start()


class Identifiers:
    def __init__(self, turns: list[Turn], ages: dict[int, int]) -> None:
        """`ages` says how many exchanges ago each turn was. A worth of about 1 is that of a code just used."""
        fields = [
            field for index in ages if turns[index].role == "tool" for field in _FIELD.findall(all_text(turns[index]))
        ]
        # A name or a choice is an ordinary word, and is known by being a value in some tool's data.
        self._fields = {
            value.lower() if value.isalpha() and not value.isupper() else value: (key, value) for key, value in fields
        }
        self.words = {name for name in self._fields if name.isalpha() and name.islower()}
        self.worth = _worth([(turns[index], age) for index, age in ages.items()], self.words)

    def besides(self, turns: Iterable[Turn]) -> dict[str, float]:
        """The worth of those that these turns do not have."""
        seen = {name for turn in turns for name, _ in find_names(all_text(turn), self.words)}
        return {name: value for name, value in self.worth.items() if name not in seen}

    def ledger(self, in_sight: Iterable[Turn], tokens: int, count: Count) -> str:
        """The worthiest of those out of sight, by their field names, for the end of an omission mark."""
        listed: dict[str, list[str]] = defaultdict(list)
        tokens -= count(_LEDGER_LEAD) + 1
        for name, value in nlargest(tokens, self.besides(in_sight).items(), key=itemgetter(1)):
            key, spelled = self._fields.get(name, ("", name))
            cost = count(f" {spelled},") + (0 if key in listed else count(f" {key}:"))
            if value >= _LEAST_LISTED and cost <= tokens:
                listed[key].append(spelled)
                tokens -= cost
        groups = [f"{key}: {', '.join(names)}".removeprefix(": ") for key, names in sorted(listed.items())]
        return f"{_LEDGER_LEAD} {'; '.join(groups)}" if groups else ""


def _worth(aged_turns: list[tuple[Turn, int]], values: Collection[str]) -> dict[str, float]:
    last_used: dict[str, int] = {}
    uses: Counter[str] = Counter()
    results = []
    for turn, age in aged_turns:
        names = dict.fromkeys(name for name, _ in find_names(all_text(turn), values))
        if turn.role == "tool":
            results.append((names, age))
        elif turn.role != "system":
            last_used |= dict.fromkeys(names, age)
            uses.update(names.keys())
    spoken = {name: _faded(age) * (1 + _REPEATED * (uses[name].bit_length() - 1)) for name, age in last_used.items()}
    worth = defaultdict(float, spoken)
    for names, age in results:
        forms = {name: "" if _PLAIN.fullmatch(name) else _VARYING.sub("#", name) for name in names}
        crowds = Counter(forms.values())
        about = max((spoken[name] * _distinctness(name) for name in names if name in spoken), default=0)
        for name, form in forms.items():
            worth[name] += _LISTED * (_faded(age) + about) / 2 / crowds[form]
    return {name: value * _distinctness(name) for name, value in worth.items()}


def _faded(age: int) -> float:
    return float(_LASTING + (1 - _LASTING) * 0.5 ** (age / HALF_LIFE))


def _distinctness(name: str) -> float:
    if _PLAIN.fullmatch(name):
        return _WORD_WORTH
    if _DATE.fullmatch(name):
        return _DATE_WORTH
    return _AMOUNT_WORTH if _AMOUNT.fullmatch(name) and not (name.isdigit() and len(name) > 4) else 1.0
