"""A result in a terminal: the source, with the dropped text faint or in brackets."""

import os
import sys
from collections.abc import Iterable, Mapping

from trimetric.cli.terminal import printable
from trimetric.display import Marked

_BOLD, _FAINT, _GREEN, _PLAIN = "\x1b[1m", "\x1b[2m", "\x1b[1;32m", "\x1b[0m"


def explain(lines: Mapping[str, str], texts: Iterable[Marked]) -> str:
    has_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"

    def styled(text: str, style: str) -> str:
        text = printable(text)
        return f"{style}{text}{_PLAIN}" if has_colour else f"[-{text}-]" if style == _FAINT and text.strip() else text

    parts = [f"{styled(f'{name:<10}', _BOLD)}{printable(line)}\n" for name, line in lines.items()]
    parts.append(f"{styled('key       ', _BOLD)}{styled('kept', _GREEN)} {styled('dropped', _FAINT)}\n")
    for marked in texts:
        runs = "".join(styled(run, _GREEN if is_kept else _FAINT) for is_kept, run in marked.runs(fold=True))
        parts.append(f"\n{styled(f'── {marked.title}', _BOLD)}\n{runs}\n")
    return "".join(parts)
