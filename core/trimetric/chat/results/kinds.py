"""Tells the few kinds of result that are treated apart from the rest."""

import re

from trimetric.chat.results.stubs import looks_like_json
from trimetric.chat.turns import Call

_PARAGRAPH = re.compile(r"^[^\W\d][^\t\n]{160,}[.!?。！？।؟][\"'”’)\]]?[ \r]*$", re.MULTILINE)
_PROSE_SHARE = 0.7  # the rest of a page is its headings and short lines
_LISTED_LINE = re.compile(r"^(?: *\d+[\t:→|-]|[ \t]{2}|\t)", re.MULTILINE)
_SOURCE_SHARE = 0.15  # of the lines; a file may be mostly imports, constants and comments
_MOST_READ = 20_000  # characters
_GUIDE = re.compile(
    r"(?i)skill|instruction|guideline|playbook|runbook|polic(?:y|ies)|rules|(?:agents|claude)\.md|contributing"
)
_JSON_FILE = re.compile(r'"(?!https?:)[^"]*\.jsonl?\b')
_NAMING = 200  # characters at the start of a call, where it names what it reads


def is_prose(text: str) -> bool:
    """Whether the text is mostly paragraphs. The test is strict, since only such text is pruned unasked."""
    return sum(map(len, _PARAGRAPH.findall(text))) >= _PROSE_SHARE * len(text)


def listed_share(text: str) -> float:
    """The share of the lines that are numbered or indented, as those of a source file are."""
    return len(_LISTED_LINE.findall(text)) / (text.count("\n") + 1)


def is_source(text: str) -> bool:
    return not looks_like_json(text) and listed_share(text[:_MOST_READ]) >= _SOURCE_SHARE


def loads_guide(call: Call) -> bool:
    """Whether the call fetches instructions for the agent, which hold for as long as the user's own do."""
    return bool(_GUIDE.search(call.name) or (".md" in call.arguments and _GUIDE.search(call.arguments[:_NAMING])))


def reads_json_file(call: Call) -> bool:
    """Such a result must keep its layout, or the agent's edits would not match the file."""
    return bool(_JSON_FILE.search(call.arguments[:_NAMING]))
