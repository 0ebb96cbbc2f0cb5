"""The notebooks run, in a real kernel."""

import ast
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from trimetric.errors import has_neural_extra

NOTEBOOKS = Path(__file__).parent.parent / "notebooks"
NEEDS_MODELS = pytest.mark.skipif(not has_neural_extra(), reason="needs the neural extra")


@pytest.mark.parametrize(
    "name", ["langchain", "llamaindex", pytest.param("calibrate_and_evaluate", marks=NEEDS_MODELS)]
)
def test_it_runs_and_shows_a_result(name):
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": str(NOTEBOOKS)}}).execute()
    shown = [
        output.get("data", {}).get("text/html", "") for cell in notebook.cells for output in cell.get("outputs", ())
    ]
    assert 'class="trimetric' in "".join(shown)


def test_the_gpu_notebook_is_valid_python():
    cells = [cell.source for cell in nbformat.read(NOTEBOOKS / "colab_t4.ipynb", 4).cells if cell.cell_type == "code"]
    assert all(ast.parse(source).body for source in cells if not source.startswith(("!", "%")))
