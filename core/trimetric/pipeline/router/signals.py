"""The router's three signals (arXiv 2609.17564, section 3.3)."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np

from trimetric.result import Signals
from trimetric.text.words import IDEOGRAPH, IDEOGRAPHS, LETTER, SYLLABIC, SYLLABICS, Hashes, Words, read_words

# The paper publishes no keyword list. Ours: these words, and any word with one of these symbols.
KEYWORDS = "def elif lambda const var func fn struct enum typedef bool int async await printf println null nullptr"
_SYMBOLS = "{}<>=\\|^_`~∑∏∫√≤≥≠≈∈∂∇"
_SYMBOLIC = re.compile(f"[{re.escape(_SYMBOLS)}]\\S*")
_UNSPACED_RUN = re.compile(f"[{IDEOGRAPHS}{SYLLABICS}\u3000-\u303f\uff00-\uff0f\uff1a-\uff20]+")
_CHARACTERS_PER_WORD = {IDEOGRAPH: 1.6, SYLLABIC: 4.5}


@dataclass(frozen=True, slots=True)
class MeasuredChunk:
    """One chunk's part of the signals."""

    words: Words
    length: float  # words between blanks, or an estimate for scripts that have none
    symbolic: int

    @property
    def nbytes(self) -> int:
        return self.words.nbytes


def measure_chunk(text: str) -> MeasuredChunk:
    words, unspaced, spaced = read_words(text), 0.0, text
    if not text.isascii() and words.scripts.max(initial=0) > LETTER:
        unspaced = sum(
            np.count_nonzero(words.scripts == script) / size for script, size in _CHARACTERS_PER_WORD.items()
        )
        spaced = _UNSPACED_RUN.sub(" ", text)
    has_symbols = any(map(text.__contains__, _SYMBOLS))
    return MeasuredChunk(words, _between_blanks(spaced) + unspaced, len(_SYMBOLIC.findall(text)) if has_symbols else 0)


def measure_signals(chunks: list[MeasuredChunk]) -> Signals:
    length = round(sum(each.length for each in chunks))
    if not any(len(each.words) for each in chunks):
        return Signals(length, 0.0, 0.0)
    hashes = np.sort(np.concatenate([each.words.hashes for each in chunks]))
    keywords = int((hashes.searchsorted(_keywords(), "right") - hashes.searchsorted(_keywords())).sum())
    density = (keywords + sum(each.symbolic for each in chunks)) / max(length, 1)
    return Signals(length, min(density, 1.0), (1 + int(np.count_nonzero(hashes[1:] != hashes[:-1]))) / len(hashes))


def _between_blanks(text: str) -> int:
    blank = np.frombuffer(f" {text}".encode(errors="replace"), np.uint8) <= ord(" ")
    return int(np.count_nonzero(blank[:-1] > blank[1:]))


@cache
def _keywords() -> Hashes:
    return read_words(KEYWORDS).hashes
