"""Runs a network on token sequences so that no sequence's output depends on the others in its batch."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from trimetric.engines import gpu
from trimetric.engines.engine import start_declared_engine
from trimetric.errors import ModelError
from trimetric.models.onnx_runtime import import_onnx_runtime

if TYPE_CHECKING:
    from tokenizers import Tokenizer

    from trimetric.models.networks import Network

Tokens = tuple[list[int], list[int]]  # ids and segment ids
Output = NDArray[np.float32]

_ROWS, _LENGTH_STEP = 16, 16
_ACTIVATION_BYTES = 128 * 2**20  # twice what a full batch of XLM-R large is calculated to take


class Backend(Protocol):
    tokenizer: "Tokenizer"

    def run(self, sequences: Sequence[Tokens]) -> list[Output]: ...


class Int8Backend:
    """Runs each sequence by itself, so that nothing is padded and dynamic int8 takes its scale from no other."""

    def __init__(self, folder: Path) -> None:
        from tokenizers import Tokenizer

        self.tokenizer = _plain(Tokenizer.from_file(str(folder / "tokenizer.json")))
        onnxruntime = import_onnx_runtime()
        options = onnxruntime.SessionOptions()
        # Its own pool has a thread for each core in every worker, and a forked child waits for them as it ends.
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]  # some models take no segment ids

    def run(self, sequences: Sequence[Tokens]) -> list[Output]:
        with _failures_reported():
            if (threads := min(_allowed_threads(), len(sequences))) <= 1:
                return list(map(self._run_one, sequences))
            with ThreadPoolExecutor(threads) as pool:
                return list(pool.map(self._run_one, sequences))

    def _run_one(self, tokens: Tokens) -> Output:
        feed = dict(zip(self._inputs, np.array(tokens, np.int64)[:, None], strict=False))
        output: Output = self._session.run(None, feed)[0][0]
        return output


def _allowed_threads() -> int:
    """A process cannot know how many workers share its machine, so it takes one core unless it is given more."""
    given = os.environ.get("OMP_NUM_THREADS", "")
    return int(given) if given.isdecimal() else 1


class TorchBackend:
    """Runs batches of a few fixed shapes, which bounds memory and keeps a GPU on the same kernels for a text."""

    def __init__(self, network: "Network", device: str) -> None:
        self.tokenizer = _plain(network.tokenizer)
        self._network = network if device == "cpu" else network.half()
        self._device = device
        self._is_placed = False
        gpu.tenants.add(self)

    def place(self) -> None:
        """Move onto the device, after the engine, and only if the memory is there."""
        if not self._is_placed:
            with _failures_reported():
                start_declared_engine()
        with gpu.lock:
            weights = 0 if self._is_placed else sum(values.nbytes for values in self._network.parameters())
            if (memory := gpu.memory()) and memory.free < weights + _ACTIVATION_BYTES:
                raise ModelError(f"only {memory.free // 2**20} MiB of GPU memory is free")
            with _failures_reported():
                self._network.to(self._device)
            self._is_placed = True

    def leave(self) -> None:
        import torch

        self._network.to("cpu")
        self._is_placed = False
        torch.cuda.empty_cache()

    def run(self, sequences: Sequence[Tokens]) -> list[Output]:
        self.place()
        by_length: dict[int, list[int]] = {}
        for index, (ids, _) in enumerate(sequences):
            by_length.setdefault(-(-len(ids) // _LENGTH_STEP) * _LENGTH_STEP, []).append(index)
        outputs: dict[int, Output] = {}
        for length, indexes in by_length.items():
            for first in range(0, len(indexes), _ROWS):
                batch = indexes[first : first + _ROWS]
                rows = self._run_batch([sequences[index] for index in batch], length)
                outputs |= {index: row[: len(sequences[index][0])] for index, row in zip(batch, rows, strict=False)}
        return [outputs[index] for index in range(len(sequences))]

    def _run_batch(self, sequences: list[Tokens], length: int) -> Output:
        import torch

        inputs = np.zeros((3, _ROWS, length), np.int64)
        for row, (ids, segments) in enumerate(sequences):
            inputs[:, row, : len(ids)] = ids, segments, [1] * len(ids)
        with gpu.lock, _failures_reported(), torch.inference_mode():
            network = self._network if self._is_placed else self._network.to(self._device)  # an engine just started
            output: Output = network(*torch.from_numpy(inputs).to(self._device)).cpu().numpy()
        return output


@contextmanager
def _failures_reported() -> Iterator[None]:
    """Pass on only the class of an error, which is mostly a lack of memory, since a message could quote the input."""
    try:
        yield
    except Exception as error:
        raise ModelError(type(error).__name__) from error


def _plain(tokenizer: "Tokenizer") -> "Tokenizer":
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer
