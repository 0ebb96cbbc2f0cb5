"""Finds code and display formulas, whether fenced, bare or with line numbers."""

import re

from trimetric.text.parse.lines import Lines, indent_of
from trimetric.text.parse.members import SMALL, Block, toggles_string
from trimetric.text.units import NO_UNIT, Kind, Units

FENCE = r"[ \t]{0,40}+(?:`{3,}+[^`]*+$|~{3,}+[\w ]*+$|\$\$[^$]*+$|\\\[$|\\begin\{|<(?:pre|script|style)\b)"
BARE = r"""(?:
      [ \t]{0,40}+(?:
          (?:async\ )?def\ \w+\( | class\ \w+(?:[(:]|.{0,200}\{$) | @[\w.]+(?:\(|$) | \#include\ ?[<"] | \#!/
        | import\ (?:[\w.]+(?:\ as\ \w+)?;?$|.{1,200}\ from\ ["']) | from\ [\w.]+\ import\ [\w(*]
        | (?:export\ )?(?:const|let|var)\ \w+\ ?[=:] | (?:SELECT\ [\w.*]+(?:,|\(|\ FROM|$)|CREATE\ TABLE\b)
        | (?:(?:if|elif|while)\ .{0,200}[=<>(\[_]|for\ [\w, ]{1,60}\ in\ \S|with\ \S{1,99}\().{0,200}:$ | try:$
        | [A-Za-z_][\w.\[\]]{0,80}+\ [-+]?=\ .{0,300}[(\[{)\];]$
        | [A-Za-z.\#][^"{]{0,200}+(?<!:\ )\{$
      )
    | (?:\ {4}|\t)[ \t]{0,40}+(?:[^\s(=]{1,80}+(?:\ =\ |\(.{0,300}[);]$)
        | (?:return|raise|await)\ .{0,200}[()\]_] | \"\"\")
)"""
_BARE = re.compile(BARE, re.VERBOSE)
GUTTER = r"[ ]{0,8}+(?P<number>\d{1,7}+)(?:\t|→|:(?!\d)|[ ]?[|│]|$)"
_GUTTER = re.compile(GUTTER)
_OPENER = re.compile(r"`+|~+|\$\$|\\\[|\\begin\{[^}]{0,40}\}?|<\w+")
_STATEMENT = re.compile(
    r"[\s})\]{#]|//|/\*|\"\"\""
    r"|(?:else|elif|except|finally|return|end|FROM|WHERE|GROUP|ORDER|JOIN|LEFT|LIMIT|HAVING|AND)\b"
    r"|[\w.\[\], ]{1,80}?(?:\(|[-+]?= )|.*[;{}]$"
)
_AFTER_BLANK = re.compile(r"[ \t}]|//|/\*|\"\"\"|[\w.]+(?: = |\().*[^.]$|.*[;{]$")
_NOT_CODE = re.compile(r"#{2,6} |\s*(?:```|~~~)")
_MIN_NUMBERED, _MAX_FLAT_BLOCK = 3, 60  # lines


def line_number(row: str) -> int | None:
    return int(gutter["number"]) if (gutter := _GUTTER.match(row)) else None


def is_small(lines: Lines, first: int, stop: int) -> bool:
    return lines.starts[stop] - lines.starts[first] <= SMALL


def numbered_end(lines: Lines, index: int) -> int | None:
    """The line after a listing whose numbers count up from here, if there is one."""
    number, stop = line_number(lines.rows[index]) or 0, index + 1
    while stop - index < _MIN_NUMBERED and line_number(lines.at(stop)) == number + stop - index:
        stop += 1
    if stop - index < _MIN_NUMBERED or all(row.strip().isdecimal() for row in lines.rows[index:stop]):
        return None
    while line_number(lines.at(stop)) is not None:
        stop += 1
    return stop


def bare_extent(lines: Lines, index: int, earliest: int) -> tuple[int, int]:
    """The lines of the code around this one. A chunk may begin in the middle of a function."""
    first, stop = index, index + 1
    for above in range(index - 1, earliest - 1, -1) if indent_of(lines.rows[index]) else ():
        if row := lines.rows[above]:
            if not indent_of(row):
                break
            first = above
    in_string = False
    while (following := lines.next_filled(stop)) < len(lines):
        if lines.rows[stop - 1].endswith("{") and not indent_of(lines.rows[following]):  # a PDF loses indentation
            closers = (at for at in range(following, following + _MAX_FLAT_BLOCK) if lines.at(at).startswith("}"))
            following = next(closers, following)
        row = lines.rows[following]
        goes_on = (_AFTER_BLANK if following > stop else _STATEMENT).match(row) or _BARE.match(row)
        if not in_string and (not goes_on or _NOT_CODE.match(row)):
            break
        in_string = toggles_string(row) and not in_string and not indent_of(row) if '"""' in row else in_string
        stop = following + 1
    return first, stop


def fenced_end(lines: Lines, index: int) -> tuple[int, bool]:
    """The line after the block that opens here, and whether the last one closes it."""
    row = lines.rows[index].lstrip()
    opener = row[: match.end()] if (match := _OPENER.match(row)) else row
    if opener[0] in "`~":
        for at in range(index + 1, len(lines)):
            line = lines.rows[at].lstrip()
            if line.startswith(opener) and not line.strip(opener[0]):
                return at + 1, True
        # With no language and no partner, this is most likely the end of a block that began in the chunk before.
        return index + 1 if row == opener[:3] else len(lines), False
    is_tag = opener[0] == "<"
    closer = f"</{opener[1:]}" if is_tag else opener.replace("begin", "end").replace("[", "]")
    if closer in row[len(opener) :]:
        return index + 1, False
    for at in range(index + 1, len(lines)):
        if closer in lines.rows[at] or not (is_tag or lines.rows[at]):  # no formula spans a blank line
            return at + 1, bool(lines.rows[at])
    return len(lines), False


def add_code(units: Units, lines: Lines, first: int, stop: int, is_numbered: bool = False) -> int:
    units.is_numbered |= is_numbered
    units.open_paragraph()
    if is_small(lines, first, stop):
        lines.add_to(units, first, stop, Kind.CODE)
        return stop
    rows = [
        row[gutter.end() :] if is_numbered and (gutter := _GUTTER.match(row)) else row for row in lines.rows[first:stop]
    ]
    Block(units, lines, first, rows).add_members(0, len(rows), NO_UNIT, 0, in_function=False)
    return stop
