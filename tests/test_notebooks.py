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


def gpu_notebook_code():
    return [cell.source for cell in nbformat.read(NOTEBOOKS / "colab_t4.ipynb", 4).cells if cell.cell_type == "code"]


def test_the_gpu_notebook_is_valid_python():
    assert all(ast.parse(source).body for source in gpu_notebook_code() if not source.startswith(("!", "%")))


def test_the_gpu_notebook_begins_by_checking_the_driver(tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path))
    first_cell = gpu_notebook_code()[0].replace("/usr/local", str(tmp_path))

    def run_with_driver(version):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\necho {version}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
        exec(first_cell, {})

    with pytest.raises(RuntimeError, match="no GPU"):
        exec(first_cell, {})
    with pytest.raises(RuntimeError, match=r"550\.54\.15 is too old.*cuda-compat-13-0"):
        run_with_driver("550.54.15")
    run_with_driver("580.82.07")
    assert "is ready" in capsys.readouterr().out
