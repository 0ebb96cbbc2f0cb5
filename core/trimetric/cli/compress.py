"""Compress files or standard input. The text goes to stdout and a summary to stderr."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from trimetric.cli import options
from trimetric.cli.explain import explain
from trimetric.cli.terminal import write_bytes, write_text
from trimetric.compressor import Compressor
from trimetric.display.pages import view_page
from trimetric.pipeline.request import MAX_BYTES
from trimetric.result import ChatResult, Result
from trimetric.text.files import as_text, read_bytes

STDIN = "-"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="UTF-8 text, one chunk each; - or none is stdin")
    subject = parser.add_mutually_exclusive_group()
    subject.add_argument("-q", "--query", help="the question that the text is for")
    subject.add_argument("--messages", action="store_true", help="the file is a conversation, as a JSON list")
    options.add_settings(parser)
    views = parser.add_mutually_exclusive_group()
    views.add_argument("--json", action="store_true", help="print the text, its offsets and the report as JSON")
    views.add_argument("--explain", action="store_true", help="print what was kept and dropped, and why")
    parser.add_argument("--html", type=Path, metavar="FILE", help="also write that view as a page")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    compressor, names = options.compressor_from(arguments), arguments.files or [STDIN]
    if arguments.html:
        options.check_output("--html", arguments.html, ".html", names)
    chunks = _read_chunks(names)
    result = (
        _fit_conversation(compressor, chunks) if arguments.messages else compressor.compress(chunks, arguments.query)
    )
    if arguments.html or arguments.explain:
        view = result.view(names) if isinstance(result, Result) else result.view()
        if arguments.html:
            arguments.html.write_text(view_page(view), encoding="utf-8")
        if arguments.explain:
            write_bytes(explain(view))
            return
    if arguments.json:
        print(json.dumps(_content(result, names) | {"report": result.report.to_dict()}), flush=True)
    elif isinstance(result, Result):
        write_text(result.text)
    else:
        write_text(json.dumps(result.messages, ensure_ascii=False, indent=1) + "\n")
    print(result.report, file=sys.stderr)


def _fit_conversation(compressor: Compressor, texts: list[str]) -> ChatResult:
    if len(texts) > 1:
        raise ValueError("--messages takes one file")
    try:
        return compressor.compress_messages(json.loads(texts[0]))
    except (json.JSONDecodeError, RecursionError, TypeError) as error:
        raise ValueError(f"--messages needs a JSON list of messages ({error})") from None


def _content(result: Result | ChatResult, names: list[str]) -> dict[str, Any]:
    if isinstance(result, ChatResult):
        return {"messages": result.messages}
    return {"text": result.text, "chunks": [{"file": names[chunk.index]} | asdict(chunk) for chunk in result.chunks]}


def _read_chunks(names: list[str]) -> list[str]:
    chunks, room = [], MAX_BYTES
    for name in names:
        label = "standard input" if name == STDIN else name
        content = sys.stdin.buffer.read(room + 1) if name == STDIN else read_bytes(Path(name), room + 1)
        if (room := room - len(content)) < 0:
            raise ValueError(f"{label} takes the input past the limit of {MAX_BYTES // 2**20} MB")
        chunks.append(as_text(content, label))
    return chunks
