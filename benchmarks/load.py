"""Throughput and tail latency under open-loop load: in process, on uvicorn and on Ray. It all stays on loopback."""

import asyncio
import json
import logging
import multiprocessing
import random
import re
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import aiohttp
import numpy as np
import psutil
import urllib3
from rank_bm25 import BM25Okapi

from benchmarks.datasets import data_parser, load_sets
from benchmarks.speed import make_tasks
from benchmarks.tables import print_table
from tests.pools import RunningPool, running_pool, wait_until
from trimetric import Compressor

BUDGET = 2000
P99_MS = 150
WORKERS = 2
QUESTIONS, TASKS_PER_SET = 800, 8  # searching takes time in proportion to both
JSON = {"Content-Type": "application/json"}
HEADROOM = 0.8  # of the rate held: the rule for sizing a pool
Requests = list[tuple[list[str], str]]


def retrieved(folder: Path) -> Requests:
    """A sample of the questions, each with its 16 best chunks by BM25 from one corpus of all the sets."""
    sets = load_sets(folder).values()
    corpus = [chunk for rows in sets for task in make_tasks(rows)[:TASKS_PER_SET] for chunk in task.documents]
    index = BM25Okapi([re.findall(r"\w+", chunk.lower()) for chunk in corpus])
    questions = sorted({row.question for rows in sets for row in rows})
    questions = random.Random(0).sample(questions, min(QUESTIONS, len(questions)))
    requests = [(index.get_top_n(re.findall(r"\w+", each.lower())[-20:], corpus, 16), each) for each in questions]
    print(f"{len(requests)} questions draw on {len({chunk for chunks, _ in requests for chunk in chunks})} chunks\n")
    return requests


def as_body(chunks: object, query: str, cache: bool = True) -> bytes:
    return json.dumps({"chunks": chunks, "query": query, "settings": {"max_tokens": BUDGET, "cache": cache}}).encode()


def arrivals(rate: float, seconds: float, seed: int = 0) -> np.ndarray:
    times = np.random.default_rng(seed).exponential(1 / rate, int(2 * rate * seconds) + 10).cumsum()
    return times[times < seconds]


def in_process(requests: Requests, rate: float, seconds: float, settings: dict, seed: int) -> list[float]:
    """Milliseconds from when each request was due, so that waiting counts."""
    compressor, generator = Compressor(max_tokens=BUDGET, **settings).warm_up(), random.Random(seed)
    for request in requests:
        compressor.compress(*request)
    latencies, start = [], time.perf_counter()
    for due in arrivals(rate, seconds, seed):
        time.sleep(max(start + due - time.perf_counter(), 0))
        compressor.compress(*generator.choice(requests))
        latencies.append(1000 * (time.perf_counter() - start - due))
    return latencies


def in_processes(requests: Requests, rate: float, seconds: float, **settings: object) -> dict[str, float]:
    with multiprocessing.get_context("spawn").Pool(WORKERS) as pool:
        jobs = [(requests, rate / WORKERS, seconds, settings, seed) for seed in range(WORKERS)]
        latencies = np.concatenate(pool.starmap(in_process, jobs))
    return {"p50, ms": np.median(latencies), "p99, ms": np.percentile(latencies, 99)}


