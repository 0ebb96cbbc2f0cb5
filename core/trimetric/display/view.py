"""What a view of a result holds, whether it goes to a notebook, a page or a terminal."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from trimetric.text.protected import Span

_FOLD, _FOLDED_END = 1500, 400  # characters
_OPENING_SPACE = re.compile(r"\A(?:\s*\n| (?! ))")  # but not a line's indentation


class Run(NamedTuple):
    is_kept: bool
    text: str


class Passage(NamedTuple):
    reason: str
    runs: list[Run]


class Marked(NamedTuple):
    title: str
    text: str
    spans: Sequence[Span]  # the slices that were kept
    reasons: Sequence[tuple[int, str]] = ()  # each with the offset from which it holds

    def passages(self, fold: bool) -> list[Passage]:
        """A new passage begins at each reason. With `fold`, a long dropped stretch loses its middle."""
        reasons, passages = dict(self.reasons), list[Passage]()
        offsets = sorted(reasons)
        for is_kept, (first, last) in stretches(len(self.text), self.spans):
            within = offsets[bisect_right(offsets, first) : bisect_left(offsets, last)]
            for start, end in pairwise([first, *within, last]):
                if start in reasons or not passages:
                    passages.append(Passage(reasons.get(start, ""), []))
                text = self.text[start:end]
                passages[-1].runs.append(Run(is_kept, _folded(text) if fold and not is_kept else text))
        return [Passage(reason, _trimmed(runs)) for reason, runs in passages]


class View(NamedTuple):
    facts: Mapping[str, str]
    output: str | None  # what the model gets; it is None where the kept parts of `texts` are exactly that
    legend: str
    texts: Sequence[Marked]


def stretches(length: int, spans: Sequence[Span]) -> Iterator[tuple[bool, Span]]:
    """Yield the kept spans and the gaps around them in order, each with whether it was kept."""
    done = 0
    for start, end in [*spans, (length, length)]:
        if start > done:
            yield False, (done, start)
        if end > start:
            yield True, (start, end)
        done = end


def _folded(text: str) -> str:
    if len(text) <= _FOLD:
        return text
    return f"{text[:_FOLDED_END]} ⟨{len(text) - 2 * _FOLDED_END:,} more characters⟩ {text[-_FOLDED_END:]}"


def _trimmed(runs: list[Run]) -> list[Run]:
    """A passage stands on lines of its own, so it needs none of the blank space that joined it to its neighbours."""
    runs = [runs[0]._replace(text=_OPENING_SPACE.sub("", runs[0].text)), *runs[1:]]
    runs[-1] = runs[-1]._replace(text=runs[-1].text.rstrip())
    return [run for run in runs if run.text]
