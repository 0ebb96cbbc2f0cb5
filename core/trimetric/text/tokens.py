"""Token counting with a tiktoken encoding, a Hugging Face tokenizer or the user's own function."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import lru_cache, partial
from numbers import Integral
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

import gigatoken

from trimetric.text import cl100k
from trimetric.text.fast_encoder import FastEncoder

if TYPE_CHECKING:
    import tiktoken
    import tokenizers

Count = Callable[[str], int]

SEPARATOR = "\n\n"
_SURROGATE = re.compile("[\ud800-\udfff]")
# Where tokenizers differ: blanks, digits, case, contractions, accents in both forms, other scripts and special tokens.
_PROBES = (
    "It's 12345.67 km  to\tZürich,\r\n\r\n   isn'T it?\n\n",
    " def getHTTPUrl(x_1):\n\t\treturn {'a': [1]}  // cafe\u0301 ﬁne",
    "图书馆。ตั๋วเรือ Где سعر टिकट 😀\xa0<|endoftext|> <s></s><|im_start|> ",
)


@dataclass(frozen=True, slots=True)
class Tokenizer:
    count: Count

    def joined(self, texts: Iterable[str]) -> int:
        """The count of the texts joined by blank lines."""
        return self.count(text) if (text := SEPARATOR.join(texts)) else 0


@dataclass(frozen=True, slots=True, eq=False)
class _UserCount:
    """The user's function, checked. Equal by identity of the function, which need not be hashable."""

    function: Count

    def __call__(self, text: str) -> int:
        if not isinstance(count := self.function(text), Integral):
            raise TypeError(f"tokenizer must return a token count (int), not {type(count).__name__}")
        return int(count)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _UserCount) and other.function is self.function

    def __hash__(self) -> int:
        return id(self.function)


def without_surrogates(text: str) -> str:
    """The text at the same length, in a form that libraries written in Rust accept."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return _SURROGATE.sub("\ufffd", text)
    return text


def load_tokenizer(source: str | Count) -> Tokenizer:
    return Tokenizer(_UserCount(source)) if callable(source) else _load_named(source)


def is_encoding(name: str) -> bool:
    """Whether this names one of tiktoken's encodings."""
    if name == cl100k.NAME:
        return True
    import tiktoken

    return name in tiktoken.list_encoding_names()


def hugging_face_count(model: "tokenizers.Tokenizer") -> Count:
    # A tokenizer.json may ask for both, and either would falsify the count.
    model.no_truncation()
    model.no_padding()
    return _sped_up(
        lambda text: len(model.encode(without_surrogates(text), add_special_tokens=False)),
        partial(gigatoken.Tokenizer.from_json, model.to_str()),
    )


def tiktoken_count(encoding: "tiktoken.Encoding") -> Count:
    def load() -> gigatoken.Tokenizer:
        """gigatoken reads a vocabulary only from a file, and tiktoken does not say where it keeps its own."""
        ranks = sorted((encoding.encode_single_token(token), token) for token in encoding.token_byte_values())
        with TemporaryDirectory() as folder:
            file = Path(folder, "vocabulary")
            file.write_bytes(b"".join(b"%b %d\n" % (b64encode(token), rank) for rank, token in ranks))
            return gigatoken.Tokenizer.from_tiktoken(file, encoding.name.partition("_")[0])

    return _sped_up(lambda text: len(encoding.encode_ordinary(text)), load)


def _sped_up(original: Count, load: Callable[[], gigatoken.Tokenizer]) -> Count:
    """The fast encoder's count, where it supports this tokenizer and agrees with the original."""
    try:
        fast = FastEncoder(load).count
    except Exception:  # it raises several classes for what it does not support, such as WordPiece
        return original
    return fast if all(fast(text) == original(text) for text in _PROBES) else original


@lru_cache(maxsize=16)
def _load_named(name: str) -> Tokenizer:
    try:
        return Tokenizer(_named_count(name))
    except Exception as error:  # both libraries raise plain Exception and their HTTP clients' own classes
        raise ValueError(
            f"tokenizer {name!r} could not be loaded; give a tiktoken encoding, a Hugging Face model or folder "
            f"with a tokenizer.json, or a counting function ({error})"
        ) from error


def _named_count(name: str) -> Count:
    if name == cl100k.NAME:
        return cl100k.encoder().count
    if is_encoding(name):
        import tiktoken

        return tiktoken_count(tiktoken.get_encoding(name))
    import tokenizers

    if Path(name).is_dir():
        return hugging_face_count(tokenizers.Tokenizer.from_file(str(Path(name, "tokenizer.json"))))
    return hugging_face_count(tokenizers.Tokenizer.from_pretrained(name))
