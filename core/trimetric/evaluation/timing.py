"""The clock, for measuring. Compression itself never decides by it."""

import time
from collections.abc import Callable


def timed[Answer](work: Callable[..., Answer], *arguments: object) -> tuple[Answer, float]:
    """What the work returns, and its milliseconds."""
    start = time.perf_counter()
    answer = work(*arguments)
    return answer, 1000 * (time.perf_counter() - start)


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    return timed(work, *arguments)[1]
