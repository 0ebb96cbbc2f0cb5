"""What the fusion model sees of each unit. No feature depends on the input's size, language or origin."""

import numpy as np

from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.scorer.bm25 import bm25
from trimetric.pipeline.scorer.matches import Matches
from trimetric.pipeline.scorer.terms import TermSpace
from trimetric.text.units import NO_UNIT, Kind
from trimetric.text.words import CAPITAL, DIGIT, LOWER, Flags, Floats, Ints

Features = dict[str, Floats | Flags | float]

_LEAD_SHARPNESS = 4  # feedback comes from the few best units: a unit at 80% of the best counts 40%
_SPREAD = np.array([0.1, 0.15, 0.25, 0.4, 0.6, 0.0, 0.6, 0.4, 0.25, 0.15, 0.1])


def unit_features(parsed: ParsedRequest, matches: Matches, space: TermSpace) -> Features:
    matching = _matching(parsed, matches, space)
    return matching | _linking(parsed, matches, space, matching) | _form(parsed, matches, space)


def _matching(parsed: ParsedRequest, matches: Matches, space: TermSpace) -> Features:
    """How well the unit, its neighbours, its paragraph and its section match the query."""
    weights, present = matches.weights, matches.counts > 0
    emphasis = [term.emphasis for term in matches.terms]
    terms, units = present.nonzero()
    hit_terms, hit_units = np.repeat((terms, units), matches.counts[terms, units], axis=1)
    unit = _scaled(bm25(hit_units, hit_terms, space.lengths, emphasis))
    section_lengths = np.bincount(parsed.sections, space.lengths).astype(np.float64)
    section = _scaled(bm25(parsed.sections[hit_units], hit_terms, section_lengths, emphasis))
    in_section = np.logical_or.reduceat(matches.related, parsed.opens_section.nonzero()[0], axis=1)
    in_heading = present[:, parsed.headings] & (parsed.headings != NO_UNIT)
    continues = ~parsed.opens_section
    coverage = weights @ present
    # What the best section leaves unanswered points to the second half of a two-part question.
    open_weights = weights * ~in_section[:, section.argmax()]
    before, after = _previous(unit, continues), _next(unit, continues)
    return {
        "bm25": unit,
        "rank": _closeness_to_top(unit),
        "coverage": coverage,
        "related_coverage": _scaled(weights @ matches.related),
        "previous": before,
        "second_previous": _previous(before, continues),
        "next": after,
        "surroundings": _scaled(np.convolve(unit**2, _SPREAD)[5:-5]),
        "paragraph_best": _best_in(unit, parsed.opens_paragraph)[parsed.paragraphs],
        "section_bm25": section[parsed.sections],
        "section_rank": _closeness_to_top(section)[parsed.sections],
        "section_coverage": _scaled(weights @ in_section)[parsed.sections],
        "section_best": _best_in(unit, parsed.opens_section)[parsed.sections],
        "heading_coverage": weights @ in_heading,
        "open_coverage": open_weights @ present,
        "section_open_coverage": (open_weights @ in_section)[parsed.sections],
        "best_coverage": coverage.max(),
        "found_share": matches.found_share,
        "query_length": np.log(len(weights)) / 3,
    }


