"""The arms of an evaluation: the ways of shortening a context that it compares."""

from collections.abc import Sequence

from trimetric.errors import has_neural_extra
from trimetric.result import Route

RAW, OURS = "raw", "trimetric"
BASELINES = {"top-chunks": "top chunks", "truncate": "truncation", "reranker": "a reranker"}
PAPER_ARMS = {
    "neural": "Always-Neural",
    "lexical": "Always-Lexical",
    "paper": "the paper's router",
    "length-only": "length-only router",
}
ARMS = {RAW: "no compression", **BASELINES, **PAPER_ARMS, OURS: "Trimetric"}
PIPELINES: tuple[Route, ...] = ("raw", "neural", "lexical")

_DEFAULT_ARMS = (RAW, "top-chunks", "truncate", OURS)


def choose_arms(named: Sequence[str] | None, with_reranker: bool, with_paper: bool) -> list[str]:
    """Of the paper's arms, only Always-Lexical runs without the `neural` extra."""
    chosen = set(named or _DEFAULT_ARMS)
    if unknown := sorted(chosen - ARMS.keys()):
        raise ValueError(f"there is no arm {unknown[0]!r}; choose from {', '.join(ARMS)}")
    if with_reranker:
        chosen.add("reranker")
    if with_paper:
        chosen.update([RAW, *(PAPER_ARMS if has_neural_extra() else ["lexical"])])
    return [arm for arm in ARMS if arm in chosen]
