"""Words of any script as arrays: folded, located and hashed without a Python step per word."""

import re
import sys
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.intp]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Hashes = NDArray[np.uint64]

# What a character is. Scripts without spaces are read as overlapping n-grams, and their value here is that n.
GAP, LETTER, IDEOGRAPH, SYLLABIC = 0, 1, 2, 3
IDEOGRAPHS = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"  # kana and Han
SYLLABICS = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese, Khmer
LOWER, CAPITAL, DIGIT = 0, 1, 2

ROOT_LENGTH = 6  # words that agree this far count as one term, in any language
_SILENT = 0  # the folded code of accents, Arabic vowel marks and soft hyphens
_SILENT_CHARACTERS = re.compile("[\u00ad\u0300-\u036f\u0640\u064b-\u0652\u200c\u200d]")
_WRAPPED_HYPHEN = re.compile(r"-(?<=[^\W\d]-)[ ]?\r?\n(?=[a-zà-ÿа-я])")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt\\])")
_BASE = 0x9E3779B97F4A7C15
_INVERSE_BASE = pow(_BASE, -1, 2**64)
_CACHED_POWERS = 2**15


@dataclass(frozen=True, slots=True)
class Words:
    folded: str  # lower case, no accents, and a space for every character that is no part of a word
    starts: Ints  # in `folded`
    ends: Ints
    offsets: Ints  # where each word starts in the source
    hashes: Hashes
    roots: Hashes  # hashes of each word's first letters
    scripts: NDArray[np.uint8]
    shapes: NDArray[np.uint8]

    def __len__(self) -> int:
        return len(self.starts)

    @property
    def nbytes(self) -> int:
        return sys.getsizeof(self.folded) + 42 * len(self) + 1200

    def spelled(self, which: Ints | slice = slice(None)) -> list[str]:
        folded = self.folded
        return [
            folded[start:end] for start, end in zip(self.starts[which].tolist(), self.ends[which].tolist(), strict=True)
        ]


def read_words(text: str) -> Words:
    fold, script_of, shape_of = _tables()
    source = np.frombuffer(f" {text}  ".encode("utf-32-le", "surrogatepass"), np.uint32)
    codes = fold.take(source)
    _undo_layout(text, codes[1:])
    origins = None if codes.all() else codes.nonzero()[0]
    if origins is not None:
        codes = codes[origins]

    scripts = script_of.take(codes)
    edges = ((scripts[1:] != scripts[:-1]) | (scripts[1:] > LETTER)).nonzero()[0] + 1
    opening = scripts[edges].nonzero()[0]
    starts = edges[opening]
    scripts = scripts[starts]
    ends = edges[opening + 1] + (scripts - 1)
    offsets = starts if origins is None else origins[starts]

    # A polynomial hash: any substring's value is a difference of two running sums.
    powers, inverse_powers = _powers(len(codes))
    sums = (codes * powers).cumsum()
    before, scale = sums[starts - 1], inverse_powers[starts]
    return Words(
        folded=codes.tobytes().decode("utf-32-le"),
        starts=starts,
        ends=ends,
        offsets=offsets - 1,
        hashes=(sums[ends - 1] - before) * scale,
        roots=(sums[np.minimum(ends, starts + ROOT_LENGTH) - 1] - before) * scale,
        scripts=scripts,
        shapes=shape_of.take(source[offsets]),
    )


def join_words(parts: Sequence[Words]) -> Words:
    """The words of several texts in a row. Offsets stay relative to each word's own text."""
    parts = parts or [read_words("")]
    shifts = np.cumsum([0] + [len(part.folded) for part in parts[:-1]]).repeat([len(part) for part in parts])
    return Words(
        folded="".join([part.folded for part in parts]),
        starts=np.concatenate([part.starts for part in parts]) + shifts,
        ends=np.concatenate([part.ends for part in parts]) + shifts,
        offsets=np.concatenate([part.offsets for part in parts]),
        hashes=np.concatenate([part.hashes for part in parts]),
        roots=np.concatenate([part.roots for part in parts]),
        scripts=np.concatenate([part.scripts for part in parts]),
        shapes=np.concatenate([part.shapes for part in parts]),
    )


def _undo_layout(text: str, codes: NDArray[np.uint32]) -> None:
    """Rejoin words hyphenated at a line's end, and read JSON escapes as the characters that they stand for."""
    for hyphen in _WRAPPED_HYPHEN.finditer(text):
        codes[hyphen.start() : hyphen.end()] = _SILENT
    if "\\" in text and text.lstrip().startswith(("{", "[")):
        fold = _tables()[0]
        for escape in _ESCAPE.finditer(text):
            codes[escape.start() : escape.end()] = _SILENT
            codes[escape.start()] = fold[int(escape[1] or "20", 16)]


def _powers(length: int) -> tuple[Hashes, Hashes]:
    powers, inverse_powers = _short_powers() if length <= _CACHED_POWERS else _compute_powers(length)
    return powers[:length], inverse_powers[:length]


def _compute_powers(length: int) -> tuple[Hashes, Hashes]:
    bases, inverses = np.full(length, _BASE, np.uint64), np.full(length, _INVERSE_BASE, np.uint64)
    return bases.cumprod(dtype=np.uint64), inverses.cumprod(dtype=np.uint64)


@cache
def _short_powers() -> tuple[Hashes, Hashes]:
    return _compute_powers(_CACHED_POWERS)


def _fold(character: str) -> int:
    if unicodedata.category(character)[0] not in "LNM":
        return ord(" ")
    if character.isdecimal():
        return ord("0") + int(character)
    # Accents come off alphabets and full-width forms only: elsewhere a decomposed letter is another letter.
    if character < "\u0700" or "\u1e00" <= character < "\u2000" or "\uff00" <= character < "\uff5f":
        character = unicodedata.normalize("NFKD", character)[0]
    return ord(character.casefold()[0])


@cache
def _tables() -> tuple[NDArray[np.uint32], NDArray[np.uint8], NDArray[np.uint8]]:
    """Per code point: its folded form, its script and its shape. Emoji and other astral characters are letters."""
    plane = "".join(map(chr, range(0x10000)))
    fold = np.arange(0x110000, dtype=np.uint32)
    fold[: len(plane)] = list(map(_fold, plane))
    fold[[match.start() for match in _SILENT_CHARACTERS.finditer(plane)]] = _SILENT
    scripts = np.full(len(fold), LETTER, np.uint8)
    scripts[ord(" ")] = GAP
    for script, ranges in ((IDEOGRAPH, IDEOGRAPHS), (SYLLABIC, SYLLABICS)):
        for run in re.finditer(f"[{ranges}]+", plane):
            scripts[run.start() : run.end()] = script
    shapes = np.zeros(len(fold), np.uint8)
    shapes[: len(plane)] = [CAPITAL if c.isupper() else DIGIT if c.isdecimal() else LOWER for c in plane]
    return fold, scripts, shapes
