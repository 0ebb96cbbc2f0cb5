"""What the document compressor and the node postprocessor share."""

from collections.abc import Callable, Sequence
from typing import Any, Literal

from trimetric.compressor import BaseCompressor, run_chunks
from trimetric.pipeline.request import Frame, make_request
from trimetric.result import Chunk, Result


class DocumentKeywords(BaseCompressor):
    render: Callable[[Any], str] | None = None
    """A document or node → the text that the model will see of it, which is then what the budget counts."""
    pin: Callable[[Any], bool] | None = None
    """Picks the documents or nodes that are never pruned."""
    trust: Literal["scores", "order"] | None = None
    """Rank the documents by an upstream reranker's scores, or by the order in which they arrive."""

    def _compress(
        self,
        texts: list[str],
        query: str | None,
        scores: Sequence[float | None],
        pinned: list[int],
        frame: Frame | None,
    ) -> Result:
        upstream: list[float] | None = None
        if self.trust == "order":
            upstream = [-position for position in range(len(texts))]
        elif self.trust == "scores":
            if unscored := [index for index, score in enumerate(scores) if score is None and index not in pinned]:
                raise ValueError(f"trust='scores', but document {unscored[0]} has no score; trust='order' needs none")
            lowest = min((score for score in scores if score is not None), default=0.0)
            upstream = [lowest if score is None else score for score in scores]
        return run_chunks(self.freeze(), make_request(texts, query, upstream, pinned, frame))


def source_notes(
    result: Result, ids: Sequence[str | None], starts: Sequence[object]
) -> list[tuple[Chunk, dict[str, Any]]]:
    """Each kept chunk, with the JSON-safe value for its `METADATA_KEY`."""
    merged: dict[int | None, list[dict[str, Any]]] = {}
    for dropped in result.report.dropped:
        if dropped.duplicate_of is not None:
            merged.setdefault(dropped.duplicate_of, []).append({"index": dropped.index, "id": ids[dropped.index]})
    return [
        (
            chunk,
            {
                "source_id": ids[chunk.index],
                "source_start": start if isinstance(start := starts[chunk.index], int) and start >= 0 else None,
                "spans": list(map(list, chunk.spans)),
                "duplicates": merged.get(chunk.index, []),
                "route": result.report.route,
            },
        )
        for chunk in result.chunks
    ]
