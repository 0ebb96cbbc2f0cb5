"""Opens a block of code into its members by indentation: whole functions, under the line of their class."""

import re

from trimetric.text.parse.lines import Lines
from trimetric.text.units import NO_UNIT, Kind, Units

_CLOSES = re.compile(r"[)\]}]|(?:end|fi|done|esac)\b")
_GOES_ON = re.compile(r"[)\]}{]|(?:end|fi|done|esac|else|elif|except|finally|catch)\b")
_PREFACE = re.compile(r"@|#|//|/?\*")
_TYPE = re.compile(r"(?:\w+ ){0,4}(?:class|struct|impl|interface|namespace|module|trait|enum|object|describe)\b")
_FUNCTION = re.compile(r"(?!(?:if|for|while|switch|with|else|elif|except|catch)\b).{0,200}\(")
_IN_STRING = 10**6  # the indent of a line that cannot start a statement

SMALL = 400  # characters; a block, a class or a run of statements up to this size is one unit
_SMALL_FUNCTION = 1500  # characters; a larger one has units, for a budget that it does not fit
_MAX_HEAD = 30  # lines of decorators, comments and parameters
_MAX_DEPTH = 8


def toggles_string(row: str) -> bool:
    return row.count('"""') % 2 == 1


class Block:
    """The block's lines are numbered from 0. `rows` are those lines without any line numbers."""

    def __init__(self, units: Units, lines: Lines, first: int, rows: list[str]) -> None:
        self._units, self._lines, self._first = units, lines, first
        self._texts = [row.lstrip() for row in rows]
        self._indents = [
            len(row) - len(text) if text else _IN_STRING for row, text in zip(rows, self._texts, strict=True)
        ]
        quotes = [at for at, row in enumerate(rows) if toggles_string(row)]
        for opened, closed in zip(quotes[::2], quotes[1::2], strict=True) if len(quotes) % 2 == 0 else ():
            self._indents[opened + 1 : closed + 1] = [_IN_STRING] * (closed - opened)

    def add_members(self, first: int, stop: int, parent: int, depth: int, in_function: bool) -> None:
        """Each definition is a unit or opens further. Other statements are gathered into small runs."""
        run = None
        for start, head, end in self._statements(first, stop):
            text = self._texts[head]
            has_body = any(self._texts[head + 1 : end])
            is_type = has_body and bool(_TYPE.match(text))
            is_function = has_body and not is_type and text[-1:] in ":{(," and bool(_FUNCTION.match(text))
            size = self._size(start, end)
            if run is not None and (is_type or is_function or self._size(run, end) > SMALL):
                self._add(run, start, parent)
                run = None
            if not (is_type or is_function or size > SMALL):
                run = start if run is None else run
                continue
            unit = len(self._units)
            if not in_function:
                self._units.open_paragraph()
            if size <= (_SMALL_FUNCTION if is_function else SMALL) or not has_body or depth == _MAX_DEPTH:
                self._add(start, end, parent)
            else:
                self._open(start, head, end, parent, depth, in_function or is_function)
                if is_function and not in_function:
                    self._units.firm.append(self._units.since(unit))
        if run is not None:
            self._add(run, stop, parent)

    def _open(self, start: int, head: int, end: int, parent: int, depth: int, in_function: bool) -> None:
        texts, indents = self._texts, self._indents
        last = max(at for at in range(head, end) if texts[at])
        openers = (at for at in range(head, min(head + _MAX_HEAD, last)) if texts[at].endswith((":", "{")))
        body = 1 + (head if texts[head].startswith(('"', "[")) or " = " in texts[head] else next(openers, head))
        is_closed = last >= body and indents[last] <= indents[head] and _CLOSES.match(texts[last])
        opener = self._add(start, body, parent)
        self.add_members(body, last if is_closed else end, opener, depth + 1, in_function)
        if len(self._units) > opener + 1:
            self._units.leads.append(opener)
        if is_closed:
            self._units.bind(opener, self._add(last, end, NO_UNIT))

    def _statements(self, first: int, stop: int) -> list[tuple[int, int, int]]:
        """Where each starts with its comments and decorators, where its own first line is, and where it ends."""
        texts, indents = self._texts, self._indents
        found: list[list[int]] = []
        for at in range(first, stop):
            if not texts[at] or (found and indents[at] > indents[found[-1][1]]):
                continue
            is_level = found and indents[at] == indents[found[-1][1]]
            if is_level and _PREFACE.match(texts[found[-1][1]]) and texts[at - 1]:
                found[-1][1] = at
            elif not (is_level and _GOES_ON.match(texts[at])):
                found.append([at, at])
        if found and self._lines.rows[self._first + first]:  # a blank line's number belongs to the first statement
            found[0][0] = first
        ends = [start for start, _ in found[1:]] + [stop]
        return [(start, head, end) for (start, head), end in zip(found, ends, strict=False)] or self._blank(first, stop)

    def _blank(self, first: int, stop: int) -> list[tuple[int, int, int]]:
        return [(first, first, stop)] if first < stop and self._lines.rows[self._first + first] else []

    def _size(self, first: int, stop: int) -> int:
        return self._lines.starts[self._first + stop] - self._lines.starts[self._first + first]

    def _add(self, first: int, stop: int, parent: int) -> int:
        unit = self._lines.add_to(self._units, self._first + first, self._first + stop, Kind.CODE)
        self._units.require(unit, parent)
        return unit
