"""What is left of a result that has gone: its tool, how it ended, and the way back. A JSON result leaves JSON."""

import json
import re

from trimetric.pipeline.marks import ELLIPSIS, aside

LINE = 100  # characters; a longer line is content, and no status
_STATUS_KEY = re.compile(r"(?i)status|state|error|success|^ok$|warning|message|(?:exit|return).?code|^result$")
_HAS_WORD = re.compile(r"\w")
_CLOSING_TAG = re.compile(r"</\w+>")


def looks_like_json(text: str) -> bool:
    return text.lstrip().startswith(("{", "["))


def read_json(text: str) -> object:
    """The object or array that the text is, or None."""
    try:
        return json.loads(text) if looks_like_json(text) else None
    except (ValueError, RecursionError):
        return None


def stub(text: str, tool: str, hint: str) -> str:
    note = f"{tool} result omitted{aside(hint)}".lstrip()
    if (value := read_json(text)) is not None:
        return json.dumps(_statuses(value) | {ELLIPSIS: note}, ensure_ascii=False)
    first, last = _edges(text)
    return "\n".join(filter(None, [first, f"{ELLIPSIS} {note}", last]))


def reference(text: str, call_id: str, tool: str) -> str:
    """For a result that repeats an earlier one."""
    note = f"the same as the result of {tool or 'the'} call {call_id} above"
    return f"{ELLIPSIS} {note}" if read_json(text) is None else json.dumps({ELLIPSIS: note}, ensure_ascii=False)


def outcome(text: str) -> str:
    """How the call ended, on one line, or nothing if the result does not say."""
    if len(text := text.strip()) <= LINE:
        return " ".join(text.split())
    if (value := read_json(text)) is not None:
        return ", ".join(f"{key}: {status}" for key, status in _statuses(value).items())
    return f" {ELLIPSIS} ".join(filter(None, map(str.strip, _edges(text))))


def _statuses(value: object) -> dict[str, object]:
    fields = value.items() if isinstance(value, dict) else ()
    return {key: each for key, each in fields if _STATUS_KEY.search(key) and len(str(each)) <= LINE}


def _edges(text: str) -> tuple[str, str]:
    """The first and the last line, where they are short. A command's status stands in one of them."""
    lines = [line for line in text.splitlines() if _HAS_WORD.search(line) and not _CLOSING_TAG.fullmatch(line)]
    first, last = (line if len(line) <= LINE else "" for line in (lines[0], lines[-1])) if lines else ("", "")
    return first, last if len(lines) > 1 else ""
