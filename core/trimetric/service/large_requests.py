"""The child process of a `ProcessLane`. It reads a compressor and then requests, and writes a reply to each."""

import os
import pickle
import queue
import signal
import sys
import threading
from typing import IO, Any

from trimetric.service.worker import Worker

_NICENESS = 10  # small requests get the cores first


def serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    waiting: queue.SimpleQueue[Any] = queue.SimpleQueue()
    worker, reply = Worker(pickle.load(requests)), None
    threading.Thread(target=_read, args=(requests, waiting), daemon=True).start()
    while True:
        pickle.dump(reply, replies)  # the first, which is empty, says that this process is ready
        replies.flush()
        reply = worker.answer(*waiting.get())


def _read(requests: IO[bytes], waiting: queue.SimpleQueue[Any]) -> None:
    """The pipe closes when the worker ends, and that ends this process even in the middle of a request."""
    try:
        while True:
            waiting.put(pickle.load(requests))
    finally:
        os._exit(0)


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, the worker finishes its requests first
    pipe = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # or whatever a library prints would garble the replies
    serve(sys.stdin.buffer, pipe)
