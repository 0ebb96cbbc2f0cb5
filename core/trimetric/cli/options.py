"""The options that several commands have."""

import argparse
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any, get_args

from trimetric.compressor import Compressor
from trimetric.engines.engine import Engine, get_engine
from trimetric.engines.interface import BackendName
from trimetric.models.profiles import ProfileName
from trimetric.settings import ContentType, RouteChoice

ENGINE_OPTIONS = ("backend", "base_url", "api_key", "window", "gpu_memory_utilization", "options")


def add_model_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--tokenizer", help="a tiktoken encoding, or a Hugging Face model or folder")
    parser.add_argument("--profile", help=f"{', '.join(get_args(ProfileName))}, or a calibration file")
    parser.add_argument("--protect", action="append", metavar="REGEX", help="text to keep whole; may be repeated")


def add_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-n", "--max-tokens", type=int, help="a ceiling; without --ratio also the target")
    parser.add_argument("--ratio", type=ratio, help="the share to keep, or auto")
    parser.add_argument("--confidence", type=float, help="the probability of keeping the evidence to aim for")
    parser.add_argument("--content-type", choices=get_args(ContentType))
    parser.add_argument("--route", choices=get_args(RouteChoice))
    add_model_settings(parser)


def ratio(value: str) -> float | str:
    return value if value == "auto" else float(value)


def given(arguments: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name, None)) is not None}


def compressor_from(arguments: argparse.Namespace) -> Compressor:
    return Compressor(**given(arguments, Compressor.model_fields))


def add_engine(parser: argparse.ArgumentParser, required: bool) -> None:
    group = parser.add_argument_group("the model that reads the compressed text")
    group.add_argument("--model", required=required)
    group.add_argument("--backend", choices=get_args(BackendName))
    group.add_argument("--base-url", help="of an OpenAI-compatible server")
    group.add_argument("--api-key", help="for that server")
    group.add_argument("--window", type=int)
    group.add_argument("--gpu-memory-utilization", type=float)
    group.add_argument("--options", type=json.loads, help="a JSON object of further arguments for the backend")


def engine_from(arguments: argparse.Namespace) -> Engine:
    return get_engine(arguments.model, **given(arguments, ENGINE_OPTIONS))


def check_output(option: str, output: Path, suffix: str, inputs: Iterable[str | Path]) -> None:
    """Before any slow work."""
    if output.suffix != suffix or output.resolve() in [Path(path).resolve() for path in inputs]:
        raise ValueError(f"{option} must be a {suffix} file, and not one of the inputs")
    if not output.parent.is_dir():
        raise ValueError(f"{option}: there is no folder {output.parent}")
