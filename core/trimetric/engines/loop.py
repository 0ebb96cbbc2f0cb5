"""One private event loop, on which every engine lives, and the bridges to sync and async callers."""

import asyncio
import os
import queue
import threading
from collections.abc import AsyncGenerator, Callable, Coroutine, Iterator
from concurrent.futures import Future
from typing import Any

from trimetric.cache import ForkSafeLock

_lock = ForkSafeLock()
_loops: dict[int, asyncio.AbstractEventLoop] = {}


def submit[Item](coroutine: Coroutine[Any, Any, Item]) -> Future[Item]:
    with _lock:
        if os.getpid() not in _loops:  # a forked child has the parent's loop but not its thread
            loop = _loops[os.getpid()] = asyncio.new_event_loop()
            threading.Thread(target=loop.run_forever, name="trimetric-engine", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(coroutine, _loops[os.getpid()])


type Producer[Item] = Callable[[Callable[[Item], object]], Coroutine[Any, Any, None]]


def iterate[Item](produce: Producer[Item]) -> Iterator[Item]:
    """Yield what the producer emits, as it comes. Leaving early cancels it."""
    items: queue.SimpleQueue[Item | None] = queue.SimpleQueue()
    work = submit(produce(items.put))
    work.add_done_callback(lambda _: items.put(None))
    try:
        while (item := items.get()) is not None:
            yield item
        work.result()
    finally:
        work.cancel()


async def aiterate[Item](produce: Producer[Item]) -> AsyncGenerator[Item, None]:
    items: asyncio.Queue[Item | None] = asyncio.Queue()
    caller = asyncio.get_running_loop()
    work = asyncio.wrap_future(submit(produce(lambda item: caller.call_soon_threadsafe(items.put_nowait, item))))
    work.add_done_callback(lambda _: items.put_nowait(None))
    try:
        while (item := await items.get()) is not None:
            yield item
        work.result()
    finally:
        work.cancel()
