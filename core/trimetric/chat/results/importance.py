"""The order in which the units of a result are kept under a budget.

First come its edges and its top-level values. Then what stands out, what was asked for and its headers share the room.
Then comes what lies near those. Lines that repeat the shape of many others go first.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from trimetric.chat.results.output import COLOUR, Output
from trimetric.chat.results.selection import MARK_TOKENS, Pick
from trimetric.chat.search import Index
from trimetric.chat.statements import is_rule
from trimetric.text.languages import has_qualifier
from trimetric.text.parse.records import members_of
from trimetric.text.protected import Span
from trimetric.text.units import JSON, NO_UNIT, Kind, Units
from trimetric.text.words import Floats, Ints

_EDGE_LINES = 2  # a command's status takes a line, and a harness may add one more
_MOST_FIELDS = 30  # an object with more is a collection, keyed by its records' names
_HEADER_DEPTH = 2  # a file and its hunks, or a class and its methods
_COMMON = 0.1  # a word or a shape in this share of the units is part of the pattern
_LIKELY = 0.4  # of the best score, for a unit to count as asked for
_SHARES = 4, 2, 2, 1  # of the room: for failures, what was asked for, what else stands out, and headers
_MOST_NAMES = 20  # of a query, its last ones
_CHARACTERS_PER_TOKEN = 4
_NAME = re.compile(r"\b[A-Za-z]\w{0,40}?(?:_[A-Za-z]|[a-z][A-Z])\w{0,40}\b")
_WORD = re.compile(r"\b[^\W\d_]++\b")
_NUMBER = re.compile(r"(?<![\w.:/-])-?\d{1,18}+(?:\.\d+)?(?![\d.:/-])")
# Neither "0 errors" nor a file such as "errors.py" is an alarm.
_NEGATED = r"(?<!\b0 )(?<!\bno )(?:{})(?!\w*\W{{1,3}}(?:0|null|none|false)\b|s?\.[a-z]{{1,4}}\b)"
_FAILING = (
    "error|fail|fatal|panic|exception|traceback|denied|refused|killed|abort|critical|timed? ?out|segmentation|crash"
)
_FAILURE = re.compile(_NEGATED.format(_FAILING) + r"|^(?:e|!+) {2}|[✗✘❌]")
_WARNING = re.compile(_NEGATED.format("warn|deprecat"))
_ALARM_HINT = re.compile(f"{_FAILING}|warn|deprecat|^[e!]+  |[✗✘❌]")  # many times faster than the two above


class Query(NamedTuple):
    """These are searched for apart, since a command's paths and flags would drown the question."""

    said: str  # by the user and the assistant
    arguments: str = ""  # of the call

    @property
    def text(self) -> str:
        return f"{self.said} {self.arguments}".strip()


def by_importance(output: Output, query: Query) -> list[Pick]:
    units, texts = output.units, _texts(output)
    shapes = _shapes(texts)
    crowds = Counter(shapes)
    sizes = np.array([crowds[shape] for shape in shapes])
    is_repeated = (sizes > max(_COMMON * len(texts), _EDGE_LINES)) & [kind != Kind.CODE for kind in units.kinds]
    failures, unusual = _alarms(units, texts, shapes)
    if 2 * is_repeated.sum() > len(texts):
        rare = [unit for unit in sizes.argsort(kind="stable").tolist() if not is_repeated[unit]]
        unusual = _by_turns(texts, [(rare, 1), (_extremes(texts), 1)]) + unusual
    asked = _asked(units, texts, query)
    headers = [unit for unit in _headers(units) if not is_repeated[unit] or units.kinds[unit] != Kind.LINE]
    wanted = _by_turns(texts, list(zip((failures, asked, unusual, headers), _SHARES, strict=True)))
    alone = set(headers).difference(failures, asked, unusual)
    dullness = is_repeated * (1 + (2 * sizes > len(texts)))
    rest = np.lexsort((_distances([*failures, *asked] or [0], len(texts)), dullness))
    picks = [Pick(unit, unit in alone) for unit in dict.fromkeys([*_frame(units), *wanted])]
    return [pick for pick in [*picks, *map(Pick, rest.tolist())] if units.kinds[pick.unit] != Kind.CLOSE]


def by_substance(output: Output) -> list[Pick]:
    """For instructions, which no question bears on: rules first, and then what is said only once."""
    texts = _texts(output)
    novelty = Index().extended(texts).novelty()
    novelty[[0, -1]] = np.inf
    is_heading = [kind == Kind.HEADING for kind in output.units.kinds]
    ranks = np.array([-novelty, is_heading, [not (is_rule(text) or has_qualifier(text)) for text in texts]])
    return list(map(Pick, np.lexsort(ranks).tolist()))


def by_place(output: Output, spans: Iterable[Span]) -> list[Pick]:
    """For an old result of which only some passages are still in use. How it ended stays too."""
    return [*map(Pick, _frame(output.units)), *touching(output.units, spans)]


def touching(units: Units, spans: Iterable[Span]) -> list[Pick]:
    touched = (range(bisect_right(units.ends, start), bisect_left(units.starts, end)) for start, end in spans)
    return [Pick(unit, is_alone=units.kinds[unit] == Kind.CODE) for unit in chain.from_iterable(touched)]


def _texts(output: Output) -> list[str]:
    texts = [output.text[start:end] for start, end in zip(output.units.starts, output.units.ends, strict=True)]
    return [COLOUR.sub("", text) for text in texts] if COLOUR.search(output.text) else texts


