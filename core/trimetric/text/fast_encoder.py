"""Tokenising with gigatoken, which gives the ids of tiktoken and of Hugging Face's tokenizers ten times sooner."""

from collections.abc import Callable

import gigatoken
import numpy as np
from numpy.typing import NDArray

# gigatoken remembers every distinct word, at about 100 bytes each, so it is loaded afresh after this much text.
_CHARACTERS_PER_LOAD = 2**27


class FastEncoder:
    def __init__(self, load: Callable[[], gigatoken.Tokenizer]) -> None:
        self._load = load
        self._renew()

    def encode(self, text: str) -> NDArray[np.uint32]:
        self._allowance -= len(text)
        if self._allowance < 0:
            self._renew()
        try:
            return self._encode(text)
        except (UnicodeEncodeError, TypeError):  # a lone surrogate, which tiktoken replaces in this way
            return self._encode(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))

    def count(self, text: str) -> int:
        return len(self.encode(text))

    def _renew(self) -> None:
        self._allowance = _CHARACTERS_PER_LOAD
        self._encode = self._load().backend.encode
