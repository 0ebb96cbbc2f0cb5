"""A paragraph as sentences, each tied to the sentences that its meaning depends on."""

import re
from collections.abc import Iterator
from itertools import accumulate

import sentencex

from trimetric.text.languages import (
    CONDITION,
    DEPENDENT_OPENER,
    LIMITING_CUE,
    LIMITING_HINTS,
    NEGATION,
    is_listed_language,
)
from trimetric.text.protected import MONTH, OPAQUE, Span, find_spans, protected_spans
from trimetric.text.units import NO_UNIT, Kind, Units
from trimetric.text.words import IDEOGRAPHS, SYLLABICS

STOPS = ".!?…。！？।؟"
CLOSERS = "\"'”’»)]」』*_"

_MAX_SENTENCE = 3000  # characters; contracts have real sentences nearly this long
_LONGEST_WRITTEN = 3 * _MAX_SENTENCE  # past this, a final stop does not make a text one sentence
_MAX_UNPUNCTUATED = 800  # bytes, which follow tokens across scripts better than characters do
_CHARACTERS_PER_COMMA = 400  # any sparser, and a long sentence is taken for a transcript
_PIECE_BYTES = 80  # before a break is looked for; it comes within twice as many again
_NEGATION_REACH = 40  # characters after a negation in which no break falls
_CUE_REACH = 50  # characters; a cue further in is about its own sentence
_WINDOW = 2000  # characters
_MAX_CHAINED = 2  # a longer chain of ties would make the whole text one unit

# What parts two sentences, unless it follows an abbreviation before a number ("Rm. 12") or an ordinal ("3. März").
_GAP = re.compile(
    rf"""(?! (?<=[^\W\d]\.)(?<!\w{{5}}\.) \s++[\d§] | (?<=\d\.)(?<!\d{{3}}\.) \s++(?=[A-Z])(?i:{MONTH}) )
         (?: \s++ | (?<=[。！？」』”>]) ) (?=\S)""",
    re.VERBOSE,
)
# Known by their shape, in any language. Joining two sentences by mistake costs tokens, and parting one costs meaning.
_ABBREVIATED = re.compile(
    r"""(?: (?<![^\W\d])[^\W\d]\.\ ?[^\W\d]             # a.m., z. B.
          | \d\ [A-Z][a-z]{1,3}                          # 12 Mio.
          | \b[b-df-hj-np-tv-xzB-DF-HJ-NP-TV-XZ][b-df-hj-np-tv-xz]{1,4}  # Blvd., bzw.
          | \b(?:[ai]m|beim|vom|zu[mr]|d(?:e[mnrs]|as|ie))\ \d{1,3}      # an ordinal: beim 23.
          | \b(?:approx|ca|incl|excl|inkl|Prof|Sra|Av)
        )\.$""",
    re.VERBOSE,
)
_ABBREVIATION_REACH = 10  # characters
_OPAQUE_HINTS = ("<", "$", "`", "\\", "](")
_INNER_STOP = re.compile(r"[.!?][^\w]")
_NUMBERING = re.compile(r"[\W\d]{1,12}|[A-Za-z]\.")
_BLOCK_TAG_END = re.compile(r"</(?:p|li|tr|div|h[1-6]|dd|blockquote)>|<br ?/?>")
_ONLY_TAGS = re.compile(r"(?:<[^<>]*+>\s*+)++")
_HTML_HEADING = re.compile(r"(?:<[^<>]*+>\s*+){0,8}?<(?:h[1-6]|dt)\b")
_PAUSES = (
    re.compile(r"(?:[;；]|\},)\s*"),
    re.compile(rf"[,:]\s+|[，、]|(?<=[{SYLLABICS}])\s+(?=[{SYLLABICS}])|\s(?=(?:and|so|um|uh|okay|then|you know)\s)"),
    re.compile(r"\s+"),
    re.compile(f"(?<=[{IDEOGRAPHS}])(?=[{IDEOGRAPHS}])|(?<=[{SYLLABICS}])(?=[เแโใไ])"),
)


