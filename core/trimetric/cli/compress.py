"""Compress files or standard input. The text goes to stdout and a summary to stderr."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path

from trimetric import display
from trimetric.cli import options
from trimetric.cli.explain import explain
from trimetric.cli.terminal import write_bytes, write_text
from trimetric.pipeline.request import MAX_BYTES
from trimetric.result import facts, marked_chunks
from trimetric.text.files import as_text, read_bytes

STDIN = "-"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="UTF-8 text, one chunk each; - or none is stdin")
    parser.add_argument("-q", "--query", help="the question that the text is for")
    options.add_settings(parser)
    views = parser.add_mutually_exclusive_group()
    views.add_argument("--json", action="store_true", help="print the text, its offsets and the report as JSON")
    views.add_argument("--explain", action="store_true", help="print the source, with what was dropped marked")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write that view as a page")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    compressor, names = options.compressor_from(arguments), arguments.files or [STDIN]
    if arguments.html:
        options.check_output("--html", arguments.html, ".html", names)
    result = compressor.compress(_read_chunks(names), arguments.query)
    if arguments.html:
        body = display.explanation(facts(result.report, result.query), marked_chunks(result, names), fold=False)
        arguments.html.write_text(display.page("Trimetric", body), encoding="utf-8")
    if arguments.explain:
        write_bytes(explain(facts(result.report, result.query), marked_chunks(result, names)))
        return
    if arguments.json:
        kept = [{"file": names[chunk.index]} | asdict(chunk) for chunk in result.chunks]
        print(json.dumps({"text": result.text, "chunks": kept, "report": result.report.to_dict()}), flush=True)
    else:
        write_text(result.text)
    print(result.report, file=sys.stderr)


def _read_chunks(names: list[str]) -> list[str]:
    chunks, room = [], MAX_BYTES
    for name in names:
        label = "standard input" if name == STDIN else name
        content = sys.stdin.buffer.read(room + 1) if name == STDIN else read_bytes(Path(name), room + 1)
        if (room := room - len(content)) < 0:
            raise ValueError(f"{label} takes the input past the limit of {MAX_BYTES // 2**20} MB")
        chunks.append(as_text(content, label))
    return chunks
