"""How good an answer is."""

import re
import string
from collections import Counter

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLE = re.compile(r"\b(?:a|an|the)\b")


def token_f1(answer: str, truth: str) -> float:
    """As in SQuAD and LongBench: without case, punctuation or articles."""
    given, wanted = (_ARTICLE.sub(" ", text.lower().translate(_NO_PUNCTUATION)).split() for text in (answer, truth))
    shared = (Counter(given) & Counter(wanted)).total()
    return 2 * shared / (len(given) + len(wanted)) if shared else 0.0
