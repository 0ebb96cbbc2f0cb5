"""Trimetric and the compressors that it is measured against, behind one signature."""

import re
from collections.abc import Callable
from functools import cache

import numpy as np
import sentencex
import tiktoken.registry
from langchain_core.documents import Document
from rank_bm25 import BM25Okapi

from benchmarks.datasets import ENCODING, Task, count_tokens
from benchmarks.retriever import as_chunks, similarities
from langchain_trimetric import TriMetricCompressor
from trimetric import Compressor
from trimetric.models.profiles import SMALL_ENCODER
from trimetric.pipeline.paper import llmlingua_texts

Peer = Callable[[Task], str]

RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
_RERANKER_PIECE = 128  # tokens
_LEXICAL = Compressor(profile="lexical")

# llmslim and llmlingua ask tiktoken for this vocabulary by name, which would download it.
tiktoken.registry.ENCODINGS.setdefault("cl100k_base", ENCODING)


def lexical(task: Task) -> str:
    return _LEXICAL.with_options(max_tokens=task.budget).compress(task.documents, task.query).text


def langchain(task: Task) -> str:
    documents = [Document(text) for text in task.documents]
    kept = TriMetricCompressor(max_tokens=task.budget, profile="lexical").compress_documents(documents, task.query)
    return "\n\n".join(document.page_content for document in kept)


def trusting(task: Task) -> str:
    """Given the order of the chunks as scores."""
    scores = range(len(task.documents), 0, -1)
    return _LEXICAL.with_options(max_tokens=task.budget).compress(task.documents, task.query, scores=scores).text


def cpu(task: Task) -> str:
    return Compressor(max_tokens=task.budget, profile="cpu", route="lexical").compress(task.documents, task.query).text


def neural(task: Task) -> str:
    return Compressor(max_tokens=task.budget, profile="cpu", route="neural").compress(task.documents, task.query).text


def default(task: Task) -> str:
    """With no settings, and so with no budget."""
    return Compressor().compress(task.documents, task.query).text


def default_lexical(task: Task) -> str:
    return _LEXICAL.compress(task.documents, task.query).text


def llmlingua(task: Task) -> str:
    """Given one text, which is its fastest way: each further text would be padded to 512 tokens."""
    return llmlingua_texts([uncompressed(task)], task.share, SMALL_ENCODER)[0]


def cut_to(text: str, budget: int) -> str:
    return ENCODING.decode(ENCODING.encode_ordinary(text)[:budget])


def uncompressed(task: Task) -> str:
    return "\n\n".join(task.documents)


def truncate(task: Task) -> str:
    return cut_to(uncompressed(task), task.budget)


def bm25(task: Task) -> str:
    sentences = [each.strip() for text in task.documents for each in sentencex.segment("en", text) if each.strip()]
    index = BM25Okapi([re.findall(r"\w+", sentence.lower()) for sentence in sentences])
    return " ".join(_best_that_fit(sentences, index.get_scores(re.findall(r"\w+", task.query.lower())), task.budget))


def llmslim(task: Task) -> str:
    from llmslim import compress_documents

    results = compress_documents(task.documents, query=task.query, target_ratio=task.share)
    return "\n\n".join(result.compressed_text for result in results if result.compressed_text)


def top_chunks(task: Task) -> str:
    """The first chunks that fit, whole."""
    return "\n\n".join(_best_that_fit(task.documents, -np.arange(len(task.documents)), task.budget))


def embedder(task: Task) -> str:
    chunks = as_chunks(task.documents)
    return "\n\n".join(_best_that_fit(chunks, similarities(task.query, chunks), task.budget))


def reranker(task: Task) -> str:
    passages = task.documents
    if len(passages) == 1:
        ids = ENCODING.encode_ordinary(passages[0])
        passages = [ENCODING.decode(ids[at : at + _RERANKER_PIECE]) for at in range(0, len(ids), _RERANKER_PIECE)]
    scores = _cross_encoder().predict([(task.query, passage) for passage in passages], show_progress_bar=False)
    return "\n\n".join(_best_that_fit(passages, scores, task.budget))


PEERS: dict[str, Peer] = {
    peer.__name__: peer
    for peer in (
        lexical,
        langchain,
        trusting,
        cpu,
        neural,
        default,
        default_lexical,
        uncompressed,
        truncate,
        bm25,
        llmslim,
        top_chunks,
        embedder,
        reranker,
        llmlingua,
    )
}
MODEL_FREE = ["lexical", "truncate", "bm25", "llmslim"]


def _best_that_fit(texts: list[str], scores: np.ndarray, budget: int) -> list[str]:
    chosen = []
    for index in np.argsort(-scores, kind="stable"):
        if (cost := count_tokens(" " + texts[index])) <= budget:
            chosen.append(index)
            budget -= cost
    return [texts[index] for index in sorted(chosen)]


@cache
def _cross_encoder():
    from sentence_transformers import CrossEncoder

    return CrossEncoder(RERANKER)
