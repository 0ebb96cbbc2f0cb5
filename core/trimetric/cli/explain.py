"""A view in a terminal: the source, with the dropped text faint or in brackets, and then the output."""

import os
import sys

from trimetric.cli.terminal import printable
from trimetric.display.view import Run, View

_BOLD, _FAINT, _GREEN, _CYAN, _PLAIN = "\x1b[1m", "\x1b[2m", "\x1b[1;32m", "\x1b[36m", "\x1b[0m"


def explain(view: View) -> str:
    has_colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"

    def styled(text: str, style: str) -> str:
        return f"{style}{printable(text)}{_PLAIN}" if has_colour else printable(text)

    def shown(run: Run) -> str:
        is_plain = run.is_kept or has_colour or not run.text.strip()
        return styled(run.text if is_plain else f"[-{run.text}-]", _GREEN if run.is_kept else _FAINT)

    lines = [styled(f"{name:<14}", _BOLD) + printable(line) for name, line in view.facts.items()]
    key = f"{shown(Run(True, 'kept'))} and {shown(Run(False, 'dropped'))}. {view.legend}"
    lines.append(styled(f"{'key':<14}", _BOLD) + key)
    for marked in view.texts:
        lines += "", styled(f"── {marked.title}", _BOLD)
        for reason, runs in marked.passages(fold=True):
            if reason:
                lines.append(styled(f"» {reason}", _CYAN))
            lines.append("".join(map(shown, runs)))
    if view.output is not None:
        lines += "", styled("── What the model gets", _BOLD), printable(view.output)
    return "\n".join(lines) + "\n"
