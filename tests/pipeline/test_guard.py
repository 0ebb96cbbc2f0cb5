import json
from functools import partial

import numpy as np
import pytest

import samples
from trimetric import Compressor, Policy
from trimetric.cache import Cache
from trimetric.pipeline.guard.relax import prune_faithfully
from trimetric.pipeline.parsed import ParsedRequest
from trimetric.pipeline.pruner.prune import prune
from trimetric.pipeline.pruner.ranking import rank_units
from trimetric.pipeline.render import LOW_COVERAGE_NOTE, Draft
from trimetric.pipeline.request import make_request
from trimetric.pipeline.router.measured import MeasuredRequest
from trimetric.pipeline.router.plan import Plan
from trimetric.pipeline.scorer.evidence import score_units
from trimetric.pipeline.scorer.matches import find_matches
from trimetric.result import Chunk
from trimetric.text.tokens import load_tokenizer

TEXT = (
    "The deposit of $1,204.08 is not refundable in winter. Boats are insured. However, rafts are not. "
    f"The Aster Hall is old. It burned in 1921. {samples.prose(9)}"
)
RECORDS = json.dumps(samples.orders(8))
TABLE = samples.orders_csv(8)
CODE = "```\nx = 1\ny = 2\n```"
CHUNKS = [TEXT, RECORDS, TABLE, CODE, "## Not covered\n\nMoths in the linen. Rust on the kettles."]


def guarded(pruner, limit=None, query="Is the deposit refundable?"):
    parsed = ParsedRequest(MeasuredRequest(make_request(CHUNKS, query), load_tokenizer("cl100k_base"), Cache()))
    nothing = np.zeros(parsed.size, bool)
    ranking = rank_units(parsed, score_units(parsed, find_matches(parsed), nothing), nothing, True, 60)
    plan = Plan("lexical", "", 60, limit or parsed.measured.tokens, True)
    return prune_faithfully(parsed, ranking, plan, partial(pruner, parsed), True)


def keeping(index, *parts, text=None):
    spans = [(CHUNKS[index].index(part), CHUNKS[index].index(part) + len(part)) for part in parts]
    text = text or " … ".join(parts)
    return lambda *_: Draft([Chunk(index, text, spans)], text, samples.count(text))


CORRUPTIONS = [
    ("verbatim", keeping(0, "Boats are insured.", text="Boats are covered.")),
    ("verbatim", keeping(0, "The Aster Hall is old.", "The deposit")),
    ("spans", keeping(0, "The deposit of $1,204")),
    ("meaning", keeping(0, "The deposit of $1,204.08 is", "refundable in winter.")),
    ("meaning", keeping(0, "Boats are insured.")),
    ("meaning", keeping(0, "It burned in 1921.")),
    ("meaning", keeping(4, "Moths in the linen.")),
    ("structure", keeping(1, RECORDS[:100])),
    ("structure", keeping(1, "[", RECORDS[RECORDS.rindex("{") :])),
    ("structure", keeping(2, TABLE.split("\n")[3])),
    ("structure", keeping(3, "```\nx = 1")),
]


@pytest.mark.parametrize(("check", "pruner"), CORRUPTIONS)
def test_a_bad_pruner_is_caught_and_its_output_never_leaves(check, pruner):
    draft, plan, _ = guarded(pruner)
    assert (draft, plan.route) == (None, "raw")
    draft, _, verdict = guarded(pruner, limit=60)
    assert draft.text == ""
    assert not verdict.passed
    assert check in verdict.failures


def test_at_the_ceiling_a_damaged_unit_is_dropped_whole():
    def breaks_the_first_sentence(parsed, ranking, target, with_note):
        if 0 in ranking.order:
            return keeping(0, "The deposit of $1,204")()
        return prune(Compressor().freeze(), parsed, "lexical", ranking, target, with_note)

    draft, _, verdict = guarded(breaks_the_first_sentence, limit=60)
    assert "deposit" not in draft.text
    assert LOW_COVERAGE_NOTE in draft.text
    assert verdict.failures == ["evidence"]


def test_losing_a_name_from_the_query_fails():
    first = TEXT[: TEXT.index(" Boats")]
    assert "terms" not in guarded(keeping(0, first), limit=60)[2].failures
    assert "terms" in guarded(keeping(0, first), limit=60, query="Is the deposit for Aster refundable?")[2].failures


SPREAD = [f"The fee for berth {index} is {index + 10} euros a night." for index in range(40)]


def test_a_target_is_relaxed_when_the_evidence_is_spread_but_never_past_the_ceiling():
    relaxed = Compressor(ratio=0.1).compress(SPREAD, "What is the berth fee?").report
    assert relaxed.guard.evidence >= 0.5
    assert relaxed.guard.relaxations > 0
    capped = Compressor(ratio=0.05, max_tokens=50).compress(SPREAD, "What is the berth fee?")
    assert capped.report.tokens_out <= capped.report.target_tokens == 50
    assert capped.report.guard.failures == ["evidence"]
    assert capped.text.endswith(LOW_COVERAGE_NOTE)


def test_more_confidence_keeps_more_and_is_reached():
    chunks, sizes = samples.passages(20, 10), []
    for confidence in (0.6, 0.8, 0.95):
        report = Compressor(ratio=0.02, confidence=confidence).compress(chunks, "Who stores the linen?").report
        assert report.guard.passed
        assert report.guard.evidence >= confidence
        sizes.append(report.tokens_out)
    assert sizes[0] < sizes[1] < sizes[2]


def test_a_policy_with_no_ratio_leaves_the_default_confidence():
    request = samples.passages(20, 10), "Who stores the linen?"
    assert Compressor(policy=Policy(max_latency_ms=500)).compress(*request).text == Compressor().compress(*request).text


def test_a_target_stands_when_the_evidence_is_in_one_place():
    result = Compressor(ratio=0.1).compress(SPREAD, "What is the fee for berth 7?")
    assert SPREAD[7] in result.text
    assert (result.report.guard.passed, result.report.guard.relaxations) == (True, 0)


def test_one_clear_match_is_not_outweighed_by_a_huge_input():
    text = " ".join([*samples.passages(1500, 20), "The lighthouse key is kept at the bakery."])
    result = Compressor(max_tokens=500).compress(text, "Where is the lighthouse key?")
    assert result.text.endswith("at the bakery.")
    assert result.report.guard.evidence > 0.5


def test_with_no_settings_a_question_that_matches_nothing_loses_nothing():
    report = Compressor(profile="lexical").compress(samples.passages(20, 10), "Who repairs zeppelins?").report
    assert report.route == "raw"
    assert "no word of the query" in report.reason
