"""The router's three signals (arXiv 2609.17564, section 3.3)."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from trimetric.text.words import IDEOGRAPH, IDEOGRAPHS, SYLLABIC, SYLLABICS, Hashes, Words, read_words

# The paper publishes no keyword list. Ours: these words, and any word with one of these symbols.
KEYWORDS = "def elif lambda const var func fn struct enum typedef bool int async await printf println null nullptr"
_SYMBOLIC = re.compile(r"[{}<>=\\|^_`~∑∏∫√≤≥≠≈∈∂∇]\S*")
_UNSPACED_RUN = re.compile(f"[{IDEOGRAPHS}{SYLLABICS}\u3000-\u303f\uff00-\uff0f\uff1a-\uff20]+")
_CHARACTERS_PER_WORD = {IDEOGRAPH: 1.6, SYLLABIC: 4.5}


@dataclass(frozen=True, slots=True)
class Signals:
    words: int
    keyword_density: float
    type_token_ratio: float


@dataclass(frozen=True, slots=True)
class Tally:
    """One chunk's part of the signals."""

    words: float
    keywords: int
    types: Hashes
    tokens: int

    @property
    def nbytes(self) -> int:
        return self.types.nbytes + 300


def tally(text: str, words: Words) -> Tally:
    scripts = np.bincount(words.scripts, minlength=SYLLABIC + 1).tolist()
    unspaced = sum(scripts[script] / length for script, length in _CHARACTERS_PER_WORD.items())
    spaced = _UNSPACED_RUN.sub(" ", text) if unspaced else text
    hashes = np.sort(words.hashes)
    keywords = (hashes.searchsorted(_keywords(), "right") - hashes.searchsorted(_keywords())).sum()
    return Tally(len(spaced.split()) + unspaced, len(_SYMBOLIC.findall(text)) + int(keywords), hashes, len(words))


def measure_signals(tallies: list[Tally]) -> Signals:
    words, tokens = round(sum(each.words for each in tallies)), sum(each.tokens for each in tallies)
    if not (words and tokens):
        return Signals(words, 0.0, 0.0)
    hashes = np.sort(np.concatenate([each.types for each in tallies]))
    types = 1 + int(np.count_nonzero(hashes[1:] != hashes[:-1]))
    return Signals(words, min(sum(each.keywords for each in tallies) / words, 1.0), types / tokens)


@cache
def _keywords() -> Hashes:
    return read_words(KEYWORDS).hashes
