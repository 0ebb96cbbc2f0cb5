"""What the network sees of each unit. No feature depends on the text's language or origin."""

import math

import numpy as np

from trimetric.pipeline.network import Features
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.scorer import signals
from trimetric.pipeline.scorer.bm25 import bm25, bm25_of_counts
from trimetric.pipeline.scorer.linking import linking_features
from trimetric.pipeline.scorer.matches import Matches
from trimetric.pipeline.scorer.signals import weighed
from trimetric.pipeline.scorer.terms import TermSpace, best_in, scaled
from trimetric.text.units import JSON, LISTED, TABULAR, Kind
from trimetric.text.words import CAPITAL, DIGIT, LOWER, Floats, Ints

_LEAD_SHARPNESS = 4  # links are followed from the few best units: a unit at 80% of the best counts 40%
_SIGNALS = ("bm25", "coverage", "phrase")
_YEARS = ("19", "20", "18", "17", "16", "15")
_KINDS = {"row": TABULAR, "line": Kind.LINE, "code": Kind.CODE, "json": JSON, "item": LISTED, "heading": Kind.HEADING}


def unit_features(parsed: ParsedRequest, matches: Matches, space: TermSpace) -> Features:
    weights, present, emphasis = matches.weights, matches.counts > 0, [term.emphasis for term in matches.terms]
    above = signals.inherited(parsed, matches.related)
    hit_units = parsed.word_units[matches.hit_words]
    unit = scaled(bm25_of_counts(np.maximum(matches.counts, above), space.lengths, emphasis))
    section, chunk = (
        scaled(
            bm25(
                groups[hit_units],
                matches.hit_terms,
                np.bincount(groups, space.lengths, count).astype(np.float64),
                emphasis,
            )
        )
        for groups, count in ((parsed.sections, 0), (parsed.chunks, len(parsed.labels)))
    )
    lead = scaled(unit + section[parsed.sections]) ** _LEAD_SHARPNESS
    coverage, phrase = weighed(weights, present), signals.phrases(parsed, matches)
    in_context = weighed(weights, matches.related | above)
    stack = np.array((unit, coverage, phrase))

    in_section = np.logical_or.reduceat(matches.related, parsed.opens_section.nonzero()[0], axis=1)
    # What the best section leaves unanswered points to the second half of a two-part question.
    open_weights = weights * ~in_section[:, section.argmax()]
    is_best = in_context == in_context.max()
    return {
        **_in_surroundings(parsed, scaled(stack)),
        **linking_features(parsed, matches, space, lead),
        **_form(parsed, matches, space),
        **_order(parsed, chunk),
        "plain_coverage": coverage,
        "context_coverage": in_context,
        "context_gap": in_context.max() - in_context,
        "inherited_coverage": weighed(weights, above),
        "share_of_best": is_best / np.sqrt(np.count_nonzero(is_best)),
        "ties_best": (coverage == coverage.max()) * coverage,
        "rank": _log_rank(unit),
        "section_bm25": section[parsed.sections],
        "section_rank": _log_rank(section)[parsed.sections],
        "section_coverage": weighed(weights, in_section)[parsed.sections],
        "chunk_bm25": chunk[parsed.chunks],
        "chunk_rank": _log_rank(chunk)[parsed.chunks],
        "open_coverage": weighed(open_weights, present),
        "section_open_coverage": weighed(open_weights, in_section)[parsed.sections],
        "best_coverage": in_context.max(),
        "best_phrase": phrase.max(),
        "found_share": matches.found_share,
        "query_length": np.log1p(len(matches.query.terms)) / 3,
    }


def _in_surroundings(parsed: ParsedRequest, stack: Floats) -> Features:
    """Each signal for the unit itself, for the units around it in its chunk, and for the best unit of its groups."""
    units, firsts = np.arange(parsed.size), np.array(parsed.firsts)
    first, stop = firsts[parsed.chunks], firsts[parsed.chunks + 1]
    sums = np.zeros((len(stack), parsed.size + 1))
    np.cumsum(stack**2, axis=1, out=sums[:, 1:])

    def window(before: int, after: int) -> Floats:
        """The root of the mean square, from `before` units back up to `after` units ahead."""
        low, high = np.maximum(units - before, first), np.minimum(units + after, stop)
        squares: Floats = np.abs(sums.take(high, axis=1) - sums.take(low, axis=1)) / np.maximum(high - low, 1)
        return np.sqrt(squares)

    views = {
        "own": stack,
        "previous": window(1, 0),
        "next": window(-1, 2),
        "behind": window(4, 0),
        "around": scaled(window(5, 6)),
        "region": scaled(window(20, 21)),
        "paragraph": best_in(stack, parsed.opens_paragraph).take(parsed.paragraphs, axis=1),
        "section": best_in(stack, parsed.opens_section).take(parsed.sections, axis=1),
    }
    return {f"{view} {name}": row for view, rows in views.items() for name, row in zip(_SIGNALS, rows, strict=True)}


