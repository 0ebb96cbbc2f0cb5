"""The `trimetric` command."""

import argparse
import sys
from collections.abc import Sequence
from importlib.metadata import version

from pydantic import ValidationError

from trimetric.cli import calibrate, compress, doctor, evaluate, serve
from trimetric.cli.terminal import printable
from trimetric.errors import EngineError, ModelError


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="trimetric", description="Fit text into a token budget.")
    parser.add_argument("--version", action="version", version=f"trimetric {version('trimetric')}")
    commands = parser.add_subparsers(title="commands", required=True)
    for name, command in (
        ("compress", compress),
        ("eval", evaluate),
        ("calibrate", calibrate),
        ("serve", serve),
        ("doctor", doctor),
    ):
        command.add_arguments(commands.add_parser(name, help=command.__doc__, description=command.__doc__))
    arguments = parser.parse_args(argv)
    try:
        arguments.run(arguments)
    except BrokenPipeError:  # the reader, such as `head`, has what it wants
        sys.stdout = None
    except KeyboardInterrupt:
        return 130
    except (OSError, ValueError, ImportError, EngineError, ModelError) as error:
        print(f"trimetric: error: {printable(_describe(error))}", file=sys.stderr)
        return 2
    return 0


def _describe(error: Exception) -> str:
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    message = first["msg"].removeprefix("Value error, ")
    return f"--{str(first['loc'][0]).replace('_', '-')}: {message}" if first["loc"] else message