def _frame(units: Units) -> list[int]:
    """The first and the last lines of text. For JSON, the values that are in no list."""
    edges = [unit for at in range(min(_EDGE_LINES, len(units))) for unit in (len(units) - 1 - at, at)]
    members = members_of(units)
    values = [unit for unit in members.get(NO_UNIT, ())[:1] if units.kinds[unit] == Kind.DOCUMENT]
    for container in values:
        own = members.get(container, [])
        if 0 < len(own) <= _MOST_FIELDS and units.kinds[own[0]] == Kind.FIELD:
            values += own
    return [unit for unit in edges if units.kinds[unit] not in JSON + Kind.CODE] + values


def _headers(units: Units) -> list[int]:
    """Titles, and the lines that others stand under: those of commits, hunks and functions, the outermost first."""
    depths = {unit: 0 for unit, kind in enumerate(units.kinds) if kind in Kind.HEADING + Kind.HEADER}
    for unit, needed in sorted(units.needs.items()):
        for other in needed:
            if other < unit and other not in depths and units.kinds[other] in Kind.LINE + Kind.CODE:
                depths[other] = 1 + max((depths.get(above, 0) for above in units.needs.get(other, ())), default=0)
    return sorted((unit for unit, depth in depths.items() if depth <= _HEADER_DEPTH), key=depths.__getitem__)


def _alarms(units: Units, texts: list[str], shapes: list[Hashable]) -> list[list[int]]:
    """Failures and warnings. Each shape comes once before any comes twice. Code only speaks of errors."""
    lowered = ((unit, text.lower()) for unit, text in enumerate(texts) if units.kinds[unit] != Kind.CODE)
    suspects = [(unit, text) for unit, text in lowered if _ALARM_HINT.search(text)]
    alarms = []
    for pattern in (_FAILURE, _WARNING):
        seen, repeats = Counter[Hashable](), {}
        for unit in (unit for unit, text in suspects if pattern.search(text)):
            seen[shapes[unit]] += 1
            repeats[unit] = seen[shapes[unit]]
        alarms.append(sorted(repeats, key=repeats.__getitem__))
    return alarms


def _asked(units: Units, texts: list[str], query: Query) -> list[int]:
    """The best match brings the rest of its function, the nearest parts first, in case not all of it fits."""
    index, most_holders = Index().extended(texts), max(len(texts) // 3, _EDGE_LINES)
    queues = []
    for words, share in ((query.said, 2), (query.arguments, 1)):
        scores = index.search(words, len(texts), most_holders).scores
        scores += (scores.max() or 1) * _named(texts, words, most_holders)
        likely: list[int] = np.argsort(-scores, kind="stable")[: (scores > _LIKELY * scores.max()).sum()].tolist()
        around = next((group for group in units.firm if likely and likely[0] in group), ())
        queues.append(([*sorted(around, key=lambda unit: abs(unit - likely[0])), *likely], share))
    return list(dict.fromkeys(_by_turns(texts, queues)))


def _named(texts: list[str], words: str, most_holders: int) -> Floats:
    """Which units have a name such as `get_many` to the letter. The search would take it apart into common words."""
    named = np.zeros(len(texts))
    for name in list(dict.fromkeys(_NAME.findall(words)))[-_MOST_NAMES:]:
        holders = [unit for unit, text in enumerate(texts) if name in text]
        named[holders] += 1 / len(holders) if 0 < len(holders) <= most_holders else 0
    return named


def _shapes(texts: list[str]) -> list[Hashable]:
    """The words that a unit shares with many others, or else all its words. Figures and codes are no part of it."""
    words = list(map(_WORD.findall, texts))
    counts = Counter(chain.from_iterable(map(set, words)))
    common = {word for word, count in counts.items() if count > _COMMON * len(texts)}
    return [tuple(filter(common.__contains__, own)) or tuple(own) for own in words]


def _extremes(texts: list[str]) -> list[int]:
    """The units with the largest and the smallest number in each place."""
    by_length: dict[int, list[tuple[int, list[str]]]] = defaultdict(list)
    for unit, numbers in enumerate(map(_NUMBER.findall, texts)):
        by_length[len(numbers)].append((unit, numbers))
    extremes: list[int] = []
    for rows in (rows for length, rows in by_length.items() if length and len(rows) > _COMMON * len(texts)):
        table = np.array([numbers for _, numbers in rows], np.float64)
        table = table[:, np.ptp(table, axis=0) > 0]
        extremes += [rows[at][0] for at in (*table.argmax(axis=0), *table.argmin(axis=0))]
    return extremes


def _distances(units: list[int], size: int) -> Ints:
    """From each unit to the nearest of these."""
    anchors, places = np.array([-size, *sorted(units), 2 * size]), np.arange(size)
    following = anchors.searchsorted(places)
    distances: Ints = np.minimum(anchors[following] - places, places - anchors[following - 1])
    return distances


def _by_turns(texts: list[str], queues: list[tuple[list[int], int]]) -> list[int]:
    """The queues merged so that each gets its share of the tokens, and none can crowd the others out."""
    spent: list[tuple[float, int]] = []
    for queue, share in queues:
        costs = ((len(texts[unit]) / _CHARACTERS_PER_TOKEN + MARK_TOKENS) / share for unit in queue)
        spent += zip(accumulate(costs, initial=0.0), queue, strict=False)
    return [unit for _, unit in sorted(spent, key=lambda each: each[0])]