def add_sentences(units: Units, paragraph: str, offset: int) -> None:
    """Add the units of a stripped paragraph that starts at `offset` in its chunk."""
    subject = len(units.kinds) - 1 if units.kinds and units.kinds[-1] in (Kind.SENTENCE, Kind.HEADING) else NO_UNIT
    while subject in units.needs and min(units.needs[subject]) < subject:
        subject = min(units.needs[subject])
    # A line break inside a paragraph is a wrap, and sentencex would take some for the end of a sentence.
    spans = _sentence_spans(paragraph.replace("\n", " ").replace("\r", " ").replace("\f", " "))
    may_limit = any(map(paragraph.__contains__, LIMITING_HINTS))
    for start, end in spans:
        if (
            (paragraph[end - 1] != "." or end - start > _MAX_SENTENCE // 3)
            and _runs_on(paragraph[start:end])
            and is_listed_language(paragraph[start:end])
        ):
            _add_pieces(units, paragraph[start:end], offset + start)
            subject = NO_UNIT
            continue
        if paragraph[start] == "<" and _add_markup(units, paragraph[start:end], offset + start):
            continue
        unit = units.add(offset + start, offset + end, Kind.SENTENCE)
        opener = DEPENDENT_OPENER.match(paragraph, start)
        is_exception = (opener and opener.lastgroup == "exception") or (
            may_limit and LIMITING_CUE.search(paragraph, start, min(end, start + _CUE_REACH))
        )
        if is_exception and unit and units.kinds[unit - 1] != Kind.CLOSE:
            _tie(units, unit - 1, unit)
        elif opener and subject != NO_UNIT:
            units.require(unit, subject)
        else:
            subject = unit


def _add_markup(units: Units, text: str, offset: int) -> bool:
    """HTML's headings and terms are headings, and tags with no text go with the sentence before them."""
    if _HTML_HEADING.match(text):
        units.heading = NO_UNIT
        units.open_section()
        units.heading = units.add(offset, offset + len(text), Kind.HEADING)
    elif units.kinds[-1:] in ([Kind.SENTENCE], [Kind.HEADING]) and _ONLY_TAGS.fullmatch(text):
        units.ends[-1] = offset + len(text)
    else:
        return False
    return True


def _tie(units: Units, claim: int, limit: int) -> None:
    chain = range(limit - _MAX_CHAINED, limit)
    if not all(unit - 1 in units.needs.get(unit, ()) and unit in units.needs.get(unit - 1, ()) for unit in chain):
        units.bind(claim, limit)


def _proposed_ends(paragraph: str) -> list[int]:
    """sentencex takes quadratic time on text without spaces, so it gets a window at a time."""
    ends: list[int] = []
    start = 0
    while start < len(paragraph):
        stop = start + _WINDOW
        found = list(accumulate(map(len, sentencex.segment("en", paragraph[start:stop])[:-1]), initial=start))[1:]
        ends += found
        start = found[-1] if stop < len(paragraph) and found and found[-1] > stop - _WINDOW * 3 // 4 else stop
    return ends


def _sentence_spans(paragraph: str) -> list[Span]:
    ends = _proposed_ends(paragraph) if _INNER_STOP.search(paragraph) or not paragraph.isascii() else []
    if "<" in paragraph:
        ends = sorted(ends + [tag.end() for tag in _BLOCK_TAG_END.finditer(paragraph) if tag.end() < len(paragraph)])
    if ends and any(map(paragraph.__contains__, _OPAQUE_HINTS)):
        opaque = find_spans(paragraph, [OPAQUE])
        ends = [end for end in ends if not opaque.splits(end)]
    spans, start = [], 0
    for following in ends:
        end = following
        while end > start and paragraph[end - 1].isspace():
            end -= 1
        gap = _GAP.match(paragraph, end)
        if gap and end > start and not _stops_short(paragraph, start, end):
            spans.append((start, end))
            start = gap.end()
    spans.append((start, len(paragraph)))
    return spans


def is_abbreviated(text: str, end: int) -> bool:
    return bool(_ABBREVIATED.search(text, max(end - _ABBREVIATION_REACH, 0), end))


def _stops_short(paragraph: str, start: int, end: int) -> bool:
    return (end - start < 13 and bool(_NUMBERING.fullmatch(paragraph, start, end))) or is_abbreviated(paragraph, end)


def _runs_on(sentence: str) -> bool:
    if sentence.rstrip(CLOSERS)[-1:] in STOPS + ":;":
        sparse = sentence.count(",") * _CHARACTERS_PER_COMMA < len(sentence)
        return len(sentence) > (_MAX_SENTENCE // 3 if sparse else _MAX_SENTENCE)
    if sentence.count(",") * _CHARACTERS_PER_COMMA >= len(sentence):  # a clause that a page or chunk cut short
        return len(sentence) > _MAX_SENTENCE // 3
    return len(sentence.encode()) > _MAX_UNPUNCTUATED


def _add_pieces(units: Units, text: str, offset: int) -> None:
    # In a written sentence, a negation at the head or a condition at the tail governs all the clauses between.
    written = text[-1] in STOPS and text.count(",") * _CHARACTERS_PER_COMMA >= len(text)
    spans = list(_piece_spans(text))
    first, last = len(units), len(units) + len(spans) - 1
    negated_head = written and NEGATION.search(text, *spans[0])
    limiting_tail = written and CONDITION.search(text, *spans[-1])
    for start, end in spans:
        unit = units.add(offset + start, offset + end, Kind.PIECE)
        if unit > first and CONDITION.search(text, start, min(end, start + _NEGATION_REACH)):
            _tie(units, unit - 1, unit)
        if negated_head:
            units.require(unit, first)
        if limiting_tail:
            units.require(unit, last)
    if text.rstrip(CLOSERS)[-1:] in STOPS and len(text) <= _LONGEST_WRITTEN:
        units.firm.append(units.since(first))


def _piece_spans(text: str) -> Iterator[Span]:
    protected = protected_spans(text)
    length = _PIECE_BYTES * len(text) // len(text.encode())
    start, low = 0, length
    while low + length // 2 < len(text):
        breaks = [
            pause
            for pattern in (_PAUSES if low - start > 3 * length else _PAUSES[:-1])  # the last may split a word
            for pause in pattern.finditer(text, low, min(low + max(2 * length, _PIECE_BYTES), len(text) - 1))
            if not protected.splits(pause.end())
        ]
        clear = (b for b in breaks if not NEGATION.search(text, max(start, b.start() - _NEGATION_REACH), b.end() + 12))
        # Where negations never let up, the next stretch must break somewhere.
        pause = next(clear, breaks[0] if breaks and low - start > 4 * _PIECE_BYTES else None)
        if pause is None:
            low += length
            continue
        yield start, start + len(text[start : pause.end()].rstrip())
        start = pause.end()
        while text[start].isspace():
            start += 1
        low = start + length
    yield start, len(text)
