"""The document compressor."""

from collections.abc import Sequence

from langchain_core.callbacks import Callbacks
from langchain_core.documents import BaseDocumentCompressor, Document

from trimetric.adapters import METADATA_KEY, DocumentKeywords, Frame, source_notes


class TriMetricCompressor(DocumentKeywords, BaseDocumentCompressor):
    """Fits retrieved documents into a token budget.

    Example:
        retriever = ContextualCompressionRetriever(
            base_compressor=TriMetricCompressor(max_tokens=2000), base_retriever=store.as_retriever()
        )
    """

    score_key: str = "relevance_score"
    """The metadata key in which `trust="scores"` finds the reranker's score."""

    def compress_documents(
        self, documents: Sequence[Document], query: str, callbacks: Callbacks | None = None
    ) -> Sequence[Document]:
        documents = list(documents)
        for index, document in enumerate(documents):
            if not isinstance(document, Document):
                raise TypeError(f"documents[{index}] must be a Document, not {type(document).__name__}")
        result = self._compress(
            [document.page_content for document in documents],
            query,
            [document.metadata.get(self.score_key) for document in documents],
            [index for index, document in enumerate(documents) if self.pin and self.pin(document)],
            self._frame(documents),
        )
        ids = [document.id for document in documents]
        starts = [document.metadata.get("start_index") for document in documents]
        return [
            _with_text(documents[chunk.index], chunk.text, {METADATA_KEY: note})
            for chunk, note in source_notes(result, ids, starts)
        ]

    def _frame(self, documents: list[Document]) -> Frame | None:
        render = self.render
        return (lambda index, text: render(_with_text(documents[index], text, {}))) if render else None


def _with_text(document: Document, text: str, metadata: dict[str, object]) -> Document:
    return document.model_copy(update={"page_content": text, "metadata": document.metadata | metadata})
