"""How good an answer is, and whether a text still holds its evidence."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate

from trimetric.text.words import IDEOGRAPHS, SYLLABICS

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation + "，。、；：？！「」『』（）《》")
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_TOKEN = re.compile(rf"[{IDEOGRAPHS}{SYLLABICS}]|[^\s{IDEOGRAPHS}{SYLLABICS}]+")

# These scripts have no spaces, or join particles to words (Korean, Arabic, Hebrew), so any letter may begin a word.
_JOINED = f"{IDEOGRAPHS}{SYLLABICS}\uac00-\ud7af\u0621-\u064a\u05d0-\u05ea"
_GROUPED_NUMBER = r"(?<![\w,])\d{1,3}(?:,\d{3})+(?:\.\d+)?(?!,?\w)"  # 1,200 but not a CSV row's 1,200,open
_WORD = re.compile(rf"{_GROUPED_NUMBER}|(?:[^\W_{_JOINED}]+|(?<=\d)\.(?=\d))+|[^\W_]")


def token_f1(answer: str, truth: str) -> float:
    """As in SQuAD and LongBench: without case, punctuation or articles. Unspaced scripts count by character."""
    given, wanted = (
        _TOKEN.findall(_ARTICLE.sub(" ", text.lower().translate(_NO_PUNCTUATION))) for text in (answer, truth)
    )
    shared = (Counter(given) & Counter(wanted)).total()
    return 2 * shared / (len(given) + len(wanted)) if shared else 0.0


def best_f1(answer: str, truths: Iterable[str]) -> float:
    return max(token_f1(answer, truth) for truth in truths)


def holds_evidence(text: str, alternatives: Iterable[Iterable[str]]) -> bool:
    """Whether the text has every string of one alternative. A match begins and ends where words do."""
    words = _words(text)
    letters, boundaries = "".join(words), {0, *accumulate(map(len, words))}

    def holds(wanted: str) -> bool:
        start = -1
        while (start := letters.find(wanted, start + 1)) >= 0:
            if start in boundaries and start + len(wanted) in boundaries:
                return True
        return False

    return any(all(holds(essence(part)) for part in parts) for parts in alternatives)


def essence(text: str) -> str:
    """Letters, digits and decimal points in lower case: spacing and punctuation never decide a match."""
    return "".join(_words(text))


def _words(text: str) -> list[str]:
    return [word.replace(",", "") for word in _WORD.findall(unicodedata.normalize("NFC", text.lower()))]
