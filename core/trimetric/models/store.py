"""Keeps each model's int8 conversion on disk, beside the Hugging Face cache."""

import hashlib
import shutil
import subprocess
import sys
from pathlib import Path

from trimetric.engines.hub import source_folder

_CONVERSION = 1  # raise it when convert.py writes something else


def converted_folder(role: str, name: str) -> Path:
    """The folder appears whole or not at all, and of two processes that want it at once, one makes it."""
    from filelock import FileLock
    from huggingface_hub import cached_assets_path

    key = hashlib.sha256(repr((_CONVERSION, role, _identity(name))).encode()).hexdigest()[:16]
    folder = Path(cached_assets_path("trimetric", "int8", role), f"{Path(name).name}-{key}")
    if not folder.is_dir():
        with FileLock(f"{folder}.lock"):
            if not folder.is_dir():
                _convert(role, source_folder(name), folder)
    return folder


def _identity(name: str) -> object:
    """A local model is converted again when its files change."""
    if not Path(name).is_dir():
        return name
    files = sorted(
        path for pattern in ("*.json", "*.safetensors", "*.bin") for path in Path(name).resolve().glob(pattern)
    )
    return [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]


def _convert(role: str, source: str, folder: Path) -> None:
    partial = Path(f"{folder}.partial")
    shutil.rmtree(partial, ignore_errors=True)  # left by a process that was killed
    partial.mkdir()
    try:
        command = [sys.executable, "-P", "-m", "trimetric.models.convert", role, source, str(partial)]
        finished = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
        if finished.returncode:
            errors = [line for line in finished.stderr.splitlines() if "Error" in line.partition(":")[0]]
            raise RuntimeError(errors[-1] if errors else f"its conversion ended with status {finished.returncode}")
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
