"""Where a worker does its work. Each lane takes its requests in order of arrival, off the event loop."""

import asyncio
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any, cast

from trimetric.compressor import Compressor
from trimetric.service.worker import Reply, Worker, refusal

# This is well above an ordinary request with the models, so that only unusual ones run side by side.
TURN_S = 0.25
_SIDE_BY_SIDE = 8


class ThreadLane:
    """Gives each request a turn. One that is not done by the end of its turn goes on beside those that follow.

    A request that is cancelled while it waits here is never begun.
    """

    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._turn = asyncio.Lock()
        self._threads = ThreadPoolExecutor(_SIDE_BY_SIDE, "trimetric-pool")

    async def answer(self, operation: str, data: bytes) -> Reply:
        async with self._turn:
            reply = asyncio.wrap_future(self._threads.submit(self._worker.answer, operation, data))
            try:
                await asyncio.wait([reply], timeout=TURN_S)
            except asyncio.CancelledError:
                reply.cancel()
                raise
        return await reply

    def close(self) -> None:
        """An idle thread holds nothing that needs to be freed."""


class ProcessLane:
    """Does the work in a child process, which holds neither the worker's interpreter lock nor its memory.

    The child is started when first needed. It is ended if its request is cancelled, and replaced if it dies.
    """

    def __init__(self, compressor: Compressor) -> None:
        self._compressor = compressor
        self._thread = ThreadPoolExecutor(1, "trimetric-large")
        self._child: subprocess.Popen[bytes] | None = None
        self._in_hand: threading.Event | None = None

    async def answer(self, operation: str, data: bytes) -> Reply:
        cancelled = threading.Event()
        try:
            return await asyncio.wrap_future(self._thread.submit(self._ask_child, operation, data, cancelled))
        except asyncio.CancelledError:
            cancelled.set()
            if self._in_hand is cancelled and self._child:
                self._child.kill()
            raise

    def close(self) -> None:
        self._end_child()

    def _ask_child(self, operation: str, data: bytes, cancelled: threading.Event) -> Reply:
        try:
            if self._child is None or self._child.poll() is not None:
                self._start_child()
            # A start is never cut short, or clients that give up early would keep the child from ever being ready.
            self._in_hand = cancelled
            if not cancelled.is_set():
                return cast(Reply, self._exchange((operation, data)))
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self._end_child()
        finally:
            self._in_hand = None
        return refusal(500, "the pool's process for large requests ended")

    def _start_child(self) -> None:
        self._end_child()
        command = [sys.executable, "-P", "-m", "trimetric.service.large_requests"]
        self._child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._exchange(self._compressor)

    def _exchange(self, message: object) -> Any:
        if (child := self._child) is None:
            raise EOFError
        requests, replies = cast(IO[bytes], child.stdin), cast(IO[bytes], child.stdout)
        pickle.dump(message, requests)
        requests.flush()
        return pickle.load(replies)

    def _end_child(self) -> None:
        child, self._child = self._child, None
        if child:
            with suppress(OSError), child:  # leaving it closes the pipes and waits
                child.kill()


def large_lane(compressor: Compressor, worker: Worker) -> ProcessLane | ThreadLane:
    """An engine, a counting function or a reranker object cannot be copied to another process."""
    has_own_objects = callable(compressor.tokenizer) or not isinstance(compressor.reranker, str | bool | None)
    return ThreadLane(worker) if compressor.engine or has_own_objects else ProcessLane(compressor)
