"""Replaces Base64 and long hexadecimal data, which a model cannot read, with a mark."""

import re

from trimetric.pipeline.marks import aside

_SHORTEST = 1000  # characters; a key, a token or a paging cursor is shorter, and may have to be repeated to the letter
_DATA = r"(?:[A-Za-z0-9+/_=-]|\\/)"
_BLOB = re.compile(rf"(?<![A-Za-z0-9+/_=\\-]){_DATA}{{60,}}+(?:(?:\r?\n|(?:\\r)?\\n){_DATA}{{60,}}+)*+")
_LONG_WORD = re.compile(r"[a-z]{9}")


def without_blobs(text: str, hint: str) -> str:
    """The lines keep their numbers, and JSON stays valid."""

    def mark(match: re.Match[str]) -> str:
        if len(data := match[0]) < _SHORTEST or not _is_encoded(data):
            return data
        return f"[… {len(data)} characters of encoded data omitted{aside(hint)}]" + "\n" * data.count("\n")

    return _BLOB.sub(mark, text) if len(text) >= _SHORTEST else text


def _is_encoded(data: str) -> bool:
    """A list of paths, of hashes or of a gene's bases has the same characters, but is meant to be read."""
    sample = data[:_SHORTEST]
    if re.fullmatch(r"[0-9a-fA-F]+", sample):
        return True
    has_words = len(_LONG_WORD.findall(sample)) > 3
    is_mixed = all(re.search(kind, sample) for kind in ("[A-Z]", "[g-z]", "[0-9]"))
    return is_mixed and not has_words and sum(map(sample.count, "/_-")) < len(sample) / 12
