"""The systems that are compared."""

from trimetric.result import Route

OURS = "trimetric"
PIPELINES: tuple[Route, ...] = ("raw", "neural", "lexical")
ARMS = {
    "raw": "Always-Raw",
    "neural": "Always-Neural",
    "lexical": "Always-Lexical",
    "paper": "the paper's router",
    "length-only": "length-only router",
    OURS: "Trimetric",
}
TOLERANCE = 2  # points of quality that a recommended ratio may lose


def sweep_arm(ratio: float) -> str:
    return f"ratio {ratio:g}"
