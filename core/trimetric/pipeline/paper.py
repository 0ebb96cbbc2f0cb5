"""The system of arXiv 2609.17564 as published, on `llmlingua` and `rank_bm25`. It is the baseline, not a default."""

import os
import random
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import sentencex
import tiktoken.registry
from rank_bm25 import BM25Okapi

from trimetric.cache import ForkSafeLock
from trimetric.engines.gpu import has_gpu
from trimetric.engines.hub import PINNED_REVISIONS
from trimetric.models.loading import load_once
from trimetric.pipeline.render import Draft, unchanged
from trimetric.pipeline.router.measured import MeasuredRequest
from trimetric.pipeline.router.plan import Plan, checked_budget, first_route
from trimetric.result import Chunk
from trimetric.settings import Settings
from trimetric.text import cl100k
from trimetric.text.tokens import SEPARATOR, without_surrogates

RATE = 0.5
WALL = 4096  # tokens

_llmlingua_lock = ForkSafeLock()


def run_paper(settings: Settings, measured: MeasuredRequest) -> tuple[Draft, Plan]:
    request = measured.request
    route, reason = first_route(settings, settings.active_profile, measured)
    # The paper's system knows nothing of the engine's window, and its failures to fit are part of the baseline.
    budget, ceiling = checked_budget(settings.model_copy(update={"engine": None}), measured)
    if route == "lexical":
        ceiling = min(ceiling, max(WALL, measured.pinned_tokens))
    plan = Plan(route, reason, ceiling, ceiling, requested=True)
    if route != "neural" and ceiling == measured.tokens:
        return unchanged(measured), plan

    free = {index: text for index, text in enumerate(request.chunks) if index not in request.pinned and text.strip()}
    if route == "lexical":
        texts = _best_sentences(measured, free, ceiling - measured.pinned_tokens)
    elif route == "neural":
        rate = budget.share if budget.share < 1 and not budget.is_automatic else RATE
        thinned = llmlingua_texts(list(free.values()), rate, settings.models.names.get("encoder", ""))
        texts = dict(zip(free, thinned, strict=True))
    else:
        texts = free
    return _truncated(measured, texts, ceiling), plan


def llmlingua_texts(texts: list[str], rate: float, encoder: str) -> list[str]:
    compressor = load_llmlingua(encoder)
    # llmlingua counts with tiktoken, which refuses text that spells a special token.
    safe = [without_surrogates(text).replace("<|", "< |") for text in texts]
    with _llmlingua_lock:
        return compressor.compress_prompt_llmlingua2(safe, rate=rate)["compressed_prompt_list"] if texts else []


def load_llmlingua(encoder: str) -> Any:
    return load_once("llmlingua encoder", encoder, "any", partial(_build_llmlingua, encoder))


def _build_llmlingua(encoder: str) -> Any:
    from llmlingua import PromptCompressor

    # It asks tiktoken for this vocabulary by name, which would download what a package already provides.
    tiktoken.registry.ENCODINGS.setdefault(cl100k.NAME, cl100k.reference())
    with _seeds_preserved():
        device = "cuda" if has_gpu() else "cpu"
        options = {"trust_remote_code": False, "revision": PINNED_REVISIONS.get(encoder, "main")}
        return PromptCompressor(encoder, device, options, use_llmlingua2=True)


@contextmanager
def _seeds_preserved() -> Iterator[None]:
    """llmlingua's constructor reseeds every generator in the process and changes cuDNN's flags."""
    import torch

    cudnn = torch.backends.cudnn
    python_state, numpy_state, hash_seed = random.getstate(), np.random.get_state(), os.environ.get("PYTHONHASHSEED")
    flags = cudnn.deterministic, cudnn.benchmark
    try:
        with torch.random.fork_rng(devices=range(torch.cuda.device_count())):
            yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
        cudnn.deterministic, cudnn.benchmark = flags
        os.environ.pop("PYTHONHASHSEED", None)
        if hash_seed is not None:
            os.environ["PYTHONHASHSEED"] = hash_seed


def _best_sentences(measured: MeasuredRequest, texts: dict[int, str], room: int) -> dict[int, str]:
    """BM25's best sentences until the room is spent, in source order."""
    sentences = [
        (index, sentence.strip())
        for index, text in texts.items()
        for sentence in sentencex.segment("en", without_surrogates(text))
        if sentence.strip()
    ]
    if not sentences:
        return {}
    index = BM25Okapi([sentence.lower().split() for _, sentence in sentences])
    order = np.argsort(-index.get_scores(measured.request.query.lower().split()), kind="stable")
    spent = np.cumsum([measured.count(" " + sentences[position][1]) for position in order])
    kept: dict[int, list[str]] = {}
    for position in sorted(order[: max(spent.searchsorted(room, "right"), 1)]):
        kept.setdefault(sentences[position][0], []).append(sentences[position][1])
    return {chunk: " ".join(parts) for chunk, parts in kept.items()}


def _truncated(measured: MeasuredRequest, texts: dict[int, str], ceiling: int) -> Draft:
    """The longest head that fits beside the pinned chunks. The text may be rewritten, so it has no spans."""
    request = measured.request

    def head(characters: int) -> Draft:
        kept = {index: request.chunks[index] for index in request.pinned}
        for index, text in texts.items():
            if characters > 0 and text:
                kept[index] = text[:characters]
            characters -= len(text)
        shown = [request.shown(index, kept[index]) for index in sorted(kept)]
        return Draft(
            [Chunk(index, kept[index], []) for index in sorted(kept)],
            SEPARATOR.join(shown),
            measured.tokenizer.joined(shown),
        )

    fits, too_long = 0, sum(map(len, texts.values())) + 1
    middle = too_long - 1
    while too_long - fits > 1:
        fits, too_long = (middle, too_long) if head(middle).tokens <= ceiling else (fits, middle)
        middle = (fits + too_long) // 2
    return head(fits)