def _form(parsed: ParsedRequest, matches: Matches, space: TermSpace) -> Features:
    """Kind, position, length, and whether the unit holds the kind of thing that the question asks for."""
    query, words, units = matches.query, parsed.words, np.arange(parsed.size)
    shapes = words.shapes.copy()
    shapes[matches.hit_words] = LOWER  # the question's own words are not its answer
    numbers = (shapes == DIGIT).nonzero()[0]
    has_number = np.minimum(space.tally(numbers), 2) / 2
    four_digits = numbers[words.ends[numbers] - words.starts[numbers] == 4] if query.asks_time else numbers[:0]
    years = four_digits[[word.startswith(_YEARS) for word in words.spelled(four_digits)]]
    names = np.log1p(space.tally((shapes == CAPITAL).nonzero()[0])) / 3
    said = (~parsed.leads).cumsum() - ~parsed.leads
    return {
        **{f"is_{name}": parsed.of_kind(kinds) for name, kinds in _KINDS.items()},
        "is_alert": parsed.alerts,
        "is_question": parsed.questions,
        "follows_question": np.append(False, parsed.questions[:-1]),
        "follows_lead": np.append(False, parsed.leads[:-1]),
        "length": np.log(space.lengths) / 4,
        "rarity": space.total(space.rarity) / space.lengths,
        "centrality": scaled(space.centrality()),
        "has_number": has_number,
        "names": names,
        "wanted_time": np.minimum(space.tally(years), 1),
        "wanted_number": has_number * query.asks_number,
        "wanted_name": names * query.asks_name,
        "asks_how": query.asks_how,
        "wanted_step": parsed.of_kind(Kind.STEP) * query.asks_how,
        "early_in_section": 1 / (1 + said - np.maximum.accumulate(said * parsed.opens_section)),
        "early_in_paragraph": 1 / (1 + units - np.maximum.accumulate(units * parsed.opens_paragraph)),
        "section_length": np.minimum(np.log(np.bincount(parsed.sections)) / 4, 1)[parsed.sections],
        "chunk_length": np.minimum(np.log1p(np.diff(parsed.firsts)) / 5, 1)[parsed.chunks],
    }


def _order(parsed: ParsedRequest, chunk_scores: Floats) -> Features:
    """The retriever's opinion. An order that our own scores do not follow at all probably means nothing."""
    count, upstream = len(parsed.labels), parsed.request.scores
    ranks = _better(np.array(upstream)) if upstream else np.arange(count)
    prior = 1 / np.sqrt(1 + ranks) * (ranks.max() > 0)
    theirs, ours = prior - prior.sum() / count, chunk_scores - chunk_scores.sum() / count
    spread = math.sqrt((theirs * theirs).sum() * (ours * ours).sum())
    agreement = (theirs * ours).sum() / spread if spread > 1e-9 else 0.0
    # The same correlation is more telling over more chunks.
    belief = math.tanh(agreement * math.sqrt(count) / 3)
    is_trusted = bool(upstream) and bool(ranks.max())
    return {
        "prior": prior[parsed.chunks],
        "late": (ranks / max(count - 1, 1))[parsed.chunks],
        "belief": belief,
        "believed_prior": max(belief, 0) * prior[parsed.chunks],
        "is_trusted": is_trusted,
        "trusted_prior": is_trusted * prior[parsed.chunks],
        "chunk_count": min(np.log(count) / 4, 1),
    }


def _better(values: Floats) -> Ints:
    """For each value, how many are larger."""
    return len(values) - np.sort(values).searchsorted(values, "right")


def _log_rank(values: Floats) -> Floats:
    """Ties share their middle rank, so that in a huge input countless weak units do not outweigh one strong one."""
    ordered = np.sort(values)
    middle = len(values) - (ordered.searchsorted(values, "right") + ordered.searchsorted(values) - 1) / 2
    return np.log(middle) / 6
