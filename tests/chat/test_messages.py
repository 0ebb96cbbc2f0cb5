"""What `compress_messages` keeps, and what it may never touch."""

import copy
import json
import random
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import samples
from chats import SYSTEM, agent_run, assistant, check_order, size, small_talk, texts, tool_use, transcript, user
from trimetric import BudgetError, Compressor, collect_reports
from trimetric.chat.context import context_spans

FACT = "The lighthouse key is kept at the bakery."
QUESTION = "Where is the lighthouse key kept?"
LONG = "\n\n".join(samples.hidden_in_prose(FACT))
ROW = '["B-4377","Shop 277","paid",277]'
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,aGk="}}


def sent(messages, **keywords):
    return Compressor(**keywords).compress_messages(messages).messages


def random_history(generator):
    def content(extra):
        text = generator.choice([samples.sentence, samples.sentence, samples.mixed_document])(generator)
        text = f"<context>{LONG}</context> {text}" if generator.random() < 0.1 else text
        marked = {"type": "text", "text": samples.sentence(generator), "cache_control": {"type": "ephemeral"}}
        return generator.choice([text, text, text, [extra, {"type": "text", "text": text}, marked]])

    messages, thinking = [SYSTEM] * generator.randint(0, 1), {"type": "thinking", "thinking": "", "signature": "s"}
    for number in range(generator.randint(1, 9)):
        messages.append(user(content(IMAGE)))
        for step in range(generator.choice([0, 0, 1, 3])):
            uses = [tool_use(f"{number}-{step}-{at}", content(IMAGE), page=at) for at in range(generator.randint(1, 3))]
            messages.append(uses[0][0] | {"tool_calls": [use[0]["tool_calls"][0] for use in uses]})
            messages += [use[1] for use in uses]
        messages.append(assistant(content(thinking)))
    messages = messages[: generator.choice([-1, -1, None])]
    return [message | {"id": str(at)} for at, message in enumerate(messages)]


def full_size(messages):
    return Compressor(max_tokens=10**6).compress_messages(messages).report.tokens_in


@settings(max_examples=80)
@given(st.integers(), st.floats(0.02, 1.1), st.sampled_from([None, None, 0.3, "auto"]))
def test_any_valid_history_stays_valid_and_within_the_ceiling(seed, share, ratio):
    messages = random_history(random.Random(seed))
    before, ceiling = copy.deepcopy(messages), int(share * full_size(messages)) + 1
    compressor = Compressor(max_tokens=ceiling, ratio=ratio)
    try:
        result = compressor.compress_messages(messages)
    except BudgetError as error:
        needed, result = error.needed, None
    if result is None:
        assert needed > ceiling
        result, ceiling = compressor.with_options(max_tokens=needed).compress_messages(messages), needed
    output = result.messages
    assert messages == before
    assert size(output) <= result.report.tokens_out <= ceiling
    check_order(output)
    assert not any(left["role"] == right["role"] == "user" for left, right in pairwise(output))
    own = [message for message in output if "id" in message]
    assert [int(message["id"]) for message in own] == sorted({int(message["id"]) for message in own})
    assert all(message.keys() == messages[int(message["id"])].keys() for message in own)
    assert [int(message["id"]) if "id" in message else None for message in output] == result.origins
    newest = [message for message in messages if message["role"] == "user"][-1]
    assert "<context>" in str(newest) or newest in output
    assert SYSTEM | {"id": "0"} not in messages or output[0] == messages[0]
    assert output[-1]["id"] == messages[-1]["id"]
    if ratio is None and full_size(messages) <= ceiling:
        assert output == messages


def test_the_ceiling_holds_with_any_tokenizer_and_counts_the_schemas(tokenizer):
    name, count = tokenizer
    tools = [{"type": "function", "function": {"name": "lookup", "description": samples.prose(3)}}]
    result = Compressor(max_tokens=500, tokenizer=name).compress_messages(agent_run(12), tools=tools)
    assert 250 < size(result.messages, count) + count(json.dumps(tools[0])) <= 500


def test_examples_and_pinned_messages_come_back_whole():
    shots = [user(LONG) | {"name": "example_user"}, assistant("At the bakery.") | {"name": "example_assistant"}]
    messages = [SYSTEM, *shots, *small_talk(60), user("Thanks.")]
    output = Compressor(max_tokens=700).compress_messages(messages, pinned=[33]).messages
    assert output[:3] == messages[:3]
    assert messages[33] in output
    assert len(output) < 30


def test_the_users_rules_and_codes_outlast_filler():
    messages = small_talk(120)
    kept = ["Never book anything before noon.", "My booking code is QX7-4410.", "From now on, use the blue hull."]
    for at, text in zip((30, 44, 60), kept, strict=True):
        messages[at]["content"] += " " + text
    output = transcript(sent([SYSTEM, *messages, user("Go ahead.")], max_tokens=500))
    assert [text in output for text in kept] == [True] * 3


