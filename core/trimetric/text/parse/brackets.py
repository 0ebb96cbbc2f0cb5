"""Finds the members of JSON or a Python repr, with offsets, which `json` does not give.

Only strings, brackets and commas are read. Values are never decoded, so they stay as they were written.
"""

import re
from dataclasses import dataclass, field

MAX_DEPTH = 200
SMALL = 240  # characters; a value up to this size stays whole

STRING = r""""(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?"""
# Each match skips, inside the regex engine, everything up to the next bracket or comma.
_DELIMITER = re.compile(rf"""(?:[^"'\[\]{{}}(),]++|{STRING})*+([\[\]{{}}(),]|\Z)""")
_CLOSER = {"[": "]", "{": "}", "(": ")"}


@dataclass(slots=True)
class Container:
    start: int
    end: int = 0
    commas: list[int] = field(default_factory=list)
    large: list["Container"] = field(default_factory=list)  # the nested containers that are worth opening
    is_opaque: bool = False  # it is nested too deeply to open


def scan(text: str, start: int, stop: int) -> tuple[Container | None, int]:
    """The container that opens at `start`, if its brackets match, and how far the scan read."""
    stack: list[Container] = []
    position, too_deep = start, 0
    for match in _DELIMITER.finditer(text, start, stop):
        mark, position = match[1], match.end()
        if too_deep or (mark in _CLOSER and len(stack) == MAX_DEPTH):
            too_deep += (mark in _CLOSER) - (mark in _CLOSER.values())
            stack[0].is_opaque = True
        elif mark == ",":
            stack[-1].commas.append(position - 1)
        elif mark in _CLOSER:
            stack.append(Container(position - 1))
        elif mark != _CLOSER[text[stack[-1].start]]:
            break
        else:
            closed = stack.pop()
            closed.end = position
            if not stack:
                return closed, position
            if position - closed.start > SMALL and mark != ")":
                stack[-1].large.append(closed)
    return None, position
