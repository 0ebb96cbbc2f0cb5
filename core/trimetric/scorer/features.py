"""What the fusion model sees of each unit. No feature depends on the input's size, language or origin."""

import numpy as np

from trimetric.context import Context
from trimetric.scorer.bm25 import bm25
from trimetric.scorer.matches import Matches
from trimetric.scorer.query import Query
from trimetric.scorer.terms import TermSpace
from trimetric.text.units import NO_UNIT, Kind
from trimetric.text.words import CAPITAL, DIGIT, Flags, Floats, Ints

Features = dict[str, Floats | Flags | float]

_LEAD_SHARPNESS = 4  # feedback comes from the few best units: a unit at 80% of the best counts 40%
_SPREAD = np.array([0.1, 0.15, 0.25, 0.4, 0.6, 0.0, 0.6, 0.4, 0.25, 0.15, 0.1])


def unit_features(context: Context, query: Query, matches: Matches, space: TermSpace) -> Features:
    matching = _matching(context, matches, space)
    return matching | _linking(context, matches, space, matching) | _form(context, query, matches, space)


def _matching(context: Context, matches: Matches, space: TermSpace) -> Features:
    """How well the unit, its neighbours, its paragraph and its section match the query."""
    weights, present = matches.weights, matches.counts > 0
    emphasis = [term.emphasis for term in matches.terms]
    hit_units = context.word_units[matches.hit_words]
    unit = _scaled(bm25(hit_units, matches.hit_terms, space.lengths, emphasis))
    section_lengths = np.bincount(context.sections, space.lengths).astype(np.float64)
    section = _scaled(bm25(context.sections[hit_units], matches.hit_terms, section_lengths, emphasis))
    in_paragraph = np.logical_or.reduceat(present, context.opens_paragraph.nonzero()[0], axis=1)
    in_section = np.logical_or.reduceat(matches.related, context.opens_section.nonzero()[0], axis=1)
    in_heading = present[:, context.headings] & (context.headings != NO_UNIT)
    continues = ~context.opens_section
    in_window = present | in_heading
    in_window[:, 1:] |= present[:, :-1] & continues[1:]
    coverage = weights @ present
    # What the best section leaves unanswered points to the second half of a two-part question.
    open_weights = weights * ~in_section[:, section.argmax()]
    before, after = _previous(unit, continues), _next(unit, continues)
    phrases = _scaled(_phrases(context, matches))
    return {
        "bm25": unit,
        "rank": _closeness_to_top(unit),
        "coverage": coverage,
        "related_coverage": _scaled(weights @ matches.related),
        "rarest_term": _scaled((weights[:, None] * present).max(axis=0)),
        "entity_coverage": (weights * [term.is_entity for term in matches.terms]) @ present,
        "phrases": phrases,
        "window_coverage": _scaled(weights @ in_window),
        "previous": before,
        "second_previous": _previous(before, continues),
        "next": after,
        "surroundings": _scaled(np.convolve(unit**2, _SPREAD)[5:-5]),
        "paragraph_coverage": _scaled(weights @ in_paragraph)[context.paragraphs],
        "paragraph_best": _best_in(unit, context.opens_paragraph)[context.paragraphs],
        "section_bm25": section[context.sections],
        "section_rank": _closeness_to_top(section)[context.sections],
        "section_coverage": _scaled(weights @ in_section)[context.sections],
        "section_best": _best_in(unit, context.opens_section)[context.sections],
        "section_phrases": _best_in(phrases, context.opens_section)[context.sections],
        "heading_coverage": weights @ in_heading,
        "open_coverage": open_weights @ present,
        "section_open_coverage": (open_weights @ in_section)[context.sections],
        "first_mentions": weights @ _first_in_section(context, matches),
        "best_coverage": coverage.max(),
        "found_share": matches.found_share,
        "query_length": np.log(len(weights)) / 3,
    }


