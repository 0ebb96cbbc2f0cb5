"""The whole chain on the transformers engine."""

import asyncio
import pickle
import subprocess
import sys
import threading

import pytest
from langchain_classic.retrievers import ContextualCompressionRetriever
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnablePassthrough
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_tests.integration_tests import ChatModelIntegrationTests
from langchain_tests.unit_tests import ChatModelUnitTests
from llama_index.core import Document, MockEmbedding, VectorStoreIndex

import samples
from engine_checks import COUNTING, FACT, HUGE, MODEL, WINDOW, EngineChecks, asking
from langchain_trimetric import ChatTriMetric, TriMetricCompressor
from llamaindex_trimetric import TriMetricLLM, TriMetricPostprocessor
from trimetric import Compressor, EngineError, close_engine, get_engine
from trimetric.engines import engine as engine_module
from trimetric.engines.interface import Sampling

OPTIONS = {"model": MODEL, "backend": "transformers", "window": WINDOW}
QUESTION = "Where is the lighthouse key kept?"


@pytest.fixture(scope="module", autouse=True)
def closed_afterwards():
    yield
    close_engine()


class TestOnTransformers(EngineChecks):
    @pytest.fixture
    def options(self):
        return OPTIONS


class Standard:
    chat_model_class = ChatTriMetric
    chat_model_params = OPTIONS
    standard_chat_model_params = {"temperature": 0, "max_tokens": 12, "stop": []}  # noqa: RUF012
    # Tools and structured output belong to a wrapped model: see test_wrapped_models.py.
    has_tool_calling = has_structured_output = has_tool_choice = supports_model_override = False


class TestLangChainUnitSuite(Standard, ChatModelUnitTests):
    pass


class TestLangChainIntegrationSuite(Standard, ChatModelIntegrationTests):
    pass


def test_a_langchain_rag_chain():
    chat = ChatTriMetric(**OPTIONS, max_tokens=16)
    store = InMemoryVectorStore.from_texts(samples.hidden_in_prose(FACT), DeterministicFakeEmbedding(size=4))
    compressor = TriMetricCompressor(max_tokens=60, engine=chat.engine)
    retriever = ContextualCompressionRetriever(base_compressor=compressor, base_retriever=store.as_retriever())
    context = retriever | (lambda documents: "\n\n".join(document.page_content for document in documents))
    prompt = ChatPromptTemplate.from_template("<context>\n{context}\n</context>\n{question}")
    answer = ({"context": context, "question": RunnablePassthrough()} | prompt | chat).invoke(QUESTION)
    assert "bakery" in answer.text
    assert answer.response_metadata["trimetric"]["tokens_saved"] == 0


def test_a_llamaindex_query_engine():
    close_engine()
    llm = TriMetricLLM(model=MODEL, backend="transformers", max_tokens=16)
    documents = [Document(text=text) for text in samples.hidden_in_prose(FACT)]
    index = VectorStoreIndex(documents, embed_model=MockEmbedding(embed_dim=4))
    postprocessor = TriMetricPostprocessor(max_tokens=40, engine=llm.engine)
    assert "bakery" in str(
        index.as_query_engine(llm=llm, similarity_top_k=3, node_postprocessors=[postprocessor]).query(QUESTION)
    )


def test_an_engine_brings_its_tokenizer_and_window_without_starting():
    close_engine()
    engine = get_engine(MODEL, backend="transformers", window=600)
    result = Compressor(engine=engine, profile="lexical").compress(HUGE, QUESTION)
    assert FACT in result.text
    assert 150 < engine.count(result.text) == result.report.tokens_out <= 600 - 256
    assert TriMetricLLM(model=MODEL, backend="transformers").metadata.context_window == 8192
    assert not engine.is_running


def test_one_engine_at_a_time():
    close_engine()
    first = get_engine(MODEL, backend="transformers", window=500)
    second = get_engine(**OPTIONS).start()
    assert second is get_engine(**OPTIONS) is pickle.loads(pickle.dumps(second))
    assert ChatTriMetric(**OPTIONS, temperature=0.7).engine is second
    for rival in (first.start, lambda: ChatTriMetric(model=MODEL, backend="transformers")):
        with pytest.raises(EngineError, match=r"close_engine\(\)"):
            rival()
    close_engine()
    assert first.start().is_running
    close_engine()


def test_closing_ends_requests_in_flight_and_the_engine_starts_again():
    engine = get_engine(**OPTIONS)
    stream = engine.stream(COUNTING, Sampling(max_tokens=300))
    next(stream)
    engine.close()
    with pytest.raises(EngineError, match="in the middle"):
        list(stream)
    assert "Paris" in ChatTriMetric(**OPTIONS, max_tokens=10).invoke(asking("France")).text


def test_a_notebook_can_interrupt_a_start_and_run_the_cell_again(monkeypatch):
    close_engine()
    loads, may_finish, load = [], threading.Event(), engine_module._load
    monkeypatch.setattr(engine_module, "_load", lambda model: (loads.append(model), may_finish.wait(), load(model))[-1])

    async def notebook():
        chat = ChatTriMetric(**OPTIONS, max_tokens=10)
        chat.get_num_tokens("the tokenizer is loaded")
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(chat.ainvoke(asking("France")), 0.5)
        may_finish.set()
        return ChatTriMetric(**OPTIONS, max_tokens=10).invoke(asking("France"))  # a sync call under a running loop

    assert "Paris" in asyncio.run(notebook()).text
    assert len(loads) == 1


def test_a_program_that_never_closes_its_engine_exits_cleanly():
    program = f"import trimetric; trimetric.get_engine(**{OPTIONS}).start()"
    finished = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True, timeout=200)
    assert "Traceback" not in finished.stderr


def test_a_failed_start_says_why_and_blocks_nothing(tmp_path):
    close_engine()
    with pytest.raises(EngineError, match="could not start"):
        get_engine(str(tmp_path), backend="transformers").start()
    assert get_engine(**OPTIONS).start().is_running


def test_the_engine_says_what_it_cannot_do():
    chat = ChatTriMetric(**OPTIONS)
    with pytest.raises(NotImplementedError, match="llm="):
        chat.bind_tools([])
    with pytest.raises(TypeError, match="top_k"):
        chat.invoke("Hello", top_k=3)
