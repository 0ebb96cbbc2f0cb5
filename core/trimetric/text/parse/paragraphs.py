"""Tells prose from other lines, seeing through the hard wraps and page breaks of PDFs and mail.

Lines are joined only where they turn out to make sentences. All else stays a line, which is the careful treatment.
"""

import re
from typing import NamedTuple

from trimetric.text.languages import UNSPACED
from trimetric.text.parse.figures import ends_in_figures, has_column_gap
from trimetric.text.parse.sentences import CLOSERS, STOPS, is_abbreviated

MAX_TITLE = 90  # characters
KEY = re.compile(r"\s*[\w .-]{1,30}(?::\s|\s?=|:$)")
BELOW_TITLE = re.compile(r"\s*([=~^*-])\1{2,}$|: {3}")  # an underline, or the definition of a term
SECTION_NUMBER = re.compile(r"[A-Z\d]\d?(?:\.\d\d?)+\.?")
NUMBERED_TITLE = re.compile(rf"{SECTION_NUMBER.pattern}\s[/.]?[^\W\d]")
SPEAKER = re.compile(
    r"""(?:\[?[\d:]{4,8}\]?\ )? \*{0,2}(?![a-z])[^\W\d][\w.'’-]{0,24}+ (?:\ (?![a-z])[\w.'’-]{1,24}+){0,3}
        (?:\ \([^()\n]{1,30}\))? \*{0,2}(?::\*{0,2}(?=\s)|：)""",
    re.VERBOSE,
)

_MIN_WRAP, _MAX_WRAP = 20, 140  # the widths at which text gets wrapped
_FULL_LINE = 0.7  # of the block's width
_CHARACTERS_PER_STOP, _CHARACTERS_PER_COMMA = 1200, 150  # any sparser, and joined lines are not taken for prose
_MAX_FRAGMENT = 600  # characters of a sentence that the end of a page or chunk cut off
_MAX_FURNITURE = 4  # lines of footers, page numbers and running headers
_DANGLING = re.compile(r"(?:[,-]|\b(?:the|an?|of|in|to|for|by|with|and|or|not|no|never|is|are|was|than))$")
_SENTENCE_END = re.compile(
    rf"[{STOPS}](?:(?<![.\s]\.)[{re.escape(CLOSERS)}]*+\s+(?![a-z\d\s.])|(?<=[。！？।])|(?<=\w \.) )"
)
_OPENERS = " \t`*_[(“\"'"
_SYMBOL = re.compile(r"[{}<>=|\\_#$;/\[\]]")
_PROSE_TAG = re.compile(r"</?(?:p|a|b|i|em|strong|li|br|span)\b")


class Stretch(NamedTuple):
    """A paragraph of prose, or one other line."""

    first: int
    stop: int
    is_prose: bool


def find_stretches(rows: list[str], first: int, stop: int) -> list[Stretch]:
    found: list[Stretch] = []
    while first < stop:
        end = first + 1
        if rows[first]:
            while end < stop and rows[end]:
                end += 1
            _add_block(found, rows, first, end)
        first = end
    return _joined_across_pages(found, rows) if len(found) > 1 else found


def ends_sentence(row: str) -> bool:
    return row.rstrip(CLOSERS)[-1:] in STOPS


def is_wordy(row: str) -> bool:
    sample = row[:_MAX_FRAGMENT]
    has_words = sample.count(" ") * 14 > len(sample) or UNSPACED.search(sample)
    return bool(has_words and len(_SYMBOL.findall(sample)) * 12 < len(sample) and not _is_tabular(sample))


def _add_block(found: list[Stretch], rows: list[str], first: int, stop: int) -> None:
    """No sentence runs into or out of a numbered title."""
    width = max(map(len, rows[first:stop]))
    for at in range(first, stop):
        if NUMBERED_TITLE.match(rows[at]) and _opens_section(rows, at, first, stop):
            _add_wrapped(found, rows, first, at, width)
            found.append(Stretch(at, at + 1, False))
            first = at + 1
    _add_wrapped(found, rows, first, stop, width)


def _opens_section(rows: list[str], at: int, first: int, stop: int) -> bool:
    """A wrapped sentence can put a number such as 3.5 at the start of a line too."""
    title = rows[at].split(maxsplit=1)[1]
    if len(title) > MAX_TITLE or title[0].islower() or ends_sentence(title) or _SENTENCE_END.search(title):
        return False
    runs_in = at > first and not ends_sentence(rows[at - 1]) and _is_cut_off(rows[at - 1])
    runs_on = at + 1 < stop and (rows[at + 1].lstrip()[0].islower() or _DANGLING.search(title))
    return not (runs_in or runs_on)


