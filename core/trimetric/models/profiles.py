"""Routing thresholds, models and their predicted costs, by name."""

from dataclasses import dataclass, replace
from typing import Literal

from pydantic import ConfigDict

from trimetric.engines.gpu import has_gpu
from trimetric.errors import has_neural_extra

Role = Literal["encoder", "reranker", "embedder", "verifier"]
ROLES: tuple[Role, ...] = ("reranker", "embedder", "verifier", "encoder")
ProfileName = Literal["auto", "lexical", "cpu", "gpu", "paper"]

SMALL_ENCODER = "microsoft/llmlingua-2-bert-base-multilingual-cased-meetingbank"
LARGE_ENCODER = "microsoft/llmlingua-2-xlm-roberta-large-meetingbank"


@dataclass(frozen=True, slots=True)
class Profile:
    """Thresholds are those of arXiv 2609.17564, section 3.3; costs are rounded up from benchmarks/neural.py."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)

    name: str
    low_words: int = 1500
    crossover_words: int = 4332
    max_keyword_density: float = 0.05
    max_type_token_ratio: float = 0.45
    encoder: str | None = None
    reranker: str | None = None
    embedder: str | None = None
    verifier: str | None = None
    device: str = "cpu"  # the encoder's; the small models always run on the CPU
    encoder_ms: tuple[float, float, float] = (0.5, 1.0, 0.0)  # a, b and c in a·words^b + c
    saved_ms_per_word: float = 2 * 1980 / 4332  # of generation, for each word removed: the paper's Equation 7
    reranker_ms_per_token: float = 0.01
    dedup_ms_per_token: float = 0.2

    def encoding_ms(self, words: float) -> float:
        scale, exponent, constant = self.encoder_ms
        return float(scale * words**exponent + constant)


LEXICAL = Profile("lexical")
CPU = Profile(
    "cpu",
    encoder=SMALL_ENCODER,
    reranker="cross-encoder/ms-marco-TinyBERT-L2-v2",
    embedder="sentence-transformers/all-MiniLM-L6-v2",
    verifier="cross-encoder/nli-deberta-v3-xsmall",
)
GPU = replace(CPU, name="gpu", device="cuda", encoder_ms=(0.0339, 1.31, 0.0))  # the paper's Equation 6, for a T4
PAPER = Profile("paper", encoder=LARGE_ENCODER)


def resolve_profile(name: ProfileName, beside_engine: bool = False) -> Profile:
    """`"auto"` suits the install and the device, and leaves out the models that gain under a point of evidence."""
    if name == "auto":
        best = resolve_profile("lexical" if not has_neural_extra() else "gpu" if has_gpu() else "cpu", beside_engine)
        return replace(best, reranker=None, embedder=None)
    if name == "gpu" and beside_engine:
        return replace(GPU, encoder=LARGE_ENCODER)
    return {"lexical": LEXICAL, "cpu": CPU, "gpu": GPU, "paper": PAPER}[name]
