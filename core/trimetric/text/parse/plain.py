"""The lines that no other parser claims: paragraphs of prose, their titles, and lines of unknown text."""

import re
from bisect import bisect_left
from itertools import groupby

from trimetric.text.parse.figures import add_figure_table, is_figure_line
from trimetric.text.parse.lines import Lines, indent_of
from trimetric.text.parse.paragraphs import (
    BELOW_TITLE,
    KEY,
    MAX_TITLE,
    NUMBERED_TITLE,
    SECTION_NUMBER,
    SPEAKER,
    Stretch,
    find_stretches,
    is_wordy,
)
from trimetric.text.parse.rows import has_figure
from trimetric.text.parse.sentences import add_sentences
from trimetric.text.parse.ties import is_introduction
from trimetric.text.units import Kind, Units

_SECTION = re.compile(r"\[[^\[\]]{1,80}\]$|\[\[[^\[\]]{1,80}\]\]$|([=#*-])\1+ \S*\w.{0,80} \1{2,}$")
_MIN_FIGURES, _MAX_ROW_LINES, _MAX_CELL = 3, 14, 70  # in a table with a cell on each line
_MAX_TITLE_LINES = 2
_SMALL_RECORD = 400  # characters of lines that stay together
_MAX_RECORD_LINES = 40  # up to here, the first of some level lines is taken to say what they are


def add_plain(units: Units, lines: Lines, first: int, stop: int, outer_heading: int, may_be_prose: bool) -> None:
    """Add the lines from `first` to `stop`. A title among them nests under `outer_heading`."""
    if not may_be_prose:
        _add_lines(units, lines, [index for index in range(first, stop) if lines.rows[index]], outer_heading)
        return
    stretches = _with_cells_as_lines(find_stretches(lines.rows, first, stop), lines.rows)
    for is_prose, group in groupby(stretches, key=lambda stretch: stretch.is_prose):
        if is_prose:
            for stretch in group:
                _add_paragraph(units, lines, stretch)
            continue
        indexes = [stretch.first for stretch in group]
        has_body = lines.next_filled(indexes[-1] + 1) < len(lines)
        title = _title_lines(units, lines, indexes) if has_body else 0
        if len(indexes) == 1 and not title and _is_phrase(lines.rows[indexes[0]]):
            _add_paragraph(units, lines, Stretch(indexes[0], indexes[0] + 1, True))
            continue
        _add_lines(units, lines, indexes[: len(indexes) - title], outer_heading)
        if title:
            units.heading = outer_heading
            add_heading(units, *lines.span(indexes[-title], indexes[-1] + 1))


def _is_phrase(row: str) -> bool:
    """Whether a line that stands alone among prose is more of it."""
    return is_wordy(row) and (row.endswith(":") or not KEY.match(row))


def add_heading(units: Units, start: int, end: int) -> int:
    units.open_section()
    units.heading = units.add(start, end, Kind.HEADING)
    return units.heading


def _with_cells_as_lines(stretches: list[Stretch], rows: list[str]) -> list[Stretch]:
    """A short sentence with figures on lines of their own above and below it is a cell of their table."""
    figures = [each.first for each in stretches if not each.is_prose and is_figure_line(rows[each.first])]
    if len(figures) < _MIN_FIGURES:
        return stretches
    found = []
    for own in stretches:
        below = bisect_left(figures, own.first)
        is_between = 0 < below < len(figures) and figures[below] - figures[below - 1] <= _MAX_ROW_LINES
        if own.is_prose and is_between and max(map(len, rows[own.first : own.stop])) <= _MAX_CELL:
            found += [Stretch(at, at + 1, False) for at in range(own.first, own.stop) if rows[at]]
        else:
            found.append(own)
    return found


def _add_paragraph(units: Units, lines: Lines, stretch: Stretch) -> None:
    start, end = lines.span(stretch.first, stretch.stop)
    start += indent_of(lines.rows[stretch.first])
    text = lines.text[start:end]
    units.open_paragraph()
    if not ((label := SPEAKER.match(text)) and (said := text[label.end() :].lstrip())):
        add_sentences(units, text, start)
        return
    speaker = units.add(start, start + label.end(), Kind.SPEAKER)
    outer_heading, units.heading = units.heading, speaker
    units.leads.append(speaker)
    add_sentences(units, said, end - len(said))
    units.require_all(units.since(speaker), speaker)
    units.heading = outer_heading


def _title_lines(units: Units, lines: Lines, indexes: list[int]) -> int:
    """How many of these last lines are the title of the text that follows them."""
    rows, last = lines.rows, indexes[-1]
    if len(indexes) > 1 and BELOW_TITLE.match(rows[last]) and indexes[-2] == last - 1:
        return 2
    if BELOW_TITLE.match(lines.at(last + 1)):
        return 1
    if NUMBERED_TITLE.match(rows[last]) and _could_be_title(rows[last]):
        return _lines_from_parent_title(rows, indexes)
    if len(indexes) > 1 and SECTION_NUMBER.fullmatch(rows[indexes[-2]]) and _could_be_title(rows[last]):
        return 2
    is_announced = len(units) > 0 and is_introduction(units, lines.text, len(units) - 1)
    stands_apart = last > 0 and not rows[last - 1]
    if len(indexes) <= _MAX_TITLE_LINES and not is_announced and all(_could_be_title(rows[at]) for at in indexes):
        return len(indexes)
    return int(stands_apart and _could_be_title(rows[last]) and not (is_announced and len(indexes) == 1))


def _lines_from_parent_title(rows: list[str], indexes: list[int]) -> int:
    """A title such as "3.1 Purpose" says little without the title of its section, which may stand just above it."""
    number = rows[indexes[-1]].split()[0]
    for count, at in enumerate(reversed(indexes[-1 - _MAX_TITLE_LINES : -1]), 2):
        if NUMBERED_TITLE.match(rows[at]) and number.startswith(rows[at].split()[0].rstrip(".") + "."):
            return count
    return 1


def _could_be_title(row: str) -> bool:
    is_setting = row.endswith(":") or (KEY.match(row) and row.lstrip()[0].islower())
    return (
        len(row) <= MAX_TITLE and any(map(str.isalpha, row)) and not (is_setting or has_figure(row.split()[-2:], all))
    )


def _add_lines(units: Units, lines: Lines, indexes: list[int], outer_heading: int) -> None:
    """A section's line, such as `[server]`, is the heading of those below it."""
    for is_section, group in groupby(indexes, key=lambda index: bool(_SECTION.match(lines.rows[index]))):
        own = list(group)
        if is_section:
            for index in own:
                units.heading = outer_heading
                add_heading(units, *lines.span(index, index + 1))
            continue
        first = len(units)
        add_figure_table(units, lines, own, _add_unknown)
        units.structures.append(units.since(first))


def _add_unknown(units: Units, lines: Lines, indexes: list[int]) -> None:
    """Level lines with a blank one on each side are a record. Indented ones get their parents later."""
    for _, group in groupby(enumerate(indexes), key=lambda pair: pair[1] - pair[0]):
        own = [index for _, index in group]
        units.open_paragraph()
        first = len(units)
        for index in own:
            units.add(lines.starts[index], lines.end(index), Kind.LINE)
        if 1 < len(own) <= _MAX_RECORD_LINES and len({indent_of(lines.rows[index]) for index in own}) == 1:
            units.require_all(units.since(first), first)
            if units.ends[-1] - units.starts[first] <= _SMALL_RECORD:
                units.firm.append(units.since(first))