def memory(requests: Requests, count: int) -> dict[str, float]:
    """One chunk of each request is new, so that the cache fills and has to evict."""
    compressor, sizes = Compressor(max_tokens=BUDGET, profile="lexical"), {}
    for number in range(1, count + 1):
        (*chunks, last), question = requests[number % len(requests)]
        compressor.compress([*chunks, f"Copy {number}. {last}"], question)
        if number % (count // 5) == 0:
            sizes[f"after {number:,}"] = psutil.Process().memory_info().rss / 2**20
    return sizes


@dataclass
class Target:
    pool: RunningPool
    bodies: list[bytes]
    expected: list[bytes] | None

    def load(self, times: np.ndarray, kill_at: float | None = None) -> dict[str, float]:
        def cpu() -> float:
            return sum(sum(each.cpu_times()[:2]) for each in self.pool.process.children(recursive=True))

        before = cpu()
        answers = asyncio.run(self._send_all(times, kill_at))
        served, shed = ([ms for outcome, ms in answers if outcome == wanted] or [0] for wanted in ("right", "503"))
        counts = Counter(outcome for outcome, _ in answers)
        return {outcome: counts[outcome] for outcome in ("right", "503", "wrong", "broken")} | {
            "p50, ms": np.median(served),
            "p99, ms": np.percentile(served, 99),
            "503's median, ms": np.median(shed),
            "CPU a request, ms": 1000 * (cpu() - before) / max(counts["right"], 1) * (kill_at is None),
        }

    async def _send_all(self, times: np.ndarray, kill_at: float | None) -> list[tuple[str, float]]:
        loop, tasks = asyncio.get_running_loop(), []
        if kill_at:
            loop.call_later(kill_at, self.pool.workers()[0].kill)
        connector, timeout = aiohttp.TCPConnector(limit=2000), aiohttp.ClientTimeout(60)
        async with aiohttp.ClientSession(connector=connector, timeout=timeout) as session:
            start = time.perf_counter()
            for number, due in enumerate(times):
                await asyncio.sleep(max(start + due - time.perf_counter(), 0))
                tasks.append(loop.create_task(self._send(session, number * 7 % len(self.bodies), start + due)))
            return await asyncio.gather(*tasks)

    async def _send(self, session: aiohttp.ClientSession, which: int, due: float) -> tuple[str, float]:
        try:
            async with session.post(f"{self.pool.url}/v1/compress", data=self.bodies[which], headers=JSON) as response:
                body, is_shed = await response.read(), response.status == 503 and "Retry-After" in response.headers
            is_right = not self.expected or body.startswith(self.expected[which])
            outcome = "503" if is_shed else "broken" if response.status != 200 else "right" if is_right else "wrong"
        except (aiohttp.ClientError, TimeoutError):
            outcome = "broken"
        return outcome, 1000 * (time.perf_counter() - due)

    def held_rate(self, rate: float, seconds: float) -> tuple[float, dict[str, float]]:
        """Down from a rate that is too high, in steps of a tenth."""
        while (result := self.load(arrivals(rate, seconds)))["503"] or result["p99, ms"] > P99_MS:
            rate *= 0.9
        return rate, result


def through_client(pool: RunningPool, requests: Requests, texts: list[str]) -> dict[str, float]:
    """Far more callers than the queue holds, and a worker killed meanwhile."""
    compressor, victim = Compressor(max_tokens=BUDGET, url=pool.url), pool.workers()[0]

    def ask(number: int) -> tuple[bool, bool]:
        if number == len(requests) // 3:
            victim.kill()
        result = compressor.compress(*requests[number])
        return result.text == texts[number], bool(result.report.fallbacks)

    with ThreadPoolExecutor(200) as threads:
        right, local = map(sum, zip(*threads.map(ask, range(len(requests))), strict=True))
    return {"right": right, "wrong": len(requests) - right, "of those, done locally": local}


def service(requests: Requests, options: list[str], profile: str, first_rate: float, seconds: float) -> None:
    is_lexical = profile == "lexical"
    # With the cache, a repeated question would skip the reranker.
    bodies = [as_body(*request, cache=is_lexical) for request in requests]
    texts = [
        result.text
        for result in Compressor(max_tokens=BUDGET, profile=profile).compress_many(requests if is_lexical else [])
    ]
    with (
        tempfile.TemporaryDirectory() as folder,
        running_pool("--workers", str(WORKERS), *options, log=Path(folder, "log"), profile=profile) as pool,
    ):
        target = Target(pool, bodies, [json.dumps({"text": text})[:-1].encode() for text in texts])
        warm_up = arrivals(first_rate / 2, 5 if not is_lexical else 4 * len(bodies) / first_rate)
        target.load(warm_up)
        rate, held = target.held_rate(first_rate, seconds)
        table = {f"held: {rate:.0f}/s": held}
        if is_lexical:
            peak = HEADROOM * rate
            burst = np.concatenate([arrivals(peak / 4, 3), 3 + arrivals(peak, 10), 13 + arrivals(peak / 4, 3)])
            table[f"burst from {peak / 4:.0f} to {peak:.0f}/s"] = target.load(burst)
            table["4 times capacity"] = target.load(arrivals(4 * rate, 10))
            table["worker killed"] = target.load(arrivals(rate / 3, 10), kill_at=3)
            wait_until(lambda: len(pool.workers()) == WORKERS)
            table["url=, overloaded and killed"] = through_client(pool, requests, texts)
            wait_until(lambda: len(pool.workers()) == WORKERS)
            target.load(warm_up)
            table["afterwards"] = target.load(arrivals(peak, 5))
    print_table(table, f"{profile} on {'Ray' if options else 'uvicorn'}", mean=False)


def large_bodies(requests: Requests, size: int) -> dict[str, bytes]:
    """Bodies of nearly `size` bytes, of ordinary text and of the kinds that cost the most to read."""
    body = partial(as_body, query=requests[0][1])
    texts = [f"Copy {copy}. {chunk}" for copy, (chunks, _) in enumerate(requests) for chunk in chunks]
    room, generator = size - 1000, random.Random(0)
    fitting = np.cumsum([len(json.dumps(text)) + 2 for text in texts]).searchsorted(room)
    return {
        "prose": body(texts[:fitting]),
        "one word": body("".join(generator.choices("ACGT", k=room))),
        "an array of numbers": body(json.dumps(generator.choices(range(10, 100), k=room // 4))),
        "numbers in place of chunks": body([1] * (room // 3)),
    }


@contextmanager
def stream_of(body: bytes, url: str) -> Iterator[Counter[int]]:
    """Keep every worker supplied with this body, and count the statuses of the answers."""
    statuses, stopping = Counter[int](), threading.Event()

    def send() -> None:
        while not stopping.wait(0.1):
            response = urllib3.request("POST", url, body=body, headers=JSON, timeout=300, retries=False)
            statuses[response.status] += 1

    with ThreadPoolExecutor(2 * WORKERS) as threads:
        senders = [threads.submit(send) for _ in range(2 * WORKERS)]
        try:
            yield statuses
        finally:
            stopping.set()
    for sender in senders:
        sender.result()


def beside_large(requests: Requests, size: int, rate: float, seconds: float) -> None:
    small = [as_body(*request) for request in requests]
    with (
        tempfile.TemporaryDirectory() as folder,
        running_pool("--workers", str(WORKERS), log=Path(folder, "log")) as pool,
    ):
        target = Target(pool, small, None)
        target.load(arrivals(rate, 2))
        table = {"nothing": target.load(arrivals(rate, seconds))}
        for kind, body in large_bodies(requests, size).items():
            with stream_of(body, f"{pool.url}/v1/compress") as statuses:
                table[kind] = target.load(arrivals(rate, seconds))
            table[kind] |= {f"large: {status}": count for status, count in statuses.items()}
    print_table(table, f"{rate:.0f}/s beside {size:,} bytes of", mean=False)


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("parts", nargs="+", choices=["process", "memory", "uvicorn", "ray", "large"])
    parser.add_argument("--profile", default="lexical")
    parser.add_argument("--rates", nargs="+", type=float, default=[333], help="for a service, the one to start from")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--large-bytes", type=int, default=8 * 2**20)
    arguments = parser.parse_args()
    logging.getLogger("trimetric").setLevel(logging.ERROR)  # each fallback is counted instead
    requests = retrieved(arguments.data)
    if "process" in arguments.parts:
        table = {
            f"{rate:.0f}/s, {'seen' if cache else 'unseen'}": in_processes(
                requests, rate, arguments.seconds, profile=arguments.profile, cache=cache
            )
            for rate in arguments.rates
            for cache in (True, False)
        }
        print_table(table, "two processes", mean=False)
    if "memory" in arguments.parts:
        print_table({"resident MB": memory(requests, 100_000)}, "requests", mean=False)
    if "large" in arguments.parts:
        beside_large(requests, arguments.large_bytes, arguments.rates[0], arguments.seconds)
    for part in {"uvicorn", "ray"} & set(arguments.parts):
        service(requests, ["--ray"] * (part == "ray"), arguments.profile, arguments.rates[0], arguments.seconds)


if __name__ == "__main__":
    main()
