"""Runs the app on one machine, on uvicorn's workers."""

import multiprocessing
import os
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from trimetric.compressor import Compressor
from trimetric.engines.environment import temporary_environment
from trimetric.service.app import create_app
from trimetric.service.gate import Limits
from trimetric.service.metrics import SHARED_FOLDER

_THREAD_COUNTS = (
    "OMP_NUM_THREADS",
    "RAYON_NUM_THREADS",
)  # numpy, torch and the models read the first; tokenizers the other
_ORPHAN_GRACE_S = 5


@contextmanager
def shared_metrics() -> Iterator[None]:
    """Workers that are started inside write their metrics to one folder, so that any of them can give the sums."""
    with tempfile.TemporaryDirectory(prefix="trimetric-metrics-") as folder:
        os.environ.setdefault(SHARED_FOLDER, folder)
        yield


def run_uvicorn(compressor: Compressor, limits: Limits, host: str, port: int, workers: int) -> None:
    """Even one worker runs under a supervisor, so that it is replaced if it dies."""
    config = uvicorn.Config(
        partial(_worker_app, compressor, limits),
        host,
        port,
        factory=True,
        workers=workers,
        access_log=False,
        server_header=False,
    )
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    share = {name: str(max(cores // workers, 1)) for name in _THREAD_COUNTS if name not in os.environ}
    with temporary_environment(share):
        Multiprocess(config, sockets=[config.bind_socket()]).run()


def _worker_app(compressor: Compressor, limits: Limits) -> FastAPI:
    threading.Thread(target=_end_with_supervisor, daemon=True).start()
    return create_app(compressor, limits)


def _end_with_supervisor() -> None:
    """A supervisor that is killed cannot stop its workers, and they would go on holding the port."""
    if supervisor := multiprocessing.parent_process():
        supervisor.join()
        signal.raise_signal(signal.SIGTERM)
        time.sleep(_ORPHAN_GRACE_S)
        os._exit(1)
