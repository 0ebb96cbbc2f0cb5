"""Keeps each model's int8 conversion on disk, beside the Hugging Face cache."""

import hashlib
import json
import logging
import os
import subprocess
import sys
import tempfile
import zlib
from pathlib import Path

from trimetric.engines.hub import PINNED_REVISIONS
from trimetric.models.onnx_runtime import NO_TELEMETRY

_CONVERSION = 2  # raise it when convert.py writes something else
_CHECKSUMS = "checksums.json"
_BLOCK_BYTES = 2**22

logger = logging.getLogger("trimetric")


def stored_folder(role: str, name: str) -> Path | None:
    """Return the folder of the model's conversion, or None if it is missing or damaged."""
    return folder if is_intact(folder := _folder(role, name)) else None


def converted_folder(role: str, name: str) -> Path:
    """Return the folder of the model's conversion, which is made first if it is missing or damaged."""
    if not is_intact(folder := _folder(role, name)):
        logger.warning("preparing the %s %r for its first use, which may take minutes", role, name)
        _prepare(role, name, folder)
    return folder


def is_intact(folder: Path) -> bool:
    try:
        recorded = json.loads((folder / _CHECKSUMS).read_bytes())
        return bool(recorded) and all(_checksum(folder / name) == recorded[name] for name in recorded)
    except (OSError, TypeError, ValueError):
        return False


def seal(folder: Path) -> None:
    """Record the files' checksums, and let everyone read them who may read the folder."""
    (folder / _CHECKSUMS).write_text(json.dumps({path.name: _checksum(path) for path in folder.iterdir()}))
    for path in folder.iterdir():
        path.chmod(folder.stat().st_mode & 0o666)  # onnx writes weights for their owner alone, whatever the umask


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum


def _folder(role: str, name: str) -> Path:
    from huggingface_hub import cached_assets_path

    key = hashlib.sha256(repr((_CONVERSION, role, _identity(name))).encode()).hexdigest()[:16]
    return Path(cached_assets_path("trimetric", "int8", role), f"{Path(name).name}-{key}")


def _identity(name: str) -> object:
    """A model is converted again when its pinned revision or its local files change."""
    if not Path(name).is_dir():
        return name, PINNED_REVISIONS.get(name)
    files = sorted(
        path for pattern in ("*.json", "*.safetensors", "*.bin") for path in Path(name).resolve().glob(pattern)
    )
    return [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]


def _prepare(role: str, name: str, folder: Path) -> None:
    command = [sys.executable, "-P", "-m", "trimetric.models.prepare", role, name, str(folder)]
    # It writes to a file and not to a pipe, so that it can finish after this process has ended.
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        status = subprocess.call(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=os.environ | NO_TELEMETRY
        )
        if not is_intact(folder):
            output.seek(0)
            errors = [line.strip() for line in output if "Error" in line.partition(":")[0]]
            raise RuntimeError(errors[-1] if errors else f"its conversion ended with status {status}")
