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
from engine_checks import COUNTING, FACT, HUGE, MODEL, TOOL_TEMPLATE, WINDOW, EngineChecks, asking
from langchain_trimetric import ChatTriMetric, TriMetricCompressor
from llamaindex_trimetric import TriMetricLLM, TriMetricPostprocessor
from trimetric import Compressor, EngineError, close_engine, get_engine
from trimetric.engines import engine as engine_module
from trimetric.engines.interface import Sampling

OPTIONS = {"model": MODEL, "backend": "transformers", "window": WINDOW}
QUESTION = "Where is the lighthouse key kept?"
WEATHER = {
    "name": "get_weather",
    "description": "Tell the weather.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]},
}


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
    # These need constrained decoding, so tests/real_vllm runs them.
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
    with pytest.raises(NotImplementedError, match="no response template"):
        chat.bind_tools([WEATHER]).invoke("Hello")
    with pytest.raises(NotImplementedError, match="use vLLM"):
        chat.with_structured_output(WEATHER).invoke("Hello")
    assert not TriMetricLLM(**OPTIONS).metadata.is_function_calling_model
    with pytest.raises(TypeError, match="top_k"):
        chat.invoke("Hello", top_k=3)


def test_a_model_with_a_response_template_calls_tools():
    close_engine()
    calls = {"open": "<tool_call>", "close": "</tool_call>", "repeats": True, "content": "json"}
    calls["transform"] = {"type": "function", "function": "{content}"}
    fields = {"tool_calls": calls, "content": {"close": "<|im_end|>", "content": "text"}}
    templates = {
        "chat_template": TOOL_TEMPLATE,
        "response_template": {"start_anchor": "<|im_start|>assistant\n", "fields": fields},
    }
    chat = ChatTriMetric(**OPTIONS, engine_options=templates, max_tokens=40).bind_tools([WEATHER])
    question = ("user", "What is the weather in Paris?")
    call = chat.invoke([question])
    assert [(each["name"], each["args"]) for each in call.tool_calls] == [("get_weather", {"city": "Paris"})]
    result = {"role": "tool", "content": "The weather in Paris is foggy.", "tool_call_id": call.tool_calls[0]["id"]}
    assert "fog" in "".join(chunk.text for chunk in chat.stream([question, call, result])).lower()
    assert TriMetricLLM(**OPTIONS, engine_options=templates).metadata.is_function_calling_model
