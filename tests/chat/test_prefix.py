"""What was sent stays the same bytes as a conversation grows, and what that costs."""

import json
import subprocess
import sys
from itertools import pairwise

import pytest

import samples
from chats import SYSTEM, agent_run, assistant, requests, size, small_talk, tool_use, transcript, user
from trimetric import Compressor, Prices, clear_cache


def replay(messages, **settings):
    return [Compressor(**settings).compress_messages(request) for request in requests(messages)]


def repeated(before, after):
    return next((at for at, pair in enumerate(zip(before, after, strict=False)) if pair[0] != pair[1]), len(before))


def test_most_requests_extend_the_one_before_and_the_report_says_how_far():
    results = replay(agent_run(60), max_tokens=4000)
    pairs = [(before, after) for before, after in pairwise(results) if after.report.route != "raw"]
    assert sum(after.messages[: len(before.messages)] == before.messages for before, after in pairs) > 0.7 * len(pairs)
    for before, after in pairs:
        stable = repeated(before.messages, after.messages)
        assert (after.report.stable_messages, after.report.stable_tokens) == (stable, size(after.messages[:stable]))
        read = after.report.stable_tokens * (after.report.stable_tokens >= 1024)
        assert after.report.cost.compressed == pytest.approx(0.1 * read + 1.25 * (size(after.messages) - read), abs=0.1)


def test_a_tool_result_is_frozen_until_one_of_its_omitted_records_is_asked_for():
    messages = [SYSTEM, user("Is B-4110 paid?"), *tool_use(1, json.dumps(samples.orders(400))), assistant("Yes.")]
    for said in ("Thank you.", "When does the office close?", "And B-4400?"):
        messages += [user(said), assistant("I see.")]
    *forms, last = [result.messages[3]["content"] for result in replay(messages, max_tokens=3000)[1:]]
    assert len(set(forms)) == 1
    assert ("B-4400" in forms[0], "B-4400" in last) == (False, True)


def test_a_restart_a_cold_cache_and_no_cache_give_the_same_bytes():
    messages = [*agent_run(40), user("What was the state of B-4107?")]
    warm = replay([*messages, assistant("")], max_tokens=1500)[-1]
    clear_cache()
    for settings in ({}, {"cache": False}):
        assert Compressor(max_tokens=1500, **settings).compress_messages(messages) == warm
    program = (
        "import json, sys, trimetric; compressor = trimetric.Compressor(max_tokens=1500, profile='lexical'); "
        "print(json.dumps(compressor.compress_messages(json.load(sys.stdin)).messages))"
    )
    other = subprocess.run([sys.executable, "-c", program], input=json.dumps(messages), capture_output=True, text=True)
    assert json.loads(other.stdout) == warm.messages


def test_with_no_settings_a_long_conversation_costs_less_than_the_cached_whole():
    messages = [SYSTEM]
    for at in range(100):
        messages += [user(f"Who {samples.prose(1, at)[:-1]}?"), assistant(samples.prose(100, at))]
    reports = [result.report for result in replay(messages)]
    assert reports[20].route == "raw"
    assert sum(report.cost.compressed for report in reports) < sum(report.cost.uncompressed for report in reports)


def test_with_no_settings_records_are_folded_as_they_arrive():
    messages = [user("Is B-4377 paid?"), *tool_use(1, json.dumps(samples.orders(400)))]
    result = Compressor().compress_messages(messages)
    assert "B-4377" in transcript(result.messages[1:])
    assert result.report.cost.compressed < result.report.cost.uncompressed / 2


def test_with_cache_marks_only_marked_prefixes_are_written_and_read():
    def marked(message):
        return message | {"content": [{"type": "text", "text": message["content"], "cache_control": {"type": "x"}}]}

    history, question = small_talk(6), user("And then?")
    compressor = Compressor(prices=Prices(breakpoints=True, cache_minimum=0))
    cost = compressor.compress_messages([marked(SYSTEM), *history, question]).report.cost
    assert cost.compressed == pytest.approx(0.1 * size([SYSTEM]) + size([*history, question]))
    cost = compressor.compress_messages([SYSTEM, *history, marked(question)]).report.cost
    expected = 0.1 * size([SYSTEM, *history[:5]]) + 1.25 * size([history[5], question])
    assert cost.compressed == pytest.approx(expected, abs=0.1)


def test_with_no_settings_context_stays_as_it_was_sent_and_cached_instructions_stay_whole():
    context = f"<context>{samples.prose(200)} The key is at the bakery.</context>"
    first, second = replay([user(f"{context} Where is the key?"), assistant("There."), user("Fine."), assistant("")])
    assert first.report.route == "lexical"
    assert second.messages[0] == first.messages[0]
    cached = [{"role": "system", "content": context, "cache_control": {"type": "ephemeral"}}, user("Where is the key?")]
    assert Compressor().compress_messages(cached).messages == cached


def test_excerpts_stay_until_the_next_compaction():
    messages = small_talk(200)
    messages[91] = assistant(f"{samples.prose(2)} The kayak is painted lilac.")
    messages += [user("What colour is the kayak?"), assistant("Lilac."), user("Thanks."), assistant("")]
    asked, thanked = (Compressor(max_tokens=3000).compress_messages(each).messages for each in requests(messages)[-2:])
    assert "lilac" in asked[-3]["content"]
    assert thanked[: len(asked)] == asked


@pytest.mark.parametrize("seed", range(4))
def test_every_request_is_the_same_whether_or_not_the_one_before_was_served_here(seed):
    messages = [*agent_run(14, seed), user("What was the state of B-4107?"), *agent_run(6, seed + 9)[2:]]
    warm = replay(messages, max_tokens=900 + 500 * seed)
    assert warm == replay(messages, max_tokens=900 + 500 * seed, cache=False)


def test_a_mark_for_an_hour_costs_more_and_a_short_request_is_not_cached():
    def cost(messages, **mark):
        return Compressor().compress_messages(messages, cache_control={"type": "ephemeral", **mark}).report.cost

    long, short = [user(samples.prose(200))], [*small_talk(4), user("Go on.")]
    assert (cost(long).compressed, cost(long, ttl="1h").compressed) == pytest.approx(
        (1.25 * size(long), 2 * size(long)), abs=0.1
    )
    assert cost(short).compressed == size(short)
