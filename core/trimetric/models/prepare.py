"""Downloads and converts a model: `python -m trimetric.models.prepare ROLE NAME TARGET_FOLDER`.

It is a process of its own, because the exporters take gigabytes and reconfigure logging, and because a short program
must be free to end while the download goes on.
"""

import os
import shutil
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import cast

from filelock import FileLock, Timeout

from trimetric.engines.hub import source_folder
from trimetric.models.profiles import Role
from trimetric.models.store import is_intact, seal

_LIFETIME_S = 3600  # the hub's client would wait for a silent server for ever


def prepare(role: Role, name: str, folder: Path) -> None:
    """Of several processes that want the folder, one makes it. The others wait for as long as their parents live."""
    parent = os.getppid()
    while os.getppid() == parent:
        with suppress(Timeout), FileLock(f"{folder}.lock", timeout=1):
            if not is_intact(folder):
                _write(role, source_folder(name), folder)
            return


def _write(role: Role, source: str, folder: Path) -> None:
    """The folder appears whole or not at all."""
    from trimetric.models.convert import convert

    partial = Path(f"{folder}.partial")
    shutil.rmtree(partial, ignore_errors=True)  # left by a process that was killed
    partial.mkdir()
    try:
        convert(role, source, partial)
        seal(partial)
        shutil.rmtree(folder, ignore_errors=True)
        partial.rename(folder)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _give_up() -> None:
    print(f"TimeoutError: it was not ready after {_LIFETIME_S} seconds", file=sys.stderr, flush=True)
    os._exit(1)


if __name__ == "__main__":
    timer = threading.Timer(_LIFETIME_S, _give_up)
    timer.daemon = True
    timer.start()
    prepare(cast(Role, sys.argv[1]), sys.argv[2], Path(sys.argv[3]))
