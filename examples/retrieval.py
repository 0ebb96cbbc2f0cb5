"""One question about a small handbook, through LangChain and through LlamaIndex. No key, GPU or download."""

import re
import zlib
from pathlib import Path

from langchain_classic.retrievers import ContextualCompressionRetriever
from langchain_core.embeddings import Embeddings
from langchain_core.vectorstores import InMemoryVectorStore
from llama_index.core import VectorStoreIndex
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.llms import MockLLM
from llama_index.core.schema import TextNode

from langchain_trimetric import TriMetricCompressor
from llamaindex_trimetric import TriMetricPostprocessor
from trimetric import collect_reports

SECTIONS = re.split(r"\n+(?=## )", Path(__file__).with_name("handbook.md").read_text(encoding="utf-8").strip())
QUESTION = "Is the deposit refunded if I cancel?"


def embed(text: str) -> list[float]:
    """Hashed word counts stand in for an embedding model."""
    vector = [0.0] * 512
    for word in re.findall(r"\w{4,}", text.lower()):
        vector[zlib.crc32(word[:6].encode()) % len(vector)] += 1
    return vector


class LangChainEmbeddings(Embeddings):
    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        return [embed(text) for text in texts]

    def embed_query(self, text: str) -> list[float]:
        return embed(text)


class LlamaIndexEmbedding(BaseEmbedding):
    def _get_text_embedding(self, text: str) -> list[float]:
        return embed(text)

    def _get_query_embedding(self, query: str) -> list[float]:
        return embed(query)

    async def _aget_query_embedding(self, query: str) -> list[float]:
        return embed(query)


def through_langchain() -> list[str]:
    store = InMemoryVectorStore.from_texts(SECTIONS, LangChainEmbeddings())
    compressor = TriMetricCompressor(max_tokens=70, profile="lexical")
    retriever = ContextualCompressionRetriever(base_compressor=compressor, base_retriever=store.as_retriever())
    return [document.page_content for document in retriever.invoke(QUESTION)]


def through_llamaindex() -> list[str]:
    index = VectorStoreIndex([TextNode(text=text) for text in SECTIONS], embed_model=LlamaIndexEmbedding())
    postprocessor = TriMetricPostprocessor(max_tokens=70, profile="lexical")
    engine = index.as_query_engine(llm=MockLLM(), similarity_top_k=4, node_postprocessors=[postprocessor])
    return [node.text for node in engine.query(QUESTION).source_nodes]


if __name__ == "__main__":
    print(QUESTION)
    for framework, retrieve in (("LangChain", through_langchain), ("LlamaIndex", through_llamaindex)):
        with collect_reports() as reports:
            texts = retrieve()
        print(f"\n=== {framework}: {reports[0]}", *texts, sep="\n\n")
