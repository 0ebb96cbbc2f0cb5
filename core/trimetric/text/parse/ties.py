"""What a unit needs from other blocks: its introduction, the lines that it is indented under, and earlier steps."""

import re
from bisect import bisect_right
from itertools import pairwise

from trimetric.text.units import JSON, LISTED, NO_UNIT, TABULAR, Kind, Units

_ANNOUNCES = re.compile(r"\b(?:as follows|the following|like (?:this|so)|(?:shown|listed|table|steps) below)\b")
_UNITS_OF_MEASURE = re.compile(r"\bin (?:\S+ )?(?:thousands|millions|billions|percent)\b|['’$(]000", re.IGNORECASE)
_CAPTION_REACH = 3  # units above a table
_CUE_REACH = 300  # characters
_MARGIN = re.compile(r"(?:[ \t\xa0│]|[├└]─+|[|`+\\]-{2,}|\|(?=   ))*+")
_CLOSER = re.compile(r"</|[)\]}]")
_STEP_NUMBER = re.compile(r"[ \t]*+\(?(?:Step )?(\d{1,3})[.):]\s")
# Numbered clauses and chapters are longer than this, and do not depend on each other.
_MAX_STEP_CHARACTERS, _MAX_STEPS = 800, 40


def tie_across_blocks(units: Units, text: str) -> None:
    if units.structures or "\n " in text or "\n\t" in text:
        _tie_indented(units, text)
        _tie_steps(units, text)
    _tie_introductions(units, text)
    units.leads += [
        unit for unit, heading in enumerate(units.headings[1:]) if heading == unit and units.kinds[unit] == Kind.HEADING
    ]
    _merge_structures(units)


def is_introduction(units: Units, text: str, unit: int) -> bool:
    """Whether it announces a block, with a colon or in English words."""
    start, end = units.starts[unit], units.ends[unit]
    if units.kinds[unit] not in Kind.SENTENCE + Kind.LINE + LISTED:
        return False
    return _ends_in_colon(text, end) or bool(_ANNOUNCES.search(text, max(start, end - _CUE_REACH), end))


def _ends_in_colon(text: str, end: int) -> bool:
    return text[max(end - 3, 0) : end].rstrip("*_").endswith((":", "："))


def _tie_introductions(units: Units, text: str) -> None:
    introduced = {}
    for block in units.structures:
        if block.start and is_introduction(units, text, block.start - 1):
            introduced[block.start - 1] = block
        if units.kinds[block.start] in TABULAR:
            _tie_units_of_measure(units, text, block)
    for unit, end in enumerate(units.ends[:-1]) if ":" in text or "：" in text else ():
        has_colon = text[end - 1] in ":：*_" and _ends_in_colon(text, end)
        if has_colon and units.kinds[unit] in Kind.SENTENCE + LISTED and units.containers[unit] == NO_UNIT:
            introduced.setdefault(unit, range(unit + 1, unit + 2))
        elif has_colon and units.kinds[unit] == Kind.LINE and units.kinds[unit + 1] == Kind.SENTENCE:  # a speaker
            following = bisect_right(units.paragraphs, unit + 1)
            introduced[unit] = range(unit + 1, [*units.paragraphs[following : following + 1], len(units)][0])
    for unit, block in introduced.items():
        units.require_all(block, unit)
        units.leads.append(unit)
        if unit in units.needs.get(unit - 1, ()):  # it is an exception, which the claim before it brings
            units.require(unit, block.start)


def _tie_units_of_measure(units: Units, text: str, table: range) -> None:
    for unit in (*range(table.start - 1, max(table.start - _CAPTION_REACH, 0) - 1, -1), table.stop):
        start, end = (units.starts[unit], units.ends[unit]) if unit < len(units) else (0, 0)
        is_caption = end and units.kinds[unit] in Kind.SENTENCE + Kind.HEADING + Kind.LINE
        is_anothers = unit == table.stop and is_caption and _ends_in_colon(text, end)
        if is_caption and not is_anothers and _UNITS_OF_MEASURE.search(text, max(start, end - _CUE_REACH), end):
            units.require_all(table, unit)
            return


