"""Whether there is a GPU to use, found without starting CUDA."""

import os
from functools import cache


@cache
def has_gpu() -> bool:
    if os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return False
    try:
        import pynvml

        pynvml.nvmlInit()
        try:
            devices = pynvml.nvmlDeviceGetCount()
        finally:
            pynvml.nvmlShutdown()
    except Exception:  # no NVML, no driver, or no permission
        return False
    import torch

    return devices > 0 and torch.version.cuda is not None
