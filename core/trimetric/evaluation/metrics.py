"""How good an answer is, and whether a text still holds its evidence."""

import re
import string
from collections import Counter
from collections.abc import Iterable

from trimetric.text.words import IDEOGRAPHS, SYLLABICS

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation + "，。、；：？！「」『』（）《》")
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")
_TOKEN = re.compile(rf"[{IDEOGRAPHS}{SYLLABICS}]|[^\s{IDEOGRAPHS}{SYLLABICS}]+")
_NOISE = re.compile(r"(?<!\d)\.|\.(?!\d)|[^\w.]|_")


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
    """Whether the text has every string of one alternative."""
    kept = essence(text)
    return any(all(essence(part) in kept for part in parts) for parts in alternatives)


def essence(text: str) -> str:
    """Letters, digits and decimal points in lower case: spacing and punctuation never decide a match."""
    return _NOISE.sub("", text.lower())
