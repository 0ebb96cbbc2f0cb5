"""Times every interface, on five kinds of text at four sizes, with nothing cached. Then start-up and peak memory."""

import asyncio
import subprocess
import sys
import tempfile
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain_core.documents import Document
from langchain_core.language_models import FakeListChatModel
from langchain_core.messages import convert_to_messages
from llama_index.core.base.llms.types import ChatMessage, ChatResponse
from llama_index.core.llms import MockLLM
from llama_index.core.schema import NodeWithScore, TextNode

from benchmarks.datasets import count_tokens, data_parser
from benchmarks.tables import print_table
from benchmarks.texts import QUERIES, make_texts
from langchain_trimetric import ChatTriMetric, TriMetricCompressor, TriMetricMiddleware
from llamaindex_trimetric import TriMetricLLM, TriMetricMemory, TriMetricPostprocessor
from tests.pools import running_pool
from trimetric import Compressor, clear_cache
from trimetric.evaluation.timing import milliseconds

Call = Callable[[], object]

SIZES = (500, 8_000, 80_000, 800_000)
PACKAGES = ("trimetric", "langchain_trimetric", "llamaindex_trimetric")
_run = asyncio.new_event_loop().run_until_complete


class Silent(MockLLM):
    def chat(self, messages, **kwargs):
        return ChatResponse(message=ChatMessage(content=""))

    async def achat(self, messages, **kwargs):
        return self.chat(messages)


def as_conversation(kind: str, texts: list[str], query: str) -> list[dict]:
    """Documents are a tool's result."""
    if kind == "chat":
        turns = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
        return [*turns[: len(turns) // 2 * 2], {"role": "user", "content": query}]
    call = {"id": "1", "type": "function", "function": {"name": "search", "arguments": "{}"}}
    result = {"role": "tool", "tool_call_id": "1", "content": "\n\n".join(texts)}
    return [{"role": "user", "content": query}, {"role": "assistant", "content": "", "tool_calls": [call]}, result]


def document_calls(texts: list[str], query: str, settings: dict, url: str, folder: Path) -> dict[str, Call]:
    core, langchain, llamaindex = (
        kind(**settings) for kind in (Compressor, TriMetricCompressor, TriMetricPostprocessor)
    )
    documents = [Document(text, metadata={"source": "a.txt"}) for text in texts]
    nodes = [NodeWithScore(node=TextNode(text=text, metadata={"source": "a.txt"})) for text in texts]
    (file := folder / "input.txt").write_text("\n\n".join(texts), encoding="utf-8")
    command = [sys.executable, "-m", "trimetric", "compress", file, "-q", query, "-n", str(core.max_tokens)]
    return {
        "compress": partial(core.compress, texts, query),
        "compress, async": lambda: _run(core.acompress(texts, query)),
        "LangChain": partial(langchain.compress_documents, documents, query),
        "LangChain, async": lambda: _run(langchain.acompress_documents(documents, query)),
        "LlamaIndex": partial(llamaindex.postprocess_nodes, nodes, query_str=query),
        "LlamaIndex, async": lambda: _run(llamaindex.apostprocess_nodes(nodes, query_str=query)),
        "url=": partial(core.with_options(url=url, cache=False, timeout_s=60).compress, texts, query),
        "command line": partial(subprocess.run, [*command, "--profile", "lexical"], capture_output=True, check=True),
    }


def chat_calls(messages: list[dict], settings: dict, url: str) -> dict[str, Call]:
    core, middleware, model = Compressor(**settings), TriMetricMiddleware(**settings), FakeListChatModel(responses=[""])
    converted = convert_to_messages(messages)
    native = [ChatMessage(role=each["role"], content=each["content"], additional_kwargs=each) for each in messages]
    chat, llm = (
        ChatTriMetric(llm=model, window=10**7, compressor=core),
        TriMetricLLM(llm=Silent(), window=10**7, compressor=core),
    )
    request = ModelRequest(model=model, messages=converted)
    return {
        "compress_messages": partial(core.compress_messages, messages),
        "compress_messages, async": lambda: _run(core.acompress_messages(messages)),
        "ChatTriMetric": partial(chat.invoke, converted),
        "ChatTriMetric, async": lambda: _run(chat.ainvoke(converted)),
        "TriMetricLLM": partial(llm.chat, native),
        "TriMetricLLM, async": lambda: _run(llm.achat(native)),
        "middleware": partial(middleware.wrap_model_call, request, lambda _: ModelResponse([])),
        "middleware, async": lambda: _run(
            middleware.awrap_model_call(request, lambda _: asyncio.sleep(0, ModelResponse([])))
        ),
        "memory": TriMetricMemory.from_defaults(native, **settings).get,
        "messages, url=": partial(core.with_options(url=url, cache=False, timeout_s=60).compress_messages, messages),
    }


def peak_mb(call: Call) -> float:
    clear_cache()
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def start_up(package: str) -> dict[str, float]:
    program = (
        f"import time; start = time.perf_counter(); import {package}; ready = time.perf_counter(); import trimetric; "
        "trimetric.Compressor(max_tokens=5, profile='lexical').compress('Ships sail. Fees are low. Go.', 'fees'); "
        "print(ready - start, time.perf_counter() - ready)"
    )
    runs = [subprocess.check_output([sys.executable, "-c", program]).split() for _ in range(3)]
    return {
        name: 1000 * median(float(run[at]) for run in runs) for at, name in enumerate(("import, ms", "first call, ms"))
    }


def main() -> None:
    parser = data_parser(__doc__)
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument("--kinds", nargs="+", choices=QUERIES, default=list(QUERIES))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, running_pool(log=Path(folder, "log")) as pool:
        for size in arguments.sizes:
            table = {}
            for kind in arguments.kinds:
                texts, query = make_texts(kind, size, arguments.data), QUERIES[kind]
                settings = {"max_tokens": size // 4, "profile": "lexical"}
                calls = {"counting once": partial(count_tokens, "\n\n".join(texts))}
                calls |= document_calls(texts, query, settings, pool.url, Path(folder))
                calls |= chat_calls(as_conversation(kind, texts, query), settings, pool.url)
                table[kind] = {}
                for name, call in calls.items():
                    repeats = 1 if name == "command line" or size > 100_000 else 3 if size > 10_000 else 7
                    table[kind][name] = median(clear_cache() or milliseconds(call) for _ in range(repeats))
                table[kind]["peak MB"] = peak_mb(calls["compress_messages" if kind == "chat" else "compress"])
            print_table(table, f"{size:,} tokens, ms", mean=False)
    print_table({name: start_up(name) for name in PACKAGES}, "a new process", mean=False, digits=0)


if __name__ == "__main__":
    main()