def test_identifiers_with_no_room_of_their_own_are_listed_in_the_mark():
    messages = [SYSTEM, user("Check every berth.")]
    for number in range(12):
        record = {"note": samples.prose(4, number), "permit": f"PERMIT{number:03}"}
        messages += tool_use(number, json.dumps(record), query=samples.prose(2, number))
    assert "Values in the omitted text: permit: PERMIT" in transcript(sent(messages, max_tokens=700))


@pytest.mark.parametrize("reply", [FACT, "At the bakery, behind the flour."])
def test_a_question_that_points_far_back_gets_excerpts_just_before_it(reply):
    messages = small_talk(200)
    messages[90:92] = user("So who has the lighthouse key?"), assistant(reply)
    *_, excerpts, _, question = sent([*messages, user(QUESTION)], max_tokens=800)
    assert f"assistant: {reply}" in excerpts["content"]
    assert question == user(QUESTION)


def test_a_record_that_was_omitted_comes_back_when_asked_for():
    messages = [user("List the orders."), *tool_use(1, json.dumps(samples.orders(400))), assistant("Done.")]
    assert "B-4377" not in transcript(sent(messages, max_tokens=600))
    assert ROW in transcript(sent([*messages, user("Is B-4377 paid?")], max_tokens=600))


def test_a_tool_result_is_chosen_by_its_call_and_stays_json():
    result = sent([user("Look it up."), *tool_use(1, json.dumps(samples.orders(400)), id="B-4377")], max_tokens=400)[-1]
    assert json.loads(ROW) in json.loads(result["content"])["rows"]


def test_prose_that_lost_an_end_says_so():
    result = sent([user(QUESTION), *tool_use(1, f"{samples.prose(60)} {FACT} {samples.prose(60, 1)}")], max_tokens=70)
    assert FACT in result[-1]["content"]
    assert result[-1]["content"].count("…") >= 1


@pytest.mark.parametrize("role", ["system", "user"])
def test_only_marked_context_changes_in_instructions_and_the_question(role):
    lead, close = "Use what stands between <context> and </context>.\n<context>\n", f"\n</context>\n{QUESTION}"
    messages = [{"role": role, "content": lead + LONG + close}] + [user(QUESTION)] * (role == "system")
    output = sent(messages, max_tokens=100)
    (text,) = texts(output[0])
    assert text.startswith(lead)
    assert text.endswith(close)
    assert FACT in text
    assert size(output) > 90


def test_a_closing_marker_inside_a_document_does_not_end_the_context():
    text = f"<context>{LONG} </context> {LONG}</context> Rule. <context>{LONG}</context>"
    assert [text[start:end] for start, end in context_spans(text)] == [f"{LONG} </context> {LONG}", LONG]


@pytest.mark.parametrize("question", ["What does </context> mean?", "Is `<context>` a tag?"])
def test_a_marker_in_the_question_or_an_opening_one_in_a_document_moves_no_border(question):
    document = f"{LONG} Write <context> first. {LONG}"
    text = f"<context>\n{document}\n</context>\nAnswer in French. {question}"
    assert [text[start:end] for start, end in context_spans(text)] == [document]


def test_an_overflow_with_nothing_to_compress_names_the_marker():
    with pytest.raises(BudgetError, match="<context>") as raised:
        sent([{"role": "system", "content": LONG}, user(QUESTION)], max_tokens=50)
    assert raised.value.needed == samples.count(LONG) + samples.count(QUESTION) + 8


def test_a_ratio_is_the_most_of_the_history_that_stays():
    messages = [*small_talk(300), user("Go on.")]
    assert 0.1 < size(sent(messages, ratio=0.3)) / size(messages) <= 0.3


async def test_one_report_is_published_and_holds_no_text():
    with collect_reports() as reports:
        result = await Compressor(max_tokens=400).acompress_messages(agent_run(12))
    assert reports == [result.report]
    assert "harbour" not in json.dumps(result.report.to_dict())
    assert sent([], max_tokens=5) == sent([]) == []


@pytest.mark.parametrize(
    ("messages", "complaint"),
    [
        ("hello", "must be a list"),
        (["hello"], r"messages\[0\] must be a dict"),
        ([{"role": "wizard", "content": "a"}], "must have a role"),
        ([user(5)], "str or a list of blocks"),
        ([user([{"type": "text"}])], "no text"),
        ([assistant("a") | {"tool_calls": "x"}], "list of dicts"),
        ([user([{"toolResult": {"content": []}}])], "'toolResult' block"),
        ([user("a")] * 100_001, "limit of 100,000"),
    ],
)
def test_bad_messages_are_named(messages, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        sent(messages)
