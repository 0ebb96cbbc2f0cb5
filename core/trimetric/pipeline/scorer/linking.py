"""Features for a question's second hop, which shares names with the first hop and not with the query."""

import numpy as np

from trimetric.pipeline.network import Features
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.scorer.matches import Matches
from trimetric.pipeline.scorer.terms import TermSpace, best_in, scaled
from trimetric.text.units import Kind
from trimetric.text.words import CAPITAL, Floats


def linking_features(parsed: ParsedRequest, matches: Matches, space: TermSpace, lead: Floats) -> Features:
    """Each unit's ties to the leading ones. `lead` says how far each unit leads, from 0 to 1."""
    terms, word_units = space.terms, parsed.word_units
    asked = np.zeros(len(space.counts))
    asked[terms[matches.hit_words]] = 1

    # Each name's pull from the leading units, less what its own unit gives it.
    names = (parsed.words.shapes == CAPITAL).nonzero()[0]
    name_terms, name_units = terms[names], word_units[names]
    pull = np.minimum(np.bincount(name_terms, lead[name_units], len(asked))[name_terms] - lead[name_units], 1)
    novelty = (space.rarity**2 * (1 - asked))[name_terms]
    shared_names = scaled(np.bincount(name_units, pull * novelty, parsed.size).astype(np.float64))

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
    section_leads = best_in(lead, parsed.opens_section)
    voice = (lead + section_leads[parsed.sections]) / 2
    mentioned = np.minimum(np.bincount(terms[foreign], voice[word_units[foreign]], len(asked)), 1)
    cited = subject_share(mentioned[subject_terms] * (1 - asked[subject_terms]))
    named = subject_share(asked[subject_terms])
    cited_sections = word_owners[foreign]
    citations = (space.rarity * (1 - asked))[terms[foreign]] / subject_weight[cited_sections]
    lead_citations = citations * np.sqrt(section_leads)[cited_sections]
    return {
        "shared_names": shared_names,
        "section_shared_names": best_in(shared_names, parsed.opens_section)[parsed.sections],
        "subject_in_query": named[parsed.sections],
        "best_subject_in_query": named.max(),
        "subject_cited": cited[parsed.sections],
        "subject_cited_scaled": scaled(cited)[parsed.sections],
        "subject_known": subject_share(np.maximum(mentioned, asked)[subject_terms])[parsed.sections],
        "cites_subject": np.minimum(np.bincount(word_units[foreign], citations, parsed.size), 1.0),
        "cites_lead": np.minimum(np.bincount(word_units[foreign], lead_citations, parsed.size), 1.0),
    }
