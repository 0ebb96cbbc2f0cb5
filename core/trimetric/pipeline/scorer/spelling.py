"""Brings the query nearer to the text's own spelling: typos are mended, and acronyms are spelled out or added."""

import re
from collections import Counter

from trimetric.text import cl100k
from trimetric.text.words import CAPITAL, Words

_MAX_QUERY = 400  # characters; a longer query has enough words without this
_MAX_TYPOS = 4
_LONG_WORD = re.compile(r"(?<![\w.-])[A-Za-z][a-z]{4,19}(?![\w-])")
_ACRONYM = re.compile(r"\b[A-Z](?:&[A-Z]|[A-Z]{2,5})(?=s?\b)")
_MIN_INITIALS, _MAX_INITIALS = 3, 5  # two letters would be found by chance
_EVERYDAY_TOKENS = 15_000
_ENDING = 3  # letters by which the text may inflect the word that was meant
_LINKING_WORDS = ("and", "of", "for", "the", "to", "in", "on")


def respelled(query: str, text: Words) -> str:
    if len(query) > _MAX_QUERY:
        return query
    additions = [_spelled_out(acronym, text) for acronym in dict.fromkeys(_ACRONYM.findall(query))]
    return " ".join([_without_typos(query, text), *filter(None, additions), *_acronyms_of(query, text)])


def _without_typos(query: str, text: Words) -> str:
    """A typo is no common word and is not in the text, but is one edit from a word whose stem the text has."""
    strange = [
        word for word in _LONG_WORD.findall(query) if not _is_common(word) and word.lower()[:-1] not in text.folded
    ]
    for typo in strange[:_MAX_TYPOS]:
        if meant := _meant(typo.lower(), text):
            query = query.replace(typo, meant)
    return query


def _meant(typo: str, text: Words) -> str | None:
    """People seldom get the first letter wrong, so only the text's words that start with it are compared."""
    words: list[str] = re.findall(f" ({typo[0]}[a-z]{{{len(typo) - 2},{len(typo) + _ENDING}}})(?= )", text.folded)
    # One edit leaves either the first three letters or the fifth and sixth as they were.
    for word in dict.fromkeys(word for word in words if word[:3] == typo[:3] or typo[4:6] in word[3:7]):
        for length in range(len(typo) - 1, min(len(typo) + 1, len(word)) + 1):
            if _is_one_edit(typo, word[:length]) and (length == len(word) or _is_common(word[:length])):
                return word
    return None


def _is_one_edit(typo: str, word: str) -> bool:
    while typo and typo[:1] == word[:1]:
        typo, word = typo[1:], word[1:]
    is_swapped = typo[1::-1] + typo[2:] == word
    return is_swapped or typo[1:] in (word, word[1:]) or typo == word[1:]


def _is_common(word: str) -> bool:
    """A BPE vocabulary has a token for each common word, so it serves as a dictionary."""
    return cl100k.count(" " + word.lower()) == 1


def _spelled_out(acronym: str, text: Words) -> str:
    """The words that most often have these initials in the text."""
    initials = acronym.lower()
    link = rf"(?: +(?:{'|'.join(_LINKING_WORDS)}))? +"
    phrase = (" +and +" if "&" in initials else link).join(rf"{letter}\w{{2,}}" for letter in initials.replace("&", ""))
    found = re.findall(f" ({phrase})", text.folded)
    # Chance gives many phrases once each. A real one is repeated, or stands beside its acronym.
    best, times = Counter(found).most_common(1)[0] if found else ("", 0)
    is_real = times > 1 or len(initials) > _MIN_INITIALS or "&" in initials or f"{best}  {initials} " in text.folded
    return best if is_real else ""


def _acronyms_of(query: str, text: Words) -> list[str]:
    """The initials of some of the query's words in a row, where the text has them as a word that is no English one."""
    initials = "".join(word[0] for word in re.findall("[a-z]+", query.lower()) if word not in _LINKING_WORDS)
    sizes = range(_MIN_INITIALS, _MAX_INITIALS + 1)
    candidates = [initials[start : start + size] for size in sizes for start in range(len(initials) - size + 1)]
    found = [each for each in candidates if f" {each} " in text.folded and not _is_everyday(each)]
    if not found:
        return []
    capitals = text.spelled(((text.shapes == CAPITAL) & (text.ends - text.starts <= _MAX_INITIALS)).nonzero()[0])
    return [each.upper() for each in found if each in capitals]


def _is_everyday(word: str) -> bool:
    """A BPE vocabulary is numbered from frequent to rare."""
    first, *rest = cl100k.encode_default(" " + word)
    return not rest and first < _EVERYDAY_TOKENS
