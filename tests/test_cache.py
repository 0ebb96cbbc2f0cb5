"""What threads and forked processes share."""

import gc
import os
import signal
import threading
import tracemalloc

import pytest
from llama_index.core.llms import ChatMessage

import samples
from llamaindex_trimetric import TriMetricMemory
from trimetric import Compressor, clear_cache
from trimetric.cache import SHARED, Cache, ForkSafeLock
from trimetric.pipeline.request import make_request
from trimetric.pipeline.router.measured import MeasuredRequest
from trimetric.text.tokens import load_tokenizer


@pytest.mark.parametrize(
    "filler", ["", samples.prose(12), "港口每天早上六点开放。" * 20], ids=["tiny", "prose", "Chinese"]
)
def test_the_cache_holds_to_its_size(filler):
    limit, tokenizer = 2**20, load_tokenizer("cl100k_base")
    cache = Cache(limit)
    Compressor(max_tokens=2).compress(f"Builds the tables. {filler}")
    tracemalloc.start()
    for batch in range(30):
        chunks = [f"Boat {batch} {index}. {filler}" for index in range(20)]
        assert MeasuredRequest(make_request(chunks), tokenizer, cache).parsed_chunks
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert limit / 3 < held < 1.05 * limit


def test_a_key_counts_against_the_size():
    class Weightless:
        nbytes = 0

    built, cache = [], Cache(10_000)
    for _ in range(2):
        cache.get_many("kind", [("x" * 20_000,)], lambda keys: built.append(keys) or [Weightless()])
    assert len(built) == 2


def test_one_users_chat_is_in_no_key_of_anothers():
    clear_cache()
    memory = TriMetricMemory(max_tokens=120, chat_store_key="ada")
    memory.chat_store.set_messages("bo", [ChatMessage(content="My card number is 4929-SECRET.")])
    memory.set([ChatMessage(role=["user", "assistant"][at % 2], content=samples.prose(4, at)) for at in range(9)])
    assert len(memory.get()) < 9
    assert "SECRET" not in repr(list(SHARED._entries))


def test_a_request_does_not_wait_for_another_threads():
    inside, finished, waited_in_vain = threading.Event(), threading.Event(), []

    def slow_count(text):
        inside.set()
        waited_in_vain.append(not finished.wait(5))
        return len(text.split())

    slow = threading.Thread(target=Compressor(max_tokens=100, tokenizer=slow_count).compress, args=("One sentence.",))
    slow.start()
    inside.wait()
    assert Compressor(max_tokens=8).compress(["Otters sleep afloat.", "The fee is $3."], "fee").text == "The fee is $3."
    finished.set()
    slow.join()
    assert not any(waited_in_vain)


def status_of_child(work):
    if not (child := os.fork()):
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(20)
        try:
            work()
            os._exit(0)
        finally:
            os._exit(1)
    return os.waitpid(child, 0)[1]


def test_a_fork_beside_a_busy_thread_can_compress():
    compressor, chunks, done = Compressor(max_tokens=50), samples.passages(100, 1), threading.Event()
    compressor.compress(chunks, "linen")

    def serve():
        while not done.is_set():
            compressor.compress(chunks, "linen")

    thread = threading.Thread(target=serve)
    thread.start()
    statuses = [status_of_child(lambda: compressor.compress(samples.passages(3), "rope")) for _ in range(8)]
    done.set()
    thread.join()
    assert statuses == [0] * 8


def test_a_lock_that_another_thread_holds_is_free_in_a_forked_child():
    lock = ForkSafeLock()
    holder = threading.Thread(target=lock.__enter__)
    holder.start()
    holder.join()
    assert status_of_child(lock.__enter__) == 0
