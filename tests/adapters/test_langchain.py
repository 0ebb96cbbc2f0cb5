import asyncio
import copy
import json
import pickle

import pytest
from langchain_classic.retrievers import ContextualCompressionRetriever
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.prompts import PromptTemplate, format_document
from langchain_core.vectorstores import InMemoryVectorStore

import samples
from langchain_trimetric import TriMetricCompressor
from trimetric import Compressor, collect_reports

FACT = "The lighthouse key is kept at the bakery."
QUESTION = "Where is the lighthouse key kept?"


@pytest.fixture
def documents():
    return [
        Document(text, id=f"doc-{index}", metadata={"source": f"notes/{index}.txt", "start_index": 100 * index})
        for index, text in enumerate(samples.hidden_in_prose(FACT))
    ]


@pytest.fixture
def retriever(documents):
    store = InMemoryVectorStore.from_documents(documents, DeterministicFakeEmbedding(size=8))
    compressor = TriMetricCompressor(max_tokens=60)
    return ContextualCompressionRetriever(base_compressor=compressor, base_retriever=store.as_retriever())


def test_a_real_retriever_sync_and_async(retriever):
    with collect_reports() as reports:
        kept = retriever.invoke(QUESTION)
        assert asyncio.run(retriever.ainvoke(QUESTION)) == kept
        assert retriever.batch([QUESTION] * 2) == [kept] * 2
    text = "\n\n".join(document.page_content for document in kept)
    assert FACT in text
    assert [report.tokens_out for report in reports] == [samples.count(text)] * 4
    assert 50 < samples.count(text) <= 60


def test_outputs_are_copies_with_ids_metadata_and_offsets(documents):
    documents.append(Document(documents[1].page_content, id="copy"))
    before = copy.deepcopy(documents)
    (kept,) = TriMetricCompressor(max_tokens=10).compress_documents(documents, QUESTION)
    start = documents[1].page_content.index(FACT)
    assert (kept.id, kept.page_content) == ("doc-1", FACT)
    assert (
        json.loads(json.dumps(kept.metadata))
        == kept.metadata
        == documents[1].metadata
        | {
            "trimetric": {
                "source_id": "doc-1",
                "source_start": 100,
                "spans": [[start, start + len(FACT)]],
                "duplicates": [{"index": 3, "id": "copy"}],
                "route": "lexical",
            }
        }
    )
    assert documents == before


def test_a_document_prompt_counts_against_the_budget(documents):
    prompt = PromptTemplate.from_template("<doc source={source}>\n{page_content}\n</doc>")
    compressor = TriMetricCompressor(render=lambda document: format_document(document, prompt))
    for ceiling in range(1, 120, 7):
        kept = compressor.with_options(max_tokens=ceiling).compress_documents(documents, QUESTION)
        assert samples.count("\n\n".join(format_document(document, prompt) for document in kept)) <= ceiling
    assert any(FACT in document.page_content for document in kept)


def test_a_reranker_can_be_trusted():
    documents = [Document(FACT.replace("bakery", "inn"), metadata={"relevance_score": 0.1}), Document(FACT)]
    compressor = TriMetricCompressor(max_tokens=11, trust="order")
    assert compressor.compress_documents(documents, QUESTION)[0].page_content == documents[0].page_content
    with pytest.raises(ValueError, match="document 1 has no score"):
        compressor.with_options(trust="scores").compress_documents(documents, QUESTION)
    documents[1].metadata["relevance_score"] = 0.9
    assert compressor.with_options(trust="scores").compress_documents(documents, QUESTION)[0].page_content == FACT


def test_pinned_documents_stay_whole(documents):
    kept = TriMetricCompressor(max_tokens=110, pin=lambda each: each.id == "doc-2").compress_documents(
        documents, QUESTION
    )
    assert kept[-1].page_content == documents[2].page_content


def test_keywords_are_those_of_the_core_and_are_checked(documents):
    compressor = TriMetricCompressor(max_tokens=30)
    assert Compressor.model_fields.keys() < TriMetricCompressor.model_fields.keys()
    assert pickle.loads(pickle.dumps(compressor)) == compressor
    assert compressor.compress_documents([], QUESTION) == []
    with pytest.raises(ValueError, match="max_token"):
        TriMetricCompressor(max_token=5)
    with pytest.raises(TypeError, match=r"documents\[0\]"):
        compressor.compress_documents(["text"], QUESTION)
