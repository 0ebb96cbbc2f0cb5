import json
import os
import pty
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import samples
from trimetric.cli import main

COMMAND = [str(Path(sys.executable).with_name("trimetric")), "compress"]
TEXT = f"# Café\n\n{samples.prose(12)}\n\n{samples.orders_csv()}\n"
ASK = ["--query", "What is the state of B-4117?", "--max-tokens", "80", "--profile", "lexical"]


@pytest.fixture
def run(tmp_path, capfd):
    def run(content, *options):
        (tmp_path / "input.txt").write_bytes(content)
        return main(["compress", str(tmp_path / "input.txt"), *options]), *capfd.readouterr()

    return run


def test_text_goes_to_stdout_and_one_line_to_stderr(run):
    status, output, summary = run(TEXT.encode(), *ASK)
    assert status == 0
    assert "B-4117,Shop 17,sent,17" in output
    assert summary.count("\n") == 1
    assert f"-> {samples.count(output)} tokens" in summary


def test_a_lower_confidence_keeps_less(run):
    text = "\n\n".join(samples.passages(20, 10)).encode()
    ask = ["--query", "Who stores the linen?", "--profile", "lexical", "--ratio", "0.02", "--confidence"]
    assert len(run(text, *ask, "0.6")[1]) < len(run(text, *ask, "0.95")[1])


def test_json_gives_offsets_and_the_report(run):
    result = json.loads(run(TEXT.encode(), *ASK, "--json")[1])
    (chunk,) = result["chunks"]
    assert chunk["file"].endswith("input.txt")
    assert all(TEXT[start:end] in result["text"] for start, end in chunk["spans"])
    assert result["report"]["route"] == "lexical"


def test_standard_input_in_any_locale(run):
    environment = os.environ | {"LC_ALL": "C", "PYTHONIOENCODING": "ascii"}
    output = subprocess.check_output([*COMMAND, *ASK], input=TEXT.encode(), env=environment)
    assert output.decode() == run(TEXT.encode(), *ASK)[1]


@pytest.mark.parametrize(
    "saved", [TEXT.encode("utf-8-sig"), *(TEXT.replace("\n", end).encode() for end in ("\r\n", "\r"))]
)
def test_a_file_gives_the_same_result_however_it_was_saved(run, saved):
    assert run(saved, *ASK) == run(TEXT.encode(), *ASK)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (TEXT.encode("cp1252"), [], "input.txt is not UTF-8"),
        (TEXT.encode("utf-16"), [], "input.txt is not UTF-8"),
        ("plain".encode("utf-16-le"), [], "binary or UTF-16"),
        (b"%PDF-1.4\n", [], "input.txt is a PDF"),
        (b"x" * (2**25 + 1), [], "limit of 32 MB"),
        (b"", ["missing.txt"], "missing.txt"),
        (b"", ["--max-tokens", "0"], "--max-tokens: "),
        (b"", ["--protect", "("], "--protect: "),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_one_line_that_names_the_cause(run, content, options, message):
    status, output, error = run(content, *options)
    assert (status, output, error.count("\n")) == (2, "", 1)
    assert message in error


def test_control_characters_reach_a_terminal_as_text():
    screen, terminal = pty.openpty()
    subprocess.run(COMMAND, input=b"red \x1b[31m alert", stdout=terminal, check=True)
    assert os.read(screen, 100) == b"red \\x1b[31m alert\r\n"
    os.close(screen)
    os.close(terminal)


def test_it_tells_its_version(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["--version"])
    assert capsys.readouterr().out == f"trimetric {version('trimetric')}\n"
