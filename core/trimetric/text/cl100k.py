"""The default encoding, from OpenAI's vocabulary file in the package."""

from binascii import a2b_base64
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import gigatoken

from trimetric.text.fast_encoder import FastEncoder

if TYPE_CHECKING:
    import tiktoken

NAME = "cl100k_base"
VOCABULARY = Path(__file__).with_name(f"{NAME}.tiktoken")  # under the MIT licence: see NOTICE

_PATTERN = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)


@cache
def encoder() -> FastEncoder:
    return FastEncoder(lambda: gigatoken.Tokenizer.from_tiktoken(VOCABULARY, "cl100k"))


def count(text: str) -> int:
    return encoder().count(text)


def encode_default(text: str) -> list[int]:
    ids: list[int] = encoder().encode(text).tolist()
    return ids


@cache
def reference() -> "tiktoken.Encoding":
    """For libraries that want tiktoken's own object. Its loader would download the file."""
    import tiktoken

    fields = VOCABULARY.read_bytes().split()
    ranks = dict(zip(map(a2b_base64, fields[::2]), map(int, fields[1::2]), strict=True))
    return tiktoken.Encoding(NAME, pat_str=_PATTERN, mergeable_ranks=ranks, special_tokens={})
