"""Reads the GPU through NVML. Asking torch would start CUDA, which changes how vLLM has to start its process."""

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
    """Return the memory of the first visible device. None means unknown, which is not the same as full."""
    with _visible_device() as found:
        if found is not None and (handle := _as_cuda_counts(*found)) is not None:
            nvml = found[0]
            info = nvml.nvmlDeviceGetMemoryInfo(handle)
            return Memory(nvml.nvmlDeviceGetName(handle), info.total, info.free + _reusable_by_torch())
    return None


def _first_visible() -> str:
    return os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0].strip()


@contextmanager
def _visible_device() -> Iterator[tuple[Any, Any] | None]:
    """Yield NVML and the device's handle. NVML ignores `CUDA_VISIBLE_DEVICES`, so that is applied here."""
    first = _first_visible()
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


def _as_cuda_counts(nvml: Any, handle: Any) -> Any:
    """NVML counts cards by their slots, and CUDA by default puts the fastest first. They agree if all are alike."""
    if not _first_visible().isdigit() or os.environ.get("CUDA_DEVICE_ORDER") == "PCI_BUS_ID":
        return handle
    names = set()
    with suppress(nvml.NVMLError):
        names = {nvml.nvmlDeviceGetName(nvml.nvmlDeviceGetHandleByIndex(at)) for at in range(nvml.nvmlDeviceGetCount())}
    if len(names) <= 1:
        return handle
    cuda = _started_cuda()
    return cuda and nvml.nvmlDeviceGetHandleByUUID(f"GPU-{cuda.get_device_properties(0).uuid}")


def _started_cuda() -> Any:
    torch = sys.modules.get("torch")
    return torch.cuda if torch is not None and torch.cuda.is_initialized() else None


def _reusable_by_torch() -> int:
    """Blocks that this process's allocator keeps in reserve look used to NVML."""
    cuda = _started_cuda()
    return int(cuda.memory_reserved() - cuda.memory_allocated()) if cuda else 0
