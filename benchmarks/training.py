"""Fits one of the small networks with torch."""

from collections import Counter
from collections.abc import Callable

import numpy as np
import torch

from benchmarks.samples import MAX_TARGETS, Sample
from trimetric.pipeline.network import STEPS, Network

SET_SIZE_POWER = 0.4  # how fast a set's weight grows with its rows
BATCH = 128

Loss = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]  # of a batch's logits and its indexes


def fit_ranking(samples: list[Sample], names: list[str], hidden: int, steps: int, decay: float) -> Network:
    """Maximises the share that a softmax over each sample's units gives to each piece of its evidence."""
    width = max(len(sample.features) for sample in samples)
    features = np.zeros((len(samples), width, len(names)), np.float32)
    offsets = np.full((len(samples), width), -1e4, np.float32)
    targets = np.zeros((len(samples), MAX_TARGETS, width), bool)
    for at, sample in enumerate(samples):
        size = len(sample.features)
        features[at, :size], offsets[at, :size] = sample.features, sample.offsets
        targets[at, : len(sample.targets), :size] = sample.targets
    real, offsets, targets = features[::7][offsets[::7] > -1], torch.from_numpy(offsets), torch.from_numpy(targets)

    def loss(logits: torch.Tensor, batch: torch.Tensor) -> torch.Tensor:
        shares = (logits + offsets[batch]).softmax(-1)
        found, wanted = (shares[:, None] * targets[batch]).sum(-1), targets[batch].any(-1)
        return -((found + 1e-6).log() * wanted / wanted.sum(-1, keepdim=True)).sum(-1).mean()

    return _fit(features, real, [sample.set_name for sample in samples], names, loss, hidden, steps, decay)


def fit_probability(
    features: np.ndarray,
    outcomes: np.ndarray,
    set_names: list[str],
    names: list[str],
    hidden: int,
    steps: int,
    decay: float,
) -> Network:
    truth = torch.from_numpy(outcomes.astype(np.float32))

    def loss(logits: torch.Tensor, batch: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.binary_cross_entropy_with_logits(logits, truth[batch])

    return _fit(features, features, set_names, names, loss, hidden, steps, decay, batch_size=8 * BATCH)


def _fit(
    features: np.ndarray,
    typical: np.ndarray,
    set_names: list[str],
    names: list[str],
    loss: Loss,
    hidden: int,
    steps: int,
    decay: float,
    batch_size: int = BATCH,
) -> Network:
    torch.manual_seed(0)
    sizes = Counter(set_names)
    chances = torch.tensor([sizes[name] ** (SET_SIZE_POWER - 1) for name in set_names])
    mean, spread, inputs = map(torch.from_numpy, (typical.mean(0), typical.std(0) + 0.1, features))
    weights = (0.1 * torch.randn(hidden + 1, len(names))).requires_grad_()
    biases, output = torch.zeros(hidden + 1, requires_grad=True), (0.1 * torch.randn(hidden)).requires_grad_()
    optimiser = torch.optim.Adam([weights, biases, output], lr=0.015)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)

    def unscaled() -> tuple[torch.Tensor, torch.Tensor]:
        return weights / spread, biases - weights @ (mean / spread)

    for _ in range(steps):
        batch = torch.multinomial(chances, batch_size, replacement=True)
        sums = torch.nn.functional.linear(inputs[batch], *unscaled())
        logits = sums[..., :-1].relu() @ output + sums[..., -1]
        optimiser.zero_grad()
        (loss(logits, batch) + decay * (weights.square().sum() + output.square().sum())).backward()
        optimiser.step()
        schedule.step()
    return Network(names, *(np.rint(STEPS * each.detach().double().numpy()) / STEPS for each in (*unscaled(), output)))
