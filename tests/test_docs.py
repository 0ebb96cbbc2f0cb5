"""Every Python block in the README and the manual runs, and so does the example."""

import re
import runpy
from pathlib import Path

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.language_models import FakeListChatModel
from langchain_core.vectorstores import InMemoryVectorStore
from llama_index.core import Document, MockEmbedding, VectorStoreIndex
from llama_index.core.llms import MockLLM

ROOT = Path(__file__).parent.parent
SECTIONS = (ROOT / "examples/handbook.md").read_text(encoding="utf-8").split("\n## ")
BLOCKS = {
    page.name: blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("page", BLOCKS)
def test_code_blocks_run(page):
    if page == "engines.md":
        pytest.importorskip("transformers")
    sources = [{"source": "handbook.md"}] * len(SECTIONS)
    given = {
        "chunks": SECTIONS,
        "store": InMemoryVectorStore.from_texts(SECTIONS, DeterministicFakeEmbedding(size=8), sources),
        "index": VectorStoreIndex([Document(text=text) for text in SECTIONS], embed_model=MockEmbedding(embed_dim=4)),
        "llm": MockLLM(),
        "chat_model": FakeListChatModel(responses=["Yes."]),
        "tools": [],
    }
    names = dict(given)
    for block in BLOCKS[page]:
        exec(block, names)
    assert len(names) > len(given)


def test_the_example_answers_through_both_frameworks(capsys):
    runpy.run_path(str(ROOT / "examples/retrieval.py"), run_name="__main__")
    assert capsys.readouterr().out.count("refunded in full. However, this does not apply to regatta week.") == 2
