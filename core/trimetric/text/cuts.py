"""Where a sentence may be cut without changing what the kept part says."""

import re

from trimetric.text.languages import CONDITION, NEGATION
from trimetric.text.protected import Patterns, Span, protected_spans
from trimetric.text.words import IDEOGRAPHS

_BREAK = re.compile(f"\\s+|(?<=[，、；：的了])(?=[{IDEOGRAPHS}])")
_REACH = 160  # characters, some 25 words: how far a negation or a condition is taken to govern
_EXCEPTION = re.compile(r"\b(?:unless|except|provided that)\b", re.IGNORECASE)  # these govern from any distance


def segments(sentence: str, protect: Patterns, keep_names: bool) -> list[Span]:
    """The sentence's words, with protected spans (and, if asked, names of several words) in one piece."""
    protected = protected_spans(sentence, protect)
    found: list[Span] = []
    start = word = len(sentence) - len(sentence.lstrip())
    for gap in _BREAK.finditer(sentence, start):
        left, right = gap.span()
        in_name = keep_names and sentence[word].isupper() and sentence[right : right + 1].isupper()
        hyphenated = sentence[left - 1] == "-" and "\n" in gap[0]
        if not (in_name or hyphenated or protected.splits(left) or protected.splits(right)):
            found.append((start, left))
            start = right
        word = right
    return [*found, (start, len(sentence))]


class Scopes:
    """The stretch of a sentence that each negation and condition governs."""

    def __init__(self, sentence: str) -> None:
        self._scopes: list[tuple[Span, Span]] = []
        for pattern, reach in ((NEGATION, _REACH), (CONDITION, _REACH), (_EXCEPTION, len(sentence))):
            for word in pattern.finditer(sentence):
                start = max(word.start() - reach, sentence.rfind(";", 0, word.start()) + 1)
                end = min(word.end() + _REACH, _clause_end(sentence, word.end(), ";"))
                # "…, unless" or "is not" says nothing without the words that follow it.
                phrase_end = min(end, _clause_end(sentence, word.end() + 1, ",;，；"))
                self._scopes.append(((start, end), (word.start(), phrase_end)))

    @property
    def phrases(self) -> list[Span]:
        return [phrase for _, phrase in self._scopes]

    def allow(self, *parts: Span) -> bool:
        """Whether these parts hold the whole phrase of every qualifier that governs any of them."""
        return all(
            any(start <= phrase_start and phrase_end <= end for start, end in parts)
            for (scope_start, scope_end), (phrase_start, phrase_end) in self._scopes
            if any(start < scope_end and scope_start < end for start, end in parts)
        )


def _clause_end(sentence: str, start: int, marks: str) -> int:
    return min((at for mark in marks if (at := sentence.find(mark, start)) >= 0), default=len(sentence))
