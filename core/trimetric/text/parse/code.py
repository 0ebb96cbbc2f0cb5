"""Code and display formulas, fenced or bare: each block is one unit."""

import re

from trimetric.text.parse.lines import Lines
from trimetric.text.units import Kind, Units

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
    | (?:\ {4}|\t)[^\s(=]{1,80}+(?:\ =\ |\(.{0,300}[);]$)
)"""
_BARE = re.compile(BARE, re.VERBOSE)
_OPENER = re.compile(r"`+|~+|\$\$|\\\[|\\begin\{[^}]{0,40}\}?|<\w+")
_STATEMENT = re.compile(
    r"[\s})\]{#]|//|/\*|(?:else|elif|except|finally|return|end|FROM|WHERE|GROUP|ORDER|JOIN|LEFT|LIMIT|HAVING|AND)\b"
    r"|[\w.\[\], ]{1,80}?(?:\(|[-+]?= )|.*[;{}]$"
)
_HEADING = re.compile(r"#{2,6} ")


def read_fenced(units: Units, lines: Lines, index: int) -> int:
    row = lines.rows[index].lstrip()
    opener = row[: match.end()] if (match := _OPENER.match(row)) else row
    stop = _after_fence(lines, index, opener) if opener[0] in "`~" else _after_closer(lines, index, opener)
    return _add_block(units, lines, index, stop)


def read_bare(units: Units, lines: Lines, index: int) -> int:
    """A block runs until a blank line that no indented line follows, so a source file gives whole definitions."""
    stop = index + 1
    while (following := lines.next_filled(stop)) < len(lines):
        row = lines.rows[following]
        if following > stop and not row.startswith((" ", "\t", "}")):
            break
        if not (_STATEMENT.match(row) or _BARE.match(row)) or _HEADING.match(row):
            break
        stop = following + 1
    return _add_block(units, lines, index, stop)


def _add_block(units: Units, lines: Lines, first: int, stop: int) -> int:
    lines.add_to(units, first, stop, Kind.CODE)
    return stop


def _after_fence(lines: Lines, index: int, fence: str) -> int:
    for row in range(index + 1, len(lines)):
        line = lines.rows[row].lstrip()
        if line.startswith(fence) and not line.strip(fence[0]):
            return row + 1
    # With no language and no partner, this is most likely the end of a block that began in the chunk before.
    return index + 1 if lines.rows[index].lstrip() == fence[:3] else len(lines)


def _after_closer(lines: Lines, index: int, opener: str) -> int:
    is_tag = opener[0] == "<"
    closer = f"</{opener[1:]}" if is_tag else opener.replace("begin", "end").replace("[", "]")
    if closer in lines.rows[index].lstrip()[len(opener) :]:
        return index + 1
    for row in range(index + 1, len(lines)):
        if closer in lines.rows[row] or not (is_tag or lines.rows[row]):  # no formula spans a blank line
            return row + 1
    return len(lines)