def _linking(context: Context, matches: Matches, space: TermSpace, matching: Features) -> Features:
    """Ties to the best-matching units. A second hop shares names with the first hop, not with the query."""
    terms, word_units = space.terms, context.word_units
    lead = _scaled(np.add(matching["bm25"], matching["section_bm25"])) ** _LEAD_SHARPNESS
    word_leads = lead.take(word_units)
    asked = np.zeros(len(space.counts))
    asked[terms[matches.hit_words]] = 1
    word_rarity = space.rarity.take(terms)
    fresh = word_rarity * (1 - asked.take(terms))
    names = fresh * (context.words.shapes == CAPITAL)

    # Each word's pull from the leading units, less what its own unit gives it.
    pull = np.minimum(space.per_term(word_leads).take(terms) - word_leads, 1)
    feedback = _scaled(space.per_unit(pull * fresh**2) / np.sqrt(space.lengths))
    shared_names = _scaled(space.per_unit(pull * names**2))

    # A section's subject is its heading, or else the first words of its first sentence.
    word_sections = context.sections.take(word_units)
    section_count = context.sections[-1] + 1
    section_starts = word_sections.searchsorted(np.arange(section_count))
    is_heading = context.of_kind(Kind.HEADING)
    opening = np.arange(len(terms)) - section_starts.take(word_sections) < 4
    subject = (context.opens_section.take(word_units) & (is_heading.take(word_units) | opening)).nonzero()[0]
    subject_terms, subject_sections, subject_rarity = terms[subject], word_sections[subject], word_rarity[subject]
    subject_weight = np.bincount(subject_sections, subject_rarity, section_count) + 0.1

    def subject_share(values: Floats) -> Floats:
        share: Floats = np.bincount(subject_sections, values * subject_rarity, section_count) / subject_weight
        return share

    # Only mentions from other sections count: a section always repeats its own subject.
    owner = np.full(len(space.counts), -1)
    owner[subject_terms[::-1]] = subject_sections[::-1]
    word_owners = owner.take(terms)
    foreign = (word_owners >= 0) & (word_owners != word_sections)
    section_leads = _best_in(lead, context.opens_section)
    mentioned = np.minimum(space.per_term(foreign * (word_leads + section_leads.take(word_sections)) / 2), 1)
    cited = subject_share(mentioned[subject_terms] * (1 - asked[subject_terms]))
    named = subject_share(asked[subject_terms])
    pointing = foreign * fresh / subject_weight.take(word_owners)
    return {
        "feedback": feedback,
        "shared_names": shared_names,
        "section_shared_names": _best_in(shared_names, context.opens_section)[context.sections],
        "subject_in_query": named[context.sections],
        "best_subject_in_query": named.max(),
        "subject_cited": cited[context.sections],
        "subject_cited_scaled": _scaled(cited)[context.sections],
        "subject_known": subject_share(np.maximum(mentioned, asked)[subject_terms])[context.sections],
        "cites_subject": np.minimum(space.per_unit(pointing), 1),
        "cites_lead": np.minimum(space.per_unit(pointing * np.sqrt(section_leads).take(word_owners)), 1),
        "is_heading": is_heading,
    }


def _form(context: Context, query: Query, matches: Matches, space: TermSpace) -> Features:
    """Position, length, and whether the unit holds the kind of thing that the question asks for."""
    words, units = context.words, np.arange(context.size)
    unasked = np.ones(len(words))
    unasked[matches.hit_words] = 0
    digits = (words.shapes == DIGIT) * unasked
    has_number = np.minimum(space.per_unit(digits), 2) / 2
    has_year = np.minimum(space.per_unit(digits * (words.ends - words.starts == 4)), 1)
    names = np.log1p(space.per_unit((words.shapes == CAPITAL) * unasked)) / 3
    section_firsts = context.opens_section.nonzero()[0]
    under_heading = context.of_kind(Kind.HEADING)[section_firsts]
    depth = np.maximum(units - (section_firsts + under_heading)[context.sections], 0)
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
        "early_in_chunk": 1 / np.sqrt(1 + units - np.take(context.firsts, context.chunks)),
        "opens_paragraph": context.opens_paragraph,
        "section_length": np.minimum(np.log(np.bincount(context.sections)) / 4, 1)[context.sections],
    }


def _phrases(context: Context, matches: Matches) -> Floats:
    """The weight of neighbouring query terms that are neighbours in the unit too."""
    order = np.lexsort((matches.hit_terms, matches.hit_words))
    words, terms = matches.hit_words[order], matches.hit_terms[order]
    adjacent = (words[1:] - words[:-1] <= 3) & (terms[1:] - terms[:-1] == 1)
    weights = (matches.weights[terms[1:]] + matches.weights[terms[:-1]]) * adjacent
    return np.sqrt(np.bincount(context.word_units[words[1:]], weights, context.size))


def _first_in_section(context: Context, matches: Matches) -> Flags:
    """Where a term appears for the first time in a section's body."""
    terms, units = ((matches.counts > 0) & ~context.of_kind(Kind.HEADING)).nonzero()
    keys = terms * context.size + context.sections[units]
    first = np.zeros(matches.counts.shape, np.bool_)
    first[terms, units] = np.diff(keys, prepend=-1) != 0
    return first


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
