"""The measurements themselves. They are the only place where Trimetric lets a clock decide anything."""

import math
import time
import uuid
from collections.abc import Callable

from trimetric.cache import Cache
from trimetric.calibration.corpus import Example
from trimetric.compressor import Compressor
from trimetric.engines.engine import Engine
from trimetric.engines.interface import Messages, Sampling
from trimetric.metrics import token_f1
from trimetric.runtime.backends import Backend
from trimetric.runtime.inference import Reader
from trimetric.scorer.word_scores import score_pieces

_FIRST_TOKEN = Sampling(max_tokens=1)  # a shorter prompt saves on reading it; the answer takes as long either way
_SHORT_ANSWER = Sampling(max_tokens=32)
_PASSAGE_WORDS = 35


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - start)


def uncached_prompt(text: str) -> Messages:
    """A random opening, so that the prefix cache has nothing of it."""
    return [{"role": "user", "content": f"{uuid.uuid4().hex}\n{text}"}]


def time_text(text: str, engine: Engine, encoder: Backend) -> tuple[float, float]:
    """The time to encode the text, and the generation time that halving it saves: NaN if it overflows the window."""
    encoding = milliseconds(lambda: score_pieces(encoder, [text], Cache()))
    whole, half = uncached_prompt(text), uncached_prompt(text[: len(text) // 2])
    if engine.count_messages(whole) >= engine.window:
        return encoding, math.nan
    slow = milliseconds(lambda: list(engine.stream(whole, _FIRST_TOKEN)))
    return encoding, slow - milliseconds(lambda: list(engine.stream(half, _FIRST_TOKEN)))


def reranker_ms_per_token(text: str, reranker: Backend) -> float:
    words, query = text.split()[:2000], "what does the text say about this"
    pairs = [(query, " ".join(words[at : at + _PASSAGE_WORDS])) for at in range(0, len(words), _PASSAGE_WORDS)]
    tokens = sum(len(reranker.tokenizer.encode(*pair).ids) for pair in pairs)
    return sorted(milliseconds(lambda: Reader(reranker, Cache()).predict(pairs)) for _ in range(3))[1] / tokens


def fits_window(example: Example, engine: Engine) -> bool:
    return engine.count_messages(_question(example, example.text)) + _SHORT_ANSWER.max_tokens <= engine.window


def answer_loss(example: Example, engine: Engine, neural: Compressor) -> tuple[float, float, float]:
    """The text's two secondary signals, and the F1 that the Neural route costs on it."""
    result = neural.compress(example.text, example.question)

    def f1(context: str) -> float:
        answer = "".join(delta.text for delta in engine.stream(_question(example, context), _SHORT_ANSWER))
        return max(token_f1(answer, truth) for truth in example.answers)

    signals = result.report.signals
    return signals.keyword_density, signals.type_token_ratio, f1(example.text) - f1(result.text)


def _question(example: Example, context: str) -> Messages:
    return [{"role": "user", "content": f"{context}\n\nAnswer in a few words: {example.question}"}]
