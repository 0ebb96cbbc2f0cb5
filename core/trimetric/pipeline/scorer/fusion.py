"""A small fitted network that turns a unit's features into its share of the evidence."""

import json
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from trimetric.pipeline.scorer.features import Features
from trimetric.text.words import Floats


def feature_matrix(features: Features, size: int) -> NDArray[np.float32]:
    matrix = np.empty((len(features), size), np.float32)
    for row, values in enumerate(features.values()):
        matrix[row] = values
    return matrix


def evidence_logits(features: Features, size: int) -> Floats:
    weights = load_weights()
    matrix = feature_matrix(features, size)
    # einsum stays out of BLAS, whose rounding can vary with the number of threads.
    hidden = np.maximum(np.einsum("hf,fu->hu", weights["hidden"], matrix) + weights["bias"][:, None], 0)
    logits = np.einsum("h,hu->u", weights["output"], hidden) + np.einsum("f,fu->u", weights["direct"], matrix)
    return np.asarray(logits, np.float64)


@cache
def load_weights() -> dict[str, NDArray[np.float32]]:
    """Written by `benchmarks/fit_scorer.py`."""
    stored = json.loads(files(__package__).joinpath("weights.json").read_text(encoding="utf-8"))
    return {name: np.array(stored[name], np.float32) for name in ("hidden", "bias", "output", "direct")}
