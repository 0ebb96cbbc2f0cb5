import asyncio
import copy
import pickle

import pytest
from llama_index.core import Document, MockEmbedding, VectorStoreIndex
from llama_index.core.llms import MockLLM
from llama_index.core.query_engine import CitationQueryEngine
from llama_index.core.schema import ImageNode, MetadataMode, NodeRelationship, NodeWithScore, RelatedNodeInfo, TextNode

import samples
from llamaindex_trimetric import TriMetricPostprocessor
from trimetric import collect_reports

FACT = "The lighthouse key is kept at the bakery."
QUESTION = "Where is the lighthouse key kept?"
TEXTS = samples.hidden_in_prose(FACT)


def shown(nodes):
    return "\n\n".join(scored.node.get_content(MetadataMode.LLM) for scored in nodes)


@pytest.fixture
def nodes():
    return [
        NodeWithScore(
            node=TextNode(
                text=text,
                id_=f"node-{index}",
                metadata={"file": f"notes/{index}.txt"},
                embedding=[1.0],
                start_char_idx=500,
                end_char_idx=500 + len(text),
                relationships={NodeRelationship.SOURCE: RelatedNodeInfo(node_id="source")},
            ),
            score=0.5 - index / 10,
        )
        for index, text in enumerate(TEXTS)
    ]


@pytest.fixture
def index():
    documents = [Document(text=text, metadata={"file": f"notes/{number}.txt"}) for number, text in enumerate(TEXTS)]
    return VectorStoreIndex.from_documents(documents, embed_model=MockEmbedding(embed_dim=4))


def test_a_real_query_engine_sync_and_async(index):
    postprocessor = TriMetricPostprocessor(max_tokens=70)
    engine = index.as_query_engine(llm=MockLLM(), similarity_top_k=3, node_postprocessors=[postprocessor])
    with collect_reports() as reports:
        response = engine.query(QUESTION)
        assert str(asyncio.run(engine.aquery(QUESTION))) == str(response)
    prompt = str(response)  # this LLM repeats its prompt
    assert FACT in prompt
    assert shown(response.source_nodes) in prompt
    assert "trimetric" not in prompt
    assert [report.tokens_out for report in reports] == [samples.count(shown(response.source_nodes))] * 2
    assert 60 < reports[0].tokens_out <= 70


def test_outputs_are_copies_that_keep_their_identity(nodes):
    before = copy.deepcopy(nodes)
    (kept,) = TriMetricPostprocessor(max_tokens=18).postprocess_nodes(nodes, query_str=QUESTION)
    assert (kept.node_id, kept.score, kept.text, kept.node.ref_doc_id) == ("node-1", 0.4, FACT, "source")
    assert (kept.node.embedding, kept.node.start_char_idx, kept.node.end_char_idx) == (None, None, None)
    note = kept.metadata["trimetric"]
    assert (note["source_start"], note["route"]) == (500, "lexical")
    assert [TEXTS[1][start:end] for start, end in note["spans"]] == [FACT]
    assert "trimetric" not in kept.node.get_content(MetadataMode.EMBED)
    assert nodes == before


@pytest.mark.parametrize("kind", [TextNode, Document])
def test_the_budget_counts_visible_metadata(kind):
    metadata = {"title": "Notes {on} the harbour " * 3, "secret": "x " * 500}
    nodes = [
        NodeWithScore(node=kind(text=text, metadata=metadata, excluded_llm_metadata_keys=["secret"])) for text in TEXTS
    ]
    for ceiling in range(1, 200, 9):
        kept = TriMetricPostprocessor(max_tokens=ceiling).postprocess_nodes(nodes, query_str=QUESTION)
        assert samples.count(shown(kept)) <= ceiling
        assert ceiling < 40 or FACT in shown(kept)


def test_the_same_text_under_other_metadata_is_not_a_duplicate():
    nodes = [NodeWithScore(node=TextNode(text=TEXTS[1], metadata={"town": town})) for town in ("Ayr", "Rye")]
    kept = TriMetricPostprocessor(max_tokens=40).postprocess_nodes(nodes, query_str=QUESTION)
    assert [FACT in scored.text for scored in kept] == [True, True]


def test_images_pass_through_and_a_query_is_optional(nodes):
    image = NodeWithScore(node=ImageNode(image="aGk=", text="A map of the harbour."))
    kept = TriMetricPostprocessor(max_tokens=50, trust="scores").postprocess_nodes([nodes[0], image, nodes[1]])
    assert kept[1] is image
    assert samples.count(shown(kept)) <= 50


def test_citation_labels_count_with_render(index):
    def cited(node):
        return node.model_copy(update={"text": f"Source 99:\n{node.text}\n"}).get_content(MetadataMode.LLM)

    postprocessor = TriMetricPostprocessor(max_tokens=90, render=cited)
    engine = CitationQueryEngine.from_args(
        index, llm=MockLLM(), similarity_top_k=3, node_postprocessors=[postprocessor]
    )
    response = engine.query(QUESTION)
    assert FACT in shown(response.source_nodes)
    assert 70 <= samples.count(shown(response.source_nodes)) <= 90  # at most one sentence short


def test_it_can_be_stored_and_is_not_changed_by_a_failed_pickle():
    postprocessor = TriMetricPostprocessor(max_tokens=30, protect=["B-1"])
    for restored in (
        pickle.loads(pickle.dumps(postprocessor)),
        TriMetricPostprocessor.from_json(postprocessor.to_json()),
    ):
        assert restored.to_dict() == postprocessor.to_dict()
    rendering = postprocessor.with_options(render=lambda node: node.text)
    with pytest.raises((pickle.PicklingError, AttributeError)):
        pickle.dumps(rendering)
    assert rendering.render is not None
    with pytest.raises(ValueError, match="max_token"):
        TriMetricPostprocessor(max_token=5)
