"""The node postprocessor."""

from typing import Any

from llama_index.core.postprocessor.types import BaseNodePostprocessor
from llama_index.core.schema import (
    BaseNode,
    ImageNode,
    MediaResource,
    MetadataMode,
    Node,
    NodeWithScore,
    QueryBundle,
    TextNode,
)

from llamaindex_trimetric.component import StoredWhole
from trimetric.adapters import METADATA_KEY, DocumentKeywords, Frame, source_notes


class TriMetricPostprocessor(StoredWhole, DocumentKeywords, BaseNodePostprocessor):
    """Fits retrieved nodes, with the metadata that the model sees of them, into a token budget.

    Example:
        engine = index.as_query_engine(node_postprocessors=[TriMetricPostprocessor(max_tokens=2000)])
    """

    @classmethod
    def class_name(cls) -> str:
        return "TriMetricPostprocessor"

    def _postprocess_nodes(
        self, nodes: list[NodeWithScore], query_bundle: QueryBundle | None = None
    ) -> list[NodeWithScore]:
        for index, scored in enumerate(nodes):
            if not isinstance(scored, NodeWithScore):
                raise TypeError(f"nodes[{index}] must be a NodeWithScore, not {type(scored).__name__}")
        sources = [scored.node for scored in nodes]
        texts = [node.get_content() for node in sources]
        media = [_is_media(node) for node in sources]
        result = self._compress(
            texts,
            query_bundle.query_str if query_bundle else None,
            [scored.score for scored in nodes],
            [index for index, node in enumerate(sources) if media[index] or (self.pin and self.pin(node))],
            self._frame(sources),
        )
        ids = [node.id_ for node in sources]
        starts = [node.start_char_idx if isinstance(node, TextNode) else None for node in sources]
        kept = []
        for chunk, note in source_notes(result, ids, starts):
            scored = nodes[chunk.index]
            if not media[chunk.index]:
                changes = _note_changes(scored.node, note)
                if chunk.text != texts[chunk.index]:
                    changes |= _text_changes(scored.node, chunk.text)
                scored = scored.model_copy(update={"node": scored.node.model_copy(update=changes)})
            kept.append(scored)
        return kept

    def _frame(self, nodes: list[BaseNode]) -> Frame | None:
        if render := self.render:
            return lambda index, text: render(nodes[index].model_copy(update=_text_changes(nodes[index], text)))
        labels = [node.get_metadata_str(MetadataMode.LLM) if node.metadata else "" for node in nodes]
        if not any(labels):
            return None
        # What `get_content(MetadataMode.LLM)` gives, without building a node for every text that is tried.
        labels = [
            label.strip() if isinstance(node, TextNode) else label for node, label in zip(nodes, labels, strict=True)
        ]
        templates = [getattr(node, "text_template", "{content}") for node in nodes]
        return lambda index, text: (
            templates[index].format(content=text, metadata_str=labels[index]).strip() if labels[index] else text
        )


def _is_media(node: BaseNode) -> bool:
    if isinstance(node, Node):
        return bool(node.image_resource or node.audio_resource or node.video_resource or not node.text_resource)
    return isinstance(node, ImageNode) or not isinstance(node, TextNode)


def _text_changes(node: BaseNode, text: str) -> dict[str, Any]:
    """The embedding and the offsets described the old text."""
    if isinstance(node, TextNode):
        return {"text": text, "embedding": None, "start_char_idx": None, "end_char_idx": None}
    return {"text_resource": MediaResource(text=text), "embedding": None}


def _note_changes(node: BaseNode, note: dict[str, Any]) -> dict[str, Any]:
    return {
        "metadata": node.metadata | {METADATA_KEY: note},
        "relationships": dict(node.relationships),
        "excluded_llm_metadata_keys": _hiding_note(node.excluded_llm_metadata_keys),
        "excluded_embed_metadata_keys": _hiding_note(node.excluded_embed_metadata_keys),
    }


def _hiding_note(keys: list[str]) -> list[str]:
    return list(keys) if METADATA_KEY in keys else [*keys, METADATA_KEY]
