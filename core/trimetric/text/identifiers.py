"""What an identifier is: a code, a date, an amount, an address or a path, which no other word can stand for."""

import re
from collections.abc import Iterator

# The first look-ahead passes over plain words without backtracking.
_CANDIDATE = re.compile(r"\b(?=[A-Z]{5}|(?:[^\W\d_]++|[.:-]){0,12}+[\d_@/])[^\W_][\w.@/:-]{2,80}+")
_TELLTALE = re.compile(r"[\d_@]|^[A-Z]{5,}$|/.*\.|\..*/")
_ESCAPE = re.compile(r"\\(?:[nrtbf\\]|u[0-9a-fA-F]{4})")
_NUMBER = re.compile(r"[-+$€£¥]?\d+(?:[.,]\d+)*%?")


def find_identifiers(text: str) -> Iterator[tuple[str, int]]:
    """Each identifier with its offset. An escape in a JSON string, such as `\\n`, is no part of the word after it."""
    if "\\" in text:
        text = _ESCAPE.sub(lambda escape: " " * len(escape[0]), text)
    for match in _CANDIDATE.finditer(text):
        if _TELLTALE.search(word := match[0].rstrip(".:/-")):
            yield word, match.start()


def exact_values(text: str) -> set[str]:
    """The identifiers, and the numbers with their signs: all that has to be repeated to the letter."""
    return {word for word, _ in find_identifiers(text)} | set(_NUMBER.findall(text))
