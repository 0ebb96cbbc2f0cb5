"""Spans that are kept whole or dropped whole. Every repeat is bounded, so a scan is linear."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence

Span = tuple[int, int]
Patterns = tuple[re.Pattern[str], ...]

MONTH = (
    r"(?:jan(?:uary?|vier)?|feb(?:ruary?|rero)?|mar(?:ch|s|zo)?|mär(?:z)?|a[pbv]r(?:il)?|mayo?|mai|jun[ei]?o?|jul[yi]?o?"
    r"|aug(?:ust)?|sept?(?:ember|i?embre)?|o[ck]t(?:ober|[ou]bre)?|nov(?:ember|i?embre)?|d[eé][cz](?:ember|embre)?"
    r"|ene(?:ro)?|ago(?:sto)?|dic(?:iembre)?|fév(?:rier)?|juin|juillet|août)\b\.?"
)
# These may hold a full stop and a space, so they overrule the sentence splitter.
OPAQUE = re.compile(
    r"""`[^`\n]{1,500}+`
      | \$\$[^$]{1,2000}+\$\$
      | \$(?![\s\d])[^$\n]{1,500}+(?<!\s)\$(?!\d)
      | \$\d(?=[^$\n]{0,40}?[\\^_=])[^$\n]{1,500}+(?<!\s)\$(?!\d)
      | \\\((?:[^\\]|\\[^()]){1,500}+\\\)
      | \\\[(?:[^\\]|\\[^\[\]]){1,2000}+\\\]
      | </?[A-Za-z][\w:-]{0,40}+(?:\s[^<>]{0,2000}+)?/?>
      | \[[^\[\]\n]{1,300}+\]\([^()\s]{1,2000}+\)""",
    re.VERBOSE,
)
# Cuts fall on white space, so only values that contain some need a pattern: a URL or an identifier is safe as it is.
_NUMBER = r"[^\s\d]{0,4}\d\S{0,40}+"
_SPACED_VALUE = re.compile(
    rf"""(?<!\S)(?:
        (?:(?:{MONTH}|[$€£¥§#№±~<>≤≥−-]|[A-Z]{{3}}|no\.|version|minus)\s{{1,2}})?
        {_NUMBER}(?:\s{{1,2}}(?:(?:of|de|to|at|[-–×x])\s{{1,2}})?(?:{_NUMBER}|{MONTH},?)){{0,12}}
        (?:\s{{1,2}}(?:thousand|million|billion|trillion|per|square|cubic|degrees)\b){{0,2}}(?:\s{{1,2}}\S{{1,40}})?
      | \S{{1,40}}+(?:\s[-+*/=<>≤≥≠≈×^]{{1,2}}\s\S{{1,40}}+){{1,40}}
    )""",
    re.VERBOSE | re.IGNORECASE,
)


class Spans:
    """Merged spans that answer whether a cut would fall inside one."""

    def __init__(self, spans: Iterable[Span]) -> None:
        self.starts: list[int] = []
        self.ends: list[int] = []
        for start, end in sorted(spans):
            if self.ends and start < self.ends[-1]:
                self.ends[-1] = max(self.ends[-1], end)
            elif start < end:
                self.starts.append(start)
                self.ends.append(end)

    def __bool__(self) -> bool:
        return bool(self.starts)

    def splits(self, position: int) -> bool:
        index = bisect_right(self.ends, position)
        return index < len(self.starts) and self.starts[index] < position


def find_spans(text: str, patterns: Sequence[re.Pattern[str]]) -> Spans:
    return Spans(match.span() for pattern in patterns for match in pattern.finditer(text))


def protected_spans(text: str, protect: Patterns = ()) -> Spans:
    """Numbers with their units, dates, formulas, inline code, tags, and the user's own patterns."""
    return find_spans(text, (OPAQUE, _SPACED_VALUE, *protect))
