"""Runs the app on one machine, on uvicorn's workers."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import uvicorn
from uvicorn.supervisors import Multiprocess

from trimetric.compressor import Compressor
from trimetric.service.app import create_app
from trimetric.service.gate import Limits
from trimetric.service.metrics import SHARED_FOLDER


@contextmanager
def shared_metrics() -> Iterator[None]:
    """Workers that are started inside write their metrics to one folder, so that any of them can give the sums."""
    with tempfile.TemporaryDirectory(prefix="trimetric-metrics-") as folder:
        os.environ.setdefault(SHARED_FOLDER, folder)
        yield


def run_uvicorn(compressor: Compressor, limits: Limits, host: str, port: int, workers: int) -> None:
    """Under a supervisor even for one worker, so that a worker that dies is replaced."""
    config = uvicorn.Config(
        partial(create_app, compressor, limits),
        host,
        port,
        factory=True,
        workers=workers,
        access_log=False,
        server_header=False,
    )
    Multiprocess(config, sockets=[config.bind_socket()]).run()