def _add_wrapped(found: list[Stretch], rows: list[str], first: int, stop: int, width: int) -> None:
    while first < stop:
        end = first + 1 if first + 1 == stop or _is_complete(rows[first]) else _wrapped_end(rows, first, stop, width)
        if end - first > 1 and _reads_as_prose(rows[first:end]):
            found.append(Stretch(first, end, True))
        else:
            for at in range(first, end):
                found.append(Stretch(at, at + 1, _is_prose_line(rows[at]) and not _is_term(rows, at)))
        first = end


def _is_complete(row: str) -> bool:
    return ends_sentence(row) and not is_abbreviated(row, len(row))


def _wrapped_end(rows: list[str], first: int, stop: int, width: int) -> int:
    """The line after those that run on from the first, back to the last sentence end among them."""
    opens_sentence = not rows[first].lstrip()[0].islower()
    last, complete = first, None
    while last + 1 < stop:
        row, following = rows[last], rows[last + 1]
        if BELOW_TITLE.match(following):
            break
        is_full = max(_MIN_WRAP, _FULL_LINE * width) <= len(row) <= _MAX_WRAP
        if _is_complete(row):
            is_wrap = is_full and last > first and not (SPEAKER.match(following) or _is_tabular(following))
            complete, opens_sentence = last, not following.lstrip()[0].islower()
        else:
            is_under_way = opens_sentence and last > (first if complete is None else complete + 1)
            is_wrap = _breaks_mid_sentence(
                row, following, is_under_way or (opens_sentence and (is_full or ", " in row))
            )
        if not is_wrap:
            break
        last += 1
    if complete is None or ends_sentence(rows[last]) or rows[last].endswith(":") or _SENTENCE_END.search(rows[last]):
        return last + 1
    return complete + 1


def _breaks_mid_sentence(row: str, following: str, is_likely: bool) -> bool:
    if row.endswith((":", "：")) or has_column_gap(row) or has_column_gap(following):
        return False
    dangling, goes_on = _DANGLING.search(row, len(row) - 6), following.lstrip(_OPENERS)[:1].islower()
    if ends_in_figures(row) or ends_in_figures(following):
        return bool(dangling and row[-1].isalpha()) or (goes_on and is_likely and not ends_in_figures(following))
    if dangling:
        return True
    if SPEAKER.match(following) or (KEY.match(following) and (KEY.match(row) or not is_likely)):
        return False
    if is_likely:
        return len(row) <= _MAX_WRAP or goes_on
    return goes_on or (len(row) <= _MAX_WRAP and bool(_SENTENCE_END.search(row)))


def _reads_as_prose(rows: list[str]) -> bool:
    text = " ".join(map(str.lstrip, rows))
    stops = len(_SENTENCE_END.findall(text)) + (ends_sentence(text) or text.endswith(":"))
    if not stops:
        is_fragment = len(text) <= _MAX_FRAGMENT and not text[0].islower() and text.count(" ") > 5 * len(rows)
        return is_fragment and is_wordy(text) and (len(rows) > 2 or rows[1].lstrip()[0].islower())
    return len(text) <= stops * _CHARACTERS_PER_STOP + text.count(",") * _CHARACTERS_PER_COMMA


def _is_prose_line(row: str) -> bool:
    if len(row) > _MAX_FRAGMENT:
        return ends_sentence(row) or bool(_SENTENCE_END.search(row)) or is_wordy(row)
    if ends_sentence(row):
        is_setting = row.lstrip()[0].islower() and KEY.match(row)
        return not (is_setting or has_column_gap(row) or row.endswith(" ..."))
    if _SENTENCE_END.search(row) or _PROSE_TAG.search(row):
        return not (_is_tabular(row) and len(row) <= 2 * _MAX_WRAP)
    return (len(row) > MAX_TITLE or (row.endswith((":", "：")) and row.count(" ") > 3)) and is_wordy(row)


def _is_term(rows: list[str], at: int) -> bool:
    return at + 1 < len(rows) and not ends_sentence(rows[at]) and bool(BELOW_TITLE.match(rows[at + 1]))


def _is_tabular(row: str) -> bool:
    return has_column_gap(row) or ends_in_figures(row)


def _joined_across_pages(stretches: list[Stretch], rows: list[str]) -> list[Stretch]:
    """A sentence that breaks off goes on in the next prose that opens in lower case, past any page furniture."""
    joined: list[Stretch] = []
    for stretch in stretches:
        if stretch.is_prose and rows[stretch.first].lstrip()[0].islower():
            for back, earlier in enumerate(reversed(joined[-_MAX_FURNITURE - 1 :]), 1):
                row = rows[earlier.stop - 1]
                if ends_sentence(row) or row.endswith(":"):
                    break
                if earlier.is_prose or (_DANGLING.search(row, len(row) - 6) or _is_cut_off(row)):
                    stretch = Stretch(earlier.first, stretch.stop, True)
                    del joined[-back:]
                    break
        joined.append(stretch)
    return joined


def _is_cut_off(row: str) -> bool:
    words = row.split()
    return len(words) > 5 and words[-1].islower() and is_wordy(row)
