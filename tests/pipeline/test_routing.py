import json

import pytest

import samples
from trimetric import Compressor, Policy
from trimetric.models.profiles import LEXICAL
from trimetric.pipeline.router.algorithm import choose_route
from trimetric.result import Signals

FACT = "The lighthouse key is kept at the bakery."
QUESTION = "Where is the lighthouse key kept?"
MEDIUM = [*samples.passages(20, 10), FACT]


def report(chunks, query=QUESTION, **options):
    return Compressor(**{"profile": "lexical"} | options).compress(chunks, query).report


@pytest.mark.parametrize(
    ("signals", "route"),
    [
        ((1499, 0, 0), "raw"), ((1500, 0.05, 0.45), "neural"), ((4332, 0, 0), "neural"), ((4333, 1, 1), "lexical"),
        ((3000, 0.051, 0), "raw"), ((3000, 0, 0.451), "raw"),
    ],
)  # fmt: skip
def test_algorithm_1(signals, route):
    assert choose_route(Signals(*signals), LEXICAL)[0] == route


def test_signals():
    assert report(["The cat saw the CAT.", "x = f(y) def"]).signals == Signals(9, 2 / 9, 7 / 9)


@pytest.mark.parametrize(("text", "words"), [("港口每天早上六点开放。" * 100, 600), ("เรือออกจากท่าทุกเช้า" * 100, 500)])
def test_words_are_counted_in_scripts_without_spaces(text, words):
    assert report(text).signals.words == pytest.approx(words, rel=0.15)


def test_short_input_stays_raw_unless_a_target_is_given():
    chunks = samples.hidden_in_prose(FACT)
    assert report(chunks).route == "raw"
    assert report(chunks, ratio="auto", max_tokens=1000).route == "raw"
    asked = report(chunks, ratio=0.5)
    assert (asked.route, asked.target_tokens) == ("lexical", asked.tokens_in // 2)


def test_a_neural_verdict_with_no_model_says_why_it_went_lexical():
    result = report(MEDIUM)
    assert (result.route, result.profile) == ("lexical", "lexical")
    assert "Neural" in result.reason
    assert "no model" in result.reason


def test_dense_text_in_the_middle_band_loses_only_whole_units():
    result = report(
        [*(f"{text} Set a_{n} = b^2 <c> {{d}} e|f g=h i_j k_l." for n, text in enumerate(MEDIUM[:-1])), FACT]
    )
    assert result.route == "lexical"
    assert "keyword density" in result.reason


def test_max_tokens_alone_is_filled_and_with_auto_is_only_a_ceiling():
    assert report(MEDIUM, max_tokens=2000).tokens_out == 2000
    assert report(MEDIUM, max_tokens=2000, ratio="auto").tokens_out < 1000
    assert report(MEDIUM, max_tokens=50_000).route == "raw"


def test_forced_raw_yields_only_to_the_ceiling():
    assert report(MEDIUM, route="raw", ratio=0.1).route == "raw"
    assert report(MEDIUM, route="raw", max_tokens=100).tokens_out == 100


@pytest.mark.parametrize(
    ("options", "ratio"),
    [
        ({}, 0.25), ({"content_type": "chat_history"}, 0.2), ({"content_type": "tool_output"}, 0.4),
        ({"cost_headroom": 0.2}, 0.25), ({"cost_headroom": 0.19}, 0.2),
        ({"cost_headroom": 0, "policy": Policy(0.17)}, 0.15), ({"cost_headroom": 0, "policy": Policy(0.1)}, 0.1),
    ],
)  # fmt: skip
def test_the_policy_sets_the_target(options, ratio):
    result = report(MEDIUM, **options)
    assert result.policy.ratio == ratio
    assert (result.target_tokens > int(ratio * result.tokens_in)) == bool(result.guard.relaxations)
    assert ratio - 0.01 < result.target_tokens / result.tokens_in < ratio + 0.1


@pytest.mark.parametrize(
    "query", ["How many keys does the lighthouse have?", "What is the total for the lighthouse key?"]
)
def test_a_question_that_only_sounds_like_a_count_is_compressed(query):
    assert report(MEDIUM, query).route == "lexical"


@pytest.mark.parametrize("query", ["What is the total amount?", "Which status does B-4131 have?", "Largest order?"])
def test_with_no_settings_a_table_is_never_sampled(query):
    table = samples.orders_csv(600)
    assert table in Compressor(profile="lexical").compress(table, query).text


@pytest.mark.parametrize("query", ["List all the suppliers", "Name every crew that stores linen"])
def test_a_request_for_a_full_list_stays_raw_unless_forced(query):
    assert report(MEDIUM, query).route == "raw"
    assert report(MEDIUM, query, max_tokens=300).route == "lexical"


@pytest.mark.parametrize(
    "text", [json.dumps(samples.orders(400), separators=(",", ":")), samples.log(400)], ids=["json", "log"]
)
def test_structured_text_stays_raw_unless_forced(text):
    assert report(text, None).route == "raw"
    assert report(text, None, ratio=0.2).route == "lexical"
    assert report(text, "B-4131 or job 131").route == "raw"