def _linking(parsed: ParsedRequest, matches: Matches, space: TermSpace, matching: Features) -> Features:
    """Ties to the best-matching units. A second hop shares names with the first hop, not with the query."""
    terms, word_units = space.terms, parsed.word_units
    lead = _scaled(np.add(matching["bm25"], matching["section_bm25"])) ** _LEAD_SHARPNESS
    asked = np.zeros(len(space.counts))
    asked[terms[matches.hit_words]] = 1

    # Each name's pull from the leading units, less what its own unit gives it.
    names = (parsed.words.shapes == CAPITAL).nonzero()[0]
    name_terms, name_units = terms[names], word_units[names]
    pull = np.minimum(np.bincount(name_terms, lead[name_units], len(asked))[name_terms] - lead[name_units], 1)
    novelty = (space.rarity**2 * (1 - asked))[name_terms]
    shared_names = _scaled(np.bincount(name_units, pull * novelty, parsed.size).astype(np.float64))

    # A section's subject is its heading, or else the first words of its first sentence.
    word_sections = parsed.sections.take(word_units)
    section_count = parsed.sections[-1] + 1
    section_starts = word_sections.searchsorted(np.arange(section_count))
    is_heading = parsed.of_kind(Kind.HEADING)
    opening = np.arange(len(terms)) - section_starts.take(word_sections) < 4
    subject = (parsed.opens_section.take(word_units) & (is_heading.take(word_units) | opening)).nonzero()[0]
    subject_terms, subject_sections = terms[subject], word_sections[subject]
    subject_rarity = space.rarity[subject_terms]
    subject_weight = np.bincount(subject_sections, subject_rarity, section_count) + 0.1

    def subject_share(values: Floats) -> Floats:
        share: Floats = np.bincount(subject_sections, values * subject_rarity, section_count) / subject_weight
        return share

    # Only mentions from other sections count: a section always repeats its own subject.
    owner = np.full(len(space.counts), -1)
    owner[subject_terms[::-1]] = subject_sections[::-1]
    word_owners = owner.take(terms)
    foreign = ((word_owners >= 0) & (word_owners != word_sections)).nonzero()[0]
    section_leads = _best_in(lead, parsed.opens_section)
    voice = (lead + section_leads[parsed.sections]) / 2
    mentioned = np.minimum(np.bincount(terms[foreign], voice[word_units[foreign]], len(asked)), 1)
    cited = subject_share(mentioned[subject_terms] * (1 - asked[subject_terms]))
    named = subject_share(asked[subject_terms])
    cited_sections = word_owners[foreign]
    citations = (space.rarity * (1 - asked))[terms[foreign]] / subject_weight[cited_sections]
    lead_citations = citations * np.sqrt(section_leads)[cited_sections]
    return {
        "shared_names": shared_names,
        "section_shared_names": _best_in(shared_names, parsed.opens_section)[parsed.sections],
        "subject_in_query": named[parsed.sections],
        "best_subject_in_query": named.max(),
        "subject_cited": cited[parsed.sections],
        "subject_cited_scaled": _scaled(cited)[parsed.sections],
        "subject_known": subject_share(np.maximum(mentioned, asked)[subject_terms])[parsed.sections],
        "cites_subject": np.minimum(np.bincount(word_units[foreign], citations, parsed.size), 1.0),
        "cites_lead": np.minimum(np.bincount(word_units[foreign], lead_citations, parsed.size), 1.0),
        "is_heading": is_heading,
    }


def _form(parsed: ParsedRequest, matches: Matches, space: TermSpace) -> Features:
    """Position, length, and whether the unit holds the kind of thing that the question asks for."""
    query, words, units = matches.query, parsed.words, np.arange(parsed.size)
    shapes = words.shapes.copy()
    shapes[matches.hit_words] = LOWER  # the question's own words are not its answer
    numbers = (shapes == DIGIT).nonzero()[0]
    has_number = np.minimum(space.tally(numbers), 2) / 2
    has_year = np.minimum(space.tally(numbers[words.ends[numbers] - words.starts[numbers] == 4]), 1.0)
    names = np.log1p(space.tally((shapes == CAPITAL).nonzero()[0])) / 3
    section_firsts = parsed.opens_section.nonzero()[0]
    under_heading = parsed.of_kind(Kind.HEADING)[section_firsts]
    depth = np.maximum(units - (section_firsts + under_heading)[parsed.sections], 0)
    return {
        "length": np.log(space.lengths) / 4,
        "rarity": space.total(space.rarity) / space.lengths,
        "centrality": _scaled(space.centrality()),
        "has_number": has_number,
        "names": names,
        "wanted_time": has_year * query.asks_time,
        "wanted_number": has_number * query.asks_number,
        "wanted_name": names * query.asks_name,
        "early_in_section": 1 / (1 + depth),
        "opens_paragraph": parsed.opens_paragraph,
        "section_length": np.minimum(np.log(np.bincount(parsed.sections)) / 4, 1)[parsed.sections],
    }


def _scaled(values: Floats) -> Floats:
    return values / (values.max() or 1)


def _closeness_to_top(values: Floats) -> Floats:
    better: Ints = len(values) - np.sort(values).searchsorted(values, "right")
    return (values > 0) / np.sqrt(1 + better)


def _best_in(values: Floats, opens_group: Flags) -> Floats:
    return np.maximum.reduceat(values, opens_group.nonzero()[0])


def _previous(values: Floats, continues: Flags) -> Floats:
    return np.concatenate(([0], values[:-1])) * continues


def _next(values: Floats, continues: Flags) -> Floats:
    return np.concatenate(((values * continues)[1:], [0]))
