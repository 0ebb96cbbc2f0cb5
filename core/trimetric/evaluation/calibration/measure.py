"""The measurements themselves. They are the only place where Trimetric lets a clock decide anything."""

import math
import uuid

from trimetric.cache import Cache
from trimetric.compressor import Compressor
from trimetric.engines.engine import Engine
from trimetric.engines.interface import Messages, Sampling
from trimetric.evaluation.examples import Example
from trimetric.evaluation.metrics import best_f1
from trimetric.evaluation.reader import Reader
from trimetric.evaluation.timing import milliseconds
from trimetric.models import inference
from trimetric.models.backends import Backend
from trimetric.pipeline.scorer.word_scores import score_pieces

_FIRST_TOKEN = Sampling(max_tokens=1)  # a shorter prompt saves on reading it; the answer takes as long either way
_PASSAGE_WORDS = 35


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
    return (
        sorted(milliseconds(lambda: inference.CachedModel(reranker, Cache()).predict(pairs)) for _ in range(3))[1]
        / tokens
    )


def answer_loss(example: Example, reader: Reader, neural: Compressor) -> tuple[float, float, float]:
    """The text's two secondary signals, and the F1 that the Neural route costs on it."""
    result = neural.compress(example.text, example.question)
    whole, thinned = (
        best_f1(reader.read(context, example.question)[0], example.answers) for context in (example.text, result.text)
    )
    return result.report.signals.keyword_density, result.report.signals.type_token_ratio, whole - thinned
