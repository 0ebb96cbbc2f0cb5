"""The small fitted networks of the scorer and the guard. `benchmarks/fit.py` writes their weights."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import ArrayLike, NDArray

from trimetric.text.words import Floats

Features = Mapping[str, ArrayLike]  # each is one number, or one for each unit

WEIGHTS = files(__package__) / "weights.json"
STEPS = 2**12  # weights and inputs are multiples of one over this, so sums are exact in whatever order BLAS takes them
_BLOCK = 4096  # units at a time, which bounds the memory


@dataclass(frozen=True, slots=True)
class Network:
    """One hidden layer, and a direct path beside it."""

    features: list[str]
    weights: Floats  # a row for each hidden unit, and a last one for the direct path
    biases: Floats
    output: Floats

    def logits(self, features: Features, size: int) -> Floats:
        matrix = feature_matrix(features, self.features, size)
        return np.concatenate([self._block(matrix[:, at : at + _BLOCK]) for at in range(0, size, _BLOCK)])

    def _block(self, inputs: NDArray[np.float32]) -> Floats:
        sums = self.weights @ np.rint(inputs * STEPS).astype(np.float64) / STEPS + self.biases[:, None]
        logits: Floats = self.output @ np.maximum(sums[:-1], 0) + sums[-1]
        return logits


def feature_matrix(features: Features, names: list[str], size: int) -> NDArray[np.float32]:
    matrix = np.empty((len(names), size), np.float32)
    for row, name in enumerate(names):
        matrix[row] = features[name]
    return matrix


@cache
def networks() -> dict[str, Network]:
    return read_networks(WEIGHTS.read_bytes())


def read_networks(file: bytes) -> dict[str, Network]:
    return {
        name: Network(stored["features"], *(np.array(stored[key]) / STEPS for key in ("weights", "biases", "output")))
        for name, stored in json.loads(file).items()
    }
