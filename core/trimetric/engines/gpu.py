"""The GPU as NVML sees it. Asking torch would start CUDA, which changes how vLLM has to start its process."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol
from weakref import WeakSet

from trimetric.cache import ForkSafeLock


class Tenant(Protocol):
    def leave(self) -> None:
        """Free the GPU. It comes back by itself when next needed."""


@dataclass(frozen=True, slots=True)
class Memory:
    device: str
    total: int
    free: int


# vLLM counts whatever is allocated during its start as its own, so nothing else touches the GPU meanwhile.
lock = ForkSafeLock()
tenants: WeakSet[Tenant] = WeakSet()


@contextmanager
def to_ourselves() -> Iterator[None]:
    with lock:
        for tenant in list(tenants):
            tenant.leave()
        yield


@cache
def has_gpu() -> bool:
    with _visible_device() as found:
        if found is None:
            return False
    import torch

    return torch.version.cuda is not None


def memory() -> Memory | None:
    """Of the first visible device. None is "unknown", which is not the same as "full"."""
    with _visible_device() as found:
        if found is not None:
            nvml, handle = found
            info = nvml.nvmlDeviceGetMemoryInfo(handle)
            return Memory(nvml.nvmlDeviceGetName(handle), info.total, info.free + _reusable_by_torch())
    return None


@contextmanager
def _visible_device() -> Iterator[tuple[Any, Any] | None]:
    """NVML and the device's handle. NVML ignores `CUDA_VISIBLE_DEVICES`, so that is applied here."""
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()
    try:
        import pynvml

        pynvml.nvmlInit()
    except Exception:  # no module, no driver, or no permission
        yield None
        return
    try:
        handle = None
        with suppress(pynvml.NVMLError):
            if first.startswith(("GPU-", "MIG-")):
                handle = pynvml.nvmlDeviceGetHandleByUUID(first)
            elif first.isdigit():
                handle = pynvml.nvmlDeviceGetHandleByIndex(int(first))
        with suppress(pynvml.NVMLError):
            yield None if handle is None else (pynvml, handle)
    finally:
        pynvml.nvmlShutdown()


def _reusable_by_torch() -> int:
    """Blocks that this process's allocator keeps in reserve look used to NVML."""
    torch = sys.modules.get("torch")
    if torch is None or not torch.cuda.is_initialized():
        return 0
    return int(torch.cuda.memory_reserved() - torch.cuda.memory_allocated())
