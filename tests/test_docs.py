"""Every code block in the README and the manual runs, and so does the example."""

import os
import re
import runpy
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.language_models import FakeListChatModel
from langchain_core.vectorstores import InMemoryVectorStore
from llama_index.core import Document, MockEmbedding, VectorStoreIndex
from llama_index.core.llms import MockLLM

from echo_server import echo_server
from pools import running_pool

ROOT = Path(__file__).parent.parent
SECTIONS = (ROOT / "examples/handbook.md").read_text(encoding="utf-8").split("\n## ")
PAGES = {page.name: page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
NEEDS = {"engines.md": "transformers", "service.md": "ray"}
POOL = "http://127.0.0.1:8377"
VLLM_SERVER = "http://127.0.0.1:8000/v1"
# CI itself runs these, and the pool's and the calibration's own tests run the rest.
RUN_ELSEWHERE = ("make ", "pip install ", "trimetric serve ", "trimetric calibrate ")


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", PAGES[page], re.DOTALL)


@pytest.fixture
def folder(page, tmp_path, monkeypatch):
    if page in NEEDS:
        pytest.importorskip(NEEDS[page])
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")])
def test_commands_run(page, folder):
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for line in "".join(blocks(page, "sh")).splitlines():
        assert line.startswith(RUN_ELSEWHERE) or subprocess.run(line, shell=True, env=os.environ | path).returncode == 0


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_python_blocks_run(page, folder):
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
    with ExitStack() as stack:
        url = stack.enter_context(running_pool(log=folder / "log")).url if POOL in PAGES[page] else POOL
        server = stack.enter_context(echo_server())
        for block in blocks(page, "python"):
            exec(block.replace(POOL, url).replace(VLLM_SERVER, server.url), names)
    assert len(names) > len(given)


def test_the_example_answers_through_both_frameworks(capsys):
    runpy.run_path(str(ROOT / "examples/retrieval.py"), run_name="__main__")
    assert capsys.readouterr().out.count("refunded in full. However, this does not apply to regatta week.") == 2
