"""Anthropic's messages, the Responses API's items, and the blocks of any provider."""

import base64
import json
import random
import struct

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import samples
from chats import assistant, check_anthropic, check_responses, small_talk, tool_use, user
from trimetric import Compressor

TEXT = samples.prose(60)


def text(words, kind="text"):
    return {"type": kind, "text": words}


def png(width, height):
    header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, height)
    return {"type": "image", "source": {"type": "base64", "data": base64.b64encode(header).decode()}}


def anthropic_step(ids, results):
    calls = [{"type": "tool_use", "id": each, "name": "read", "input": {"page": each}} for each in ids]
    blocks = [{"type": "tool_result", "tool_use_id": each, "content": results[each]} for each in ids]
    return [assistant([{"type": "thinking", "thinking": "Hm.", "signature": "s"}, *calls]), user(blocks)]


def responses_step(ids, results):
    calls = [{"type": "function_call", "call_id": each, "name": "read", "arguments": "{}"} for each in ids]
    outputs = [{"type": "function_call_output", "call_id": each, "output": results[each]} for each in ids]
    return [{"type": "reasoning", "id": f"rs_{ids[0]}", "summary": []}, *calls, *outputs]


@settings(max_examples=40)
@given(st.integers(), st.integers(300, 3000))
@pytest.mark.parametrize(("step", "check"), [(anthropic_step, check_anthropic), (responses_step, check_responses)])
def test_a_history_comes_back_valid_in_the_shape_that_it_had(step, check, seed, ceiling):
    generator, messages = random.Random(seed), []
    for number in range(generator.randint(1, 6)):
        messages += [assistant(samples.prose(3, number))] * bool(number) + [user(samples.sentence(generator))]
        for at in range(generator.randint(1, 3)):
            ids = [f"c{number}-{at}-{each}" for each in range(generator.randint(1, 3))]
            messages += step(ids, {each: samples.mixed_document(generator) for each in ids})
    result = Compressor(max_tokens=ceiling).compress_messages(messages)
    check(result.messages)
    assert result.report.tokens_out <= ceiling
    assert Compressor(max_tokens=10**6).compress_messages(result.messages).report.tokens_in <= 1.02 * ceiling
    assert result.origins[-1] == len(messages) - 1


BLOCKS = [
    {"type": "search_result", "source": "s", "title": "t", "content": [text(TEXT)]},
    {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": TEXT}},
    {"type": "text-plain", "text": TEXT, "mime_type": "text/plain"},
    {"type": "json", "json": {"rows": TEXT}},
    {"type": "mcp_tool_result", "tool_use_id": "x", "content": [text(TEXT)]},
    {"type": "mcp_call", "id": "x", "name": "f", "arguments": "{}", "output": TEXT},
    {"type": "custom_tool_call_output", "output": TEXT},
    {"type": "reasoning", "summary": [text(TEXT, "summary_text")]},
    {"type": "reasoning_content", "reasoning_content": {"text": TEXT, "signature": "s"}},
    {"type": "of a kind yet to come", "body": {"pages": [TEXT]}},
]


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: block["type"])
def test_the_text_of_every_block_counts_and_its_message_can_go(block):
    messages = [each for at in range(10) for each in (user(f"Step {at}"), assistant([block, text("Done.")]))]
    result = Compressor(max_tokens=1000).compress_messages([*messages, user("Go on.")])
    assert result.report.tokens_in > 10 * samples.count(TEXT)
    assert samples.count(json.dumps(result.messages)) < 2000


def test_a_shape_that_cannot_be_read_is_named():
    with pytest.raises(ValueError, match=r"messages\[0\] has 'parts'"):
        Compressor().compress_messages([{"role": "user", "parts": [{"text": TEXT}]}])


def test_an_image_counts_by_its_size_and_an_old_one_leaves_a_mark():
    small, large = (Compressor().compress_messages([user([png(side, side)])]).report.tokens_in for side in (300, 1050))
    assert (small, large) == (4 + 120, 4 + 1470)
    messages = [each for at in range(5) for each in (user([png(1050, 1050), text(f"Look at {at}.")]), assistant("Ok."))]
    output = Compressor(max_tokens=2000).compress_messages(messages[:-1]).messages
    assert output[-1] == messages[-2]
    assert output[0] == user([text("[… image or file omitted]"), text("Look at 0.")])


def test_a_screenshot_that_is_given_as_a_string_stays_one():
    screenshot = "data:image/png;base64," + base64.b64encode(random.Random(0).randbytes(30_000)).decode()
    messages = [user("Click the cross."), *tool_use(1, screenshot)]
    assert Compressor(max_tokens=3000).compress_messages(messages).messages == messages


def test_the_system_prompt_and_the_tools_count_with_what_the_provider_adds():
    def tokens(**request):
        return Compressor().compress_messages([user("Hello.")], **request).report.tokens_in

    assert tokens(system=TEXT) == tokens(system=[text(TEXT)]) == tokens() + samples.count(TEXT)
    assert tokens(tools=[{"name": "read"}]) > tokens() + 200


@pytest.mark.parametrize("key", ["cache_control", "prompt_cache_breakpoint"])
def test_a_message_with_a_cache_mark_outlasts_its_neighbours(key):
    messages = [*small_talk(80), user("Go on.")]
    messages[20] = user([text("Okay then.") | {key: {"type": "ephemeral"}}])
    assert messages[20] in Compressor(max_tokens=600).compress_messages(messages).messages
