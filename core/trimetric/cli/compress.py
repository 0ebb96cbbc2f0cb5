"""Compress files or standard input. The text goes to stdout and a summary to stderr."""

import argparse
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import get_args

from trimetric.cli.terminal import write_text
from trimetric.compressor import Compressor
from trimetric.policy import ContentType
from trimetric.request import MAX_BYTES
from trimetric.router.algorithm import Route
from trimetric.router.profiles import ProfileName

STDIN = "-"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="*", metavar="FILE", help="UTF-8 text, one chunk each; - or none is stdin")
    parser.add_argument("-q", "--query", help="the question that the text is for")
    parser.add_argument("-n", "--max-tokens", type=int, help="a ceiling; without --ratio also the target")
    parser.add_argument("--ratio", type=ratio, help="the share to keep, or auto")
    parser.add_argument("--tokenizer", help="a tiktoken encoding, or a Hugging Face model or folder")
    parser.add_argument("--content-type", choices=get_args(ContentType))
    parser.add_argument("--route", choices=["auto", *get_args(Route)])
    parser.add_argument("--profile", help=f"{', '.join(get_args(ProfileName))}, or a calibration file")
    parser.add_argument("--protect", action="append", metavar="REGEX", help="text to keep whole; may be repeated")
    parser.add_argument("--json", action="store_true", help="print the text, its offsets and the report as JSON")
    parser.set_defaults(run=run)


def ratio(value: str) -> float | str:
    return value if value == "auto" else float(value)


def run(arguments: argparse.Namespace) -> None:
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    compressor = Compressor(**{name: given[name] for name in given.keys() & Compressor.model_fields.keys()})
    names = arguments.files or [STDIN]
    chunks, room = [], MAX_BYTES
    for name in names:
        chunks.append(read_text(name, room))
        room -= len(chunks[-1])
    result = compressor.compress(chunks, arguments.query)
    if arguments.json:
        kept = [{"file": names[chunk.index]} | asdict(chunk) for chunk in result.chunks]
        print(json.dumps({"text": result.text, "chunks": kept, "report": result.report.to_dict()}), flush=True)
    else:
        write_text(result.text)
    print(result.report, file=sys.stderr)


def read_text(name: str, room: int) -> str:
    """Any line ends read as `\\n`, so that a file gives the same result wherever it was saved."""
    label = "standard input" if name == STDIN else name
    source = sys.stdin.fileno() if name == STDIN else Path(name)
    try:
        with open(source, encoding="utf-8-sig", closefd=name != STDIN) as file:
            text = file.read(room + 1)
    except UnicodeDecodeError as error:
        raise ValueError(f"{label} is not UTF-8 text ({error.reason}); save it as UTF-8") from None
    if len(text) > room:
        raise ValueError(f"{label} takes the input past the limit of {MAX_BYTES // 2**20} MB")
    if "\0" in text:
        raise ValueError(f"{label} has NUL bytes, so it is binary or UTF-16; save it as UTF-8 text")
    return text
