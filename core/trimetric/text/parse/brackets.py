"""Finds the members of JSON or a Python repr, with offsets, which `json` does not give.

Only strings, brackets and commas are read. Values are never decoded, so they stay as they were written.
"""

import json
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


def scan(text: str, start: int) -> tuple[Container | None, int]:
    """The container that opens at `start`, if its brackets match, and how far the scan read."""
    stack: list[Container] = []
    position = start
    for match in _DELIMITER.finditer(text, start):
        mark, position = match[1], match.end()
        if mark == ",":
            stack[-1].commas.append(position - 1)
        elif mark in _CLOSER:
            stack.append(Container(position - 1))
            if len(stack) > MAX_DEPTH:
                _refuse_if_json(text[start:position])
                break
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


def _refuse_if_json(opening: str) -> None:
    """Brackets also pile up in logs of cut-off payloads. Real JSON is faultless right up to where it was cut."""
    try:
        json.loads(opening, parse_int=str)
    except json.JSONDecodeError as error:
        if error.pos == len(opening):
            raise ValueError(f"JSON is nested more than {MAX_DEPTH} levels deep, which is the limit") from None