def _tie_indented(units: Units, text: str) -> None:
    """A unit keeps its indentation, and brings the lines that it is indented under."""
    above: list[tuple[int, int]] = []  # the open parents, each with its indent
    children: dict[int, int] = {}  # each parent's first child
    parent, previous_end = NO_UNIT, 0
    for unit, (start, kind) in enumerate(zip(units.starts, units.kinds, strict=True)):
        is_inner = kind in JSON + Kind.CODE + TABULAR or units.containers[unit] != NO_UNIT
        line_start = text.rfind("\n", previous_end, start) + 1
        previous_end = units.ends[unit]
        if (line_start or not unit) and units.containers[unit] == NO_UNIT and kind != Kind.CLOSE:
            margin = _MARGIN.match(text, line_start)
            indent = margin.end() - line_start if margin else 0
            if kind != Kind.HEADING or indent:
                units.starts[unit] = min(start, line_start) if not text[line_start:start].strip() else start
            opener = NO_UNIT
            while above and above[-1][0] >= indent:
                opener = above.pop()[1]
            parent = above[-1][1] if above else NO_UNIT
            if opener in children and kind == Kind.LINE and _CLOSER.match(text, line_start + indent):
                units.bind(opener, unit)
            if not is_inner and kind not in Kind.SENTENCE + Kind.PIECE + Kind.SPEAKER:
                above.append((indent, unit))
        if parent != NO_UNIT:
            units.require(unit, parent)
            children.setdefault(parent, unit)
    _tie_namesakes(units, text, children)


def _tie_namesakes(units: Units, text: str, children: dict[int, int]) -> None:
    """Of several `<server>` lines under one parent, each is known only by its first child."""
    namesakes: dict[tuple[str, int], list[int]] = {}
    for parent in children:
        line = text[units.starts[parent] : units.ends[parent]]
        if units.kinds[parent] == Kind.LINE:
            namesakes.setdefault((line, min(units.needs.get(parent, [NO_UNIT]))), []).append(parent)
            if line.endswith((":", "{", "[", ">")) and children[parent] == parent + 1:
                units.leads.append(parent)
    for parents in namesakes.values():
        for parent in parents if len(parents) > 1 else ():
            units.require(parent, children[parent])


def _tie_steps(units: Units, text: str) -> None:
    """Items that count up make a procedure, whatever stands between them."""
    runs: list[list[int]] = []
    awaiting: dict[tuple[int, int], list[int]] = {}  # by the indent and number of the step that would come next
    for unit, kind in enumerate(units.kinds):
        if kind == Kind.ITEM and (number := _STEP_NUMBER.match(text, units.starts[unit])):
            column, value = number.end(1) - units.starts[unit], int(number[1])
            run = awaiting.pop((column, value), None) or awaiting.pop((column - 1, value), None)
            if run is None or value == 1:
                runs.append(run := [])
            run.append(unit)
            awaiting[column, value + 1] = run
    for steps in runs:
        size = units.starts[steps[-1]] - units.starts[steps[0]]
        if len(steps) > 1 and size <= _MAX_STEP_CHARACTERS * (len(steps) - 1):
            _tie_procedure(units, steps[:_MAX_STEPS])


def _tie_procedure(units: Units, steps: list[int]) -> None:
    for earlier, step in pairwise(steps):
        units.needs.setdefault(step, []).extend(range(earlier, step))
    for step in steps:
        units.kinds[step] = Kind.STEP
    stop = steps[-1] + 1
    while steps[-1] in units.needs.get(stop, ()):
        stop += 1
    units.procedures.append(range(steps[0], stop))


def _merge_structures(units: Units) -> None:
    """Blocks that touch are one structure, and so are all those of a chunk that has no prose."""
    blocks = sorted([*units.structures, *units.procedures], key=lambda block: block.start)
    merged: list[range] = []
    for block in blocks:
        if merged and block.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, block.stop))
        else:
            merged.append(block)
    if len(merged) > 1 and sum(map(len, merged)) + units.kinds.count(Kind.HEADING) >= len(units):
        merged = [range(merged[0].start, merged[-1].stop)]
    units.structures = merged
