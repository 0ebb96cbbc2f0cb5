"""Routing thresholds, models and their predicted costs, by name."""

from dataclasses import dataclass, replace
from typing import Literal

from trimetric.runtime.gpu import has_gpu
from trimetric.runtime.loading import has_neural_extra

ProfileName = Literal["auto", "lexical", "cpu", "gpu", "paper"]

SMALL_ENCODER = "microsoft/llmlingua-2-bert-base-multilingual-cased-meetingbank"
LARGE_ENCODER = "microsoft/llmlingua-2-xlm-roberta-large-meetingbank"


@dataclass(frozen=True, slots=True)
class Profile:
    """Thresholds are those of arXiv 2609.17564, section 3.3; costs are rounded up from benchmarks/neural.py."""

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
    encoder_ms: tuple[float, float] = (0.5, 1.0)  # a and b in a·words^b
    reranker_ms_per_token: float = 0.008
    dedup_ms_per_token: float = 0.2

    def encoding_ms(self, words: float) -> float:
        return float(self.encoder_ms[0] * words ** self.encoder_ms[1])


LEXICAL = Profile("lexical")
CPU = Profile(
    "cpu",
    encoder=SMALL_ENCODER,
    reranker="cross-encoder/ms-marco-TinyBERT-L2-v2",
    embedder="sentence-transformers/all-MiniLM-L6-v2",
    verifier="cross-encoder/nli-deberta-v3-xsmall",
)
GPU = replace(CPU, name="gpu", device="cuda", encoder_ms=(0.0339, 1.31))  # the paper's Equation 6, for a T4
PAPER = Profile("paper", encoder=LARGE_ENCODER)


def resolve_profile(name: ProfileName) -> Profile:
    """`"auto"` is the best profile that the install and the device support."""
    if name == "auto":
        return LEXICAL if not has_neural_extra() else GPU if has_gpu() else CPU
    return {"lexical": LEXICAL, "cpu": CPU, "gpu": GPU, "paper": PAPER}[name]
